"""Run one analysis on many traits and trials."""
