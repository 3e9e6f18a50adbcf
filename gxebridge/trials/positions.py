"""Where plots lie in their field."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.values import is_missing

_NUMBERED = re.compile(r"(?:[^\W\d]+[ .-]?)?(-?\d+(?:[.,]\d+)?)")  # 7, R7 or row 7
_LETTERED = re.compile(r"[A-Z]{1,2}")


def _position(text: str) -> float:
    """NaN for a blank, and for text that is no position."""
    numbered = _NUMBERED.fullmatch(text)
    if numbered:
        return float(numbered[1].replace(",", "."))
    if _LETTERED.fullmatch(text.upper()) and not is_missing(text):
        return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(text.upper())))
    return np.nan


def _unreadable(texts: Sequence[str] | np.ndarray) -> list[str]:
    return [text for text in texts if not is_missing(text) and np.isnan(_position(text))]


def count_plots(texts: Sequence[str] | np.ndarray) -> bool:
    """Whether all are whole positions, as a latitude is not."""
    return not _unreadable(texts) and not any(_position(text) % 1 > 0 for text in texts)


def positions(columns: Columns, name: ColumnName) -> np.ndarray:
    """Each row's position as a number, so that an alley between plots keeps its width. NaN where it is not known."""
    coded = columns.coded(name)
    unreadable = _unreadable(coded.texts)
    if unreadable:
        raise InputError(
            f"The column {name!r} must hold positions in the field, such as 7, R7 or G, and not {unreadable[0]!r}. "
            "Correct it, or leave it blank."
        )
    return np.array([_position(text) for text in coded.texts], dtype=float)[coded.codes]


def shared(columns: Columns, roles: Roles) -> np.ndarray:
    """Which rows have the position of another plot of their environment."""
    places = pd.DataFrame({role: positions(columns, roles[role][0]) for role in ("row", "column")})
    places["environment"] = columns.groups(*columns_of(roles, "environment"))
    places["plot"] = columns.groups(*columns_of(roles, "genotype", "treatment", "block", "plot"))
    distinct = places.dropna().drop_duplicates()
    clashes = distinct.index[distinct.duplicated(["environment", "row", "column"])]
    return np.asarray(places.index.isin(clashes))
