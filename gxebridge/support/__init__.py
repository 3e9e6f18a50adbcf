"""What any part may need: the console, files, labels, seeds and the machine's limits."""
