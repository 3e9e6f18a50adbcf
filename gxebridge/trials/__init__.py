"""Trial data and its readers."""
