"""The one description of a mixed model, which the mirrors and the analyses build and both backends read."""
