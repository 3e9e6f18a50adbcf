"""The precision matrices of the random effects and of the residuals, G⁻¹ and R⁻¹, for many values at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.system import RandomEffects, Residuals, Values
from gxebridge.numerics import small_matrices
from gxebridge.numerics.linear_matrix import LinearMatrix


@dataclass(frozen=True, eq=False)
class _Variances:
    """Independent values, of which `counts` have each variance. The coefficients are the inverse variances."""

    term: int
    counts: np.ndarray

    def coefficients(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return 1 / value.T, np.log(value) @ self.counts

    def squares(self, sums: np.ndarray) -> np.ndarray:
        return sums.T


class _Vectors:
    """`count` vectors over some `columns` of a covariance matrix. The coefficients are its inverse's lower triangle."""

    def __init__(self, term: int, columns: np.ndarray, count: int) -> None:
        self.term = term
        self._columns = columns
        self._count = count
        self._lower = np.tril_indices(len(columns))
        #: The coefficient at each cell.
        self.cells = np.zeros((len(columns), len(columns)), dtype=int)
        self.cells[self._lower] = self.cells.T[self._lower] = np.arange(len(self._lower[0]))

    def coefficients(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self._columns) < value.shape[1]:
            value = value[:, self._columns[:, None], self._columns]
        precision, log_determinant = small_matrices.inverse_and_log_determinant(value)
        return precision[:, *self._lower].T, self._count * log_determinant

    def squares(self, sums: np.ndarray) -> np.ndarray:
        return sums.T[:, self.cells] * (1 + np.eye(len(self._columns))) / 2

    def matrix(self, size: int, places: np.ndarray, within: sparse.coo_array) -> LinearMatrix:
        """`places` (vectors, columns) says where the values lie, and `within` is the precision between the vectors."""
        width = len(self._columns)
        shape = (within.nnz, width, width)
        return LinearMatrix(
            size,
            len(self._lower[0]),
            rows=np.broadcast_to(places[within.row][:, :, None], shape).ravel(),
            columns=np.broadcast_to(places[within.col][:, None, :], shape).ravel(),
            terms=np.broadcast_to(self.cells, shape).ravel(),
            weights=np.repeat(within.data, width**2),
        )


class Precision:
    """Its methods take the values of the terms that it was made of."""

    def __init__(self, parts: Sequence[_Variances | _Vectors], matrices: Sequence[LinearMatrix]) -> None:
        self._parts = parts
        self._ends = np.cumsum([matrix.coefficients for matrix in matrices], dtype=int)
        self.matrix = LinearMatrix.total(matrices)

    @classmethod
    def of_effects(cls, terms: Sequence[RandomEffects]) -> "Precision":
        parts: list[_Variances | _Vectors] = []
        matrices = []
        first = 0
        for index, term in enumerate(terms):
            size = term.covariance.size
            if term.covariance.correlated:
                groups = term.count // size
                within = sparse.coo_array(term.kinship.inverse if term.kinship else sparse.eye_array(groups))
                part = _Vectors(index, np.arange(size), groups)
                matrix = part.matrix(term.count, np.arange(term.count).reshape(size, groups).T, within)
                parts.append(part)
            else:
                within = term.kinship.inverse if term.kinship else sparse.eye_array(1)
                entries = sparse.kron(sparse.eye_array(term.count // within.shape[0]), within, "coo")
                variances = term.variance[entries.row]
                matrix = LinearMatrix(term.count, size, entries.row, entries.col, variances, entries.data)
                parts.append(_Variances(index, term.counts))
            matrices.append(matrix.shifted(first))
            first += term.count
        return cls(parts, matrices)

    @classmethod
    def of_residuals(cls, terms: Sequence[Residuals], size: int) -> "Precision":
        parts: list[_Variances | _Vectors] = []
        matrices = []
        for index, term in enumerate(terms):
            if term.covariance.correlated:
                for columns, rows in term.patterns:
                    part = _Vectors(index, columns, len(rows))
                    parts.append(part)
                    matrices.append(part.matrix(size, rows, sparse.eye_array(len(rows), format="coo")))
            else:
                groups, columns = np.nonzero(term.rows >= 0)
                rows = term.rows[groups, columns]
                parts.append(_Variances(index, term.counts))
                variances = term.variance[columns]
                matrices.append(LinearMatrix(size, term.covariance.size, rows, rows, variances, np.ones(len(rows))))
        return cls(parts, matrices)

    def coefficients(self, values: Values, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The matrix's coefficients for `count` draws, and the log determinant of its inverse, up to a constant."""
        coefficients = np.empty((self.matrix.coefficients, count))
        log_determinant = np.zeros(count)
        start = 0
        for part, end in zip(self._parts, self._ends, strict=True):
            coefficients[start:end], its_determinant = part.coefficients(values[part.term])
            log_determinant += its_determinant
            start = end
        return coefficients, log_determinant

    def squares(self, vectors: np.ndarray) -> list[np.ndarray]:
        """Each term's sums of squares and products, shaped like its value. All its groups must be whole."""
        sums = np.split(self.matrix.squares(vectors), self._ends[:-1])
        return [part.squares(its_sums) for part, its_sums in zip(self._parts, sums, strict=False)]

    def deviance(self, values: Values, vectors: np.ndarray) -> np.ndarray:
        """−2·log N(vector | 0, covariance), without its 2π."""
        coefficients, log_determinant = self.coefficients(values, vectors.shape[1])
        return log_determinant + (coefficients * self.matrix.squares(vectors)).sum(axis=0)
