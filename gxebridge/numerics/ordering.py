"""The order in which to eliminate the unknowns of a sparse symmetric matrix."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spilu


def fill_reducing(size: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each unknown's place in SuperLU's minimum-degree order. Entries beyond `size` are left out."""
    if not size:
        return np.empty(0, dtype=np.int64)
    inner = (rows < size) & (columns < size)
    graph = sparse.csc_array((np.ones(inner.sum()), (rows[inner], columns[inner])), (size, size))
    graph = graph + graph.T
    dominant = (graph + sparse.diags_array(graph.sum(axis=0) + 1)).tocsc()
    # SciPy gives the order only with a factorisation, and one that drops everything is quick.
    options = {"SymmetricMode": True}
    factors = spilu(dominant, drop_tol=1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    return factors.perm_c.astype(np.int64)
