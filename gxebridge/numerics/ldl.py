"""LDLᵀ of many sparse matrices C = Σ cₘ·Mₘ that differ only in their coefficients c.

The pattern is analysed once. Matrices are then factorised LANES at a time with the lane as the innermost
index, so that every sparse step is one SIMD operation. Each Mₘ is bordered by the right-hand side:
[[WᵀW, Wᵀy], [yᵀW, yᵀy]]. The last pivot is then yᵀy − yᵀW·C⁻¹·Wᵀy, and the last row of L the forward solve.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.lanes import LANES, add_multiple, clear, multiply, subtract_product


@compiled
def _row_patterns(n: int, pointers: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns of L in each row, by walking the elimination tree up from the row's entries in C."""
    parent, visited = np.full(n, -1), np.full(n, -1)
    starts, found, count = np.zeros(n + 1, np.int64), np.empty(len(columns) + n, np.int64), 0
    for row in range(n):
        if count + n > len(found):
            found = np.concatenate((found, np.empty(len(found) + n, np.int64)))
        visited[row] = row
        for column in columns[pointers[row] : pointers[row + 1]]:
            while visited[column] != row:
                visited[column], found[count] = row, column
                count += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
        found[count] = row
        count += 1
        starts[row + 1] = count
    return starts, found[:count]


@compiled
def _run(
    pattern: tuple[np.ndarray, ...],
    sums: tuple[np.ndarray, ...],
    weights: np.ndarray,
    coefficients: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    """For each batch: log|C| and the last pivot. Any standard normal `effects` become draws from N(C⁻¹Wᵀy, C⁻¹)."""
    starts, rows, row_starts, row_columns, row_places = pattern
    sum_starts, sum_terms = sums
    n, lanes = len(starts) - 1, np.uint64(LANES)
    factor, work, pivots = np.empty(len(rows) * LANES), np.zeros(n * LANES), np.empty(n * LANES)
    scaled, out = np.empty(LANES), np.empty((len(coefficients), 2, LANES))
    for batch in range(len(coefficients)):
        c = coefficients[batch]
        product, log_determinant = np.ones(LANES), np.zeros(LANES)
        for j in range(n):
            for p in range(starts[j], starts[j + 1]):
                target = rows[p] * lanes
                for s in range(sum_starts[p], sum_starts[p + 1]):
                    add_multiple(work, target, c, sum_terms[s] * lanes, weights[s])
            for s in range(row_starts[j], row_starts[j + 1] - 1):
                k, first = row_columns[s], row_places[s]
                multiply(scaled, np.uint64(0), factor, first * lanes, pivots, k * lanes)
                for p in range(first, starts[k + np.uint64(1)]):
                    subtract_product(work, rows[p] * lanes, factor, np.uint64(p) * lanes, scaled, np.uint64(0))
            for b in range(LANES):
                pivot = work[j * LANES + b]
                pivots[j * LANES + b] = pivot if pivot > 0 else np.nan
                scaled[b] = 1 / pivot
            for p in range(starts[j], starts[j + 1]):
                multiply(factor, np.uint64(p) * lanes, work, rows[p] * lanes, scaled, np.uint64(0))
                clear(work, rows[p] * lanes)
            if j < n - 1:
                for b in range(LANES):
                    product[b] *= pivots[j * LANES + b]
            if j % 6 == 5 or j == n - 1:  # logarithms are dear, and six pivots can't overflow
                for b in range(LANES):
                    log_determinant[b] += np.log(product[b])
                    product[b] = 1.0
        for b in range(LANES):
            out[batch, 0, b], out[batch, 1, b] = log_determinant[b], pivots[(n - 1) * LANES + b]
        if len(effects):
            x = effects[batch]
            for j in range(n - 1, -1, -1):
                for b in range(LANES):
                    x[j * LANES + b] = x[j * LANES + b] / np.sqrt(pivots[j * LANES + b]) if j < n - 1 else -1.0
                for p in range(starts[j] + np.uint64(1), starts[j + 1]):
                    subtract_product(x, np.uint64(j) * lanes, factor, np.uint64(p) * lanes, x, rows[p] * lanes)
    return out


class SparseFactoriser:
    """Built from the lower triangles' entries: matrix m has `values[i]` at (rows[i], columns[i]) if terms[i] is m."""

    def __init__(self, size: int, terms: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> None:
        self._position = position = np.append(_fill_reducing(size - 1, rows, columns), size - 1)
        rows, columns = np.maximum(position[rows], position[columns]), np.minimum(position[rows], position[columns])
        lower = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (size, size))
        row_starts, row_columns = _row_patterns(size, lower.indptr.astype(np.int64), lower.indices.astype(np.int64))
        keys = row_columns * size + np.repeat(np.arange(size), np.diff(row_starts))
        stored = np.sort(keys)  # column by column, the diagonal first
        starts = np.searchsorted(stored, np.arange(size + 1) * size)
        pattern = (starts, stored % size, row_starts, row_columns, np.searchsorted(stored, keys))
        sums = sparse.csr_array(
            (values, (np.searchsorted(stored, columns * size + rows), terms)), (len(stored), terms.max() + 1)
        )
        # Unsigned indices spare the kernel its checks for negative ones.
        self._pattern = tuple(part.astype(np.uint64) for part in pattern)
        self._sums, self._weights = (sums.indptr.astype(np.uint64), sums.indices.astype(np.uint64)), sums.data
        #: Multiplications in one factorisation.
        self.cost = int((np.diff(starts) ** 2).sum() // 2 + sums.nnz)

    def _batches(self, coefficients: np.ndarray) -> np.ndarray:
        padded = np.concatenate([coefficients, np.repeat(coefficients[-1:], -len(coefficients) % LANES, axis=0)])
        return np.ascontiguousarray(padded.reshape(-1, LANES, padded.shape[1]).swapaxes(1, 2)).reshape(
            len(padded) // LANES, -1
        )

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        """log|C| plus the residual quadratic form, for each row of coefficients."""
        out = _run(self._pattern, self._sums, self._weights, self._batches(coefficients), np.empty((0, 0)))
        return out.sum(axis=1).ravel()[: len(coefficients)]

    def draw(self, coefficients: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A column of effects from N(C⁻¹Wᵀy, C⁻¹) for each row of coefficients, and what `evaluate` gives."""
        batches, size = self._batches(coefficients), len(self._position)
        effects = rng.standard_normal((len(batches), size * LANES))
        out = _run(self._pattern, self._sums, self._weights, batches, effects)
        ordered = effects.reshape(-1, size, LANES).swapaxes(0, 1)[self._position[:-1]]
        return ordered.reshape(size - 1, -1)[:, : len(coefficients)], out.sum(axis=1).ravel()[: len(coefficients)]


def _fill_reducing(size: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each effect's place in SuperLU's minimum-degree order."""
    inner = (rows < size) & (columns < size)
    graph = sparse.csc_array((np.ones(inner.sum()), (rows[inner], columns[inner])), (size, size))
    graph = graph + graph.T
    dominant = (graph + sparse.diags_array(graph.sum(axis=0) + 1)).tocsc()
    return splu(dominant, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).perm_c.astype(np.int64)
