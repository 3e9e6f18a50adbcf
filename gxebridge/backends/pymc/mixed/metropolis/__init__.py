"""Metropolis on few parameters, with whatever is Gaussian integrated out."""
