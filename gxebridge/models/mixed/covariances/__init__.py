"""A term's covariance as numbers, under one kind of prior or under none. Its structure chooses which."""
