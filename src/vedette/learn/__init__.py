"""Algorithms on arrays and sequences. Knows nothing of logs."""
