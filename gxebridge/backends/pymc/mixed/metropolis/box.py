"""The region of a model's variances in which its likelihood is emulated.

Some variances are the reference: at first the residual ones. The box limits the mean of their logs, the contrasts
between those logs, and the log of each other variance's ratio to that mean. A posterior is nearly independent along
such axes. All points and draws here are rows of logs of variances.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

TAIL = 0.001  # of the draws, on each side of their range
# These were set on small pedigrees with heritabilities from 0 to 0.96, whose posteriors are the least normal.
_FIRST_SDS = 8
_LEAST_REACH, _MOST_REACH = 0.5, 2.0  # to each side of the start, or of a wall that gives way
_LEAST_MARGIN, _MARGIN = 0.3, 0.9  # of the range, on each side of the median. A normal needs ±4 SDs, and gets ±6
_AS_GOOD_AS_ZERO = 8.0  # below a ratio's offset


def _axes(is_reference: np.ndarray) -> np.ndarray:
    """Points times this matrix are on the box's axes. The first of the reference takes the place of their mean."""
    count = is_reference.sum()
    axes = np.eye(len(is_reference)) - is_reference[:, None] / count
    axes[np.ix_(is_reference, is_reference)] = np.vstack([np.full(count, 1 / count), linalg.helmert(count)]).T
    return axes


def _range(draws: np.ndarray, margin: float) -> np.ndarray:
    """A long tail on one side widens that side alone."""
    low, median, high = np.quantile(draws, [TAIL, 0.5, 1 - TAIL], axis=0)
    return np.array([low - margin * (median - low), high + margin * (high - median)])


@dataclass(frozen=True, eq=False)
class Box:
    """Its standard coordinates are linear in log(ratio + offset), in which the likelihood is smooth down to zero.

    Attributes
    ----------
    low, high, typical
        On each axis. A ratio's `low` may be −∞.
    bends
        For each variance, the log of the ratio at which its effects start to stand out.
    """

    is_reference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    typical: np.ndarray
    bends: np.ndarray

    @classmethod
    def first(cls, start: np.ndarray, spreads: np.ndarray, bends: np.ndarray, is_residual: np.ndarray) -> "Box":
        """From rough logs and their SDs."""
        centre = start @ _axes(is_residual)
        reach = np.clip(_FIRST_SDS * np.sqrt(spreads**2 @ _axes(is_residual) ** 2), _LEAST_REACH, _MOST_REACH)
        may_be_zero = ~is_residual & (reach == _MOST_REACH) & (centre - reach < bends)
        return cls(is_residual, np.where(may_be_zero, -np.inf, centre - reach), centre + reach, centre, bends)

    @cached_property
    def _axes(self) -> np.ndarray:
        return _axes(self.is_reference)

    @cached_property
    def _log_offset(self) -> np.ndarray:
        return np.where(self.is_reference, -np.inf, np.minimum(self.typical, self.bends))

    @cached_property
    def _lowest(self) -> np.ndarray:
        return np.maximum(self.low, self._log_offset - _AS_GOOD_AS_ZERO)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.logaddexp([self._lowest, self.high], self._log_offset)

    def _standard(self, relative: np.ndarray) -> np.ndarray:
        first, last = self._ends
        return 2 * (np.logaddexp(relative, self._log_offset) - first) / (last - first) - 1

    def _outside(self, relative: np.ndarray) -> np.ndarray:
        """Below `_lowest` the likelihood no longer changes, so a `low` beyond that shuts nothing out."""
        floor = np.where(self.low < self._lowest, -np.inf, self.low)
        return (relative - relative.clip(floor, self.high)) / (self.high - self._lowest)

    def standard(self, points: np.ndarray) -> np.ndarray:
        """Of the nearest points in the box, which lies within ±1."""
        return self._standard(points @ self._axes).clip(-1, 1)

    def points(self, standard: np.ndarray) -> np.ndarray:
        first, last = self._ends
        relative = np.log(np.exp(first + (standard + 1) / 2 * (last - first)) - np.exp(self._log_offset))
        return relative @ np.linalg.inv(self._axes)

    def outside(self, points: np.ndarray) -> np.ndarray:
        """By how many of its widths, in each direction."""
        return self._outside(points @ self._axes)

    def holds(self, draws: np.ndarray) -> bool:
        return not self._outside(_range(draws @ self._axes, _LEAST_MARGIN)).any()

    def about(self, draws: np.ndarray) -> "Box":
        """The next box. Where the draws press on a wall, they say little of how far it must give way."""
        spreads, is_reference = draws.std(axis=0), self.is_reference
        # Ratios to a variance that may be near zero would all rise and fall together, and fill no box.
        is_vague = spreads.min() < draws[:, is_reference].mean(axis=1).std() / 2
        is_reference = spreads == spreads.min() if is_vague else is_reference
        relative = draws @ _axes(is_reference)
        typical = np.quantile(relative, 0.75, axis=0)
        low, high = _range(relative, _MARGIN)
        if not is_vague:
            reach = np.clip(self.high - self._lowest, _LEAST_REACH, _MOST_REACH)
            below, above = self._outside(_range(relative, 0))
            lowered = np.minimum(low, self.low - reach)
            may_be_zero = ~is_reference & (np.ptp(relative, axis=0) > 1) & (lowered < self.bends)
            low = np.where(below < 0, np.where(may_be_zero, -np.inf, lowered), low)
            high = np.where(above > 0, np.maximum(high, self.high + reach), high)
        return Box(is_reference, low, high, typical, self.bends)
