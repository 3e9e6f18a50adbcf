"""Free correlations between columns whose variances are held."""

import numpy as np

from gxebridge.models.mixed.covariances.base import MatrixCovariance
from gxebridge.numerics import small_matrices
from gxebridge.numerics.correlation_matrices import correlation_root
from gxebridge.numerics.streams import Streams

_STEPS = 3  # of Metropolis in a Gibbs sweep, for each row of the matrix


class CorrelationMatrix(MatrixCovariance):
    """The correlations are those of an inverse Wishart (nu, I) (Barnard, McCulloch & Meng 2000, Stat Sinica 10:1281).

    So p(R) ∝ |R|^(−(nu+k+1)/2)·Π (R⁻¹)ᵢᵢ^(−nu/2). The coordinates are the atanh of partial correlations.
    """

    def __init__(self, label: str, scale: np.ndarray, nu: float, variances: np.ndarray) -> None:
        super().__init__(label, scale)
        self.nu = nu
        self.improper = self.nu <= self.size - 1
        self.products_of_sds = np.sqrt(np.outer(variances, variances))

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
        return value * self.products_of_sds, np.where(inside, jacobian, -np.inf)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return self._log_density(value, squares=np.zeros(value.shape), count=0)

    def _log_density(self, value: np.ndarray, squares: np.ndarray, count: int) -> np.ndarray:
        """Given so many vectors of effects, with these sums of squares and products."""
        precision, log_determinant = small_matrices.inverse_and_log_determinant(value)
        deviance = (self.nu + self.size + 1 + count) * log_determinant + (precision * squares).sum(axis=(1, 2))
        return -(deviance + self.nu * np.log(small_matrices.diagonals(precision)).sum(axis=1)) / 2

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """A random walk on the correlations. Its steps are of many sizes, as strong correlations need short ones."""
        squares = self.squares(sums)
        level = self._log_density(value, squares, counts[0])
        longest = 3 / np.sqrt((counts[0] + self.nu) * self.dimension)
        for _ in range(_STEPS * self.size):
            steps = np.tril(streams.normal(self.size, self.size), -1) * longest * streams.uniform(1, 1) ** 2
            offer = value + (steps + steps.swapaxes(1, 2)) * self.products_of_sds
            offered_level = self._log_density(offer, squares, counts[0])
            taken = streams.accepts(offered_level - level)
            value = np.where(taken[:, None, None], offer, value)
            level = np.where(taken, offered_level, level)
        return value
