"""A trial as the rest of the package sees it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials.columns import Columns
from gxebridge.trials.exports import check_rows
from gxebridge.trials.factors import combined
from gxebridge.trials.positions import Field, field_of
from gxebridge.trials.repeats import only_counted
from gxebridge.trials.roles import ROLES, ColumnName, Roles, Use, columns_of, design_of
from gxebridge.trials.seasons import chronology
from gxebridge.trials.table import Reading, find_column
from gxebridge.trials.values import labels, numbers
from gxebridge.trials.words import called, kind_of


@dataclass(frozen=True, eq=False)
class Book:
    """A trial's table, the columns of each role, and how they were found. `book_of` gives that of a Trial.

    Nothing here is copied on the way out, so nothing here may be changed.
    """

    data: pd.DataFrame
    roles: Roles
    reading: Reading

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the user's own columns."""
        return self.data.drop(columns=list(self.reading.parts)).copy()

    def name(self, name: ColumnName, purpose: str = "") -> Any:
        """The column that a user means by a name or a position."""
        name = self.reading.aliases.get(str(name), name) if name not in self.data else name
        return find_column(name, self.data.columns, self.reading.positions, purpose)

    def has(self, name: ColumnName) -> bool:
        try:
            self.name(name)
        except InputError:
            return False
        return True

    def column(self, name: ColumnName, purpose: str) -> pd.Series:
        """Raises whatever the reader found wrong with it."""
        name = self.name(name, purpose)
        if name in self.reading.problems:
            raise InputError(self.reading.problems[name])
        return self.data[name]

    def numbers(self, trait: ColumnName) -> pd.Series:
        """A trait's value in every row."""
        column = self.column(trait, "given as a trait")
        for role, names in design_of(self.roles).items():
            if column.name in names:
                raise InputError(f"The column {column.name!r} is the {role}, so it can't be a trait too.")
        return numbers(column)

    def plots(self, trait: ColumnName, *, also: Collection[str] = ()) -> pd.DataFrame:
        """The plots with a value of the trait: `y`, and a factor under the name of each role.

        `also` asks for those of site, year, row and column that the trial has. The years' categories are in the
        order of time. Row and column are numbers that count within an environment, and NaN for a plot whose position
        is not known.
        """
        y = self.numbers(trait)
        if y.isna().all():
            raise InputError(f"The trait {trait!r} has no values.")
        if y.min() == y.max():
            raise InputError(f"The trait {trait!r} is constant ({y.min():g} in every plot), so it can't be analysed.")
        return self.with_values(y, also=also)

    def with_values(self, y: pd.Series, *, also: Collection[str] = ()) -> pd.DataFrame:
        """As `plots`, for a value in every row, even if all are the same."""
        present = y.notna().to_numpy()
        for role, names in design_of(self.roles).items():
            for name in names:
                blank = self._labels[name].isna().to_numpy() & present
                if blank.any():
                    rows = listing(y.index[blank].unique(), quote=False)
                    raise InputError(
                        f"The {called(role, name)} ({name!r}) is blank in rows {rows}, which have a value of "
                        f"{y.name!r}. Fill it in, or remove those rows."
                    )
        plots = self._factors(present)
        for role in (role for role in also if role in self.roles):
            if ROLES[role].use is Use.POSITION:
                plots[role] = self.field.positions[role][present]
            else:
                plots[role] = self.factor(role, rows=present)
        return plots.assign(y=y.to_numpy()[present])

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.data)

    @cached_property
    def field(self) -> Field:
        return field_of(self.columns, self.roles)

    @cached_property
    def checks(self) -> list[str]:
        """The genotypes that the file marks as checks, anywhere."""
        genotypes = self.data[self.roles["genotype"][0]][check_rows(self.columns)]
        return list(genotypes.cat.remove_unused_categories().cat.categories)

    @cached_property
    def labelled(self) -> np.ndarray:
        """Which rows have a label for every factor."""
        return np.all([column.notna() for column in self._labels.values()], axis=0)

    @cached_property
    def layout(self) -> pd.DataFrame:
        """As `plots`, for every labelled row and with no trait."""
        if not self.labelled.any():
            raise InputError(
                f"No row has a label in all of {listing(self._labels)}. Fill them in, or name other columns."
            )
        return self._factors(self.labelled)

    def factor(self, *roles: str, rows: np.ndarray) -> pd.Categorical:
        """The combinations of the roles' labels in some rows. If the trial has none of the roles, one level: "all"."""
        factors = [self._labels[name][rows] for name in columns_of(self.roles, *roles)]
        return combined(factors) if factors else pd.Categorical(["all"] * int(rows.sum()))

    def only_rows(self, rows: np.ndarray) -> Self:
        data = self.data[rows].copy()
        for name in factor_columns(self.roles):
            data[name] = data[name].cat.remove_unused_categories()
        return replace(self, data=data)

    def only_columns(self, names: Collection[ColumnName]) -> Self:
        """The named columns, and those of the roles."""
        wanted = self.data.columns.isin([*names, *columns_of(self.roles)])
        return replace(self, data=self.data.loc[:, wanted].copy())

    @cached_property
    def _labels(self) -> dict[ColumnName, pd.Series]:
        """A site or year that is no part of the environment's label keeps its type in the table."""
        factors = factor_columns(self.roles)
        names = columns_of(design_of(self.roles))
        by_name = {name: self.data[name] if name in factors else labels(self.data[name]) for name in names}
        for name in self.roles.get("year", []):
            by_name[name] = by_name[name].cat.set_categories(chronology(list(by_name[name].dropna().unique())).order)
        for role in ("block", "subblock"):
            for name in self.roles.get(role, []):
                by_name[name] = self._whole_where_undivided(by_name[name], role)
        return by_name

    def _whole_where_undivided(self, blocks: pd.Series, role: str) -> pd.Series:
        """In a series, some trials may have no blocks, or no sub-blocks. Each of those is one."""
        outer = columns_of(self.roles, "environment", "treatment", *ROLES[role].within)
        undivided = blocks.isna().groupby(self.columns.groups(*outer)).transform("all").to_numpy()
        if role in self.reading.guessed and kind_of(blocks.name) == "replicate":
            undivided = undivided | only_counted(self.columns, blocks.name, self.roles)
        if undivided.all() or not undivided.any():
            return blocks
        return blocks.cat.set_categories(list(dict.fromkeys([*blocks.cat.categories, "all"]))).mask(undivided, "all")

    def _factors(self, rows: np.ndarray) -> pd.DataFrame:
        roles = [ROLES[name] for name in self.roles if ROLES[name].use is Use.FACTOR]
        plots = pd.DataFrame({role.name: self.factor(role.name, rows=rows) for role in roles})
        for role in roles:
            outer = [plots[name] for name in role.within if name in plots]
            if outer:
                plots[role.name] = combined([*outer, plots[role.name]])
        return plots


def factor_columns(roles: Roles) -> list[ColumnName]:
    """The columns that a Book holds as Categoricals."""
    return columns_of({role: names for role, names in roles.items() if ROLES[role].use is Use.FACTOR})
