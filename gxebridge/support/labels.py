"""Turn a column into a factor, with its levels in the order R would give them."""

import numbers
import re
import unicodedata
from functools import lru_cache

import numpy as np
import pandas as pd

# The Unicode collation order of ASCII punctuation, which R follows in an English locale.
_PUNCTUATION = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
# Grave and acute sort in the reverse of their code points; so do a few other common accents.
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_EXPANSIONS = str.maketrans({"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "ae", "œ": "oe"})
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_UNKNOWN_PARENT = re.compile(
    r"[-–—?.*_]*|0+([.,]0*)?|-(1|9+)([.,]0*)?|#?n[./]?[ad]\.?|<na>|nan|null|none|nil|missing|unk|unkn|unknown|not known"
    r"|o\.?p\.?|open([ _-]?pollinat(ed|ion))?|desconhecid[oa]|desconocid[oa]|inconnue?|unbekannt",
    re.IGNORECASE,
)


def is_unknown_parent(name: str) -> bool:
    """Whether it is one of the usual marks for a parent that is not known."""
    return _UNKNOWN_PARENT.fullmatch(name.strip()) is not None


@lru_cache(100_000)
def collation_key(label: str) -> tuple[list[int], list[int], list[bool], str]:
    """Sort by letters, then by accents, then lower case first: a A b B Ébano Z."""
    letters = []
    accents = []
    cases = []
    for original in unicodedata.normalize("NFD", label):
        for char in original.casefold().translate(_EXPANSIONS):
            if unicodedata.combining(char):
                accents.append(_ACCENTS.index(char) + 1 if char in _ACCENTS else ord(char))
                continue
            letters.append(_PUNCTUATION.index(char) - 100 if char in _PUNCTUATION else ord(char))
            accents.append(0)
            cases.append(original.isupper())
    return letters, accents, cases, label


def label(value: object) -> str:
    """The text of one value, as R's `as.character` writes it."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        return f"{float(value):.15g}"
    return str(value)


def as_factor(column: pd.Series, *, numeric_text: bool = False) -> pd.Series:
    """A categorical column of text labels, without levels that no row uses.

    A Categorical keeps its order, numbers sort by value and text by `collation_key`.
    With `numeric_text`, text that is all numbers sorts by value too, as it would after R's `read.csv`.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        used = column.cat.remove_unused_categories()
        codes = used.cat.codes.to_numpy()
        labels = [label(value) for value in used.cat.categories]
        levels = list(dict.fromkeys(labels))
    else:
        codes, values = pd.factorize(column)
        labels = [label(value) for value in values]
        levels = sorted(set(labels), key=collation_key)
        counted = numeric_text or pd.api.types.is_numeric_dtype(column)
        if counted and all(NUMBER.fullmatch(level) for level in levels):
            levels.sort(key=float)
    position = {level: i for i, level in enumerate(levels)}
    recode = np.array([*(position[name] for name in labels), -1])
    factor = pd.Categorical.from_codes(recode[codes], categories=pd.Index(levels, dtype=str))
    return pd.Series(factor, index=column.index, name=column.name)
