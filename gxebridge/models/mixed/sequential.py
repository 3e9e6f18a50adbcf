"""The contrasts that test each fixed term given the terms before it."""

import numpy as np
from scipy import linalg

from gxebridge.models.mixed.model import MixedModel


def sequential_contrasts(model: MixedModel, covariance: np.ndarray) -> dict[str, np.ndarray]:
    """By term, rows that make independent sums of the fixed effects, each with the variance 1.

    `covariance` is that of the effects' estimates. The rows are those of the Cholesky root of its inverse.
    """
    backward = linalg.cholesky(covariance[::-1, ::-1], lower=True)[::-1, ::-1]
    root = linalg.solve_triangular(backward, np.eye(len(covariance)))
    owners = np.array(model.full_design.terms)[model.estimable]
    return {str(term): root[owners == term] for term in dict.fromkeys(owners) if term}
