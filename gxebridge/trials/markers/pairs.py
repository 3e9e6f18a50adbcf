"""Markers that take two columns, one for each allele."""

import re

import numpy as np
import pandas as pd

from gxebridge.trials.markers.calls import Kind
from gxebridge.trials.markers.dosages import Dosages, marker_of
from gxebridge.trials.markers.layout import Calls, evenly
from gxebridge.trials.markers.sheet import Sheet

_WHICH_ALLELE = re.compile(r"[\W_]+(allele|a)?[\W_]?[12ab]$|(?<=\d)[ab]$", re.IGNORECASE)


def has_allele_columns(sheet: Sheet, kinds: np.ndarray, calls: Calls) -> bool:
    """The names must pair up, and the cells bear that out: single alleles, which are missing two at a time."""
    if len(calls.markers) % 2 or not all(map(_name_one_marker, calls.markers[::2], calls.markers[1::2])):
        return False
    first = 2 * evenly(len(calls.markers) // 2)
    is_base = sheet.by_code(lambda text: len(text) == 1 and text.upper() in "ACGTBID", False, bool)
    is_allele = is_base | ((sheet.numbers > 0) & (sheet.numbers % 1 == 0))
    one, other = calls.codes[first], calls.codes[first + 1]
    are_alleles = is_allele[one] & is_allele[other]
    are_missing = _is_no_allele(sheet, kinds)[one] & _is_no_allele(sheet, kinds)[other]
    return bool(are_alleles.any() and (are_alleles | are_missing).mean() > 0.98)


def _name_one_marker(first: str, second: str) -> bool:
    """As m1 and m1; m1 and a blank; m1 and R's m1.1; m1_a and m1_b."""
    stem = _WHICH_ALLELE.sub("", second)
    return second in (first, "") or stem in (first, _WHICH_ALLELE.sub("", first))


def _is_no_allele(sheet: Sheet, kinds: np.ndarray) -> np.ndarray:
    return (kinds == Kind.GAP) | (sheet.numbers <= 0)


def paired_dosages(sheet: Sheet, kinds: np.ndarray, calls: Calls) -> Dosages:
    is_no_allele = _is_no_allele(sheet, kinds)
    markers = []
    for one, other in zip(calls.codes[::2], calls.codes[1::2], strict=True):
        pairs = np.column_stack([one, other])
        positions, distinct = pd.factorize(pairs.view(np.int64).ravel())
        distinct_calls = [
            () if is_no_allele[pair].any() else tuple(map(str.upper, sheet.cells(pair)))
            for pair in distinct.view(np.int32).reshape(-1, 2)
        ]
        markers.append(marker_of(distinct_calls, positions))
    return Dosages.of_markers(calls.genotypes, markers, "as alleles, in two columns each")
