"""A covariance under the `decov` prior (Goodrich et al., rstanarm).

A term's typical SD is dispersion·τ, where τ is gamma with the prior's shape and scale. The dispersion is the family's
auxiliary parameter as it stands (σ, but also Gamma's shape and the reciprocal dispersion of counts), or else 1.
"""

from typing import ClassVar

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance, MatrixCovariance
from gxebridge.models.mixed.priors import DecovPrior
from gxebridge.numerics import small_matrices
from gxebridge.numerics.correlation_matrices import correlation_root

_LEAST_OWN_SHARE = 1e-9  # of a variance, that earlier columns don't explain


class Decov(Covariance):
    """One column. The coordinate is the log SD."""

    is_plain: ClassVar[bool] = True

    def __init__(self, label: str, scale: np.ndarray, prior: DecovPrior) -> None:
        super().__init__(label, scale)
        self.prior = prior

    @property
    def dimension(self) -> int:
        return self.size * (self.size + 1) // 2

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_share = np.clip(2 * coordinates, np.log(SMALLEST), np.log(LARGEST))
        return self.scale * np.exp(log_share), np.where(log_share == 2 * coordinates, log_share, -np.inf)[:, 0]

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return self._log_prior_of_log_sd(np.sqrt(value[:, 0]), dispersion) - np.log(value[:, 0])

    def _log_prior_of_log_sd(self, sd: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        tau = sd / dispersion / self.prior.scale
        return self.prior.shape * np.log(tau) - tau

    def from_the_prior(self, dispersion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value for each draw of the dispersion."""
        return self._typical_variances(dispersion, rng)

    def _typical_variances(self, dispersion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return (dispersion * rng.gamma(self.prior.shape, self.prior.scale, len(dispersion)))[:, None] ** 2


class DecovMatrix(MatrixCovariance, Decov):
    """Several columns. Each has a spread s, and the s² share out size·(dispersion·τ)² by a symmetric Dirichlet.

    With L the root of an LKJ correlation matrix, the covariance's root is diag(s)·L for two columns. From the third
    row on, rstanarm 2.32 scales the cells left of the diagonal by the s of the row above, so s is not quite an SD and
    the prior depends on the columns' order. That is kept, for the sake of the same posterior.

    The coordinates are log s, and then the atanh of L's partial correlations. The prior is a density of log s and LLᵀ.
    """

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return np.hstack([np.log(shares) / 2, 0.4 * noise[:, self.size :]])

    @property
    def spread_of_cell(self) -> np.ndarray:
        """Which s scales each cell of L."""
        rows, columns = np.indices((self.size, self.size))
        return rows - ((columns < rows) & (rows > 1))

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_shares = 2 * coordinates[:, : self.size]
        limited = np.clip(log_shares, np.log(SMALLEST), np.log(LARGEST))
        root, jacobian = correlation_root(coordinates[:, self.size :], self.size)
        inside = (limited == log_shares).all(axis=1) & self._is_regular(root)
        root *= np.sqrt(self.scale * np.exp(limited))[:, self.spread_of_cell]
        inside &= self._is_regular(root)
        root[~inside] = np.eye(self.size)  # anything that the algebra further on can take
        return root @ root.swapaxes(1, 2), np.where(inside, jacobian, -np.inf)

    def from_the_prior(self, dispersion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The partial correlations are independent and beta (Lewandowski et al. 2009)."""
        count = len(dispersion)
        shares = rng.dirichlet(np.full(self.size, self.prior.concentration), count)
        spreads = np.sqrt(self.size * self._typical_variances(dispersion, rng) * shares)
        shapes = self.prior.regularization + (self.size - 2 - np.tril_indices(self.size, -1)[1]) / 2
        # Half the logit of a beta variable is the atanh of that variable stretched over (−1, 1).
        coordinates = np.log(np.divide(*rng.gamma(shapes, size=(2, count, len(shapes))))) / 2
        root = correlation_root(coordinates, self.size)[0] * spreads[:, self.spread_of_cell]
        return root @ root.swapaxes(1, 2)

    @staticmethod
    def _is_regular(root: np.ndarray) -> np.ndarray:
        return (root.diagonal(axis1=1, axis2=2) ** 2 > _LEAST_OWN_SHARE * (root**2).sum(axis=2)).all(axis=1)

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        own = small_matrices.diagonals(small_matrices.cholesky(value)) ** 2
        squares = value.diagonal(axis1=1, axis2=2).copy()  # of the spreads
        for row in range(2, self.size):
            explained = (value[:, row, row] - own[:, row]) / squares[:, row - 1]
            squares[:, row] = own[:, row] / (1 - explained)
        shares = squares / squares.sum(axis=1, keepdims=True)
        return (
            self._log_prior_of_log_sd(np.sqrt(squares.mean(axis=1)), dispersion)
            + self.prior.concentration * np.log(shares).sum(axis=1)
            + (self.prior.regularization - 1) * np.log(own / squares).sum(axis=1)
        )
