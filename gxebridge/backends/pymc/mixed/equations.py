"""Any design: the marginal likelihood and the effects, from the sparse mixed-model equations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.bordered import Bordered
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.estimates import batches
from gxebridge.support.cores import cores, threads

# benchmarks/samplers.py varies this.
_WORK_PER_CALL = 5_000_000  # multiplications in each lane; threads share the calls, and Ctrl-C is heard between them


@dataclass(frozen=True, eq=False)
class Solved:
    """The effects (effects, draws) for a `part` of the draws of the variances, and those draws' log-likelihoods."""

    part: slice
    effects: np.ndarray
    log_likelihood: np.ndarray


class Equations:
    """The likelihood that `bordered.py` states, for many draws at once."""

    def __init__(self, system: System) -> None:
        from gxebridge.numerics.ldl import SparseFactoriser  # numba is slow to import

        self.system = system
        self._bordered = Bordered(system)
        self._size = self._bordered.matrix.size
        self._factoriser = SparseFactoriser(self._bordered.matrix)
        self.cost = self._factoriser.cost

    def _coefficients(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The factoriser's coefficients, and log|R| + log|G|."""
        ingredients = self._bordered.ingredients(values)
        return self._bordered.coefficients(ingredients), ingredients.log_determinant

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
            yield Solved(part, effects[: self.system.design.shape[1]], -(log_determinant[part] + rest) / 2)
