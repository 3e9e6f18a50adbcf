"""Turn R scripts into Python. A script is parsed, never run."""
