"""Any covariance matrix, under an inverse-Wishart prior that may be expanded."""

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, MatrixCovariance
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.numerics import small_matrices
from gxebridge.numerics.correlation_matrices import correlation_root
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams

LEAST_OWN_SHARE = 1e-9  # of a variance, that earlier rows don't explain
_STEEPEST = 100  # standardised slope on a fixed row


class WishartMatrix(WishartCovariance, MatrixCovariance):
    """Inverse Wishart (nu, nu·V). The coordinates are log SDs, and then the atanh of partial correlations.

    With `fix`, they describe the free rows given the fixed ones: their covariance, and their regression on those.
    """

    @property
    def dimension(self) -> int:
        return self.free * (self.free + 1) // 2 + self.free * (self.size - self.free)

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.hstack([np.log(shares[:, : self.free]) / 2, 0.4 * noise[:, self.free :]])

    def _allows(self, root: np.ndarray) -> np.ndarray:
        """From the Cholesky root of the free rows."""
        own = root.diagonal(axis1=1, axis2=2) ** 2
        whole = (root**2).sum(axis=2)
        inside = (own >= self.floor) & (own > LEAST_OWN_SHARE * whole) & (whole <= LARGEST * self.scale[: self.free])
        return inside.all(axis=1)

    def is_in_range(self, value: np.ndarray) -> np.ndarray:
        given_the_fixed = small_matrices.inverse(small_matrices.inverse(value)[:, : self.free, : self.free])
        return self._allows(small_matrices.cholesky(given_the_fixed))

    def _with_the_fixed(self, given_the_fixed: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        free = self.free
        value = np.tile(self.v, (len(slopes), 1, 1))
        value[:, :free, free:] = slopes @ self.v[free:, free:]
        value[:, free:, :free] = value[:, :free, free:].swapaxes(1, 2)
        value[:, :free, :free] = given_the_fixed + slopes @ value[:, free:, :free]
        return value

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        free, held = self.free, self.size - self.free
        log_sd, partials, slopes = np.split(coordinates, [free, free * (free + 1) // 2], axis=1)
        log_sd = np.clip(log_sd, np.log(SMALLEST) / 2 - 1, np.log(LARGEST) / 2 + 1)
        root, jacobian = correlation_root(partials, free)
        root *= (np.sqrt(self.scale[:free]) * np.exp(log_sd))[:, :, None]
        inside = self._allows(root) & (np.abs(slopes) < _STEEPEST).all(axis=1)
        root[~inside] = np.diag(np.sqrt(self.scale[:free]))  # anything that the algebra further on can take
        value = root @ root.swapaxes(1, 2)
        if held:
            units = np.sqrt(self.scale[:free, None] / self.v.diagonal()[free:])
            value = self._with_the_fixed(value, (inside[:, None] * slopes).reshape(len(value), free, held) * units)
        return value, np.where(inside, jacobian + (free + 1) * log_sd.sum(axis=1), -np.inf)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        precision, log_determinant = small_matrices.inverse_and_log_determinant(value)
        density = -(self.nu + self.size + 1) / 2 * log_determinant
        if self.expanded:
            return density + self.log_expansion(small_matrices.diagonals(precision))
        return density - (precision * self.prior_squares).sum(axis=(1, 2)) / 2

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        if self.free and counts[0] + self.nu <= self.size - 1:
            return f"{self.label} has too few groups for so weak a prior"
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        free = self.free
        df = counts[0] + self.nu
        if not free:
            return value
        squares = self.squares(sums)
        scale = squares + self.prior_squares
        if self.expanded:
            precisions = small_matrices.diagonals(small_matrices.inverse(value))
            scale = squares + self.prior_squares * self.alpha_squared(precisions, streams)[:, None]
        if free == self.size:
            offer = given_the_fixed = small_matrices.inverse_wishart(df, scale, streams)
        else:
            given_the_fixed, slopes = small_matrices.inverse_wishart_regression(df, scale, free, streams)
            offer = self._with_the_fixed(given_the_fixed, slopes)
        taken = self._allows(small_matrices.cholesky(given_the_fixed))
        if self.tilted:
            offered_precisions = small_matrices.diagonals(small_matrices.inverse(offer))
            taken &= streams.accepts(self.log_tilt(offered_precisions) - self.log_tilt(precisions))
        return np.where(taken[:, None, None], offer, value)

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        if self.tilted or self.free < self.size:
            return super().scale_prior(value, streams)
        precision = small_matrices.inverse(value)
        limits = {
            "lowest": self.floor / small_matrices.diagonals(small_matrices.cholesky(value)) ** 2,
            "highest": LARGEST * self.scale / small_matrices.diagonals(value),
        }
        if self.expanded:
            ridge = self.alpha_squared(small_matrices.diagonals(precision), streams) / self.alpha_variance
            return ScalePrior(ridge=ridge, power=0.0, barrier=np.zeros(value.shape), **limits)
        barrier = self.prior_squares * precision
        return ScalePrior(ridge=np.zeros(value.shape[:2]), power=self.nu + 1, barrier=barrier, **limits)
