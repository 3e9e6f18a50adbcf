"""Any design: the marginal likelihood and the effects, from the sparse mixed-model equations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from gxebridge.backends.pymc.mixed.bordered import Bordered
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.estimates import batches
from gxebridge.support.cores import cores, threads

# benchmarks/samplers.py varies this.
_WORK_PER_CALL = 1_000_000  # multiplications in each lane; threads share the calls, and Ctrl-C is heard between them
_T = TypeVar("_T")


def side_by_side(tasks: Sequence[Callable[[], _T]]) -> Iterator[_T]:
    """Their results in order, from all the cores. Only a few wait to be taken, as each may be large."""
    count = max(min(len(tasks), cores()), 1)
    with threads(count, limit_blas=False) as run_all:
        for first in range(0, len(tasks), 4 * count):
            yield from run_all(tasks[first : first + 4 * count])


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
        self.bordered = Bordered(system)
        self._size = self.bordered.matrix.size
        self._factoriser = SparseFactoriser(self.bordered.matrix)
        self.cost = self._factoriser.cost

    def _coefficients(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The factoriser's coefficients, and log|R| + log|G|."""
        ingredients = self.bordered.ingredients(values)
        return self.bordered.coefficients(ingredients), ingredients.log_determinant

    def log_likelihood(self, values: Values) -> np.ndarray:
        coefficients, log_determinant = self._coefficients(values)
        step = LANES * max(1, _WORK_PER_CALL // self.cost)
        parts = [coefficients[:, start : start + step] for start in range(0, len(log_determinant), step)]
        rest = list(side_by_side([partial(self._factoriser.evaluate, part) for part in parts]))
        return -(log_determinant + np.concatenate(rest)) / 2

    def solved(self, values: Values, rng: np.random.Generator) -> Iterator[Solved]:
        """Draws of β and u given each draw of the variances, some draws at a time.

        Each part has a generator of its own, so that the draws are the same on any number of cores.
        """
        coefficients, log_determinant = self._coefficients(values)
        least_squares = self.system.least_squares[:, None]

        def solve(lanes: slice, generator: np.random.Generator) -> Solved:
            part = slice(LANES * lanes.start, min(LANES * lanes.stop, len(log_determinant)))
            noise = generator.standard_normal((self._size, part.stop - part.start))
            effects, rest = self._factoriser.draw(coefficients[:, part], noise)
            effects[: len(least_squares)] += least_squares
            return Solved(part, effects[: self.system.design.shape[1]], -(log_determinant[part] + rest) / 2)

        weight = max(8 * len(self.system.y), 8 * self._size, self.cost // 300)
        parts = batches(-(-len(log_determinant) // LANES), LANES * weight)
        return side_by_side([partial(solve, *pair) for pair in zip(parts, rng.spawn(len(parts)), strict=True)])
