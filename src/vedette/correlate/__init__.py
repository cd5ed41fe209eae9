"""Findings in, ranked incidents out."""
