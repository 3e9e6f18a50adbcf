"""What one cell of a table of markers can be, and the alleles that its letters stand for."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from gxebridge.trials.markers.dosages import Call
from gxebridge.trials.markers.sheet import Sheet
from gxebridge.trials.values import is_missing


class Kind(IntEnum):
    GAP = 0  # blank, or a mark for no call
    NUMBER = 1
    LETTERS = 2
    OTHER = 3


_NO_CALL = re.compile(
    r"[-?._NUXZ]([/|: ]?[-?._NUXZ])*|NC|NO[ _]?CALL|FAIL(ED)?|UNCALL(ABLE|ED)|UNKNOWN|MISSING|BAD|NONE"
    r"|[ACGTB0-9][/|:][-?.N]|[-?.N][/|:][ACGTB0-9]|[ACGT][-?N]|[-?N][ACGT]"  # half a call
)
_SINGLE_LETTERS = re.compile(r"[ACGTBIDH+]|[-+][/|:]?[-+]")
_JOINED_ALLELES = re.compile(r"[ACGTBID]{2,8}")
_SEPARATED_ALLELES = re.compile(r"(?:[ACGTBID]+|\d+|INS|DEL)(?:[/|: ](?:[ACGTBID]+|\d+|INS|DEL))+")
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
_SEPARATOR = re.compile(r"[/|: ]")


def kinds_of(sheet: Sheet) -> np.ndarray:
    """By code."""
    kinds = sheet.by_code(_kind_of_text, Kind.NUMBER, np.int8)
    kinds[~np.isnan(sheet.numbers)] = Kind.NUMBER
    return kinds


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).upper()


def _kind_of_text(text: str) -> Kind:
    upper = _plain(text)
    if is_missing(text) or _NO_CALL.fullmatch(upper):
        return Kind.GAP
    patterns = (_SINGLE_LETTERS, _JOINED_ALLELES, _SEPARATED_ALLELES)
    return Kind.LETTERS if upper in _IUPAC or any(pattern.fullmatch(upper) for pattern in patterns) else Kind.OTHER


def calls_of(texts: Sequence[str]) -> list[Call]:
    """One marker's distinct cells, of which some can be understood only beside the others."""
    cells = list(map(_plain, texts))
    if any("+" in cell for cell in cells):
        return list(map(_insertion, cells))
    calls = [_alleles(cell) if _kind_of_text(cell) == Kind.LETTERS else () for cell in cells]
    if "B" in cells:  # JoinMap's C and D only say what a genotype is not
        calls = [() if cell in ("C", "D") else call for cell, call in zip(cells, calls, strict=True)]
    alleles = sorted({allele for call in calls for allele in call})
    if any(map(str.isalpha, alleles)):  # among letters, 0/0 is no call
        calls = [() if "0" in call else call for call in calls]
        alleles = [allele for allele in alleles if allele != "0"]
    heterozygote = (*alleles, "one", "other")[:2] if len(alleles) <= 2 else ()
    return [heterozygote if cell == "H" else call for cell, call in zip(cells, calls, strict=True)]


def _alleles(cell: str) -> Call:
    """A single letter stands for two alleles."""
    if len(cell) == 1:
        return () if cell == "H" else tuple(_IUPAC.get(cell, 2 * cell))
    return tuple(_SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell)


def _insertion(cell: str) -> Call:
    """HapMap's + and - are alleles, and its 0 is both."""
    signs = {"+": "++", "-": "--", "0": "+-"}.get(cell, _SEPARATOR.sub("", cell))
    return tuple(signs) if set(signs) <= {"+", "-"} else ()
