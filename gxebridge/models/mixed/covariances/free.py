"""Covariances with no prior, whose values a search for the likelihood's maximum moves within their `bounds`.

A random term's root stands in its design, so that a variance may reach zero and a matrix may be singular (Bates et al.
2015, J Stat Softw 67:1). A residual is stated by its inverse, and stops just short of that. Values may be complex,
which gives exact derivatives (Squire & Trapp 1998, SIAM Review 40:110).
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.covariances.base import LARGEST, Covariance, triangle_cells
from gxebridge.models.mixed.covariances.low_rank import Loadings
from gxebridge.numerics.linear_design import LinearDesign

AS_GOOD_AS_ZERO = 1e-16  # of `scale`. At 0 itself, a root has no slope
LEAST_RESIDUAL = 1e-9  # of `scale`. Below it, the equations would lose their digits
_FIRST_CORRELATION = 0.3
_NEARLY_COLLINEAR, _COLLINEAR = 1e-2, 1e-12  # the least eigenvalue of the cosines between columns
_SPREAD = 0.25  # of pooled loadings, in SDs of the response about its fixed effects


class _Free(Covariance):
    @property
    def dimension(self) -> int:
        return len(self.units)

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return coordinates, np.zeros(len(coordinates))

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return np.zeros(len(value))


class FreeResidualVariances(_Free):
    @property
    def units(self) -> np.ndarray:
        return self.scale

    def guess(self, shares: np.ndarray) -> np.ndarray:
        return shares * self.scale

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return LEAST_RESIDUAL * self.scale, LARGEST * self.scale


class FreeVariances(FreeResidualVariances):
    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.zeros_like(first)

    @property
    def cell_count(self) -> int:
        return 1

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((1, len(value))), np.zeros(len(value))

    def loaded(self, design: sparse.csr_array, variance: np.ndarray) -> LinearDesign:
        entries = design.tocoo()
        return LinearDesign(design.shape, self.size, entries.row, entries.col, variance[entries.col], entries.data)

    def loadings(self, value: np.ndarray) -> np.ndarray:
        return np.sqrt(value.T)

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return AS_GOOD_AS_ZERO * self.scale, LARGEST * self.scale


class FreeLoadings(_Free, Loadings):
    """Turning the factors leaves the likelihood as it is, so a search simply never moves that way."""

    def __init__(self, label: str, scale: np.ndarray, rank: int) -> None:
        super().__init__(label, scale, rank)
        self.turns = rank * (rank - 1) // 2

    @property
    def units(self) -> np.ndarray:
        return np.sqrt(np.broadcast_to(self.scale, self.is_free.shape)[self.is_free])

    def guess(self, shares: np.ndarray) -> np.ndarray:
        """A main effect, and smaller factors that are unlike it and each other."""
        waves = np.cos(np.pi * np.arange(self.rank)[:, None] * (np.arange(self.size) + 0.5) / self.size)
        waves[1:] /= 2
        return (waves * np.sqrt(shares * self.scale)).ravel()

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        highest = np.sqrt(LARGEST) * self.units
        return -highest, highest

    def identified(self, value: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        return (self.principal_turns(value) @ self.table(value)).reshape(value.shape)


class PenalisedLoadings(FreeLoadings):
    """Pooled as in `loadings.py`, but with a spread that is set."""

    @property
    def penalty(self) -> np.ndarray:
        departures = np.kron(np.eye(self.rank), np.eye(self.size) - 1 / self.size)
        return departures / np.outer(self.units, self.units) / _SPREAD**2


class FreeMatrix(FreeLoadings):
    """A value is the matrix's Cholesky root."""

    def __init__(self, label: str, scale: np.ndarray) -> None:
        super().__init__(label, scale, rank=len(scale))
        self.turns = 0

    @cached_property
    def is_free(self) -> np.ndarray:
        return np.triu(np.ones((self.size, self.size), dtype=bool))

    def guess(self, shares: np.ndarray) -> np.ndarray:
        correlations = _FIRST_CORRELATION + (1 - _FIRST_CORRELATION) * np.eye(self.size)
        return (np.linalg.cholesky(correlations).T * np.sqrt(shares * self.scale))[self.is_free]

    def reported(self, value: np.ndarray) -> np.ndarray:
        return self.matrices(value)[:, *np.tril_indices(self.size)]

    def identified(self, value: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        return value

    def for_columns(self, columns: np.ndarray) -> Covariance:
        sparse_columns = sparse.csr_array(columns)
        products = (sparse_columns.T @ sparse_columns).toarray()
        lengths = np.sqrt(products.diagonal())
        if not lengths.all():
            return self
        cosines = products / np.outer(lengths, lengths)
        if not _COLLINEAR < np.linalg.eigvalsh(cosines)[0] < _NEARLY_COLLINEAR:
            return self
        basis = np.linalg.cholesky(np.linalg.inv(cosines)) * lengths / lengths[:, None]
        return FreeMatrixInBasis(self.label, self.scale, basis)


class FreeMatrixInBasis(FreeMatrix):
    """For columns that are nearly collinear, as 1 and a calendar year are.

    A value is the root of the matrix for the columns times `basis`, which are orthogonal.
    """

    def __init__(self, label: str, scale: np.ndarray, basis: np.ndarray) -> None:
        super().__init__(label, scale)
        self._basis = basis

    def loaded(self, design: sparse.csr_array, variance: np.ndarray) -> LinearDesign:
        groups = sparse.eye_array(design.shape[1] // self.size)
        return super().loaded(sparse.csr_array(design @ sparse.kron(self._basis, groups)), variance)

    def matrices(self, value: np.ndarray) -> np.ndarray:
        table = self.table(value) @ self._basis.T
        return table.swapaxes(1, 2) @ table


class FreeResidualMatrix(FreeMatrix):
    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return triangle_cells(first, second)

    @property
    def cell_count(self) -> int:
        return self.count

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = self.table(value)
        inverse = np.linalg.inv(table)
        precision = inverse @ inverse.swapaxes(1, 2)
        log_determinant = 2 * np.log(table.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return precision[:, *np.tril_indices(self.size)].T, counts[0] * log_determinant

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        lowest, highest = super().bounds
        is_diagonal = np.eye(self.size, dtype=bool)[self.is_free]
        return np.where(is_diagonal, np.sqrt(LEAST_RESIDUAL) * self.units, lowest), highest
