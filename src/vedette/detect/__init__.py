"""One module per detector: summaries in, findings out. No I/O."""
