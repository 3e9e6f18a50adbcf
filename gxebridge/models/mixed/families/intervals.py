"""Normal values of which only the interval is known."""

from typing import NamedTuple

import numpy as np
from scipy import special

from gxebridge.numerics.streams import Streams

TINY = 1e-300
FAR = 1e4  # SDs that stand for infinity, where a gradient is needed


class Intervals(NamedTuple):
    """On the standard normal's scale. They are mirrored to the left where `side` is −1, as its tail is exact there."""

    side: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    below: np.ndarray  # the probability to their left
    inside: np.ndarray

    @classmethod
    def between(cls, lower: np.ndarray, upper: np.ndarray) -> "Intervals":
        side = np.where(lower > -upper, -1.0, 1.0)
        lower, upper = np.minimum(lower, -upper), np.minimum(upper, -lower)
        below = special.ndtr(lower)
        return cls(side, lower, upper, below, special.ndtr(upper) - below)

    def log_probability(self) -> np.ndarray:
        return np.log(np.maximum(self.inside, TINY)).sum(axis=0)

    def draw(self, streams: Streams) -> np.ndarray:
        """A standard normal deviate within each."""
        share = self.below + self.inside * streams.uniform(len(self.below)).T
        return self.side * np.clip(special.ndtri(np.clip(share, TINY, 1 - 1e-16)), self.lower, self.upper)
