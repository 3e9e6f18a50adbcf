"""A proposal fitted to a posterior: for each peak, a Gaussian copula with free marginals and a safety net."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, special

LogDensity = Callable[[np.ndarray], np.ndarray]  # of each row
_KNOTS = np.linspace(-2, 2, 7)
_EDGE = _KNOTS[-1]
_STEP = _KNOTS[1] - _KNOTS[0]
_STRAY = 0.04  # the share of draws that have one coordinate from a Cauchy
_STRAY_SCALE = 2.0
_LEAST_SHARE = 0.05  # of the draws, for each part of a mixture


@dataclass(frozen=True, eq=False)
class Proposal:
    """Each coordinate is a piecewise linear function of a normal deviate, with exponential tails past ±2.

    A variance whose likelihood stays flat towards zero has a long shelf on the log scale, which no such fit
    would find. So a few draws take one coordinate from a wide Cauchy instead.
    """

    quantiles: np.ndarray  # coordinates × knots
    correlation: np.ndarray

    @property
    def centre(self) -> np.ndarray:
        return self.quantiles[:, len(_KNOTS) // 2]

    @cached_property
    def _root(self) -> np.ndarray:
        return np.linalg.cholesky(self.correlation)

    @cached_property
    def _precision(self) -> np.ndarray:
        return np.linalg.inv(self.correlation)

    @cached_property
    def _slopes(self) -> np.ndarray:
        return np.diff(self.quantiles, axis=1) / _STEP

    def _from_normal(self, z: np.ndarray) -> np.ndarray:
        piece = np.clip((z + _EDGE) // _STEP, 0, len(_KNOTS) - 2).astype(int)
        each = np.arange(z.shape[1])
        stretched = np.where(np.abs(z) > _EDGE, np.sign(z) * (z**2 + _EDGE**2) / (2 * _EDGE), z)
        return self.quantiles[each, piece] + self._slopes[each, piece] * (stretched - _KNOTS[piece])

    def _to_normal(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The deviates behind x, and log dx/dz."""
        piece = sum((x > inner).astype(int) for inner in self.quantiles.T[1:-1])
        each = np.arange(x.shape[1])
        slope = self._slopes[each, piece]
        z = _KNOTS[piece] + (x - self.quantiles[each, piece]) / slope
        tail = np.sqrt(np.maximum(2 * _EDGE * np.abs(z) - _EDGE**2, _EDGE**2))
        return np.where(np.abs(z) > _EDGE, np.sign(z) * tail, z), np.log(slope * tail / _EDGE)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        x = self._from_normal(rng.standard_normal((count, len(self.quantiles))) @ self._root.T)
        rows = np.flatnonzero(rng.random(count) < _STRAY)
        which = rng.integers(x.shape[1], size=len(rows))
        x[rows, which] = self.centre[which] + _STRAY_SCALE * rng.standard_cauchy(len(rows))
        return x

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """Up to a constant that depends on the dimension alone."""
        z, stretch = self._to_normal(x)
        pull = z @ self._precision
        copula = -(pull * z).sum(axis=1) / 2 - stretch.sum(axis=1) - np.log(self._root.diagonal()).sum()
        sharpness = self._precision.diagonal()
        conditional = np.log(sharpness / (2 * np.pi)) / 2 - pull**2 / (2 * sharpness) - stretch
        distance = (x - self.centre) / _STRAY_SCALE
        ratio = -np.log(np.pi * _STRAY_SCALE * (1 + distance**2)) - conditional
        top = np.maximum(ratio.max(axis=1), 0)
        return copula + top + np.log((1 - _STRAY) * np.exp(-top) + _STRAY * np.exp(ratio - top[:, None]).mean(axis=1))

    def refitted(self, x: np.ndarray, weights: np.ndarray, size: float) -> "Proposal":
        """Moved towards a weighted sample that is worth `size` independent draws, the further the larger that is."""
        weights = weights / weights.sum()
        order = np.argsort(x, axis=0)
        z = np.empty_like(x)
        quantiles = np.empty_like(self.quantiles)
        for k, rows in enumerate(order.T):
            level = np.cumsum(weights[rows]) - weights[rows] / 2
            quantiles[k] = np.interp(special.ndtr(_KNOTS), level, x[rows, k])
            z[rows, k] = special.ndtri(np.clip(level, 0.5 / len(x), 1 - 0.5 / len(x)))
        moments = (z * weights[:, None]).T @ z
        correlation = moments / np.sqrt(np.outer(moments.diagonal(), moments.diagonal()))
        trust = size / (size + 30)
        joint_trust = size / (size + 30 + 4 * x.shape[1])
        return Proposal(
            trust * quantiles + (1 - trust) * self.quantiles,
            joint_trust * correlation + (1 - joint_trust) * self.correlation,
        )


@dataclass(frozen=True, eq=False)
class Mixture:
    parts: tuple[Proposal, ...]
    shares: np.ndarray  # of the posterior

    @cached_property
    def _chances(self) -> np.ndarray:
        chances = np.maximum(self.shares, _LEAST_SHARE)
        return chances / chances.sum()

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0].draw(count, rng)
        counts = rng.multinomial(count, self._chances)
        return rng.permutation(np.vstack([part.draw(n, rng) for part, n in zip(self.parts, counts, strict=True)]))

    def _by_part(self, x: np.ndarray) -> np.ndarray:
        return np.array([part.log_density(x) for part in self.parts]) + np.log(self._chances)[:, None]

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self._by_part(x))

    def refitted(self, x: np.ndarray, weights: np.ndarray) -> "Mixture":
        """Each part moves towards the points of an importance sample that it accounts for."""
        by_part = weights * special.softmax(self._by_part(x), axis=0) if len(self.parts) > 1 else weights[None]
        parts = [
            part.refitted(x, mine / mine.max(), worth(mine)) if mine.any() else part
            for part, mine in zip(self.parts, by_part, strict=True)
        ]
        return Mixture(tuple(parts), by_part.sum(axis=1) / by_part.sum())


def worth(weights: np.ndarray) -> float:
    """The number of independent draws that a weighted sample is worth."""
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights**2).sum())


def laplace(log_density: LogDensity, start: np.ndarray) -> Proposal:
    """The normal approximation at the mode. Derivatives are differences, taken in one call for all coordinates."""
    d = len(start)
    identity = np.eye(len(start))

    def around(x: np.ndarray, step: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        values = np.maximum(log_density(np.vstack([x, x + identity * step, x - identity * step])), -1e100)
        walls = values <= -1e100
        values[walls] = values[0] if not walls[0] else -1e100
        return values[0], values[1 : d + 1], values[d + 1 :]

    def widths(x: np.ndarray) -> np.ndarray:
        centre, up, down = around(x, np.full(d, 0.05))
        return np.maximum((2 * centre - up - down) / 0.05**2, 1) ** -0.5

    def loss(u: np.ndarray) -> tuple[float, np.ndarray]:
        centre, up, down = around(mode + scale * u, 1e-2 * scale)
        return (height - centre if centre > -1e100 else 1e10), (down - up) / 2e-2

    mode = start
    for _ in range(2):  # the second round starts with the scales right
        scale = widths(mode)
        height = log_density(mode[None])[0]
        options = {"gtol": 0.05, "ftol": 1e-7, "maxiter": 100, "maxcor": 25}
        mode = mode + scale * optimize.minimize(loss, np.zeros(d), jac=True, method="L-BFGS-B", options=options).x
    step = widths(mode) / 2
    centre, up, down = around(mode, step)
    curvature = np.diag((2 * centre - up - down) / step**2)
    i, j = np.triu_indices(d, 1)
    if len(i):
        move = (identity[i] + identity[j]) * step
        both = log_density(np.vstack([mode + move, mode - move])).reshape(2, -1).sum(axis=0)
        mixed = (both - up[i] - up[j] - down[i] - down[j] + 2 * centre) / (2 * step[i] * step[j])
        curvature[i, j] = curvature[j, i] = -np.where(np.isfinite(mixed), mixed, 0)
    values, vectors = linalg.eigh(curvature)
    covariance = vectors / np.maximum(values, 0.5) @ vectors.T
    sd = np.sqrt(covariance.diagonal())
    return Proposal(mode[:, None] + 1.1 * sd[:, None] * _KNOTS, covariance / np.outer(sd, sd))
