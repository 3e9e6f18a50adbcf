"""LLᵀ of one sparse matrix C = Σ cₘ·Mₘ at a time, with the entries of C⁻¹ that a gradient needs.

The equations of a trial have many small columns and then a dense corner, in which the environments and blocks meet. So
the leading columns are eliminated one by one, and LAPACK takes the corner. The inverse is found on the factor's own
pattern, from the corner backwards (Takahashi, Fagan & Chin 1973).
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.ordering import fill_reducing

# The times of one step in a sparse column, of one in LAPACK, and of handling one cell of the corner.
_SPARSE_STEP, _DENSE_STEP, _CELL = 1.0, 0.025, 3.0
_CROWDED = 10  # times the root of the size: an unknown with more neighbours goes last, as in AMD


@compiled
def _walk(pointers: np.ndarray, columns: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each column's count in L, by walking the elimination tree. `rows` is filled for columns that have `starts`."""
    size = len(pointers) - 1
    parent, visited, counts = np.full(size, -1), np.full(size, -1), np.ones(size, np.int64)
    for row in range(size):
        visited[row] = row
        if row < len(starts) - 1:
            rows[starts[row]] = row
        for column in columns[pointers[row] : pointers[row + 1]]:
            while visited[column] != row:
                visited[column] = row
                if column < len(starts) - 1:
                    rows[starts[column] + counts[column]] = row
                counts[column] += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
    return counts


@compiled
def _eliminate(pattern: tuple[np.ndarray, ...], values: np.ndarray, corner: np.ndarray) -> None:
    """The leading columns become those of L, and the corner's upper triangle what they leave of it."""
    starts, rows, row_starts, row_columns, row_places = pattern
    leading = len(starts) - 1
    work = np.zeros(leading + len(corner))
    for j in range(leading):
        for s in range(row_starts[j], row_starts[j + 1]):
            weight = values[row_places[s]]
            for p in range(row_places[s], starts[row_columns[s] + 1]):
                work[rows[p]] += weight * values[p]
        pivot = np.sqrt(values[starts[j]] - work[j])
        for p in range(starts[j], starts[j + 1]):
            values[p] = (values[p] - work[rows[p]]) / pivot
            work[rows[p]] = 0
        for p in range(starts[j], starts[j + 1]):
            if rows[p] >= leading:
                line, weight = corner[rows[p] - leading], values[p]
                for q in range(p, starts[j + 1]):
                    line[rows[q] - leading] -= weight * values[q]


@compiled
def _invert(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, corner: np.ndarray, inverse: np.ndarray) -> None:
    """The leading columns of the inverse, from the upper triangle of its `corner`."""
    leading = len(starts) - 1
    place = np.full(leading + len(corner), -1)
    for j in range(leading - 1, -1, -1):
        first, end = starts[j] + 1, starts[j + 1]
        for p in range(first, end):
            place[rows[p]] = p
        for p in range(first, end):
            k, weight = rows[p], values[p]
            if k < leading:
                total = inverse[starts[k]] * weight
                for s in range(starts[k] + 1, starts[k + 1]):
                    q = place[rows[s]]
                    if first <= q < end:
                        inverse[q] += inverse[s] * weight
                        total += inverse[s] * values[q]
            else:
                line = corner[k - leading]
                total = line[k - leading] * weight
                for q in range(p + 1, end):
                    entry = line[rows[q] - leading]
                    inverse[q] += entry * weight
                    total += entry * values[q]
            inverse[p] += total
        pivot = values[starts[j]]
        explained = 0.0
        for p in range(first, end):
            inverse[p] /= -pivot
            explained += inverse[p] * values[p]
        inverse[starts[j]] = (1 / pivot - explained) / pivot


@compiled
def _forward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> None:
    for j in range(len(starts) - 1):
        own = vectors[j]
        own /= values[starts[j]]
        for p in range(starts[j] + 1, starts[j + 1]):
            other, weight = vectors[rows[p]], values[p]
            for column in range(len(own)):
                other[column] -= weight * own[column]


@compiled
def _backward(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> None:
    for j in range(len(starts) - 2, -1, -1):
        own = vectors[j]
        for p in range(starts[j] + 1, starts[j + 1]):
            other, weight = vectors[rows[p]], values[p]
            for column in range(len(own)):
                own[column] -= weight * other[column]
        own /= values[starts[j]]


def _positions(size: int, rows: np.ndarray, columns: np.ndarray, last: int) -> np.ndarray:
    """Each unknown's place. The first `last` unknowns come at the very end."""
    graph = sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), (size, size))
    graph = sparse.csr_array(graph + graph.T)
    is_last = np.arange(size) < last
    is_crowded = (np.diff(graph.indptr) > _CROWDED * np.sqrt(size)) & ~is_last
    ordinary = np.flatnonzero(~is_crowded & ~is_last)
    among = graph[ordinary][:, ordinary].tocoo()
    order = ordinary[np.argsort(fill_reducing(len(ordinary), among.row, among.col))]
    return np.argsort(np.r_[order, np.flatnonzero(is_crowded), np.flatnonzero(is_last)])


class Pattern:
    """What all the matrices have in common. Entries beyond `size`, such as a border's, are left out.

    The factor can also give the determinant and inverse of the matrix without its first `last` unknowns.
    """

    def __init__(self, matrix: LinearMatrix, size: int, last: int = 0) -> None:
        entries = matrix.lower
        inner = entries.rows < size
        self.last = last
        self.position = _positions(size, entries.rows[inner], entries.columns[inner], last)
        first, second = self.position[entries.rows[inner]], self.position[entries.columns[inner]]
        rows, columns = np.maximum(first, second), np.minimum(first, second)
        self._analyse(sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), (size, size)))
        self.cells, cell_of_entry = np.unique(self.cell_of(rows, columns), return_inverse=True)
        places = (cell_of_entry, entries.terms[inner])
        #: Takes the coefficients to the `cells`.
        self.sums = sparse.csr_array((entries.weights[inner], places), (len(self.cells), matrix.coefficients))
        #: How often each stands in the whole matrix.
        self.multiples = np.ones(len(self.cells))
        self.multiples[cell_of_entry[rows != columns]] = 2

    def _analyse(self, lower: sparse.csr_array) -> None:
        size = lower.shape[0]
        pointers, columns = lower.indptr.astype(np.int64), lower.indices.astype(np.int64)
        counts = _walk(pointers, columns, np.zeros(1, np.int64), np.empty(0, np.int64))
        left = (size - np.arange(size + 1)).astype(float)
        times = _SPARSE_STEP * np.cumsum(np.r_[0, counts**2.0]) + _DENSE_STEP * left**3 + _CELL * left**2
        self.leading = int(times[: size - self.last + 1].argmin())
        self.corner = size - self.leading
        self.starts = np.cumsum(np.r_[0, counts[: self.leading]])
        self.rows = np.empty(self.starts[-1], np.int64)
        _walk(pointers, columns, self.starts, self.rows)
        self._columns = np.repeat(np.arange(self.leading), counts[: self.leading])
        updating = np.flatnonzero((self.rows < self.leading) & (self.rows > self._columns))
        updating = updating[np.argsort(self.rows[updating], kind="stable")]
        row_starts = np.searchsorted(self.rows[updating], np.arange(self.leading + 1))
        self.for_elimination = (self.starts, self.rows, row_starts, self._columns[updating], updating)

    def cell_of(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """In one vector that holds the leading columns and then the corner, for places on or below the diagonal."""
        size = self.leading + self.corner
        in_leading = np.searchsorted(self._columns * size + self.rows, columns * size + rows)
        in_corner = len(self.rows) + (columns - self.leading) * self.corner + rows - self.leading
        return np.where(columns < self.leading, in_leading, in_corner)


class Factor:
    """Raises LinAlgError unless the matrix is positive definite. Vectors are (size, count)."""

    def __init__(self, pattern: Pattern, coefficients: np.ndarray) -> None:
        self._pattern = pattern
        stored = np.zeros(len(pattern.rows) + pattern.corner**2)
        stored[pattern.cells] = pattern.sums @ coefficients
        self._values, corner = self._parts(stored)
        _eliminate(pattern.for_elimination, self._values, corner)
        self._corner = linalg.cholesky(corner.T, lower=True, overwrite_a=True, check_finite=False)
        self._pivots = np.r_[self._values[pattern.starts[:-1]], self._corner.diagonal()]
        if not (self._pivots > 0).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def _parts(self, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count, corner = len(self._pattern.rows), self._pattern.corner
        return stored[:count], stored[count:].reshape(corner, corner)

    @property
    def log_determinant(self) -> float:
        """Without the pattern's `last`."""
        return 2 * float(np.log(self._pivots[: len(self._pivots) - self._pattern.last]).sum())

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        """L⁻¹v, whose squares add up to vᵀC⁻¹v."""
        pattern = self._pattern
        ordered = np.empty(vectors.shape)
        ordered[pattern.position] = vectors
        _forward(pattern.starts, pattern.rows, self._values, ordered)
        rest = ordered[pattern.leading :]
        rest[:] = linalg.solve_triangular(self._corner, rest, lower=True, check_finite=False)
        return ordered

    def coloured(self, whitened: np.ndarray) -> np.ndarray:
        """L⁻ᵀv. For standard normal v, that is a draw with the covariance C⁻¹. The argument is overwritten."""
        pattern = self._pattern
        rest = whitened[pattern.leading :]
        rest[:] = linalg.solve_triangular(self._corner, rest, lower=True, trans="T", check_finite=False)
        _backward(pattern.starts, pattern.rows, self._values, whitened)
        return whitened[pattern.position]

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        return self.coloured(self.whitened(vectors))

    def _inverse(self, without: int) -> np.ndarray:
        pattern = self._pattern
        stored = np.zeros(len(pattern.rows) + pattern.corner**2)
        leading, corner = self._parts(stored)
        if size := pattern.corner - without:
            corner[:size, :size] = linalg.lapack.dpotri(self._corner[:size, :size], lower=True)[0].T
        _invert(pattern.starts, pattern.rows, self._values, corner, leading)
        return stored

    @cached_property
    def inverse_diagonal(self) -> np.ndarray:
        position = self._pattern.position
        return self._inverse(without=0)[self._pattern.cell_of(position, position)]

    def slopes(self) -> np.ndarray:
        """Of `log_determinant`, in the coefficients."""
        pattern = self._pattern
        return (self._inverse(without=pattern.last)[pattern.cells] * pattern.multiples) @ pattern.sums
