"""Evidence that two sets of draws describe the same posterior."""
