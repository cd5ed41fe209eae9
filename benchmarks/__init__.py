"""Measurements of speed, memory and detection. Run one with ``python -m benchmarks.NAME``."""
