"""LDLᵀ of many sparse matrices C = Σ cₘ·Mₘ that differ only in their coefficients c.

The pattern is analysed once. Matrices are then factorised LANES at a time with the lane as the innermost
index, so that every sparse step is one SIMD operation. Each Mₘ is bordered by the right-hand side:
[[WᵀW, Wᵀy], [yᵀW, yᵀy]]. The last pivot is then yᵀy − yᵀW·C⁻¹·Wᵀy, and the last row of L the forward solve.

Reading L back from memory is what takes the time. So where up to TILE earlier columns of one pattern update a panel
of TILE neighbouring columns, they are read once for the whole panel. What such a tile lacks has the weight zero.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from gxebridge.numerics.compiling import LANES, compiled
from gxebridge.numerics.lanes import (
    TILE,
    add_multiple,
    clear,
    divide_by_root,
    invert,
    keep_positive,
    multiply,
    subtract_product,
    subtract_tile,
)
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.ordering import fill_reducing

_NONE = np.empty((0, 0))
_CACHE_LINE = 64  # bytes
# The time of a tile for each row, and of its weights, in steps of one column on one. Set on benchmarks/mixed.py.
_TILE_ROW, _TILE_START = 5, 16
_FAR_FROM_ONE = 1e100  # a product of pivots. Logarithms are dear, and four more pivots can't make it overflow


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
def _aligned(count: int) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector of lanes straddles two."""
    room = np.empty(count + _CACHE_LINE // 8)
    first = -np.int64(room.ctypes.data) % _CACHE_LINE // 8
    return room[first : first + count]


@compiled
def _run(
    pattern: tuple[np.ndarray, ...],
    sums: tuple[np.ndarray, ...],
    weights: np.ndarray,
    coefficients: np.ndarray,
    pulls: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    """For each batch: log|C| and the last pivot. Any standard normal `effects` become draws from N(C⁻¹Wᵀy, C⁻¹).

    Any `pulls` are added to Wᵀy, which leaves the last pivot without meaning.
    """
    starts, rows, row_starts, row_columns, row_places, tile_starts, tile_columns, tile_places = pattern
    sum_starts, sum_terms = sums
    n, lanes = len(starts) - 1, np.uint64(LANES)
    factor = _aligned(len(rows) * LANES)
    pivots = _aligned((n + 1) * LANES)
    pivots[n * LANES :] = 0  # that of the columns that only fill up a tile
    plane = np.uint64((n | 1) * LANES)  # of `work`, which has one for each column of a panel
    work = _aligned(TILE * int(plane))
    work[:] = 0
    scaled = _aligned(TILE * TILE * LANES)
    out = np.empty((len(coefficients), 2, LANES))
    for batch in range(len(coefficients)):
        c = coefficients[batch]
        product, log_determinant = np.ones(LANES), np.zeros(LANES)
        for j in range(n):
            for s in range(tile_starts[j], tile_starts[j + 1], TILE):
                p0, p1, p2, p3 = tile_places[s], tile_places[s + 1], tile_places[s + 2], tile_places[s + 3]
                length, met = starts[tile_columns[s] + np.uint64(1)] - p0, np.uint64(0)
                for t in range(TILE):
                    if met < length and rows[p0 + met] == np.uint64(j + t):
                        for m in range(TILE):
                            place, k = (tile_places[s + m] + met) * lanes, tile_columns[s + m]
                            multiply(scaled, (t * TILE + m) * LANES, factor, place, pivots, k * lanes)
                        met += np.uint64(1)
                    else:
                        for m in range(TILE):
                            clear(scaled, (t * TILE + m) * LANES)
                for q in range(length):
                    at = rows[p0 + q] * lanes
                    sources = ((p0 + q) * lanes, (p1 + q) * lanes, (p2 + q) * lanes, (p3 + q) * lanes)
                    targets = (at, at + plane, at + plane + plane, at + plane + plane + plane)
                    subtract_tile(work, targets, factor, sources, scaled)
            own = np.uint64(j % TILE) * plane
            for above in range(j - j % TILE, j):  # tiles spill over the diagonal
                clear(work, own + np.uint64(above) * lanes)
            for p in range(starts[j], starts[j + 1]):
                target = own + rows[p] * lanes
                for s in range(sum_starts[p], sum_starts[p + 1]):
                    add_multiple(work, target, c, sum_terms[s] * lanes, weights[s])
            if len(pulls):
                add_multiple(work, own + np.uint64(n - 1) * lanes, pulls[batch], np.uint64(j) * lanes, 1.0)
            for s in range(row_starts[j], row_starts[j + 1]):
                k, first = row_columns[s], row_places[s]
                multiply(scaled, np.uint64(0), factor, first * lanes, pivots, k * lanes)
                for p in range(first, starts[k + np.uint64(1)]):
                    subtract_product(work, own + rows[p] * lanes, factor, np.uint64(p) * lanes, scaled, np.uint64(0))
            keep_positive(pivots, j * LANES, work, own + np.uint64(j * LANES))
            invert(scaled, 0, pivots, j * LANES)
            for p in range(starts[j], starts[j + 1]):
                multiply(factor, np.uint64(p) * lanes, work, own + rows[p] * lanes, scaled, np.uint64(0))
                clear(work, own + rows[p] * lanes)
            if j < n - 1:
                multiply(product, 0, product, 0, pivots, j * LANES)
            for b in range(LANES if j % 4 == 3 else 0):
                if product[b] > _FAR_FROM_ONE or product[b] < 1 / _FAR_FROM_ONE:
                    log_determinant[b] += np.log(product[b])
                    product[b] = 1.0
        for b in range(LANES):
            out[batch, 0, b], out[batch, 1, b] = log_determinant[b] + np.log(product[b]), pivots[(n - 1) * LANES + b]
        if not np.isfinite(out[batch]).all():  # a weight of zero has carried NaN to where nothing clears it
            work[:] = 0
        if len(effects):
            x = effects[batch]
            x[(n - 1) * LANES :] = -1
            for j in range(n - 2, -1, -1):
                divide_by_root(x, j * LANES, pivots, j * LANES)
                for p in range(starts[j] + np.uint64(1), starts[j + 1]):
                    subtract_product(x, np.uint64(j) * lanes, factor, np.uint64(p) * lanes, x, rows[p] * lanes)
    return out


class SparseFactoriser:
    """Coefficients, pulls and noise have a column for each matrix."""

    def __init__(self, bordered: LinearMatrix) -> None:
        entries, size = bordered.lower, bordered.size
        self._position = np.append(fill_reducing(size - 1, entries.rows, entries.columns), size - 1)
        rows = np.maximum(self._position[entries.rows], self._position[entries.columns])
        columns = np.minimum(self._position[entries.rows], self._position[entries.columns])
        # The border is stored whole, to make room for any pull.
        places = (np.r_[rows, np.full(size, size - 1)], np.r_[columns, np.arange(size)])
        lower = sparse.csr_array((np.ones(len(places[0])), places), (size, size))
        row_starts, row_columns = _row_patterns(size, lower.indptr.astype(np.int64), lower.indices.astype(np.int64))
        self._entries = (entries, columns * size + rows)
        self._rows = (row_starts, row_columns)
        #: Multiplications in one factorisation.
        self.cost = int((np.bincount(row_columns) ** 2).sum() // 2 + len(rows))

    @cached_property
    def _plan(self) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...], np.ndarray]:
        """The kernel's pattern, sums and weights. A caller that finds the `cost` too great never needs them."""
        (entries, cells), (row_starts, row_columns), size = self._entries, self._rows, len(self._position)
        stored = np.sort(row_columns * size + np.repeat(np.arange(size), np.diff(row_starts)))  # column by column
        starts = np.searchsorted(stored, np.arange(size + 1) * size)
        pattern = (starts, stored % size, *_updates(starts, stored % size, stored // size))
        places = (np.searchsorted(stored, cells), entries.terms)
        sums = sparse.csr_array((entries.weights, places), (len(stored), entries.coefficients))
        # Unsigned indices spare the kernel its checks for negative ones.
        unsigned = tuple(part.astype(np.uint64) for part in (*pattern, sums.indptr, sums.indices))
        return unsigned[:-2], unsigned[-2:], sums.data

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        """log|C| plus the residual quadratic form."""
        out = _run(*self._plan, _in_batches(coefficients), _NONE, _NONE)
        return out.sum(axis=1).ravel()[: coefficients.shape[1]]

    def draw(
        self, coefficients: np.ndarray, noise: np.ndarray, pulls: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Effects from N(C⁻¹(Wᵀy + pull), C⁻¹), and what `evaluate` gives. `noise` has a row for the border too."""
        count, size = coefficients.shape[1], len(self._position)
        added = _NONE
        if pulls is not None:
            ordered = np.zeros((size, count))
            ordered[self._position[:-1]] = pulls
            added = _in_batches(ordered)
        effects = _in_batches(noise)
        out = _run(*self._plan, _in_batches(coefficients), added, effects)
        effects = effects.reshape(-1, size, LANES).swapaxes(0, 1)[self._position[:-1]]
        return effects.reshape(size - 1, -1)[:, :count], out.sum(axis=1).ravel()[:count]


def _in_batches(columns: np.ndarray) -> np.ndarray:
    """A row for each LANES columns, with the lane innermost. The last column fills any spare lanes."""
    if spare := -columns.shape[1] % LANES:
        columns = np.hstack([columns, np.repeat(columns[:, -1:], spare, axis=1)])
    batches = columns.reshape(len(columns), -1, LANES).swapaxes(0, 1)
    return np.ascontiguousarray(batches).reshape(len(batches), -1)


def _updates(starts: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """The entries of L that update a later column: first those that do it alone, then the heads of tiles.

    Each kind comes as where each row's entries start, their columns, and their places in L.
    """
    size, places, ends = len(starts) - 1, np.arange(len(rows)), starts[columns + 1]
    panels = rows - rows % TILE
    before = places[panels > columns]
    is_head = (np.diff(panels[before], prepend=-1) != 0) | (np.diff(columns[before], prepend=-1) != 0)
    heads, head_of = before[is_head], np.cumsum(is_head) - 1
    # Patterns are told apart by sums of random 64-bit keys, which wrap around.
    keys = np.random.default_rng(0).integers(2**64, size=len(starts), dtype=np.uint64)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(keys[rows])])
    _, group, sizes = np.unique(sums[ends[heads]] - sums[heads], return_inverse=True, return_counts=True)
    order = np.argsort(group, kind="stable")
    rank = np.empty(len(heads), dtype=int)  # within the group
    rank[order] = np.arange(len(heads)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    sources, lengths = np.minimum(sizes[group] - rank + rank % TILE, TILE), ends[heads] - heads
    pays = sources * np.bincount(head_of) * (lengths + 1) > _TILE_ROW * lengths + _TILE_START

    is_alone = rows > columns
    is_alone[before] = ~pays[head_of]
    alone = places[is_alone]
    alone = alone[np.argsort(rows[alone], kind="stable")]
    tiled = order[pays[order]]
    tiled = tiled[np.argsort(panels[heads[tiled]], kind="stable")]
    firsts = np.flatnonzero(rank[tiled] % TILE == 0)
    is_real = np.arange(TILE) < sources[tiled[firsts], None]
    in_tiles = heads[tiled[firsts[:, None] + np.arange(TILE) * is_real]].ravel()
    every = np.arange(size + 1)
    of_tiles = [np.searchsorted(panels[in_tiles], every), np.where(is_real.ravel(), columns[in_tiles], size), in_tiles]
    return [np.searchsorted(rows[alone], every), columns[alone], alone, *of_tiles]
