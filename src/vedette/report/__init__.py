"""Presentation of a case: terminal text, pages and exports."""
