"""Any design: the marginal likelihood and the effects, from the sparse mixed-model equations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.ldl import SparseFactoriser
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.support.cores import cores, threads

_WORK_PER_CALL = 5_000_000  # multiplications in each lane; threads share the calls, and Ctrl-C is heard between them


@dataclass(frozen=True, eq=False)
class Solved:
    """The effects (effects, draws) for a `part` of the draws of the variances, and those draws' log-likelihoods."""

    part: slice
    effects: np.ndarray
    log_likelihood: np.ndarray


class Equations:
    """−2·log p(y | θ) = log|R| + log|G| + log|C| + yᵀPy, where C = WᵀR⁻¹W + diag(B⁻¹, G⁻¹) and W = [X Z].

    C is linear in the entries of R⁻¹ and G⁻¹, which are the coefficients given to the factoriser.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self._of_effects = Precision.of_effects(system.random)
        self._of_residuals = Precision.of_residuals(system.residuals, len(system.y))
        # Taking the least-squares fit out of y spares the quadratic form its cancellation.
        fixed, start = system.fixed, system.least_squares
        bordered = sparse.hstack([system.design, (system.y - fixed.design @ start)[:, None]], "csr")
        self._size = bordered.shape[1]
        departures = sparse.hstack(
            [sparse.eye_array(fixed.count, self._size - 1), (fixed.mean - start)[:, None]], "csr"
        )
        parts = [
            LinearMatrix.constant(departures.T @ sparse.csr_array(fixed.precision) @ departures),
            self._of_effects.matrix.shifted(fixed.count),
            self._of_residuals.matrix.sandwiched(bordered),
        ]
        self._factoriser = SparseFactoriser(LinearMatrix.total(parts))
        self.cost = self._factoriser.cost

    def _coefficients(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The factoriser's coefficients, and log|R| + log|G|."""
        count, terms = len(values[0]), len(self.system.random)
        of_effects, log_g = self._of_effects.coefficients(values[:terms], count)
        of_residuals, log_r = self._of_residuals.coefficients(values[terms:], count)
        return np.vstack([np.ones(count), of_effects, of_residuals]), log_g + log_r

    def log_likelihood(self, values: Values) -> np.ndarray:
        coefficients, log_determinant = self._coefficients(values)
        step = LANES * max(1, _WORK_PER_CALL // self.cost)
        parts = [coefficients[:, start : start + step] for start in range(0, len(log_determinant), step)]
        with threads(min(len(parts), cores()), limit_blas=False) as run_all:
            rest = list(run_all(partial(self._factoriser.evaluate, part) for part in parts))
        return -(log_determinant + np.concatenate(rest)) / 2

    def solved(self, values: Values, rng: np.random.Generator) -> Iterator[Solved]:
        """Draws of β and u given each draw of the variances, some draws at a time."""
        coefficients, log_determinant = self._coefficients(values)
        weight = max(8 * len(self.system.y), 8 * self._size, self.cost // 300)
        for lanes in batches(-(-len(log_determinant) // LANES), LANES * weight):
            part = slice(LANES * lanes.start, min(LANES * lanes.stop, len(log_determinant)))
            noise = rng.standard_normal((self._size, part.stop - part.start))
            effects, rest = self._factoriser.draw(coefficients[:, part], noise)
            effects[: self.system.fixed.count] += self.system.least_squares[:, None]
            yield Solved(part, effects, -(log_determinant[part] + rest) / 2)
