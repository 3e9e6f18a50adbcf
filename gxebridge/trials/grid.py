"""A sheet's cells before anything is made of them."""

import datetime
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.formats import limits
from gxebridge.support.files import PathLike
from gxebridge.support.labels import label
from gxebridge.support.output.csv_text import unescaped
from gxebridge.trials.values import is_missing

BLANK, MARK, NUMBER, TEXT = range(4)  # a mark stands for a missing value
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,'’ ]*([eE][-+]?\d+)? ?%?")
_UNSEEN = re.compile("[\0\x1a\u00ad\u200b\u2060\ufeff]")


@dataclass(frozen=True, eq=False)
class Grid:
    """Each cell is a code for one of the distinct values, so that each of those is examined only once."""

    codes: np.ndarray  # rows × columns
    texts: np.ndarray  # by code
    exact: np.ndarray  # by code: the value of a cell that was stored as a number, and otherwise NaN
    kinds: np.ndarray  # by code
    lengths: np.ndarray  # by row
    form: str
    separator: str | None = None
    first_row: int = 1
    levels: dict[str, list[str]] = field(default_factory=dict)  # the order of R's factors, by column

    def row(self, position: int) -> list[str]:
        return self.texts[self.codes[position]].tolist()

    def numbered(self, positions: Any) -> Any:
        """Rows as the file's own program numbers them."""
        return positions + self.first_row


Sheets = dict[str, Callable[[], Grid]]  # by name; a sheet is read only when it is wanted


def letters(column: int) -> str:
    """A spreadsheet's name for a column, counted from 0."""
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def tidy(text: str) -> str:
    """Without stray spaces and invisible characters, in one Unicode form."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _UNSEEN.sub("", text))
    return " ".join(text.split())


def as_cell(value: Any) -> str | float:
    """Text or a number, from any value that a workbook or R can hold."""
    if type(value) in (str, float, int):
        return value
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.date) else label(value)


def grid_of(rows: Iterable[Sequence[Any]], path: PathLike, form: str, separator: str | None = None) -> Grid:
    """From rows of text and numbers."""
    known: dict[str | float, int] = defaultdict(count(1).__next__, {"": 0})
    flat = array("i")
    sizes = array("i")
    width = 0
    for row in rows:
        flat.extend(map(known.__getitem__, row))
        sizes.append(len(row))
        if len(row) > width or len(sizes) % 1000 == 1:
            width = max(width, len(row))
            limits.check_shape(len(sizes), width, path)
    limits.check_shape(len(sizes), width, path)
    texts = np.array([tidy(unescaped(v)) if isinstance(v, str) else f"{v:.15g}" for v in known], dtype=object)
    exact = np.array([np.nan if isinstance(v, str) else v for v in known], dtype=float)
    # Text that differed only in its spaces gets one code. Blank keeps 0.
    merged, _ = pd.factorize(np.where(np.isnan(exact), texts, exact))
    first = np.unique(merged, return_index=True)[1]
    texts = texts[first]
    exact = exact[first]
    lengths = np.asarray(sizes)
    codes = np.zeros((len(lengths), width), dtype=np.int32)
    codes[np.arange(width) < lengths[:, None]] = merged[np.asarray(flat)]
    return Grid(codes, texts, exact, kinds_of(texts), lengths, form, separator)


def kinds_of(texts: np.ndarray) -> np.ndarray:
    kinds = np.array([NUMBER if _NUMERIC.fullmatch(t) else MARK if is_missing(t) else TEXT for t in texts], np.int8)
    kinds[texts == ""] = BLANK
    return kinds
