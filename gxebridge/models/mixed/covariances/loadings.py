"""Loadings under a prior that pools them, which keeps a column with few data near the others.

In units of its column's scale, a loading is N(mᵣ, τ²), with mᵣ ~ N(0, 1) and τ half-normal. No turn of the factors
changes that prior. So it is the same as first loadings about a common mean, a main effect, and later ones about 0.
"""

import numpy as np

from gxebridge.models.mixed.covariances.low_rank import Loadings
from gxebridge.numerics.streams import Streams

_WATCHED = 12  # columns


class PooledLoadings(Loadings):
    """A value holds the loadings, m and τ. The coordinates are their standard deviates, m and log τ."""

    def __init__(self, label: str, scale: np.ndarray, rank: int) -> None:
        super().__init__(label, scale, rank)
        self.proposal_obstacle = f"no one proposal covers the loadings of {label}"

    @property
    def dimension(self) -> int:
        return self.count + self.rank + 1

    def own_parameters(self) -> list[str]:
        return [*(f"mean loading{number}" for number in range(1, self.rank + 1)), "spread of loadings"]

    def parts(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The departures from m (draws, factors, columns), m (draws, factors), and τ."""
        means = value[:, self.count : -1]
        return self.table(value) / np.sqrt(self.scale) - means[:, :, None], means, value[:, -1]

    def of_parts(self, departures: np.ndarray, means: np.ndarray, spread: np.ndarray) -> np.ndarray:
        table = (departures + means[:, :, None]) * np.sqrt(self.scale)
        return np.column_stack([table.reshape(len(table), -1), means, spread])

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        size = np.sqrt(shares.mean(axis=1, keepdims=True) / self.rank)
        return np.hstack([noise[:, : self.count], size * noise[:, self.count : -1], np.log(size / 2)])

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_spread = coordinates[:, -1]
        departures = self.table(coordinates) * np.exp(log_spread)[:, None, None]
        value = self.of_parts(departures, coordinates[:, self.count : -1], np.exp(log_spread))
        return value, (self.count + 1) * log_spread

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        departures, means, spread = self.parts(value)
        squares = (departures**2).sum(axis=(1, 2)) / spread**2 + (means**2).sum(axis=1) + spread**2
        return -squares / 2 - self.count * np.log(spread)

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """The scores say nothing of the loadings. It is the data that do, in a step of their own."""
        return value

    def watched(self, value: np.ndarray) -> np.ndarray:
        variances = (self.table(value) ** 2).sum(axis=1)
        return np.column_stack([variances[:, :: -(-self.size // _WATCHED)], variances.mean(axis=1), value[:, -1]])

    def identified(self, value: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        turns = self.principal_turns(value)
        if effects is not None:
            scores = effects.reshape(self.rank, -1, len(value))
            effects[:] = np.einsum("drs,sgd->rgd", turns, scores).reshape(effects.shape)
        departures, means, spread = self.parts(value)
        return self.of_parts(turns @ departures, (turns @ means[:, :, None])[:, :, 0], spread)
