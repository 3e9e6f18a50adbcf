"""R's calls in Python, with R's arguments, names and layout."""
