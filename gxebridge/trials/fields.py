"""Columns with unknown headers that the cells show to be factors of the design.

Such a column divides an environment into parts that have their own positions, their own entries or their own means.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.trials import positions, repeats, words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of

_KINDS = ("", "environment", "site", "season", "management")  # of header
_BLOCK_LABEL = re.compile(r"(r|b|rep\w*|blo\w+|blk)?[ ._-]*\d{1,2}|[ivx]{1,4}")
_LEAST_PLOTS = 4  # in a part, on average
_MOST_TRAITS = 20  # that are searched for a difference between the parts
_CHANCE = 1e-4  # below which the parts have means of their own


@dataclass(frozen=True)
class Factor:
    name: ColumnName
    role: str
    evidence: str  # "positions", "entries" or "means"


def unnamed_factor(columns: Columns, roles: Roles, traits: Collection[ColumnName]) -> Factor | None:
    """`roles` may hold a row and a column that do not yet map the field."""
    place = columns_of(roles, "environment", "treatment")
    free = [name for name in columns.of_kind(*_KINDS) if name not in columns_of(roles) and name not in traits]
    for name in sorted((name for name in free if _divides(columns, name, place)), key=columns.levels):
        if _has_own_positions(columns, roles, name):
            evidence = "positions"
        elif _has_own_entries(columns, roles, name):
            evidence = "entries"
        elif _crosses_genotypes(columns, roles, name) and _has_own_means(columns, roles, name):
            evidence = "means"
        else:
            continue
        return Factor(name, _role(columns, roles, name, evidence), evidence)
    return None


def _divides(columns: Columns, name: ColumnName, place: list[ColumnName]) -> bool:
    if words.names_a_trait(str(name)) or words.ontology_id(name) or _LEAST_PLOTS * columns.levels(name) > columns.rows:
        return False
    parts = columns.levels(*place, name)
    return columns.levels(*place) < parts <= columns.rows / _LEAST_PLOTS and not columns.blank(name).any()


def _role(columns: Columns, roles: Roles, name: ColumnName, evidence: str) -> str:
    """Parts that hold each genotype once and are just numbered are blocks. Parts of one field are treatments."""
    once_each = not repeats.are_the_rule(columns.groups(*columns_of(roles, "environment", "genotype"), name))
    numbered = all(_BLOCK_LABEL.fullmatch(words.fold(text)) for text in columns.coded(name).texts)
    numbered &= not columns.is_numeric(name) or np.nanmax(columns.numbers(name)) <= columns.levels(name)
    if "block" not in roles and once_each and numbered and not words.kind_of(name):
        return "block"
    in_one_field = evidence == "means" and positions.tell_rows_apart(columns, roles)
    return "treatment" if in_one_field or words.kind_of(name) == "management" else "environment"


def _has_own_positions(columns: Columns, roles: Roles, name: ColumnName) -> bool:
    """Plots clash without the column and not with it, and it has no more labels than that takes."""
    if not all(roles.get(axis) for axis in positions.AXES):
        return False
    place = columns_of(roles, "environment", "treatment")
    block = [*place, *columns_of(roles, "block")]
    before = positions.clashes(columns, roles, block)
    if before.sum() < 2 * _LEAST_PLOTS or positions.clashes(columns, roles, [*block, name]).sum() > 0.05 * before.sum():
        return False
    at_position = np.bincount(spot := columns.groups(*block, *columns_of(roles, *positions.AXES)))[spot]
    layers = pd.Series(np.where(before, at_position, 1)).groupby(columns.groups(*place)).max()
    return columns.levels(*place, name) <= 1.5 * layers.sum()


def _has_own_entries(columns: Columns, roles: Roles, name: ColumnName) -> bool:
    """Most entries keep to one part, and each part shares checks. A maturity group has no such checks."""
    place = columns_of(roles, "environment", "treatment")
    table = pd.DataFrame(
        {
            "place": columns.groups(*place),
            "entry": columns.groups(*place, *roles["genotype"]),
            "part": columns.coded(name).codes,
            "cell": repeats.cells_of(columns, roles),
        }
    )
    table["parts"] = table.groupby("place")["part"].transform("nunique")
    table = table[table["parts"] > 1]
    parts_of_entry = table.groupby("entry")["part"].transform("nunique")
    is_a_check = parts_of_entry > 1
    in_one = (parts_of_entry == 1).groupby(table["entry"]).first()
    if in_one.mean() < 0.5 or is_a_check.groupby([table["place"], table["part"]]).any().mean() < 0.8:
        return False
    # A score takes several values in a check's plots too, but not in each block, nor does it come in stretches.
    in_each_block = (table.groupby("cell")["part"].transform("nunique") == parts_of_entry)[is_a_check].mean() > 0.9
    is_replicated = columns.levels(*place, *columns_of(roles, "block")) >= 2 * columns.levels(*place)
    stay_together = table[~is_a_check].groupby("entry").size().median() > 1
    return bool(is_replicated and stay_together and in_each_block) or columns.comes_in_stretches(*place, name)


def _crosses_genotypes(columns: Columns, roles: Roles, name: ColumnName) -> bool:
    """Each part has the genotypes again, with the same number of plots; or the parts explain every repeat."""
    cell = repeats.cells_of(columns, roles)
    if not repeats.are_the_rule(cell):
        return False
    place = columns_of(roles, "environment", "treatment")
    design = columns_of(roles, "environment", "treatment", "block", "genotype")
    sizes = np.bincount(columns.groups(*design, name))
    is_even = np.bincount(sizes, sizes).max() >= 0.8 * columns.rows
    if is_even and columns.crossing(name, columns_of(roles, "block", "genotype"), within=place) >= 0.7:
        return True
    is_a_label = not columns.is_numeric(name) or columns.comes_in_stretches(*place, name)
    return bool(is_a_label and len(sizes) >= 0.97 * columns.rows)


def _has_own_means(columns: Columns, roles: Roles, name: ColumnName) -> bool:
    """By an F test of the parts, within the cells that they cross."""
    cell = repeats.cells_of(columns, roles)
    place = columns.groups(*columns_of(roles, "environment", "treatment"))
    part = columns.groups(*columns_of(roles, "environment", "treatment"), name)
    measured = [other for other in columns.of_kind("") if other not in (name, *columns_of(roles))]
    for trait in list(filter(columns.is_numeric, measured))[:_MOST_TRAITS]:
        table = pd.DataFrame({"y": columns.numbers(trait), "cell": cell, "place": place, "part": part}).dropna()
        if table["y"].is_monotonic_increasing or table.groupby("part")["y"].nunique().max() <= 1:
            continue  # a row's number, or another name of the parts
        deviations = table["y"] - table.groupby("cell")["y"].transform("mean")
        fitted = deviations.groupby(table["part"]).transform("mean")
        between_df = table["part"].nunique() - table["place"].nunique()
        within_df = len(table) - table["cell"].nunique() - between_df
        between, within = (fitted**2).sum(), ((deviations - fitted) ** 2).sum()
        if min(between_df, within_df, within) > 0:
            ratio = (between / between_df) / (within / within_df)
            if special.fdtrc(between_df, within_df, ratio) < _CHANCE:
                return True
    return False
