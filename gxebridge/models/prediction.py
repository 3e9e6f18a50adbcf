"""What either backend returns from a REML fit of one trait."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Prediction:
    """The fit of y = block + genotype + other random terms + error.

    Attributes
    ----------
    variances
        By random term, and `residual`.
    null_log_likelihood
        That of the model without genotypes.
    mean
        The average of the block effects.
    effects, own, shared
        The genotypes' BLUPs, whose prediction errors have the covariance diag(own) + shared·sharedᵀ.
    adjusted, residuals
        By row: y less its block and sub-block effects, and less all effects.
    """

    variances: dict[str, float]
    log_likelihood: float
    null_log_likelihood: float
    mean: float
    effects: np.ndarray
    own: np.ndarray
    shared: np.ndarray
    adjusted: np.ndarray
    residuals: np.ndarray
    versions: dict[str, str]

    @property
    def error_variances(self) -> np.ndarray:
        return self.own + (self.shared**2).sum(axis=1)
