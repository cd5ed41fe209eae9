"""Files in, events out. One module per format; no detection."""
