"""Turn a column of a trial into labels or numbers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.support.labels import as_factor, label

MISSING = frozenset(
    ("", "na", "n/a", "n.a.", "<na>", "nan", "null", "nd", "n.d.", "n/d", "s/d", ".", "*", "?", "-", "--", "–", "—")
)
SPREADSHEET_ERROR = re.compile(r"#(N/[ADV]|NV|[¡¿]?[A-ZÚ/0]{3,8}[!?])")
MARKS = {".": "point", ",": "comma"}


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}([{thousands} '’])[0-9]{{3}}(\2[0-9]{{3}})*"
    return re.compile(rf"[+-]?(?:({whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?")


_NOTATIONS = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_COMMON = re.compile(r"-?[0-9]+([.,])(?:[0-9]{4,}|[0-9]{1,2})")


def is_missing(text: str) -> bool:
    return text.lower() in MISSING or SPREADSHEET_ERROR.fullmatch(text) is not None


def labels(column: pd.Series) -> pd.Series:
    """A factor of the labels as typed, apart from outer spaces and Unicode form. Blanks are missing."""
    factor = as_factor(column)
    tidy = [unicodedata.normalize("NFC", level).replace("\0", "").strip() or None for level in factor.cat.categories]
    order = pd.Series(list(dict.fromkeys(filter(None, tidy))), dtype=object)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        order = as_factor(order, numeric_text=True).cat.categories
    levels = pd.Index(order, dtype=str)
    codes = np.append(levels.get_indexer(tidy), -1)[factor.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels), column.index, name=column.name)


@dataclass(frozen=True, eq=False)
class Spellings:
    """A column's distinct texts, with the value of each under a decimal point and under a decimal comma."""

    texts: Sequence[str]
    values: dict[str, np.ndarray]  # by decimal mark; NaN where that makes no number

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Spellings":
        plain = [text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-") for text in texts]
        if all(text.endswith("%") or is_missing(text) for text in plain):
            plain = [text.rstrip("% ") for text in plain]
        both = np.array([_both_ways(text) for text in plain], dtype=float).reshape(-1, 2)
        both[np.isinf(both)] = np.nan
        return cls(texts, {".": both[:, 0], ",": both[:, 1]})

    def only(self, decimal: str) -> np.ndarray:
        """Which are numbers under this mark alone, like 6.73."""
        return ~np.isnan(self.values[decimal]) & np.isnan(self.values["." if decimal == "," else ","])

    @property
    def proven(self) -> list[str]:
        return [mark for mark in MARKS if self.only(mark).any()]

    @property
    def ambiguous(self) -> np.ndarray:
        """Which are different numbers under the two marks, like 1.234."""
        return np.abs(self.values["."] - self.values[","]) > 0

    def wrong(self, values: np.ndarray) -> np.ndarray:
        """Which gave no value, and are no mark for a missing one."""
        wrong = np.isnan(values)
        wrong[wrong] = [not is_missing(self.texts[i]) for i in np.flatnonzero(wrong).tolist()]
        return wrong


def _both_ways(text: str) -> tuple[float, float]:
    common = _COMMON.fullmatch(text)
    if common:
        return (float(text), np.nan) if common[1] == "." else (np.nan, float(text.replace(",", ".")))
    point, comma = (float(text.translate(_PLAIN[m])) if _NOTATIONS[m].fullmatch(text) else np.nan for m in MARKS)
    return point, comma


def not_a_number(name: object, place: str, text: str, count: int, remedy: str = "") -> str:
    others = f" (and {count - 1:,} more like it)" if count > 1 else ""
    if text.startswith("="):
        remedy = "Open the workbook and save it, so that its formulas have values"
    return (
        f"The column {name!r} must hold finite numbers, but {place} has the text {text[:60]!r}{others}. "
        f"{remedy or 'Correct it, or leave it blank for a lost plot'}."
    )


def numbers(column: pd.Series) -> pd.Series:
    """The column as floats. Anything but a finite number or a usual mark for missing is an error."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        wrong = np.isinf(values)
    else:
        codes, distinct = pd.factorize(column)
        texts = [repr(float(v)) if isinstance(v, float) else label(v).strip() for v in distinct] + [""]
        spellings = Spellings.of(texts)
        # With no file to tell its habits, a column has decimal points unless it plainly has commas.
        parsed = spellings.values["," if spellings.proven == [","] else "."].copy()
        if not spellings.proven:
            parsed[spellings.ambiguous & np.array(["," in text for text in texts])] = np.nan
        values = parsed[codes]
        wrong = spellings.wrong(parsed)[codes]
    if wrong.any():
        text = label(column[wrong].iloc[0])
        remedy = "Write decimals with a point, and no thousands marks" if _NOTATIONS[","].fullmatch(text) else ""
        raise InputError(not_a_number(column.name, f"row {column.index[wrong][0]}", text, wrong.sum(), remedy))
    return pd.Series(values, column.index, name=column.name)
