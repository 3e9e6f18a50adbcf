"""Sparse symmetric matrices that are linear in a few coefficients, as a precision matrix is in inverse variances.

The coefficients (coefficients, lanes) and the vectors (size, lanes) have a column for each lane.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.numerics.compiling import compiled

_NOWHERE = np.empty(0, dtype=int)


@compiled
def _add_products(
    out: np.ndarray, places: np.ndarray, weights: np.ndarray, first: np.ndarray, second: np.ndarray
) -> None:
    """out[i] += weight·first[j]·second[k], for each row (i, j, k) of `places`."""
    for entry in range(len(weights)):
        i, j, k = places[entry, 0], places[entry, 1], places[entry, 2]
        weight = weights[entry]
        for lane in range(out.shape[1]):
            out[i, lane] += weight * first[j, lane] * second[k, lane]


@dataclass(frozen=True, eq=False)
class Products:
    """Sums of weighted products of the rows of two arrays."""

    size: int
    places: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, size: int, sums: np.ndarray, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> "Products":
        """Entry k adds weights[k] times the rows first[k] and second[k] to the sum sums[k], one of `size`."""
        places = np.column_stack([sums, first, second]).astype(np.uint32)  # so the kernel need not look for negatives
        return cls(size, places, np.array(weights, dtype=float))

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        out = np.zeros((self.size, first.shape[1]))
        _add_products(out, self.places, self.weights, np.ascontiguousarray(first), np.ascontiguousarray(second))
        return out


@dataclass(frozen=True, eq=False)
class LinearMatrix:
    """Entry k adds `weights[k]` times the coefficient `terms[k]` at (`rows[k]`, `columns[k]`), in either triangle."""

    size: int
    coefficients: int
    rows: np.ndarray
    columns: np.ndarray
    terms: np.ndarray
    weights: np.ndarray

    @classmethod
    def constant(cls, matrix: sparse.sparray | np.ndarray) -> "LinearMatrix":
        """With one coefficient."""
        entries = sparse.coo_array(matrix)
        return cls(matrix.shape[0], 1, entries.row, entries.col, np.zeros(entries.nnz, dtype=int), entries.data)

    @classmethod
    def total(cls, parts: Sequence["LinearMatrix"]) -> "LinearMatrix":
        """The sum, whose coefficients are those of the parts in turn."""
        parts = parts or [cls(0, 0, _NOWHERE, _NOWHERE, _NOWHERE, np.empty(0))]
        firsts = np.cumsum([0, *(part.coefficients for part in parts)])
        return cls(
            size=max(part.size for part in parts),
            coefficients=int(firsts[-1]),
            rows=np.concatenate([part.rows for part in parts]),
            columns=np.concatenate([part.columns for part in parts]),
            terms=np.concatenate([part.terms + first for part, first in zip(parts, firsts, strict=False)]),
            weights=np.concatenate([part.weights for part in parts]),
        )

    def shifted(self, places: int) -> "LinearMatrix":
        """Moved down the diagonal."""
        return replace(self, size=self.size + places, rows=self.rows + places, columns=self.columns + places)

    def kronecker(self, inner: "LinearMatrix") -> "LinearMatrix":
        """The Kronecker product. In its places and its coefficients alike, the inner matrix changes fastest."""
        return LinearMatrix(
            size=self.size * inner.size,
            coefficients=self.coefficients * inner.coefficients,
            rows=(self.rows[:, None].astype(np.int64) * inner.size + inner.rows).ravel(),
            columns=(self.columns[:, None].astype(np.int64) * inner.size + inner.columns).ravel(),
            terms=(self.terms[:, None] * inner.coefficients + inner.terms).ravel(),
            weights=(self.weights[:, None] * inner.weights).ravel(),
        )

    def at(self, coefficients: np.ndarray) -> sparse.csr_array:
        """For one vector of coefficients."""
        return sparse.csr_array((self.weights * coefficients[self.terms], (self.rows, self.columns)), (self.size,) * 2)

    def by_coefficient(self, vector: np.ndarray) -> sparse.csr_array:
        """(size, coefficients): what each coefficient multiplies in the matrix times one vector."""
        entries = (self.weights * vector[self.columns], (self.rows, self.terms))
        return sparse.csr_array(entries, (self.size, self.coefficients))

    def sandwiched(self, design: sparse.csr_array) -> "LinearMatrix":
        """WᵀMW. Each coefficient gets its own copy of W's columns, so that one sparse product serves all."""
        width = design.shape[1]
        left, right = design[self.rows], design[self.columns]
        entry = np.repeat(np.arange(len(self.rows)), np.diff(left.indptr))
        copies = left.indices + width * self.terms[entry].astype(np.int64)
        used, copy_of_entry = np.unique(copies, return_inverse=True)
        spread = sparse.csr_array(
            (left.data * self.weights[entry], copy_of_entry, left.indptr), (len(self.rows), len(used))
        )
        product = sparse.coo_array(spread.T @ right)
        terms, rows = np.divmod(used[product.row], width)
        return LinearMatrix(width, self.coefficients, rows, product.col, terms, product.data)

    @cached_property
    def lower(self) -> "LinearMatrix":
        """The entries on and below the diagonal."""
        kept = self.rows >= self.columns
        return replace(
            self, rows=self.rows[kept], columns=self.columns[kept], terms=self.terms[kept], weights=self.weights[kept]
        )

    @cached_property
    def _times(self) -> Products:
        return Products.of(self.size, self.rows, self.terms, self.columns, self.weights)

    @cached_property
    def _squares(self) -> Products:
        lower = self.lower
        doubled = np.where(lower.rows == lower.columns, 1.0, 2.0) * lower.weights
        return Products.of(self.coefficients, lower.terms, lower.rows, lower.columns, doubled)

    def times(self, coefficients: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return self._times(coefficients, vectors)

    def squares(self, vectors: np.ndarray) -> np.ndarray:
        """What multiplies each coefficient in the quadratic form xᵀMx."""
        return self._squares(vectors, vectors)
