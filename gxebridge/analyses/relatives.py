"""A user's pedigree, relationship matrix or markers, as the inverse kinship that the model takes."""

from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import linalg

from gxebridge.analyses.kinship import kinship as kinship_of_markers
from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.kinship import Kinship, from_inverse, from_pedigree
from gxebridge.results.provenance import Notes
from gxebridge.trials.reading import read_table
from gxebridge.trials.values import labels, numbers

Source: TypeAlias = pd.DataFrame | str | PathLike[str]
_RIDGE = 0.01  # of the mean diagonal
_RIDGE_OF_MARKERS = 1e-4  # their matrix is never indefinite, and MCMCglmm only needs some inverse


@dataclass(frozen=True, eq=False)
class Relatives:
    genotypes: pd.Index  # the tested ones, and then those that only the kinship has
    kinship: Kinship | None = None
    source: str | None = None


def relatives_of(
    tested: pd.Index, notes: Notes, *, pedigree: Source | None, matrix: Source | None, markers: Source | None
) -> Relatives:
    if sum(given is not None for given in (pedigree, matrix, markers)) > 1:
        raise InputError("Give a pedigree, a kinship matrix or markers, and not both or all three.")
    if pedigree is not None:
        source = "pedigree"
        kinship = from_pedigree(read_table(pedigree) if isinstance(pedigree, str | PathLike) else pedigree)
    elif matrix is not None:
        source, kinship = "matrix", _from_matrix(matrix, notes)
    elif markers is not None:
        source, kinship = "markers", _from_markers(markers, tested, notes)
    else:
        return Relatives(tested)
    absent = tested.difference(kinship.levels)
    if len(absent):
        what = "pedigree" if matrix is None else "kinship matrix"
        raise InputError(f"The {what} lacks the genotypes {listing(absent)}. Add them, as unrelated if need be.")
    return Relatives(tested.append(pd.Index(kinship.levels).difference(tested, sort=False)), kinship, source)


def _from_markers(markers: Source, tested: pd.Index, notes: Notes) -> Kinship:
    matrix = kinship_of_markers(markers)
    unmarked = tested.difference(matrix.index, sort=False)
    if len(unmarked) > len(tested) / 2:
        raise InputError(
            f"Most genotypes with plots have no markers: {listing(unmarked)}. The markers' rows are named "
            f"{listing(matrix.index, 3)}. Spell the names alike, and give each genotype a row."
        )
    if len(unmarked):
        notes.warn(f"These genotypes have plots but no markers, and count as unrelated: {listing(unmarked, 30)}.")
    variance = np.trace(matrix) / len(matrix)
    inverse = linalg.inv(matrix.to_numpy() + _RIDGE_OF_MARKERS * variance * np.eye(len(matrix)))
    inverse = linalg.block_diag((inverse + inverse.T) / 2, np.eye(len(unmarked)) / variance)
    return from_inverse("genotype", (inverse, [*matrix.index, *unmarked]))


def _from_matrix(matrix: Source, notes: Notes) -> Kinship:
    if isinstance(matrix, str | PathLike):
        table = read_table(matrix)
        matrix = table.set_index(table.columns[0])
    if not isinstance(matrix, pd.DataFrame):
        raise InputError("kinship must be a file or a DataFrame, with the genotypes as its row and column names.")
    rows, columns = (labels(pd.Series(axis, dtype=object)).astype(object).tolist() for axis in matrix.axes)
    one_sided = set(rows) ^ set(columns)
    if one_sided or len(set(rows)) < len(rows) or len(rows) != len(columns):
        names = f" These are on one side only: {listing(sorted(map(str, one_sided)))}." if one_sided else ""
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
