"""Markers as dosages of alleles, from whichever file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials.markers.remarks import Remarks

Call: TypeAlias = tuple[str, ...]  # its alleles; none if it is missing
# As shares of the calls that a well-called genotype has:
_ALMOST_NO_CALLS = 0.25
_FEW_CALLS = 0.5


@dataclass(frozen=True, eq=False)
class Dosages:
    """A row for each marker with two alleles, and for each allele of a marker with more.

    Attributes
    ----------
    values
        Rows × genotypes, from 0 to the row's ploidy, with NaN for a missing call.
    weights
        Of the rows. The two alleles of a marker say the same, so their one row weighs twice what an allele's does.
    coding
        How the file gave the calls, in words.
    """

    genotypes: list[str]
    values: np.ndarray
    ploidies: np.ndarray
    weights: np.ndarray
    markers: int
    coding: str

    @classmethod
    def of_one_ploidy(cls, genotypes: list[str], values: np.ndarray, ploidy: int, coding: str) -> "Dosages":
        return cls(genotypes, values, np.full(len(values), ploidy), np.ones(len(values)), len(values), coding)

    @classmethod
    def of_markers(cls, genotypes: list[str], markers: Sequence["Marker"], coding: str) -> "Dosages":
        sizes = np.array([len(marker.values) for marker in markers], dtype=int)
        values = np.concatenate([np.empty((0, len(genotypes)), np.float32), *(marker.values for marker in markers)])
        ploidies = np.repeat([marker.ploidy for marker in markers], sizes).astype(int)
        return cls(genotypes, values, ploidies, np.repeat(np.where(sizes > 1, 0.5, 1), sizes), len(markers), coding)

    @property
    def ploidy(self) -> int:
        """That of most markers. Those of an organelle may be haploid, and one with no calls has none."""
        return int(np.bincount(self.ploidies[self.ploidies > 0]).argmax())


@dataclass(frozen=True, eq=False)
class Marker:
    values: np.ndarray  # its rows of Dosages.values
    ploidy: int


def marker_of(calls: Sequence[Call], positions: np.ndarray) -> Marker:
    """From its distinct calls, and each genotype's position among them."""
    table, ploidy = _dosage_table(tuple(calls))
    return Marker(table[:, positions], ploidy)


@lru_cache(maxsize=4096)
def _dosage_table(calls: tuple[Call, ...]) -> tuple[np.ndarray, int]:
    """A call of a lower ploidy is scaled to the highest, so that a diploid's AG is a tetraploid's AAGG."""
    alleles = sorted({allele for call in calls for allele in call})
    counted = alleles if len(alleles) > 2 else [max(alleles, default="")]
    ploidy = max(map(len, calls), default=0)
    table = [[ploidy * call.count(allele) / len(call) if call else np.nan for call in calls] for allele in counted]
    return np.array(table, np.float32), ploidy


def with_usable_genotypes(dosages: Dosages, source: str, remarks: Remarks) -> Dosages:
    """Without the genotypes whose samples failed, and with each of the others once.

    A missing call counts as the mean, so a failed sample would pass for a line that is known to be average.
    """
    called = np.count_nonzero(~np.isnan(dosages.values), axis=0)
    if not called.any():
        raise InputError(f"There are no calls in {source}.")
    well_called = np.quantile(called[called > 0], 0.75)
    has_failed = called < _ALMOST_NO_CALLS * well_called
    names = pd.Index(dosages.genotypes, dtype=object)
    kept = np.flatnonzero(~has_failed)
    kept = kept[~_copies(dosages.values, names, kept, source)]
    failed = names[has_failed].difference(names[kept], sort=False)
    if len(failed):
        remarks.warnings.append(f"In {source}, these have almost no calls, and so no markers: {listing(failed, 30)}.")
    poorly_called = names[kept][called[kept] < _FEW_CALLS * well_called]
    if len(poorly_called):
        remarks.warnings.append(
            f"Over half of the calls are missing for {listing(poorly_called)}, which hides their kinship."
        )
    if len(kept) == len(names):
        return dosages
    return replace(dosages, genotypes=list(names[kept]), values=dosages.values.take(kept, axis=1))


def _copies(values: np.ndarray, names: pd.Index, kept: np.ndarray, source: str) -> np.ndarray:
    """Which of the kept genotypes repeat an earlier one, call for call."""
    is_copy = names[kept].duplicated()
    first = dict(zip(names[kept][~is_copy], kept[~is_copy], strict=True))
    differing = [
        names[copy]
        for copy in kept[is_copy]
        if not np.array_equal(values[:, copy], values[:, first[names[copy]]], equal_nan=True)
    ]
    if differing:
        raise InputError(
            f"The markers list the genotypes {listing(dict.fromkeys(differing))} more than once, with calls that "
            f"differ. Keep one sample of each in {source}."
        )
    return is_copy
