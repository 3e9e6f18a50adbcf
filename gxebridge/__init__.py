"""Bayesian genotype-by-environment analysis for plant breeders, on real R or on PyMC."""

import lazy_loader

# The names in __init__.pyi are loaded on first use, so that importing the package and `--help` stay instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
