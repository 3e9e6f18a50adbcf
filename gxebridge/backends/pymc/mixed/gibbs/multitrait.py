"""Several traits that share one design: Y = XB + ZU + E, with a covariance matrix each for U's rows and for E's.

Let A = ZL, where LLᵀ is the kinship, and let M take out the fixed effects. With AᵀMA = W·diag(s²)·Wᵀ, the rows of
WᵀL⁻¹U are independent, before and after the data are seen. So a few sums of squares stand for all the plots.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from gxebridge.models.mixed.system import System

MOST_GROUPS = 1000
_NEGLIGIBLE = 1e-3  # posterior SDs


@dataclass(frozen=True, eq=False)
class MultiTrait:
    """`basis` is orthonormal and spans X. `coordinates` takes the system's fixed effects to B on it, trait by trait."""

    system: System
    y: np.ndarray
    z: sparse.csr_array
    basis: np.ndarray
    coordinates: np.ndarray

    @classmethod
    def of(cls, system: System) -> "MultiTrait | None":
        """None unless the model has that form."""
        if len(system.random) != 1 or len(system.residuals) != 1:
            return None
        term, rows = system.random[0], system.residuals[0].rows
        traits = rows.shape[1]
        groups = term.count // traits
        if not all(own.shape == (traits, traits) for own in system.covariances) or groups > MOST_GROUPS:
            return None
        if system.relative_variances is not None or (term.kinship and len(term.kinship.levels) != groups):
            return None
        z = term.design[rows[:, 0]][:, :groups]
        if (term.design[rows.T.ravel()] != sparse.kron(sparse.eye_array(traits), z)).nnz:
            return None
        x = system.fixed.design[rows.T]
        lengths = np.linalg.norm(system.fixed.design, axis=0) + 1e-300
        basis = linalg.orth(x[0] / lengths, rcond=1e-8)
        coordinates = basis.T @ x
        if traits * basis.shape[1] != system.fixed.count or (np.abs(basis @ coordinates - x) > 1e-9 * lengths).any():
            return None
        coordinates = np.vstack(list(coordinates))
        if np.linalg.matrix_rank(coordinates / lengths) < system.fixed.count:
            return None
        return cls(system, system.y[rows], z, basis, coordinates)

    @cached_property
    def prior_is_flat(self) -> bool:
        """Whether the prior on the fixed effects would move and narrow their posterior by next to nothing."""
        fixed = self.system.fixed
        widest = 100 * len(self.y) * np.repeat(self.y.var(axis=0), self.basis.shape[1])  # variances of B
        root = np.linalg.solve(self.coordinates, np.diag(np.sqrt(widest)))
        narrowing = np.trace(root.T @ fixed.precision @ root)
        shift = np.linalg.norm(root.T @ fixed.precision @ (self.system.least_squares - fixed.mean))
        return bool(max(narrowing, shift) < _NEGLIGIBLE)

    def without_the_fixed(self, columns: np.ndarray) -> np.ndarray:
        return columns - self.basis @ (self.basis.T @ columns)

    def directions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each s², ascending and 0 where the data say nothing, and LW."""
        kinship, z = self.system.random[0].kinship, self.z
        explained = z.T @ self.basis
        information = (z.T @ z).toarray() - explained @ explained.T
        replication, directions = linalg.eigh(information, kinship.inverse.toarray() if kinship else None)
        largest = max(replication[-1], 1e-300)
        return largest * np.round(replication / largest, 11), directions
