"""Normal values of which only the interval is known."""

from typing import NamedTuple

import numpy as np

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.normal_curve import probability_below, quantile
from gxebridge.numerics.streams import Streams

TINY = 1e-300
FAR = 1e4  # SDs that stand for infinity, where a gradient is needed


@compiled
def _mirrored(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The parts of `Intervals`, as rows."""
    parts = np.empty((5, len(lower)))
    for i in range(len(lower)):
        parts[0, i] = -1.0 if lower[i] > -upper[i] else 1.0
        parts[1, i] = min(lower[i], -upper[i])
        parts[2, i] = min(upper[i], -lower[i])
    if not (parts[1] == -np.inf).all():  # as they are with two scores
        for i in range(len(lower)):
            parts[3, i] = probability_below(parts[1, i])
    else:
        parts[3] = 0
    for i in range(len(lower)):
        parts[4, i] = probability_below(parts[2, i]) - parts[3, i]
    return parts


@compiled
def _quantiles(shares: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    values = np.empty(len(shares))
    for i in range(len(shares)):
        values[i] = min(max(quantile(min(shares[i], 1 - 1e-16)), lower[i]), upper[i])
    return values


class Intervals(NamedTuple):
    """On the standard normal's scale. They are mirrored to the left where `side` is −1, as its tail is exact there."""

    side: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    below: np.ndarray  # the probability to their left
    inside: np.ndarray

    @classmethod
    def between(cls, lower: np.ndarray, upper: np.ndarray) -> "Intervals":
        return cls(*_mirrored(lower.ravel(), upper.ravel()).reshape(-1, *lower.shape))

    def log_probability(self) -> np.ndarray:
        return np.log(np.maximum(self.inside, TINY)).sum(axis=0)

    def draw(self, streams: Streams) -> np.ndarray:
        """A standard normal deviate within each."""
        share = self.below + self.inside * streams.uniform(len(self.below)).T
        return self.side * _quantiles(share.ravel(), self.lower.ravel(), self.upper.ravel()).reshape(share.shape)
