"""The likelihood of a Gaussian model's covariances, with all effects integrated out. REML and Metropolis share it.

−2·log p(y | θ) = log|R| + log|G| + log|C| + yᵀPy, where C = WᵀR⁻¹W + diag(B⁻¹, G⁻¹) and W = [X Z]. With y as a last
column of W, the last pivot of that matrix is yᵀPy. A missing response is one more unknown, with a flat prior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.linear_design import LinearDesign, Sandwich
from gxebridge.numerics.linear_matrix import LinearMatrix


@dataclass(frozen=True, eq=False)
class Ingredients:
    """All that the likelihood needs of the values, with the draws on the last axis."""

    of_effects: np.ndarray  # the coefficients of G⁻¹
    of_residuals: np.ndarray  # those of R⁻¹
    loadings: np.ndarray
    log_determinant: np.ndarray  # log|R| + log|G|, but for their known parts


class Bordered:
    """`matrix` is C with its border. Its fixed effects are departures from the system's `least_squares`."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.of_effects = Precision.of_effects(system.random)
        self.of_residuals = Precision.of_residuals(system)
        fixed, start = system.fixed, system.least_squares
        # Taking the least-squares fit out of y spares the quadratic form its cancellation.
        left = np.nan_to_num(system.y - fixed.design @ start)
        missing = sparse.eye_array(len(left), format="csc")[:, system.hidden]
        self.design = LinearDesign.joined([system.design, *map(LinearDesign.constant, (missing, left[:, None]))])
        size = self.design.shape[1]
        departures = sparse.hstack([sparse.eye_array(fixed.count, size - 1), (fixed.mean - start)[:, None]], "csr")
        self.of_data = Sandwich(self.of_residuals.matrix, self.design)
        of_fixed = LinearMatrix.constant(departures.T @ sparse.csr_array(fixed.precision) @ departures)
        self.matrix = LinearMatrix.total([of_fixed, self.of_effects.matrix.shifted(fixed.count), self.of_data.matrix])

    def ingredients(self, values: Values) -> Ingredients:
        count, terms = len(values[0]), len(self.system.random)
        of_effects, log_g = self.of_effects.coefficients(values[:terms], count)
        of_residuals, log_r = self.of_residuals.coefficients(values[terms:], count)
        return Ingredients(of_effects, of_residuals, self.system.loadings(values), log_g + log_r)

    def coefficients(self, ingredients: Ingredients) -> np.ndarray:
        """Those of `matrix`."""
        of_data = self.of_data.coefficients(ingredients.of_residuals, ingredients.loadings)
        return np.vstack([np.ones(of_data.shape[1]), ingredients.of_effects, of_data])
