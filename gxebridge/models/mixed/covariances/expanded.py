"""Parameter expansion whose α can't be integrated out: with a full V or alpha.V, or with fixed rows.

Σ = AηA with A = diag(α), where η is inverse Wishart, perhaps with fixed rows, and α is normal. A value is Σ's numbers
followed by α, which a fit does not keep. The signs of α matter, so it has a mode for each pattern of them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gxebridge.errors import not_on_pymc
from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance, MatrixCovariance
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams

_STEP = 2.4  # SDs: the best for a random walk in one dimension
_FLIPS = 0.25  # the share of steps that offer the other sign


def under_wishart(kind: type[WishartCovariance], label: str, scale: np.ndarray, prior: WishartPrior) -> Covariance:
    """The variances of independent columns each have an α of their own, whatever alpha.V says between them."""
    if prior.alpha_variance is None or not prior.alpha_variance.any():
        return kind(label, scale, prior)
    if prior.nu < 0:
        raise not_on_pymc(f"a negative nu together with parameter expansion, in the prior of {label}")
    is_matrix = issubclass(kind, MatrixCovariance)
    alpha_variance = prior.alpha_variance if is_matrix else np.diag(prior.alpha_variance.diagonal())
    is_full = is_matrix and (np.triu(prior.V, 1).any() or np.triu(alpha_variance, 1).any())
    if not is_full and not prior.fix:
        return kind(label, scale, prior)
    inner = kind(label, prior.V.diagonal(), replace(prior, alpha_mean=None, alpha_variance=None))
    mean = np.zeros(len(scale)) if prior.alpha_mean is None else prior.alpha_mean
    return Expanded(inner, scale, mean, np.linalg.inv(alpha_variance))


class Expanded(Covariance):
    """`inner` is η's. The coordinates serve only for starting: they are α's log sizes, with η at the prior's V."""

    def __init__(self, inner: WishartCovariance, scale: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> None:
        super().__init__(inner.label, scale)
        self._inner = inner
        self._mean = mean
        self._precision = precision
        self.working = self.size
        self.improper = inner.improper
        self.proposal_obstacle = f"the expanded prior of {self.label} has a mode for each pattern of signs"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size * self.width + self.size,)

    @property
    def width(self) -> int:
        return self._inner.width

    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._inner.cells(first, second)

    @property
    def cell_count(self) -> int:
        return self._inner.cell_count

    def _sigma(self, value: np.ndarray) -> np.ndarray:
        return value[:, : -self.size].reshape(len(value), *self._inner.shape)

    def _joined(self, sigma: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        return np.hstack([sigma.reshape(len(sigma), -1), alpha])

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._inner.coefficients(self._sigma(value), counts)

    def matrices(self, value: np.ndarray) -> np.ndarray:
        return self._inner.matrices(self._sigma(value))

    def roots(self, value: np.ndarray) -> np.ndarray:
        return self._inner.roots(self._sigma(value))

    def reported(self, value: np.ndarray) -> np.ndarray:
        return self._inner.reported(self._sigma(value))

    @property
    def dimension(self) -> int:
        return self.size

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        v = self._inner.v
        alpha = np.sqrt(self.scale / v.diagonal()) * np.exp(coordinates) * np.where(self._mean < 0, -1, 1)
        eta = np.broadcast_to(v if self.width > 1 else v.diagonal(), (len(alpha), *self._inner.shape))
        return self._joined(self._inner.scaled(eta, alpha), alpha), coordinates.sum(axis=1)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """Of Σ and α."""
        return self._log_density(self._sigma(value), value[:, -self.size :])

    def _log_normal(self, alpha: np.ndarray) -> np.ndarray:
        departures = alpha - self._mean
        return -(departures @ self._precision * departures).sum(axis=1) / 2

    def _log_density(self, sigma: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        jacobian = -(self.width + 1) * np.log(np.abs(alpha[:, : self._inner.free])).sum(axis=1)
        return self._inner.log_prior(self._inner.scaled(sigma, 1 / alpha), alpha) + jacobian + self._log_normal(alpha)

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return self._inner.gibbs_obstacle(counts)

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """η given α and the effects. Then each α: given Σ or, where η's row is fixed, given η and the effects."""
        inner, alpha = self._inner, value[:, -self.size :]
        products = inner.reported(inner.scaled(np.ones((len(alpha), *inner.shape)), alpha))
        eta = inner.redraw(inner.scaled(self._sigma(value), 1 / alpha), sums / products.T, counts, streams)

        def given_eta(alpha: np.ndarray) -> np.ndarray:
            coefficients, log_determinant = inner.coefficients(inner.scaled(eta, alpha), counts)
            return self._log_normal(alpha) - (log_determinant + (coefficients * sums).sum(axis=0)) / 2

        alpha = _walk(given_eta, alpha, range(inner.free, self.size), counts + 1, streams)
        sigma = inner.scaled(eta, alpha)
        weights = np.full(self.size, inner.nu + 1)
        alpha = _walk(partial(self._log_density, sigma), alpha, range(inner.free), weights, streams)
        return self._joined(sigma, alpha)

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        """η stays as it is."""
        if self._mean.any() or np.triu(self._precision, 1).any():
            return super().scale_prior(value, streams)
        room = self.scale / self.matrices(value).diagonal(axis1=1, axis2=2)
        ridge = value[:, -self.size :] ** 2 * self._precision.diagonal()
        barrier = np.zeros((len(value), self.size, self.size))
        return ScalePrior(ridge=ridge, power=0.0, barrier=barrier, lowest=SMALLEST * room, highest=LARGEST * room)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return self._joined(self._inner.scaled(self._sigma(value), factors), value[:, -self.size :] * factors)


def _walk(
    log_density: Callable[[np.ndarray], np.ndarray], alpha: np.ndarray, rows: range, df: np.ndarray, streams: Streams
) -> np.ndarray:
    """A Metropolis step on the log of each row's α, whose square is about as precise as a χ² with `df`."""
    if not rows:
        return alpha
    level = log_density(alpha)
    for row in rows:
        step = _STEP * streams.normal() / np.sqrt(2 * df[row])
        offer = alpha.copy()
        offer[:, row] *= np.exp(step) * np.where(streams.uniform() < _FLIPS, -1, 1)
        offered_level = log_density(offer)
        taken = streams.accepts(offered_level - level + step)
        alpha = np.where(taken[:, None], offer, alpha)
        level = np.where(taken, offered_level, level)
    return alpha
