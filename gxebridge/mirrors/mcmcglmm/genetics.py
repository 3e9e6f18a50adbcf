"""Heritabilities and correlations, draw by draw."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from gxebridge.backends.dialects.mcmcglmm_names import has_further_parameters, variances_of
from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.models.mixed.assembly import covariance_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term, find_parts


def matrices_of(model: MixedModel, variances: np.ndarray) -> dict[Term, np.ndarray]:
    """Each term's covariance matrix (draws, columns, columns), from the columns of VCV."""
    if model.joined:
        raise UnsupportedError("With covu, two terms share a matrix. Work from the draws in fit.VCV.")
    matrices = {}
    start = 0
    for term in (*model.terms, *model.residual):
        if model.size(term) is None:
            raise UnsupportedError(f"The term {term.label} is beyond this summary. Work from the draws in fit.VCV.")
        if term is model.residual[0] and model.error_variances is not None:
            start += 1  # the known errors' variance, which is 1
        end = start + len(variances_of(model, term))
        cells = variances[:, start:end]
        width = len(model.columns(term).names)
        if has_further_parameters(term):
            cells = covariance_of(model, term).matrices(cells)
            cells = cells if term.variance.couples_columns else cells.diagonal(axis1=1, axis2=2)
        if term.variance.couples_columns:
            matrices[term] = cells.reshape(-1, width, width)
        else:
            matrices[term] = cells[:, term.variance.variance_of(width), None] * np.eye(width)
        start = end
    if start != variances.shape[1]:
        raise UnsupportedError("This model has variances outside its formulas. Work from the draws in fit.VCV.")
    return matrices


def heritabilities(
    model: MixedModel, variances: np.ndarray, name: str, divisors: Mapping[str, float]
) -> dict[str, np.ndarray]:
    if not model.has_known_traits:
        raise UnsupportedError("Only R can tell this family's traits. Work from the draws in fit.VCV.")
    if linked := [term.label for term in model.terms if term.link]:
        raise UnsupportedError(
            f"How much {listing(linked)} adds to a row's variance depends on how its members are related. Work from "
            "the draws in fit.VCV."
        )
    matrices = matrices_of(model, variances)
    genetic = find_parts(name, model.terms)
    wrong = [key for key, value in divisors.items() if not isinstance(value, int | float) or not value > 0]
    if wrong:
        raise InputError(f"The divisors of {listing(wrong)} must be positive numbers.")
    weights = {term: 1 / value for key, value in divisors.items() for term in find_parts(key, list(matrices))}
    columns = {term: model.columns(term) for term in matrices}
    rows = np.hstack([own.values for own in columns.values()])
    if not np.isin(rows, (0, 1)).all():
        raise UnsupportedError("With random slopes, heritability changes with the covariate. Work from fit.VCV.")
    names = np.array([name for own in columns.values() for name in own.names])
    shares = {}
    for row in np.sort(np.unique(rows, axis=0, return_index=True)[1]):
        parts = {
            term: weights.get(term, 1) * (matrices[term] @ own.values[row] @ own.values[row])
            for term, own in columns.items()
        }
        labels = [name for name in dict.fromkeys(names[rows[row] > 0]) if name not in ("", "(Intercept)")]
        shares[", ".join(labels) or genetic[0].label] = np.sum([parts[term] for term in genetic], axis=0) / sum(
            parts.values()
        )
    return shares


def correlations(model: MixedModel, variances: np.ndarray, name: str) -> dict[str, np.ndarray]:
    matrices = matrices_of(model, variances)
    term, *rest = find_parts(name, list(matrices))
    matrix = np.sum([matrices[part] for part in (term, *rest)], axis=0)
    names = model.columns(term).names
    if not term.variance.couples_columns or len(names) < 2:
        raise InputError(f"The term {term.label} has no correlations. Fit one such as us(trait):{name}.")
    return {
        f"{names[i]}:{names[j]}": matrix[:, i, j] / np.sqrt(matrix[:, i, i] * matrix[:, j, j])
        for i, j in combinations(range(len(names)), 2)
    }
