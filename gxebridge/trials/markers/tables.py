"""From a table of calls, in any of the usual codings, to dosages."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials.markers import dart
from gxebridge.trials.markers.calls import Kind, calls_of, kinds_of
from gxebridge.trials.markers.coding import MISSING_CODES, coding_of
from gxebridge.trials.markers.dosages import Call, Dosages, Marker, marker_of
from gxebridge.trials.markers.layout import Calls, evenly, find_calls
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.odd_cells import without_odd_cells
from gxebridge.trials.markers.pairs import has_allele_columns, paired_dosages
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import BLANK, Sheet, look_up

_CELLS_TO_JUDGE_BY = 1_000_000
_TWO_NUMBERED_ALLELES = re.compile(r"[1-4][1-4]")


def table_dosages(sheet: Sheet, tested: Tested, ploidy: int | None, remarks: Remarks) -> Dosages:
    kinds = kinds_of(sheet)
    calls = find_calls(sheet, kinds, tested, remarks)
    if not calls.codes.size:
        raise InputError(f"There are no calls in {sheet.source}.")
    if sheet.cells(sheet.codes[0, :1])[0].lower() == "<numeric>" and np.nanmax(_sample(sheet, calls.codes)) < 2:
        ploidy = ploidy or 2  # TASSEL's shares, though inbred lines have no halves to show it
    if has_allele_columns(sheet, kinds, calls):
        return paired_dosages(sheet, kinds, calls)
    if dart.is_snp_report(sheet):
        return dart.snp_dosages(sheet, calls)
    sheet, kinds = _with_numbered_alleles(sheet, kinds, calls)
    is_lettered = _lettered_markers(sheet, kinds, calls)
    dosage_of = np.full(len(kinds), np.nan, np.float32)
    coding = None
    if not is_lettered.all():
        numeric = np.flatnonzero(~is_lettered)
        coding = coding_of(_sample(sheet, calls.codes, numeric), sheet.source, ploidy)
        dosage_of = coding.dosages(sheet.numbers)
    is_missing = (kinds == Kind.GAP) | np.isin(sheet.numbers, MISSING_CODES)
    is_odd_in_numbers = np.isinf(dosage_of) | (kinds > Kind.NUMBER)
    is_odd_in_letters = (kinds != Kind.LETTERS) & ~is_missing & (sheet.numbers != 0)
    is_odd = look_up(is_odd_in_letters if is_lettered.all() else is_odd_in_numbers, calls.codes)
    if 0 < is_lettered.sum() < len(is_lettered):
        is_odd[is_lettered] = look_up(is_odd_in_letters, calls.codes[is_lettered])
    calls, kept = without_odd_cells(sheet, calls, is_odd, is_missing, tested, remarks)
    is_lettered = is_lettered[kept]
    if "" in calls.genotypes:
        places = [place + 1 for place, name in enumerate(calls.genotypes) if not name]
        raise InputError(f"Genotypes number {listing(places, quote=False)} in {sheet.source} have calls but no name.")
    if coding and not is_lettered.any():
        return Dosages.of_one_ploidy(calls.genotypes, look_up(dosage_of, calls.codes), coding.ploidy, str(coding))

    @cache
    def distinct_calls(codes: tuple[int, ...]) -> list[Call]:
        return calls_of(sheet.cells(np.array(codes)))

    markers = []
    for codes, has_letters in zip(calls.codes, is_lettered, strict=True):
        if coding and not has_letters:
            markers.append(Marker(dosage_of[codes][None], coding.ploidy))
        else:
            positions, distinct = pd.factorize(codes)
            markers.append(marker_of(distinct_calls(tuple(distinct.tolist())), positions))
    examples = [code for code in pd.unique(calls.codes[is_lettered.argmax()]) if code != BLANK and not is_missing[code]]
    letters = f"as alleles, such as {listing(sheet.cells(np.array(examples[:3], dtype=int)), quote=False)}"
    return Dosages.of_markers(calls.genotypes, markers, f"{coding} or {letters}" if coding else letters)


def _sample(sheet: Sheet, codes: np.ndarray, markers: np.ndarray | None = None) -> np.ndarray:
    """The numbers of some markers from all over the table."""
    markers = np.arange(len(codes)) if markers is None else markers
    chosen = markers[evenly(len(markers), max(_CELLS_TO_JUDGE_BY // codes.shape[1], 500))]
    return sheet.numbers[codes[chosen]]


def _with_numbered_alleles(sheet: Sheet, kinds: np.ndarray, calls: Calls) -> tuple[Sheet, np.ndarray]:
    """Where most calls are 11, 12 and 22, they are pairs of alleles."""
    is_pair = sheet.by_code(lambda text: _TWO_NUMBERED_ALLELES.fullmatch(text) is not None, False, bool)
    sample = calls.codes[evenly(len(calls.codes))]
    if 2 * is_pair[sample].sum() <= (kinds[sample] != Kind.GAP).sum():
        return sheet, kinds
    texts = ["/".join(text) if is_pair[code] else text for code, text in enumerate(sheet.texts)]
    respelt = replace(sheet, texts=texts, numbers=np.where(is_pair, np.nan, sheet.numbers))
    return respelt, np.where(is_pair, Kind.LETTERS, kinds)


def _lettered_markers(sheet: Sheet, kinds: np.ndarray, calls: Calls) -> np.ndarray:
    """Which markers are in letters. A few columns of one kind among many of the other are no markers."""
    leaning = np.select([kinds == Kind.LETTERS, np.abs(sheet.numbers) > 0], [1, -1], 0).astype(np.int8)
    balance = look_up(leaning, calls.codes[:, evenly(calls.codes.shape[1])]).sum(axis=1)
    lettered, numeric = np.count_nonzero(balance > 0), np.count_nonzero(balance < 0)
    if min(lettered, numeric) < min((lettered + numeric) / 3, 10):
        return np.full(len(balance), lettered > numeric)
    return balance > 0
