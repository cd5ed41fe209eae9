"""The only code that stores anything: cases, verdicts and model files."""
