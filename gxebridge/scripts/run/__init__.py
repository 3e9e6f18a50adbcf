"""Run a user's R script in real R, with its fits sent to the chosen backend. `r/run/` is the R side."""
