"""What a pedigree gives, and the table that holds an inverse of relationships."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu


@dataclass(frozen=True, eq=False)
class Relationships:
    inverse: sparse.sparray
    inbreeding: np.ndarray
    mendelian: np.ndarray  # each individual's variance given its parents


def labelled_sparse(matrix: sparse.sparray, rows: Sequence[str] | None, columns: Sequence[str] | None) -> pd.DataFrame:
    """A DataFrame that stores only the cells that are not zero."""
    table = pd.DataFrame.sparse.from_spmatrix(sparse.csc_matrix(matrix), rows, columns)
    return table.fillna(0.0)  # pandas 3 takes a cell that is not stored for NaN


def inverse_among(inverse: sparse.sparray, kept: np.ndarray) -> sparse.csc_array:
    """The inverse of the relationships among some individuals, with the others integrated out."""
    inverse = sparse.csc_array(inverse)
    rest = np.setdiff1d(np.arange(inverse.shape[0]), kept)
    among = inverse[np.ix_(kept, kept)]
    if not len(rest):
        return sparse.csc_array(among)
    across = inverse[np.ix_(rest, kept)]
    return sparse.csc_array(
        among - across.T @ splu(sparse.csc_array(inverse[np.ix_(rest, rest)])).solve(across.toarray())
    )
