"""A sparse matrix with names for its rows and columns."""

from collections.abc import Sequence

import pandas as pd
from scipy import sparse


def labelled_sparse(matrix: sparse.sparray, rows: Sequence[str] | None, columns: Sequence[str] | None) -> pd.DataFrame:
    """A DataFrame that stores only the cells that are not zero."""
    table = pd.DataFrame.sparse.from_spmatrix(sparse.csc_matrix(matrix), rows, columns)
    return table.fillna(0.0)  # pandas 3 takes a cell that is not stored for NaN
