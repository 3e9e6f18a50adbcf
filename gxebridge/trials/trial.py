"""A trial: plots, and the roles of their columns."""

import html
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.errors import InputError, listing, warn
from gxebridge.trials.reading import read_trial
from gxebridge.trials.roles import as_lists
from gxebridge.trials.survey import label_doubts
from gxebridge.trials.table import Reading, find_column
from gxebridge.trials.values import labels, numbers


class Trial:
    """A table with a row per plot, and the columns that say what grew where.

    Roles are always factors, even when their labels are numbers. Blocks nest in environments and treatments,
    and sub-blocks in blocks, so their labels may repeat. Any other column can be analysed as a trait.

    Parameters
    ----------
    environment
        One column, or several (site and year, say) whose combinations are the environments.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        *,
        genotype: str,
        environment: str | Sequence[str] | None = None,
        block: str | None = None,
        subblock: str | None = None,
        treatment: str | None = None,
        zone: str | None = None,
    ) -> None:
        if not isinstance(data, pd.DataFrame):
            raise InputError(f"data must be a DataFrame, not {type(data).__name__}. For a file, use Trial.read.")
        if data.empty:
            raise InputError("The data have no rows.")
        if genotype is None:
            raise InputError("A trial needs its genotype column.")
        if subblock is not None and block is None:
            raise InputError("Sub-blocks lie within blocks: name the block column too.")
        given = {
            "genotype": genotype,
            "environment": environment,
            "block": block,
            "subblock": subblock,
            "treatment": treatment,
            "zone": zone,
        }
        self._data, self._reading = data.copy(), Reading("")
        self._roles = {
            role: [self._name(name, f"given as the {role}") for name in names]
            for role, names in as_lists(given).items()
        }
        taken: dict[Any, str] = {}
        for role, names in self._roles.items():
            for name in names:
                # A zone is often just the site, which is also part of the environment.
                if name in taken and (taken[name], role) != ("environment", "zone"):
                    raise InputError(f"The column {name!r} can't be both the {taken[name]} and the {role}.")
                taken[name] = role
                self._data[name] = labels(self._data[name]).array
        for name, role in taken.items():
            self._reading.warnings += label_doubts(role, name, self._data[name])
        for text in self._reading.warnings:
            warn(text)

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        genotype: str | int | None = None,
        environment: str | int | Sequence[str | int] | None = None,
        block: str | int | None = None,
        subblock: str | int | None = None,
        treatment: str | int | None = None,
        zone: str | int | None = None,
        trait: str | Sequence[str] | None = None,
        sheet: str | None = None,
        across: str | None = None,
        decimal: str | None = None,
        missing: str | Sequence[str] | None = None,
        separator: str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read a trial from text, xlsx, xls, ods, rds or RData. Where the file is ambiguous, the error says so.

        A column is given by its name, in any letter case, or by its position from 1. Roles that are left out are
        guessed from the headers, unless the genotype and another role are both named. "none" rules one out.

        Parameters
        ----------
        trait
            The traits that will be analysed, which are checked at once. It names the values of a wide table, which
            are otherwise "value".
        sheet
            A workbook's sheet, or a data frame in an RData file.
        across
            What the columns of a wide table are: "genotype", "environment", "block", "treatment" or "none".
        decimal
            "point" or "comma".
        missing
            Further marks for a lost plot, such as "-9".
        separator, encoding
            For text: "comma", "semicolon", "tab", "space" or "bar", and any encoding that Python knows.
        """
        given = {"genotype": genotype, "environment": environment, "block": block, "subblock": subblock}
        data, roles, reading = read_trial(
            path,
            given | {"treatment": treatment, "zone": zone},
            traits=_several(trait),
            sheet=sheet,
            across=across,
            decimal=decimal,
            missing=_several(missing),
            separator=separator,
            encoding=encoding,
        )
        for text in reading.warnings:
            warn(text)
        columns: dict[str, Any] = {role: names if role == "environment" else names[0] for role, names in roles.items()}
        trial = cls(data, **columns)
        reading.warnings += trial._reading.warnings
        trial._reading = reading
        return trial

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the table, with the roles' columns as Categoricals."""
        return self._data.copy()

    @property
    def roles(self) -> dict[str, Any]:
        """The columns by role, so that `Trial(data, **trial.roles)` has the same design."""
        return {role: names[0] if len(names) == 1 else list(names) for role, names in self._roles.items()}

    def _part(self, *, rows: np.ndarray | None = None, columns: Collection[Any] | None = None) -> Self:
        """Some rows or columns, with what is known of how they were read."""
        part = object.__new__(type(self))
        part._roles, part._reading = self._roles, self._reading
        data = self._data if rows is None else self._data[rows]
        part._data = data.copy() if columns is None else data.loc[:, data.columns.isin(columns)].copy()
        for name in (name for names in self._roles.values() for name in names if rows is not None):
            part._data[name] = part._data[name].cat.remove_unused_categories()
        return part

    def _name(self, name: Any, purpose: str) -> Any:
        return find_column(name, self._data.columns, self._reading.positions, purpose)

    def _has(self, name: Any) -> bool:
        try:
            self._name(name, "")
        except InputError:
            return False
        return True

    def _column(self, name: Any, purpose: str) -> pd.Series:
        name = self._name(name, purpose)
        if name in self._reading.problems:
            raise InputError(self._reading.problems[name])
        return self._data[name]

    def _numbers(self, trait: str) -> pd.Series:
        column = self._column(trait, "given as a trait")
        for role, names in self._roles.items():
            if column.name in names:
                raise InputError(f"The column {column.name!r} is the {role}, so it can't be a trait too.")
        return numbers(column)

    def _plots(self, trait: str) -> pd.DataFrame:
        """The plots with a value of the trait: `y` and a factor per role, under the role's name."""
        y = self._numbers(trait)
        if y.isna().all():
            raise InputError(f"The trait {trait!r} has no values.")
        if y.min() == y.max():
            raise InputError(f"The trait {trait!r} is constant ({y.min():g} in every plot), so it can't be analysed.")
        return self._valued(y)

    def _valued(self, y: pd.Series) -> pd.DataFrame:
        present = y.notna().to_numpy()
        for role, names in self._roles.items():
            for name in names:
                if (blank := self._data[name].isna().to_numpy() & present).any():
                    raise InputError(
                        f"The {role} ({name!r}) is blank in rows {listing(y.index[blank].unique(), quote=False)}, "
                        f"which have a value of {y.name!r}. Fill it in, or remove those rows."
                    )
        return self._factors(present).assign(y=y.to_numpy()[present])

    def _factors(self, rows: np.ndarray) -> pd.DataFrame:
        found = {role: combined([self._data[name][rows] for name in names]) for role, names in self._roles.items()}
        plots = pd.DataFrame(found)
        outer = [role for role in ("environment", "treatment") if role in plots]
        for role in ("block", "subblock"):
            if role in plots:
                plots[role], outer = combined([plots[name] for name in (*outer, role)]), [role]
        return plots

    @cached_property
    def _labelled(self) -> np.ndarray:
        return np.all([self._data[name].notna() for names in self._roles.values() for name in names], axis=0)

    @cached_property
    def _layout(self) -> pd.DataFrame:
        """As `_plots`, for every row that has all its labels, and with no trait."""
        if not self._labelled.any():
            named = (name for names in self._roles.values() for name in names)
            raise InputError(f"No row has a label in all of {listing(named)}. Fill them in, or name other columns.")
        return self._factors(self._labelled)

    def __repr__(self) -> str:
        parts = [
            f"{role} = {' × '.join(map(str, names))} ({len(self._data[names].dropna().drop_duplicates())})"
            for role, names in self._roles.items()
        ]
        return f"Trial of {len(self._data):,} rows: {', '.join(parts)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>{self._data.head().to_html()}"


def _several(names: Any) -> list[str]:
    return [] if names is None else [str(name) for name in (names if isinstance(names, list | tuple) else [names])]


def combined(factors: Sequence[pd.Series]) -> pd.Categorical:
    """A factor of the combinations that occur. They are told apart by code, so labels can never merge."""
    own = [factor.cat.codes.to_numpy() for factor in factors]
    codes = np.zeros(len(own[0]), dtype=np.int64)
    for factor, part in zip(factors, own, strict=True):
        codes, distinct = pd.factorize(codes * (len(factor.cat.categories) + 1) + part + 1, sort=True)
    example = np.empty(len(distinct), dtype=np.int64)
    example[codes] = np.arange(len(codes))
    parts = list(
        zip(*(f.cat.categories[part[example]].tolist() for f, part in zip(factors, own, strict=True)), strict=True)
    )
    names = [" / ".join(part) for part in parts]
    if len(set(names)) < len(names):
        names = [" / ".join(map(repr, part)) for part in parts]
    return pd.Categorical.from_codes(codes, names)
