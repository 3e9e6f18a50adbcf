"""From marker calls, in any of the usual codings, to the dosage of one allele."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials.values import is_missing, labels, numbers

_NO_CALL = re.compile(r"[-?._NU]([/|:]?[-?._N])?|NO ?CALL|FAILED|\.[/|]\d|\d[/|]\.")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_ALLELES = re.compile(r"[ACGTBID]([/|: ]?[ACGTBID])+|\d([/|]\d)+")
_HETEROZYGOTES = "HRYSWKM"  # H, and IUPAC's letters for two bases
_MISSING_CODES = (-9, -99, -999, 9, 99, 999)
_HIGHEST_PLOIDY = 8


@dataclass(frozen=True, eq=False)
class Dosages:
    """`values` (genotypes, markers) run from 0 to `ploidy`, with NaN for a missing call."""

    genotypes: list[str]
    values: np.ndarray
    ploidy: int


def dosages_of(calls: pd.DataFrame) -> Dosages:
    if calls.empty:
        raise InputError("The markers' table is empty. It needs a row for each genotype and a column for each marker.")
    genotypes = labels(pd.Series(calls.index, dtype=object))
    if genotypes.isna().any():
        raise InputError(
            f"Rows {listing(np.flatnonzero(genotypes.isna()) + 1, quote=False)} of the markers have no name."
        )
    if genotypes.duplicated().any():
        twice = listing(genotypes[genotypes.duplicated()].unique())
        raise InputError(f"The markers list the genotypes {twice} more than once. Keep one row of each.")
    numeric = np.array([pd.api.types.is_numeric_dtype(kind) for kind in calls.dtypes])
    values = np.empty(calls.shape, dtype="float32", order="F")
    values[:, numeric] = calls.loc[:, numeric].to_numpy(dtype="float32", na_value=np.nan)
    for place in np.flatnonzero(~numeric):
        values[:, place] = _from_text(calls.iloc[:, place])
    return Dosages(list(genotypes), values, _from_zero(values, calls.columns))


def _from_text(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    texts = [str(text).strip().upper() for text in distinct]
    called = [text for text in texts if not (is_missing(text) or _NO_CALL.fullmatch(text))]
    if all(map(_NUMBER.fullmatch, called)):
        dosage = dict(zip(called, numbers(pd.Series(called, dtype=object, name=column.name)), strict=True))
    else:
        dosage = _from_letters(called, column.name)
    return np.array([*(dosage.get(text, np.nan) for text in texts), np.nan])[codes]


def _from_letters(calls: list[str], marker: object) -> dict[str, float]:
    """A single letter stands for two alleles."""
    alleles = {}
    for call in calls:
        if len(call) == 1 and call in "ACGTB":
            alleles[call] = 2 * call
        elif _ALLELES.fullmatch(call):
            alleles[call] = re.sub(r"[/|: ]", "", call)
        elif len(call) > 1 or call not in _HETEROZYGOTES:
            raise InputError(
                f"The marker {marker!r} has the call {call!r}. Calls are numbers, alleles such as AG or A/G, or single "
                "letters. If the column is no marker, remove it."
            )
    counted = min("".join(alleles.values()), default="")
    return {call: alleles[call].count(counted) if call in alleles else 1 for call in calls}


def _from_zero(values: np.ndarray, markers: pd.Index) -> int:
    """Blank the codes for a missing call and start the dosages at 0, in place. Gives the ploidy."""
    for code in _MISSING_CODES:
        values[values == code] = np.nan
    if not ((values > 2) & (values < 5)).any():
        values[values == 5] = np.nan  # as BLUPF90 writes it
    if np.isnan(values).all():
        raise InputError("The markers have no calls.")
    if np.nanmin(values) < 0 and np.nanmax(values) <= 1:
        values += 1
    values[values == -1] = np.nan
    wrong = ((values < 0) | (values > _HIGHEST_PLOIDY)).any(axis=0)
    if wrong.any():
        raise InputError(
            f"The columns {listing(markers[wrong])} hold numbers that are no dosages. Code markers 0/1/2, −1/0/1, 0/1 "
            "or up to the ploidy, and remove any other column but the genotypes' names."
        )
    ploidy = max(int(np.ceil(np.nanmax(values))), 1)
    if ploidy > 2 and ploidy % 2:
        raise InputError(
            f"The highest code is {ploidy}, in {listing(markers[(values > ploidy - 1).any(axis=0)], 3)}. It could be a "
            "dosage or a missing call. Leave missing calls blank, and divide the dosages of an odd ploidy by it."
        )
    return ploidy
