"""Coordinates for an animal model's genetic and residual matrices, G and R.

With one record for each animal, the data fix P = G + R far better than its split. In the matrices' own coordinates
that ridge is curved, and no proposal fits it. So R's coordinates give P = LLᵀ, and G's are the cells of a symmetric S,
the log odds of the split: G = L·expit(S)·Lᵀ. For k traits the Jacobian is |P|^((k + 1)/2) times that of expit(S), which
is the product of its slopes between all pairs of S's eigenvalues.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.system import System
from gxebridge.numerics import small_matrices

_LEAST_PRIOR = 0.02  # nu·V, as a share of the variance. Here, 30 animals with no genetic variance still mix well
_FARTHEST = 40.0  # log odds, which are well outside the range of either matrix


def _keeps_off_zero(covariance: Covariance) -> bool:
    """Whether its prior does. One trait's variance near 0 is a funnel in S, which a proposal would miss."""
    if type(covariance) is not WishartMatrix or covariance.free < covariance.size:
        return False
    is_plain = not covariance.improper and not covariance.expanded
    return is_plain and bool((covariance.prior_squares.diagonal() >= _LEAST_PRIOR * covariance.scale).all())


@dataclass(frozen=True, eq=False)
class Ridge:
    term: int  # the animals'
    genetic: WishartMatrix
    residual: WishartMatrix
    even: float  # the coordinate at which a variance has its typical share, and here the odds are 1

    @classmethod
    def of(cls, system: System, typical_share: float) -> "Ridge | None":
        if len(system.residuals) != 1 or not _keeps_off_zero(residual := system.residuals[0].covariance):
            return None
        for index, term in enumerate(system.random):
            genetic = term.covariance
            if term.kinship is None or not _keeps_off_zero(genetic) or genetic.size != residual.size:
                continue
            if (term.design != 0).sum(axis=0).max() == 1:
                assert isinstance(genetic, WishartMatrix)
                assert isinstance(residual, WishartMatrix)
                return cls(index, genetic, residual, np.log(typical_share) / 2)
        return None

    def split(self, coordinates: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """G, R and the log Jacobian, which is −∞ outside their range, from G's coordinates and P."""
        size = self.genetic.size
        first, second = np.tril_indices(size, -1)
        coordinates = np.clip(np.nan_to_num(coordinates, nan=_FARTHEST), -_FARTHEST, _FARTHEST)
        lower = 2 * (coordinates[:, :size, None] - self.even) * np.eye(size)
        lower[:, first, second] = coordinates[:, size:]
        log_odds, vectors = np.linalg.eigh(lower)
        root = small_matrices.cholesky(total)
        axes = root @ vectors
        genetic, residual = (
            _symmetric(axes * special.expit(sign * log_odds)[:, None] @ axes.swapaxes(1, 2)) for sign in (1, -1)
        )
        # expit(a) − expit(b) = sinh((a − b)/2) / (2·cosh(a/2)·cosh(b/2))
        gaps = np.maximum(log_odds[:, first] - log_odds[:, second], 1e-9) / 2
        jacobian = np.log(np.sinh(gaps) / gaps).sum(axis=1)
        jacobian += (size + 1) * np.log(small_matrices.diagonals(root) / np.cosh(log_odds / 2)).sum(axis=1)
        is_inside = self.genetic.is_in_range(genetic) & self.residual.is_in_range(residual)
        genetic[~is_inside] = residual[~is_inside] = total[~is_inside]  # anything that the algebra further on can take
        return genetic, residual, np.where(is_inside, jacobian, -np.inf)


def _symmetric(matrices: np.ndarray) -> np.ndarray:
    return (matrices + matrices.swapaxes(1, 2)) / 2
