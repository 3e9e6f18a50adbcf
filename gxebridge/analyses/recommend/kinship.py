"""A user's pedigree or relationship matrix, as the inverse that MCMCglmm takes."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.kinship import Kinship, from_inverse, from_pedigree
from gxebridge.results.provenance import Notes
from gxebridge.trials.reading import read_table
from gxebridge.trials.values import labels, numbers

_RIDGE = 0.01  # of the mean diagonal


def kinship_of(pedigree: Any, matrix: Any, tested: Sequence[str], notes: Notes) -> Kinship | None:
    if pedigree is None and matrix is None:
        return None
    if pedigree is not None and matrix is not None:
        raise InputError("Give a pedigree or a kinship matrix, not both.")
    if pedigree is not None:
        found = from_pedigree(read_table(pedigree) if isinstance(pedigree, str | PathLike) else pedigree)
    else:
        found = _from_matrix(matrix, notes)
    if absent := sorted(set(tested) - set(found.levels)):
        source = "pedigree" if matrix is None else "kinship matrix"
        raise InputError(f"The {source} lacks the genotypes {listing(absent)}. Add them, as unrelated if need be.")
    return found


def _from_matrix(matrix: Any, notes: Notes) -> Kinship:
    if isinstance(matrix, str | PathLike):
        table = read_table(matrix)
        matrix = table.set_index(table.columns[0])
    if not isinstance(matrix, pd.DataFrame):
        raise InputError("kinship must be a file or a DataFrame, with the genotypes as its row and column names.")
    rows, columns = (labels(pd.Series(axis, dtype=object)).astype(object).tolist() for axis in matrix.axes)
    if odd := set(rows) ^ set(columns) or len(set(rows)) < len(rows) or len(rows) != len(columns):
        names = f" These are on one side only: {listing(sorted(map(str, odd)))}." if isinstance(odd, set) else ""
        raise InputError(f"The kinship matrix must name the same genotypes in its rows and columns, once each.{names}")
    values = matrix.set_axis(columns, axis=1)[rows].apply(numbers).to_numpy()
    if np.isnan(values).any() or np.abs(values - values.T).max() > 1e-4 * np.abs(values).max():
        raise InputError("The kinship matrix must be symmetric and have no gaps. Fill in both of its triangles.")
    eigenvalues, vectors = np.linalg.eigh((values + values.T) / 2)
    ridge = _RIDGE * eigenvalues.mean()
    if ridge <= 0 or eigenvalues[0] < -ridge / 2:
        raise InputError("The kinship matrix is not positive semi-definite. Give relationships, not distances.")
    if eigenvalues[0] < ridge / 10:
        notes.add(f"The kinship matrix is singular or nearly so: {ridge:.3g} was added to its diagonal.")
        eigenvalues = eigenvalues + ridge
    return from_inverse("genotype", (vectors / eigenvalues @ vectors.T, rows))
