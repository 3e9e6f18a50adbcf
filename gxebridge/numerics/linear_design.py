"""Design matrices that are linear in a few loadings: W = W₀ + Σ dₗ·Wₗ.

Loadings and vectors have a column for each lane.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.linear_matrix import LinearMatrix

CONSTANT = -1  # in place of a loading


def row_products(outer: sparse.csr_array, inner: sparse.csr_array) -> sparse.csr_array:
    """The Kronecker product of each row of one with the same row of the other."""
    entries = outer.tocoo()
    partners = inner[entries.row].tocoo()
    columns = entries.col[partners.row].astype(np.int64) * inner.shape[1] + partners.col
    values = entries.data[partners.row] * partners.data
    shape = (outer.shape[0], outer.shape[1] * inner.shape[1])
    return sparse.csr_array((values, (entries.row[partners.row], columns)), shape)


@dataclass(frozen=True, eq=False)
class LinearDesign:
    """Entry k adds `weights[k]` times the loading `terms[k]`, or times 1, at (`rows[k]`, `columns[k]`)."""

    shape: tuple[int, int]
    loadings: int
    rows: np.ndarray
    columns: np.ndarray
    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    def constant(cls, matrix: sparse.sparray | np.ndarray) -> "LinearDesign":
        entries = sparse.coo_array(matrix)
        return cls(entries.shape, 0, entries.row, entries.col, np.full(entries.nnz, CONSTANT), entries.data)

    @classmethod
    def joined(cls, parts: Sequence["LinearDesign"]) -> "LinearDesign":
        """Side by side. The loadings are those of the parts in turn."""
        first_columns = np.cumsum([0, *(part.shape[1] for part in parts)])
        first_loadings = np.cumsum([0, *(part.loadings for part in parts)])
        terms = [
            np.where(part.terms == CONSTANT, CONSTANT, part.terms + first)
            for part, first in zip(parts, first_loadings, strict=False)
        ]
        return cls(
            shape=(parts[0].shape[0], int(first_columns[-1])),
            loadings=int(first_loadings[-1]),
            rows=np.concatenate([part.rows for part in parts]),
            columns=np.concatenate([part.columns + first for part, first in zip(parts, first_columns, strict=False)]),
            terms=np.concatenate(terms),
            weights=np.concatenate([part.weights for part in parts]),
        )

    def exchanged(self) -> "LinearDesign":
        """W·u is linear in the loadings too. This is their design, with the effects u in the part of loadings."""
        shape = (self.shape[0], self.loadings)
        return replace(self, shape=shape, loadings=self.shape[1], columns=self.terms, terms=self.columns)

    def at(self, loadings: np.ndarray) -> sparse.csr_array:
        """For one vector of loadings."""
        values = self.weights * np.append(loadings, 1)[self.terms]
        return sparse.csr_array((values, (self.rows, self.columns)), self.shape)

    @cached_property
    def copies(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """A constant matrix with a copy of each column for each of its loadings, and each copy's column and loading."""
        if not self.loadings:
            return self.at(np.empty(0)), np.arange(self.shape[1]), np.full(self.shape[1], CONSTANT)
        keys = self.columns.astype(np.int64) * (self.loadings + 1) + self.terms + 1
        used, copy = np.unique(keys, return_inverse=True)
        columns, terms = np.divmod(used, self.loadings + 1)
        return sparse.csr_array((self.weights, (self.rows, copy)), (self.shape[0], len(used))), columns, terms - 1

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return sparse.csr_array(self.copies[0].T)

    @cached_property
    def _summing_copies(self) -> sparse.csr_array:
        columns = self.copies[1]
        every = np.arange(len(columns))
        return sparse.csr_array((np.ones(len(columns)), (columns, every)), (self.shape[1], len(columns)))

    def _of_copies(self, loadings: np.ndarray) -> np.ndarray:
        return np.vstack([loadings, np.ones(loadings.shape[1])])[self.copies[2]]

    def times(self, loadings: np.ndarray, effects: np.ndarray) -> np.ndarray:
        matrix, columns, _ = self.copies
        return matrix @ (effects[columns] * self._of_copies(loadings) if self.loadings else effects)

    def transposed_times(self, loadings: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        by_copy = self._transposed @ vectors
        return self._summing_copies @ (by_copy * self._of_copies(loadings)) if self.loadings else by_copy


@compiled
def _triple_products(
    of_middle: np.ndarray, loadings: np.ndarray, middle: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    products = np.empty((len(middle), loadings.shape[1]))
    for row in range(len(middle)):
        for lane in range(loadings.shape[1]):
            products[row, lane] = of_middle[middle[row], lane] * loadings[left[row], lane] * loadings[right[row], lane]
    return products


class Sandwich:
    """WᵀMW for a linear design W and a linear matrix M. Each coefficient is one of M's times two loadings."""

    def __init__(self, middle: LinearMatrix, design: LinearDesign) -> None:
        copies, column_of_copy, loading_of_copy = design.copies
        product = middle.sandwiched(copies)
        self.matrix = product
        #: For each coefficient, the places of its three factors. None where the design is constant.
        self._factors: tuple[np.ndarray, ...] | None = None
        if design.loadings:
            shape = (middle.coefficients, design.loadings + 1, design.loadings + 1)
            left, right = loading_of_copy[product.rows] + 1, loading_of_copy[product.columns] + 1
            keys = np.ravel_multi_index((product.terms, np.minimum(left, right), np.maximum(left, right)), shape)
            used, terms = np.unique(keys, return_inverse=True)
            self._factors = tuple(map(np.ascontiguousarray, np.unravel_index(used, shape)))
            rows, columns = column_of_copy[product.rows], column_of_copy[product.columns]
            self.matrix = LinearMatrix(design.shape[1], len(used), rows, columns, terms, product.weights)

    def coefficients(self, of_middle: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        if self._factors is None:
            return of_middle
        middle, left, right = self._factors
        with_one = np.vstack([np.ones(loadings.shape[1]), loadings])
        return _triple_products(np.ascontiguousarray(of_middle), with_one, middle, left, right)

    def slopes(self, slope: np.ndarray, of_middle: np.ndarray, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A function's slopes in M's coefficients and in the loadings, from that in these coefficients. One lane."""
        if self._factors is None:
            return slope, np.zeros(0)
        middle, left, right = self._factors
        with_one = np.r_[1, loadings]
        in_middle = np.bincount(middle, slope * with_one[left] * with_one[right], len(of_middle))
        in_loadings = np.bincount(left, slope * of_middle[middle] * with_one[right], len(with_one))
        in_loadings += np.bincount(right, slope * of_middle[middle] * with_one[left], len(with_one))
        return in_middle, in_loadings[1:]
