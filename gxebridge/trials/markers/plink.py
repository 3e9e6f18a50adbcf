"""PLINK's binary files, and its .ped."""

from pathlib import Path

import numpy as np

from gxebridge.errors import InputError
from gxebridge.trials.markers.calls import kinds_of
from gxebridge.trials.markers.dosages import Dosages
from gxebridge.trials.markers.layout import Calls
from gxebridge.trials.markers.pairs import paired_dosages
from gxebridge.trials.markers.sheet import BLANK, sheets_in

BINARY = (".bed", ".bim", ".fam")
_LEADING_COLUMNS = 6  # family, individual, father, mother, sex and phenotype


def bed_dosages(file: Path) -> Dosages:
    from bed_reader import open_bed

    with open_bed(file.with_suffix(".bed")) as bed:
        values = bed.read(dtype="float32", order="F").T
        return Dosages.of_one_ploidy(_names(bed.fid.tolist(), bed.iid.tolist()), values, 2, "as PLINK's .bed")


def ped_dosages(file: Path) -> Dosages:
    """Its .map says nothing that a kinship needs."""
    (sheet,) = sheets_in(file, separator=" ").values()
    rows = np.flatnonzero(sheet.codes.any(axis=1))
    rows = rows[[not cell.startswith("#") for cell in sheet.cells(sheet.codes[rows, :1].ravel())]]
    sheet.check_lengths(None, rows)
    codes = sheet.codes[rows]
    alleles = codes[:, _LEADING_COLUMNS:].T
    alleles = alleles[(alleles != BLANK).any(axis=1)]
    if (
        not len(alleles)
        or len(alleles) % 2
        or any(len(cell) == 2 for cell in sheet.cells(alleles[0]) if cell.isalpha())
    ):
        raise InputError(
            f"{sheet.source} must have PLINK's six columns, and then two for each marker. Save it with plink --recode."
        )
    calls = Calls([""] * len(alleles), _names(sheet.cells(codes[:, 0]), sheet.cells(codes[:, 1])), alleles)
    return paired_dosages(sheet, kinds_of(sheet), calls)


def _names(families: list[str], individuals: list[str]) -> list[str]:
    """Some programs put the name in the family's column, and one number in the individual's."""
    return families if len(set(individuals)) == 1 < len(set(families)) else individuals
