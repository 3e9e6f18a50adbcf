"""`corg` and `corgh`: free correlations, with the variances held at 1 or at those of the prior's V."""

from typing import ClassVar

import numpy as np

from gxebridge.errors import not_on_pymc
from gxebridge.models.mixed.covariances.base import Covariance, Spelling, Tensor
from gxebridge.models.mixed.covariances.diagonal import Diagonal
from gxebridge.models.mixed.covariances.unstructured import Unstructured
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.numerics.correlation_matrices import correlation_root
from gxebridge.numerics.streams import Streams

_STEPS = 3  # of Metropolis in a Gibbs sweep, for each row of the matrix


class Correlation(Covariance):
    """The correlations are those of an inverse Wishart (nu, I) (Barnard, McCulloch & Meng 2000, Stat Sinica 10:1281).

    So p(R) ∝ |R|^(−(nu+k+1)/2)·Π (R⁻¹)ᵢᵢ^(−nu/2). The coordinates are the atanh of partial correlations.
    """

    keyword: ClassVar[str] = "corg"
    correlated = True

    def __init__(self, label: str, scale: np.ndarray, prior: WishartPrior) -> None:
        super().__init__(label, scale)
        self.nu = prior.nu
        self.improper = self.nu <= self.size - 1
        sd = np.sqrt(self.variances(prior))
        self._units = np.outer(sd, sd)

    @classmethod
    def variances(cls, prior: WishartPrior) -> np.ndarray:
        return np.ones(len(prior.V))

    @classmethod
    def create(cls, label: str, scale: np.ndarray, prior: WishartPrior | None) -> Covariance:
        prior = prior or WishartPrior(np.eye(len(scale)))
        if prior.fix > 1 or prior.alpha_variance is not None or prior.r_only or prior.nu < 0:
            raise not_on_pymc(f"a prior with more than V, nu ≥ 0 and fix = 1 for {label}")
        if len(scale) == 1:
            return Diagonal(label, scale, WishartPrior(np.diag(cls.variances(prior)), fix=1))
        return Unstructured(label, scale, prior) if prior.fix else cls(label, scale, prior)

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return Unstructured.names(spelling)

    @property
    def dimension(self) -> int:
        return self.size * (self.size - 1) // 2

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return 0.4 * noise

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = (np.abs(coordinates) < 5).all(axis=1)  # beyond, rounding would take over
        root, jacobian = correlation_root(coordinates * inside[:, None], self.size)
        value = root @ root.swapaxes(1, 2)
        value[:, range(self.size), range(self.size)] = 1
        return value * self._units, np.where(inside, jacobian, -np.inf)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return self._log_density(value, squares=np.zeros(value.shape), count=0)

    def _log_density(self, value: np.ndarray, squares: np.ndarray, count: int) -> np.ndarray:
        """Given so many vectors of effects, with these sums of squares and products."""
        from gxebridge.numerics import small_matrices

        precision, log_determinant = small_matrices.inverse_and_log_determinant(value)
        deviance = (self.nu + self.size + 1 + count) * log_determinant + (precision * squares).sum(axis=(1, 2))
        return -(deviance + self.nu * np.log(small_matrices.diagonals(precision)).sum(axis=1)) / 2

    def variable(self, name: str, dispersion: Tensor) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        rows, columns = np.tril_indices(self.size, -1)
        partials = pm.Uniform(f"{name}_partials", -np.tanh(5), np.tanh(5), shape=len(rows))
        matrix = pt.zeros((self.size, self.size))[rows, columns].set(partials)
        log_unexplained = pt.log(1 - matrix**2)
        root = (matrix + np.eye(self.size)) * pt.exp((log_unexplained.cumsum(axis=1) - log_unexplained) / 2)
        precisions = (pt.linalg.solve_triangular(root, np.eye(self.size), lower=True) ** 2).sum(axis=0)
        powers = (self.size - columns - 2) - (self.nu + self.size + 1)  # the Jacobian's, less the determinant's
        pm.Potential(
            f"{name}_prior", (powers @ log_unexplained[rows, columns] - self.nu * pt.log(precisions).sum()) / 2
        )
        return (root @ root.T) * self._units

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, squares: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """A random walk on the correlations. Its steps are of many sizes, as strong correlations need short ones."""
        level = self._log_density(value, squares, counts[0])
        longest = 3 / np.sqrt((counts[0] + self.nu) * self.dimension)
        for _ in range(_STEPS * self.size):
            steps = np.tril(streams.normal(self.size, self.size), -1) * longest * streams.uniform(1, 1) ** 2
            offer = value + (steps + steps.swapaxes(1, 2)) * self._units
            offered_level = self._log_density(offer, squares, counts[0])
            taken = streams.accepts(offered_level - level)
            value = np.where(taken[:, None, None], offer, value)
            level = np.where(taken, offered_level, level)
        return value


class CorrelationWithVariances(Correlation):
    keyword = "corgh"

    @classmethod
    def variances(cls, prior: WishartPrior) -> np.ndarray:
        return prior.V.diagonal()
