"""A user's pedigree, relationship matrix or markers, as the inverse kinship that the model takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from gxebridge.analyses.kinship import van_raden
from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.kinship import Kinship, from_inverse, from_pedigree
from gxebridge.results.provenance import Notes
from gxebridge.support.labels import is_unknown_parent
from gxebridge.trials.markers.files import read_markers
from gxebridge.trials.markers.matrices import read_matrix
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.pedigrees import read_pedigree
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import Source

_RIDGE = 0.01  # of the mean diagonal
_MOST_NEGATIVE = 0.02  # of the trace, in eigenvalues; TASSEL's example for maize has 0.0005
_RIDGE_OF_MARKERS = 1e-4  # their matrix is never indefinite, and MCMCglmm only needs some inverse


@dataclass(frozen=True, eq=False)
class Relatives:
    genotypes: pd.Index  # the tested ones, and then those that only the kinship has
    kinship: Kinship | None = None
    source: str | None = None


def relatives_of(
    tested: pd.Index, notes: Notes, *, pedigree: Source | None, matrix: Source | None, markers: Source | None
) -> Relatives:
    """The names are compared with the trial's before any matrix is built."""
    if sum(source is not None for source in (pedigree, matrix, markers)) > 1:
        raise InputError("Give a pedigree, a kinship matrix or markers, and not both or all three.")
    remarks = Remarks()
    if pedigree is not None:
        source, kinship = "pedigree", _from_pedigree(pedigree, tested, remarks)
    elif matrix is not None:
        source, kinship = "matrix", _from_matrix(matrix, tested, remarks)
    elif markers is not None:
        source, kinship = "markers", _from_markers(markers, tested, remarks)
    else:
        return Relatives(tested)
    for text in remarks.notes:
        notes.add(text)
    for text in remarks.warnings:
        notes.warn(text)
    return Relatives(tested.append(pd.Index(kinship.levels).difference(tested, sort=False)), kinship, source)


def _absent(tested: pd.Index, names: list[str], fault: str) -> pd.Index:
    """The tested genotypes that are not among the names. If most are not, the names must be of another kind."""
    absent = tested.difference(names, sort=False)
    if len(absent) > len(tested) / 2:
        others = pd.Index(names).difference(tested, sort=False)
        instead = f" The names there include {listing(others, 3)}." if len(others) else ""
        raise InputError(f"Most genotypes with plots {fault}: {listing(absent)}.{instead} Spell the names alike.")
    return absent


def _from_pedigree(pedigree: Source, tested: pd.Index, remarks: Remarks) -> Kinship:
    table = read_pedigree(pedigree, Tested(tested), remarks)
    absent = _absent(tested, [name for name in pd.unique(table.to_numpy().ravel()) if name], "are not in the pedigree")
    if len(absent):
        remarks.warnings.append(
            f"These genotypes have plots but are not in the pedigree, and count as founders: {listing(absent, 30)}."
        )
    # A tested parent gets a row too if it is called NA or 0, which would otherwise mean that it is not known.
    founders = [
        name for name in tested.difference(table["individual"], sort=False) if name in absent or is_unknown_parent(name)
    ]
    return from_pedigree(pd.concat([table, pd.DataFrame({"individual": founders}, dtype=object)]))


def _from_markers(markers: Source, tested: pd.Index, remarks: Remarks) -> Kinship:
    dosages = read_markers(markers, Tested(tested), remarks)
    unmarked = _absent(tested, dosages.genotypes, "have no markers")
    if len(unmarked):
        remarks.warnings.append(
            f"These genotypes have plots but no markers, and count as unrelated: {listing(unmarked, 30)}."
        )
    matrix = van_raden(dosages)
    remarks.notes[:0] = matrix.attrs["notes"]
    variance = np.trace(matrix) / len(matrix)
    inverse = linalg.inv(matrix.to_numpy() + _RIDGE_OF_MARKERS * variance * np.eye(len(matrix)))
    inverse = linalg.block_diag((inverse + inverse.T) / 2, np.eye(len(unmarked)) / variance)
    return from_inverse("genotype", (inverse, [*matrix.index, *unmarked]))


def _from_matrix(matrix: Source, tested: pd.Index, remarks: Remarks) -> Kinship:
    if isinstance(matrix, pd.DataFrame):
        remarks.notes += matrix.attrs.get("notes", [])  # those of gxebridge.kinship
    table = read_matrix(matrix, Tested(tested), remarks)
    absent = tested.difference(table.index)
    if len(absent):
        raise InputError(
            f"The kinship matrix lacks the genotypes {listing(absent)}. Add them, as unrelated if need be."
        )
    eigenvalues, vectors = np.linalg.eigh(table.to_numpy())
    ridge = _RIDGE * eigenvalues.mean()
    if ridge <= 0 or -eigenvalues[eigenvalues < 0].sum() > _MOST_NEGATIVE * eigenvalues.sum():
        raise InputError("The kinship matrix is not positive semi-definite. Give relationships, not distances.")
    if eigenvalues[0] < -ridge / 2:
        remarks.notes.append(
            f"The kinship matrix is not quite positive semi-definite, as rounding or truncation leaves one: its "
            f"negative eigenvalues, down to {eigenvalues[0]:.2g}, were set to zero."
        )
        eigenvalues = eigenvalues.clip(0)
    if eigenvalues[0] < ridge / 10:
        remarks.notes.append(f"The kinship matrix is singular or nearly so: {ridge:.3g} was added to its diagonal.")
        eigenvalues = eigenvalues + ridge
    return from_inverse("genotype", (vectors / eigenvalues @ vectors.T, table.index))
