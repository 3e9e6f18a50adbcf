"""Σ = TTᵀ, where the effects are standard normal scores and T stands in their design. So Σ may be singular."""

from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.covariances.base import NO_CELL, Covariance
from gxebridge.numerics.linear_design import LinearDesign


class Loadings(Covariance):
    """A value starts with T's free cells, factor by factor."""

    def __init__(self, label: str, scale: np.ndarray, rank: int) -> None:
        super().__init__(label, scale)
        self.rank = rank

    @cached_property
    def is_free(self) -> np.ndarray:
        """(factors, columns)."""
        return np.ones((self.rank, self.size), dtype=bool)

    @property
    def count(self) -> int:
        return int(self.is_free.sum())

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.dimension,)

    @property
    def width(self) -> int:
        return self.rank

    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where(first == second, 0, NO_CELL)

    @property
    def cell_count(self) -> int:
        return 1

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((1, len(value))), np.zeros(len(value))

    def loaded(self, design: sparse.csr_array, variance: np.ndarray) -> LinearDesign:
        groups = design.shape[1] // self.size
        entries = design.tocoo()
        column, group = np.divmod(entries.col, groups)
        factor, entry = np.nonzero(self.is_free[:, column])
        loading = np.cumsum(self.is_free).reshape(self.is_free.shape) - 1
        return LinearDesign(
            shape=(design.shape[0], self.rank * groups),
            loadings=self.count,
            rows=entries.row[entry],
            columns=factor * groups + group[entry],
            terms=loading[factor, column[entry]],
            weights=entries.data[entry],
        )

    def loadings(self, value: np.ndarray) -> np.ndarray:
        return value[:, : self.count].T

    def table(self, value: np.ndarray) -> np.ndarray:
        """Tᵀ, as (draws, factors, columns)."""
        table = np.zeros((len(value), self.rank, self.size), dtype=value.dtype)
        table[:, self.is_free] = value[:, : self.count]
        return table

    def matrices(self, value: np.ndarray) -> np.ndarray:
        table = self.table(value)
        return table.swapaxes(1, 2) @ table

    def roots(self, value: np.ndarray) -> np.ndarray:
        return np.tile(np.eye(self.rank), (len(value), 1, 1))

    def reported(self, value: np.ndarray) -> np.ndarray:
        return value

    def principal_turns(self, value: np.ndarray) -> np.ndarray:
        """(draws, factors, factors), which take each draw's factors to its principal axes.

        Their signs are those of the axes of the draws' mean Σ, on each of which the loadings add up to more than 0.
        """
        table = self.table(value)
        turns = np.linalg.eigh(table @ table.swapaxes(1, 2))[1][:, :, ::-1].swapaxes(1, 2)
        stacked = table.reshape(-1, self.size)
        common = np.linalg.eigh(stacked.T @ stacked)[1][:, ::-1].T[: self.rank]
        common = common * np.where(common.sum(axis=1, keepdims=True) < 0, -1, 1)
        agreement = (turns @ table * common).sum(axis=2, keepdims=True)
        return turns * np.where(agreement < 0, -1, 1)

    @property
    def scalings(self) -> list[Covariance]:
        return []
