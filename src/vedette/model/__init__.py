"""The vocabulary that every other package speaks: events, findings, incidents, stages and errors."""
