"""An antedependence matrix (Gabriel 1962, Ann Math Stat 33:201): Σ⁻¹ = TᵀD⁻¹T.

T is lower triangular, with ones on its diagonal and the negatives of some slopes below. D is diagonal, and holds the
variances of the innovations: what the earlier columns leave unexplained. A value is Σ, whose Cholesky root gives both.
"""

import numpy as np

from gxebridge.errors import InputError, not_on_pymc
from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, MatrixCovariance
from gxebridge.models.mixed.covariances.wishart import CUTOFF
from gxebridge.models.mixed.covariances.wishart_matrix import LEAST_OWN_SHARE
from gxebridge.models.mixed.priors import NormalPrior, WishartPrior
from gxebridge.numerics import small_matrices
from gxebridge.numerics.streams import Streams


class Regressions(MatrixCovariance):
    """The slopes are normal, lag by lag. Each row of the prior's V gives an inverse gamma: a single one serves for all.

    The coordinates are the innovations' log SDs, and then the slopes.
    """

    def __init__(self, label: str, scale: np.ndarray, prior: WishartPrior, order: int, *, equal_slopes: bool) -> None:
        super().__init__(label, scale)
        if not 0 < order < self.size:
            raise InputError(f"The order of {label} must be from 1 to {self.size - 1}, as it has {self.size} columns.")
        if prior.fix or prior.nu < 0 or np.any(prior.alpha_variance):
            raise not_on_pymc(f"fix, a negative nu or parameter expansion in the prior of {label}")
        lags = np.repeat(np.arange(1, order + 1), self.size - np.arange(1, order + 1))
        #: The cells of T that hold a slope, and which slope each holds, as (cells, slopes).
        self.earlier = np.concatenate([np.arange(self.size - lag) for lag in range(1, order + 1)])
        self.later = self.earlier + lags
        self.slope_of = np.eye(order)[lags - 1] if equal_slopes else np.eye(len(lags))
        #: (columns, innovations)
        self.innovation_of = np.eye(self.size) if len(prior.V) > 1 else np.ones((self.size, 1))
        self.nu = prior.nu
        self.prior_squares = prior.nu * prior.V.diagonal()
        self.improper = not prior.nu
        self.innovation_scale = _means(scale, self.innovation_of)
        self.floor = (CUTOFF if self.improper else SMALLEST) * self.innovation_scale
        self.slope_units = _means(np.sqrt(scale[self.later] / scale[self.earlier]), self.slope_of)
        self.slope_mean, self.slope_precision = self._prior_of_slopes(prior)

    def _prior_of_slopes(self, prior: WishartPrior) -> tuple[np.ndarray, np.ndarray]:
        count = len(self.slope_units)
        mean, variance = NormalPrior().arrays(count)
        mean = np.ravel(prior.others.get("beta.mu", mean))
        variance = np.atleast_2d(prior.others.get("beta.V", variance))
        if mean.shape != (count,) or variance.shape != (count, count) or np.linalg.eigvalsh(variance)[0] <= 0:
            raise InputError(
                f"{self.label} has {count} slopes. In its prior, beta.mu must have as many values, and beta.V must be "
                "a covariance matrix of that size."
            )
        return mean, np.linalg.inv(variance)

    @property
    def dimension(self) -> int:
        return len(self.floor) + len(self.slope_units)

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.hstack([np.log(shares[:, : len(self.floor)]) / 2, 0.3 * noise[:, len(self.floor) :]])

    def _triangles(self, slopes: np.ndarray) -> np.ndarray:
        triangles = np.tile(np.eye(self.size), (len(slopes), 1, 1))
        triangles[:, self.later, self.earlier] = -slopes @ self.slope_of.T
        return triangles

    def _composed(self, triangles: np.ndarray, innovations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Σ, and whether it is within the allowed range."""
        own = innovations @ self.innovation_of.T
        root = small_matrices.lower_inverse_kernel(triangles) * np.sqrt(own)[:, None]
        value = root @ root.swapaxes(1, 2)
        whole = small_matrices.diagonals(value)
        is_inside = (own > LEAST_OWN_SHARE * whole) & (whole <= LARGEST * self.scale)
        return value, is_inside.all(axis=1) & (innovations >= self.floor).all(axis=1)

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_sd, slopes = np.split(coordinates, [len(self.floor)], axis=1)
        innovations = self.innovation_scale * np.exp(2 * log_sd)
        value, is_inside = self._composed(self._triangles(slopes * self.slope_units), innovations)
        value[~is_inside] = np.diag(self.scale)  # anything that the algebra further on can take
        return value, np.where(is_inside, 2 * log_sd.sum(axis=1), -np.inf)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """Of the innovations and the slopes."""
        root = small_matrices.cholesky(value)
        sd = small_matrices.diagonals(root)
        triangles = sd[:, :, None] * small_matrices.lower_inverse_kernel(root)
        departures = _means(-triangles[:, self.later, self.earlier], self.slope_of) - self.slope_mean
        innovations = _means(sd**2, self.innovation_of)
        deviance = ((self.nu + 2) * np.log(innovations) + self.prior_squares / innovations).sum(axis=1)
        return -(deviance + (departures @ self.slope_precision * departures).sum(axis=1)) / 2

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """The slopes given the innovations' variances, and then those given the slopes."""
        squares = self.squares(sums)
        weights = small_matrices.diagonals(small_matrices.cholesky(value))[:, self.later] ** -2
        between = squares[:, self.earlier[:, None], self.earlier] * (self.later[:, None] == self.later)
        precision = self.slope_of.T @ (between * weights[:, None]) @ self.slope_of + self.slope_precision
        pull = (squares[:, self.later, self.earlier] * weights) @ self.slope_of + self.slope_precision @ self.slope_mean
        whitener = small_matrices.lower_inverse_kernel(small_matrices.cholesky(precision))
        standard = whitener @ pull[:, :, None] + streams.normal(len(self.slope_mean), 1)
        triangles = self._triangles((whitener * standard).sum(axis=1))
        left = (triangles @ squares * triangles).sum(axis=2) @ self.innovation_of
        df = counts[0] * self.innovation_of.sum(axis=0) + self.nu
        offer, is_inside = self._composed(triangles, (left + self.prior_squares) / streams.chisquare(df))
        return np.where(is_inside[:, None, None], offer, value)


def _means(values: np.ndarray, membership: np.ndarray) -> np.ndarray:
    return values @ membership / membership.sum(axis=0)
