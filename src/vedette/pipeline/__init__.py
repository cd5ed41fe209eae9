"""Runs read, summarise, survey, detect and correlate: at once, continuously, or on a cluster."""
