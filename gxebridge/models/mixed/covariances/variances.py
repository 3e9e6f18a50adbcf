"""A variance for each column, and no covariances, under inverse-gamma priors that may be expanded."""

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams


class Variances(WishartCovariance):
    """Each variance is inverse gamma (nu/2, nu·Vᵢᵢ/2). The coordinates are log SDs."""

    is_plain = True

    @property
    def dimension(self) -> int:
        return self.free

    def _with_the_fixed(self, variances: np.ndarray) -> np.ndarray:
        if self.free == self.size:
            return variances
        return np.hstack([variances, np.tile(self.v.diagonal()[self.free :], (len(variances), 1))])

    def allows(self, variances: np.ndarray) -> np.ndarray:
        return (variances >= self.floor) & (variances <= LARGEST * self.scale[: self.free])

    def is_in_range(self, value: np.ndarray) -> np.ndarray:
        return np.asarray(self.allows(value[:, : self.free]).all(axis=1))

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_shares = np.clip(2 * coordinates, np.log(SMALLEST) - 1, np.log(LARGEST) + 1)
        variances = self.scale[: self.free] * np.exp(log_shares)
        jacobian = np.where(self.allows(variances).all(axis=1), log_shares.sum(axis=1), -np.inf)
        return self._with_the_fixed(variances), jacobian

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        variances = value[:, : self.free]
        density = -(self.nu + 2) / 2 * np.log(variances).sum(axis=1)
        if self.expanded:
            return density + self.log_expansion(1 / variances)
        return density - (self.prior_squares.diagonal()[: self.free] / variances).sum(axis=1) / 2

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        if (counts[: self.free] + self.nu <= 0).any():
            return f"{self.label} has a variance with neither data nor a proper prior"
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        if not self.free:
            return value
        now = value[:, : self.free]
        prior_squares = self.prior_squares.diagonal()[: self.free]
        if self.expanded:
            prior_squares = prior_squares * self.alpha_squared(1 / now, streams)
        offer = (sums.T[:, : self.free] + prior_squares) / streams.chisquare(counts[: self.free] + self.nu)
        taken = self.allows(offer)
        if self.tilted:
            taken = (taken.all(axis=1) & streams.accepts(self.log_tilt(1 / offer) - self.log_tilt(1 / now)))[:, None]
        return self._with_the_fixed(np.where(taken, offer, now))

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        if self.tilted or self.free < self.size:
            return super().scale_prior(value, streams)
        limits = {"lowest": self.floor / value, "highest": LARGEST * self.scale / value}
        barrier = np.zeros((*value.shape, self.size))
        if self.expanded:
            ridge = self.alpha_squared(1 / value, streams) / self.alpha_variance
            return ScalePrior(ridge=ridge, power=0.0, barrier=barrier, **limits)
        barrier[:, range(self.size), range(self.size)] = self.prior_squares.diagonal() / value
        return ScalePrior(ridge=np.zeros(value.shape), power=self.nu + 1, barrier=barrier, **limits)
