"""Variances under a prior that pools them.

As a share of its scale, each is inverse gamma (ν/2, ν·ψ₀/2) about a typical ψ₀, whose root is half-normal.
"""

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams

NU = 4.0  # which gives their logs an SD of 0.8


class PooledVariances(Covariance):
    """A value holds the variances and ψ₀. The coordinates are the logs of their roots."""

    @property
    def dimension(self) -> int:
        return self.size + 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.dimension,)

    @property
    def units(self) -> np.ndarray:
        return np.append(self.scale, 1)

    def reported(self, value: np.ndarray) -> np.ndarray:
        return value

    def own_parameters(self) -> list[str]:
        return ["typical share"]

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.log(np.column_stack([shares, shares.mean(axis=1)])) / 2

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_shares = np.clip(2 * coordinates, np.log(SMALLEST), np.log(LARGEST))
        is_inside = (log_shares == 2 * coordinates).all(axis=1)
        return self.units * np.exp(log_shares), np.where(is_inside, log_shares.sum(axis=1), -np.inf)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        shares, typical = value[:, :-1] / self.scale, value[:, -1:]
        of_each = NU / 2 * (np.log(typical / shares) - typical / shares) - np.log(shares)
        return of_each.sum(axis=1) - (np.log(typical[:, 0]) + typical[:, 0]) / 2

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        variances = (sums.T + NU * value[:, -1:] * self.scale) / streams.chisquare(counts + NU)
        rate = 1 + NU * (self.scale / variances).sum(axis=1, keepdims=True)
        offer = np.hstack([variances, streams.chisquare(np.array([1 + NU * self.size])) / rate])
        return np.where((offer > SMALLEST * self.units).all(axis=1, keepdims=True), offer, value)

    @property
    def scalings(self) -> list[Covariance]:
        return [self, _Together(self.label, self.scale)]

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        shares = value[:, :-1] / self.scale
        barrier = (NU * value[:, -1:] / shares)[:, :, None] * np.eye(self.size)
        return ScalePrior(np.zeros(shares.shape), NU + 1, barrier, SMALLEST / shares, LARGEST / shares)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return np.hstack([value[:, :-1] * factors**2, value[:, -1:]])


class _Together(PooledVariances):
    """One factor scales all the variances and ψ₀, which would otherwise hold each other fast near zero."""

    @property
    def factor_of(self) -> np.ndarray:
        return np.zeros(self.size, dtype=int)

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        shares = value / self.units
        lowest = SMALLEST / shares.min(axis=1, keepdims=True)
        highest = LARGEST / shares.max(axis=1, keepdims=True)
        return ScalePrior(value[:, -1:], 0.0, np.zeros((len(value), 1, 1)), lowest, highest)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return value * factors**2
