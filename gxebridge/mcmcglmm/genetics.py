"""Heritabilities and correlations, draw by draw."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.terms import VarianceTerm, find_term


def _matrices(model: MixedModel, variances: np.ndarray) -> dict[VarianceTerm, np.ndarray]:
    """Each term's covariance matrix (draws, size, size), from the columns of VCV."""
    found, start = {}, 0
    for term in (*model.random, *model.residual):
        size = model.size(term)
        if size is None or term.function not in (None, "us", "idh", "corg", "corgh"):
            raise UnsupportedError(f"The term {term.label} is beyond this summary. Work from the draws in fit.VCV.")
        diagonal = term.function in (None, "idh")
        own = variances[:, start : (start := start + (size if diagonal else size**2))]
        found[term] = own[:, :, None] * np.eye(size) if diagonal else own.reshape(-1, size, size)
    if start != variances.shape[1]:
        raise UnsupportedError("This model has variances outside its formulas. Work from the draws in fit.VCV.")
    return found


def heritabilities(
    model: MixedModel, variances: np.ndarray, name: str, divisors: Mapping[str, float]
) -> dict[str, np.ndarray]:
    if not model.is_gaussian:
        raise UnsupportedError("Heritability depends on the link for this family. Work from the draws in fit.VCV.")
    matrices, genetic = _matrices(model, variances), find_term(name, model.random)
    if wrong := [key for key, value in divisors.items() if not isinstance(value, int | float) or not value > 0]:
        raise InputError(f"The divisors of {listing(wrong)} must be positive numbers.")
    weights = {find_term(key, list(matrices)): 1 / value for key, value in divisors.items()}
    insides = {term: model.inside(term) for term in matrices}
    rows = np.hstack([inside.values for inside in insides.values()])
    if not np.isin(rows, (0, 1)).all():
        raise UnsupportedError("With random slopes, heritability changes with the covariate. Work from fit.VCV.")
    names = np.array([name for inside in insides.values() for name in inside.names])
    found = {}
    for row in np.sort(np.unique(rows, axis=0, return_index=True)[1]):
        parts = {t: weights.get(t, 1) * (matrices[t] @ i.values[row] @ i.values[row]) for t, i in insides.items()}
        labels = [name for name in dict.fromkeys(names[rows[row] > 0]) if name not in ("", "(Intercept)")]
        found[", ".join(labels) or genetic.label] = parts[genetic] / sum(parts.values())
    return found


def correlations(model: MixedModel, variances: np.ndarray, name: str) -> dict[str, np.ndarray]:
    matrices = _matrices(model, variances)
    term = find_term(name, list(matrices))
    matrix, names = matrices[term], model.inside(term).names
    if term.function in (None, "idh") or len(names) < 2:
        raise InputError(f"The term {term.label} has no correlations. Fit one such as us(trait):{name}.")
    return {
        f"{names[i]}:{names[j]}": matrix[:, i, j] / np.sqrt(matrix[:, i, i] * matrix[:, j, j])
        for i, j in combinations(range(len(names)), 2)
    }
