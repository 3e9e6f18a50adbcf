"""Heritabilities and correlations, draw by draw."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term, find_term


def _matrices(model: MixedModel, variances: np.ndarray) -> dict[Term, np.ndarray]:
    """Each term's covariance matrix (draws, columns, columns), from the columns of VCV."""
    matrices = {}
    start = 0
    for term in (*model.terms, *model.residual):
        if model.size(term) is None:
            raise UnsupportedError(f"The term {term.label} is beyond this summary. Work from the draws in fit.VCV.")
        end = start + len(model.variance_names(term))
        cells, width = variances[:, start:end], len(model.columns(term).names)
        if term.covariance.correlated:
            matrices[term] = cells.reshape(-1, width, width)
        else:
            matrices[term] = cells[:, term.covariance.variance_of(width), None] * np.eye(width)
        start = end
    if start != variances.shape[1]:
        raise UnsupportedError("This model has variances outside its formulas. Work from the draws in fit.VCV.")
    return matrices


def heritabilities(
    model: MixedModel, variances: np.ndarray, name: str, divisors: Mapping[str, float]
) -> dict[str, np.ndarray]:
    if not model.is_gaussian:
        raise UnsupportedError("Heritability depends on the link for this family. Work from the draws in fit.VCV.")
    matrices, genetic = _matrices(model, variances), find_term(name, model.terms)
    if wrong := [key for key, value in divisors.items() if not isinstance(value, int | float) or not value > 0]:
        raise InputError(f"The divisors of {listing(wrong)} must be positive numbers.")
    weights = {find_term(key, list(matrices)): 1 / value for key, value in divisors.items()}
    insides = {term: model.columns(term) for term in matrices}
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
    matrix, names = matrices[term], model.columns(term).names
    if not term.covariance.correlated or len(names) < 2:
        raise InputError(f"The term {term.label} has no correlations. Fit one such as us(trait):{name}.")
    return {
        f"{names[i]}:{names[j]}": matrix[:, i, j] / np.sqrt(matrix[:, i, i] * matrix[:, j, j])
        for i, j in combinations(range(len(names)), 2)
    }
