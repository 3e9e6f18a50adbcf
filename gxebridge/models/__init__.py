"""Formulas, design matrices and priors. These know no backend."""
