"""One-dimensional densities: the normal, and any that is known up to a constant."""

from collections.abc import Callable

import numpy as np
from scipy import special

_TOLERANCE = 1e-4  # of the log density, before the last halving cuts it to a quarter
_NEGLIGIBLE = 30.0  # log density below the peak


def normal_log_density(residuals: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return -0.5 * (np.log(2 * np.pi * variance) + residuals**2 / variance)


class TabulatedDensity:
    """A density whose logarithm is interpolated linearly on a grid refined until that is exact to 1e-4.

    The starting grid must be fine enough to show each mode as a bump, however narrow the mode is.
    """

    def __init__(self, log_density: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> None:
        x = grid
        f = log_density(grid)
        open_cells = np.arange(len(x) - 1)
        for _ in range(40):
            middle = (x[open_cells] + x[open_cells + 1]) / 2
            left = f[open_cells]
            right = f[open_cells + 1]
            value = log_density(middle)
            error = np.abs(value - (left + right) / 2)
            could_reach = np.maximum(np.maximum(left, right), value) + 2 * error
            rough = (error > _TOLERANCE) & (could_reach > max(f.max(), value.max()) - _NEGLIGIBLE)
            x = np.insert(x, open_cells + 1, middle)
            f = np.insert(f, open_cells + 1, value)
            halved = (open_cells + np.arange(len(open_cells)))[rough]
            open_cells = np.column_stack([halved, halved + 1]).ravel()
            if not len(open_cells):
                break
        self._x = x
        self._rise = np.diff(f)
        f = f - f.max()
        mass = np.diff(x) * np.exp(np.maximum(f[:-1], f[1:])) * special.exprel(-np.abs(self._rise))
        self._cdf = np.cumsum(mass) / mass.sum()
        #: Whether the density has died out at both ends of the grid.
        self.contained = bool(max(f[0], f[-1]) < -_NEGLIGIBLE / 2)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        cell = np.minimum(np.searchsorted(self._cdf, rng.random(count), side="right"), len(self._cdf) - 1)
        fall = np.maximum(np.abs(self._rise[cell]), 1e-12)
        from_high_end = -np.log1p(rng.random(count) * np.expm1(-fall)) / fall
        share = np.where(self._rise[cell] > 0, 1 - from_high_end, from_high_end)
        return self._x[cell] + share * (self._x[cell + 1] - self._x[cell])
