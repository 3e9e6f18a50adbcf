"""Rows that the roles don't tell apart, and the columns that would."""

import numpy as np
import pandas as pd

from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of

NAME_IT = "If such a column holds genotypes, environments, treatments or blocks, name it with that flag."
_MOST_LABELS = 4  # for each row of a cell; a date of flowering has more, and tells rows apart by chance


def cells_of(columns: Columns, roles: Roles) -> np.ndarray:
    """For each row, the number of its genotype in its block or, with no blocks, in its place."""
    return columns.groups(*columns_of(roles, "genotype", "environment", "treatment", "block"))


def only_counted(columns: Columns, replicate: ColumnName, roles: Roles) -> np.ndarray:
    """The rows of places in which a "replicate" only counts how often a genotype has come.

    There, most genotypes have one plot, and all those plots have the same replicate.
    """
    place = columns_of(roles, "environment", "treatment")
    entry = columns.groups(*place, *columns_of(roles, "genotype"))
    is_single = np.bincount(entry)[entry] == 1
    if not is_single.any():
        return is_single
    table = pd.DataFrame({"place": columns.groups(*place), "label": columns.coded(replicate).codes, "entry": entry})
    by_place = table.groupby("place")
    singles = table[is_single].groupby("place")["label"]
    in_one_replicate = singles.value_counts().groupby("place").max().reindex(by_place.size().index, fill_value=0)
    # With two labels it may be a second replicate of half the entries, in a field of its own.
    least_share = by_place["label"].nunique().map({1: np.inf, 2: 2 / 3}).fillna(1 / 2)
    counts = in_one_replicate >= least_share * by_place["entry"].nunique()
    counts &= in_one_replicate >= 0.95 * singles.size().reindex(counts.index, fill_value=0)
    return counts.to_numpy()[table["place"]]


def are_the_rule(cells: np.ndarray) -> bool:
    """Whether most rows share their cell with another, and not just because a few checks are everywhere."""
    sizes = np.bincount(cells)
    sizes = sizes[sizes > 0]
    return bool(2 * sizes[sizes > 1].sum() > sizes.sum() and 4 * (sizes > 1).sum() > len(sizes))


def candidates(columns: Columns, roles: Roles, cells: np.ndarray) -> list[ColumnName]:
    """The free columns of labels that tell a cell's rows apart. A row whose cell is -1 does not count."""
    return _telling_apart(columns, [name for name in columns.names if name not in columns_of(roles)], cells)


def crossed_factors(columns: Columns, roles: Roles, cells: np.ndarray) -> list[ColumnName]:
    """The candidates with unknown headers whose few labels recur in cell after cell, as a block's or a site's do."""
    counted = cells[cells >= 0]
    if not are_the_rule(counted):
        return []
    unknown = [name for name in columns.of_kind("", "time") if name not in columns_of(roles)]
    largest_cell = np.bincount(counted).max()
    return [name for name in _telling_apart(columns, unknown, cells) if columns.levels(name) <= largest_cell]


def _telling_apart(columns: Columns, names: list[ColumnName], cells: np.ndarray) -> list[ColumnName]:
    """The best first, and only those that leave no repeat, if any does."""
    counted = cells >= 0
    repeats = _repeats(cells[counted])
    if not repeats:
        return []
    remaining = {}
    for name in names:
        if _may_be_a_factor(columns, name):
            coded = columns.coded(name)
            remaining[name] = _repeats(cells[counted] * len(coded.texts) + coded.codes[counted])
    # A score, or a column with more labels than there are repeats, tells some rows apart by chance.
    plausible = [name for name in remaining if columns.levels(name) <= repeats and _holds_names(columns, name)]
    trusted = list(remaining) if are_the_rule(cells[counted]) else plausible
    complete = [name for name in trusted if remaining[name] == 0]
    sizes = np.bincount(cells[counted])
    few_labels = [name for name in plausible if columns.levels(name) <= _MOST_LABELS * np.median(sizes[sizes > 1])]
    partial = [name for name in few_labels if 4 * (repeats - remaining[name]) >= (sizes > 1).sum()]
    return sorted(complete or partial, key=lambda name: (remaining[name], columns.levels(name)))


def _repeats(cells: np.ndarray) -> int:
    return len(cells) - len(pd.unique(cells))


def _may_be_a_factor(columns: Columns, name: ColumnName) -> bool:
    if words.names_a_trait(str(name)) or words.ontology_id(name) or 2 * columns.levels(name) > columns.rows:
        return False
    return words.kind_of(name) not in ("plot", "row", "column", "range", "entry type") and columns.is_factor(name)


def _holds_names(columns: Columns, name: ColumnName) -> bool:
    return words.names_a_role(name) or not columns.is_numeric(name)
