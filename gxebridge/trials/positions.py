"""Where plots lie in their field."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.values import is_missing, labels

AXES = ("row", "column")
_NUMBERED = re.compile(r"(?:[^\W\d]+[ .-]?)?(-?\d+(?:[.,]\d+)?)")  # 7, R7 or row 7
_LETTERED = re.compile(r"[A-Z]{1,2}")
_FEW = 0.1  # of a field's plots; so many may have a slip in their position
# The parts of an environment in which positions may start again, the largest first.
_PARTS = ((), ("treatment",), ("block",), ("treatment", "block"), ("treatment", "block", "subblock"))


@dataclass(frozen=True, eq=False)
class Field:
    """Each array has an entry for each row of the table."""

    positions: dict[str, np.ndarray]  # by axis; NaN where not known
    restarted: np.ndarray  # its block or treatment was moved to lie beside the others
    misplaced: np.ndarray  # it lost its position, which can't be right
    unmapped: np.ndarray  # its whole environment did


def _position(text: str) -> float:
    """NaN for a blank, and for text that is no position."""
    numbered = _NUMBERED.fullmatch(text)
    if numbered:
        return float(numbered[1].replace(",", "."))
    if _LETTERED.fullmatch(text.upper()) and not is_missing(text):
        return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(text.upper())))
    return np.nan


def _as_numbers(columns: Columns, name: ColumnName) -> np.ndarray:
    coded = columns.coded(name)
    return np.array([_position(text) for text in coded.texts], dtype=float)[coded.codes]


def count_plots(columns: Columns, name: ColumnName) -> bool:
    """Whether nearly all are whole positions, as latitudes are not."""
    written = _as_numbers(columns, name)[~columns.lacking(name)]
    return bool(len(written)) and np.mean(written % 1 != 0) <= _FEW / 2


def positions(columns: Columns, name: ColumnName) -> np.ndarray:
    """Each row's position as a number, so that an alley between plots keeps its width. NaN where it is not known."""
    numbers = _as_numbers(columns, name)
    unreadable = np.isnan(numbers) & ~columns.lacking(name)
    if unreadable.sum() > _FEW * np.isfinite(numbers).sum():
        coded = columns.coded(name)
        raise InputError(
            f"The column {name!r} must hold positions in the field, such as 7, R7 or G, and not "
            f"{coded.texts[coded.codes[unreadable][0]]!r}. Correct it, or leave it blank."
        )
    return numbers


def clashes(columns: Columns, roles: Roles, within: list[ColumnName], plot: np.ndarray | None = None) -> np.ndarray:
    """Which rows have the position of another plot with their labels in some columns. A plot's plants may share one."""
    table = pd.DataFrame({axis: positions(columns, roles[axis][0]) for axis in AXES})
    table["field"] = columns.groups(*within)
    labelling = columns_of(roles, "genotype", "treatment", "block", "plot")
    table["plot"] = columns.groups(*labelling) if plot is None else plot
    return (table.groupby(["field", *AXES])["plot"].transform("nunique") > 1).to_numpy()


def tell_rows_apart(columns: Columns, roles: Roles) -> bool:
    """Whether nearly every row has a position of its own in its block, and so is a plot."""
    if not all(roles.get(axis) for axis in AXES):
        return False
    block = columns_of(roles, "environment", "treatment", "block")
    unknown = np.isnan(positions(columns, roles["row"][0]) + positions(columns, roles["column"][0]))
    return bool(np.mean(unknown | clashes(columns, roles, block, np.arange(columns.rows))) <= _FEW)


def field_of(columns: Columns, roles: Roles) -> Field:
    """Each environment is mapped by itself, so that a slip in one costs the others nothing."""
    table = pd.DataFrame({axis: positions(columns, roles[axis][0]) for axis in AXES if roles.get(axis)})
    nowhere = np.zeros(columns.rows, dtype=bool)
    if len(table.columns) < len(AXES):
        return Field({axis: table[axis].to_numpy() for axis in table}, nowhere, nowhere, nowhere)
    environment = columns.groups(*columns_of(roles, "environment"))
    part, clashing, unmapped = _parts(columns, roles, environment, table.notna().all(axis=1).to_numpy())
    misplaced = clashing.copy()
    for axis in AXES:
        unreadable = table[axis].isna() & ~columns.lacking(roles[axis][0])
        misplaced |= (unreadable | _far_outside(table[axis], environment)).to_numpy()
    table[misplaced | unmapped] = np.nan
    moved = _side_by_side(table, environment, part)
    restarted = (moved != table)[table.notna()].fillna(False).any(axis=1).to_numpy()
    return Field({axis: moved[axis].to_numpy() for axis in AXES}, restarted, misplaced & ~unmapped, unmapped)


def _parts(
    columns: Columns, roles: Roles, environment: np.ndarray, placed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: its part of the field, whether it clashes there, and whether no division into parts will do."""
    part = np.zeros(columns.rows, dtype=int)
    clashing = np.zeros(columns.rows, dtype=bool)
    unmapped = np.ones(columns.rows, dtype=bool)
    plots = np.bincount(environment, placed)
    tolerated = np.where(plots >= 8, np.maximum(_FEW * plots, 2), 0)
    for names in dict.fromkeys(tuple(columns_of(roles, *nest)) if nest else () for nest in _PARTS):
        if not unmapped.any():
            break
        clash = clashes(columns, roles, [*columns_of(roles, "environment"), *names])
        settled = unmapped & (np.bincount(environment, clash) <= tolerated)[environment]
        part[settled] = _in_order_of_labels(columns, names)[settled]
        clashing[settled] = clash[settled]
        unmapped &= ~settled
    return part, clashing, unmapped & placed


def _in_order_of_labels(columns: Columns, names: tuple[ColumnName, ...]) -> np.ndarray:
    order = np.zeros(columns.rows, dtype=np.int64)
    for name in names:
        coded = columns.coded(name)
        ranks = labels(pd.Series(coded.texts, dtype=object)).cat.codes.to_numpy()
        order = pd.factorize(order * (len(ranks) + 1) + ranks[coded.codes] + 1, sort=True)[0]
    return order


def _far_outside(position: pd.Series, environment: np.ndarray) -> pd.Series:
    """A lone plot, further from the others than their field is long."""
    by_field = position.groupby(environment)
    first = position.where(by_field.rank(method="first") > 1).groupby(environment).transform("min")
    last = position.where(by_field.rank(method="first", ascending=False) > 1).groupby(environment).transform("max")
    length = last - first + 1
    return (by_field.transform("count") >= 8) & ((position > last + length) | (position < first - length))


def _side_by_side(table: pd.DataFrame, environment: np.ndarray, part: np.ndarray) -> pd.DataFrame:
    """Parts touch along their long sides, which is how a field is kept compact."""
    by_part = table.groupby([environment, part])
    first = by_part.min()
    lengths = (by_part.max() - first + 1).fillna(0)
    starts = first.groupby(level=0).transform("first") + lengths.groupby(level=0).cumsum() - lengths
    shifts = (starts - first).fillna(0)
    total = lengths.groupby(level=0).transform("sum")
    along_rows = total["row"] <= total["column"]
    shifts.loc[along_rows, "column"] = 0
    shifts.loc[~along_rows, "row"] = 0
    return table + shifts.to_numpy()[by_part.ngroup()]
