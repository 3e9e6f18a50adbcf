"""`idh`: a variance for each column, and no covariances. A plain term is the case of one column."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Spelling, Tensor
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.numerics.streams import Streams

if TYPE_CHECKING:
    from gxebridge.numerics.rescaling import ScalePrior


class Diagonal(WishartCovariance):
    """Each variance is inverse gamma (nu/2, nu·Vᵢᵢ/2). The coordinates are log SDs."""

    keyword: ClassVar[str | None] = "idh"

    @property
    def dimension(self) -> int:
        return self.free

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return [f"{column}.{spelling.group}" for column in spelling.columns]

    def _with_the_fixed(self, variances: np.ndarray) -> np.ndarray:
        if self.free == self.size:
            return variances
        return np.hstack([variances, np.tile(self.v.diagonal()[self.free :], (len(variances), 1))])

    def allows(self, variances: np.ndarray) -> np.ndarray:
        return (variances >= self.floor) & (variances <= LARGEST * self.scale[: self.free])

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
        return density - self.nu / 2 * (self.v.diagonal()[: self.free] / variances).sum(axis=1)

    def variable(self, name: str, dispersion: Tensor) -> Tensor:
        import pymc as pm

        v = self.v.diagonal()
        scale = self.scale[: self.free]
        if not self.free:
            return pm.math.constant(v)
        if self.expanded and not self.tilted and not self.improper:
            width = np.sqrt(v * self.alpha_variance)
            return pm.HalfStudentT(f"{name}_sd", nu=self.nu, sigma=width, initval=np.sqrt(scale) / 3) ** 2
        if self.improper:
            limits = np.log(self.floor), np.log(LARGEST * scale)
            variances = pm.math.exp(pm.Uniform(f"{name}_log", *limits, shape=self.free, initval=np.log(scale / 8)))
        else:
            rate = self.nu * v[: self.free] / 2
            variances = pm.InverseGamma(f"{name}_variance", self.nu / 2, rate, initval=scale / 4)
            if self.expanded:
                variances *= self.alpha_variable(name, start=np.ones(self.free)) ** 2
        return pm.math.concatenate([variances, v[self.free :]])

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        if (counts[: self.free] + self.nu <= 0).any():
            return f"{self.label} has a variance with neither data nor a proper prior"
        return None

    def redraw(self, value: np.ndarray, squares: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        if not self.free:
            return value
        now = value[:, : self.free]
        prior_squares = self.nu * self.v.diagonal()[: self.free]
        if self.expanded:
            prior_squares = prior_squares * self.alpha_squared(1 / now, streams)
        offer = (squares[:, : self.free] + prior_squares) / streams.chisquare(counts[: self.free] + self.nu)
        taken = self.allows(offer)
        if self.tilted:
            taken = (taken.all(axis=1) & streams.accepts(self.log_tilt(1 / offer) - self.log_tilt(1 / now)))[:, None]
        return self._with_the_fixed(np.where(taken, offer, now))

    def scale_prior(self, value: np.ndarray, streams: Streams) -> "ScalePrior":
        from gxebridge.numerics.rescaling import ScalePrior

        if self.tilted or self.free < self.size:
            return super().scale_prior(value, streams)
        limits = {"lowest": self.floor / value, "highest": LARGEST * self.scale / value}
        barrier = np.zeros((*value.shape, self.size))
        if self.expanded:
            ridge = self.alpha_squared(1 / value, streams) / self.alpha_variance
            return ScalePrior(ridge=ridge, power=0.0, barrier=barrier, **limits)
        barrier[:, range(self.size), range(self.size)] = self.nu * self.v.diagonal() / value
        return ScalePrior(ridge=np.zeros(value.shape), power=self.nu + 1, barrier=barrier, **limits)


class Scalar(Diagonal):
    keyword = None

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return [spelling.group]
