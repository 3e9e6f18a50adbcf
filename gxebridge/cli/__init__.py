"""The command line: flags in, files out."""
