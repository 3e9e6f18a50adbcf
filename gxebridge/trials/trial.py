"""A trial: plots, and the roles of their columns."""

import html
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.errors import InputError, listing, missing_column
from gxebridge.trials.reading import read_table
from gxebridge.trials.values import labels, numbers, numbers_where_possible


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
        self._roles = {
            role: list(names) if role == "environment" and isinstance(names, list | tuple) else [names]
            for role, names in given.items()
            if names not in (None, [], ())
        }
        self._data = data.copy()
        taken: dict[Any, str] = {}
        for role, names in self._roles.items():
            for name in names:
                column = self._column(name, f"given as the {role}")
                # A zone is often just the site, which is also part of the environment.
                if name in taken and (taken[name], role) != ("environment", "zone"):
                    raise InputError(f"The column {name!r} can't be both the {taken[name]} and the {role}.")
                taken[name] = role
                self._data[name] = labels(column).array

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        genotype: str,
        environment: str | Sequence[str] | None = None,
        block: str | None = None,
        subblock: str | None = None,
        treatment: str | None = None,
        zone: str | None = None,
        sheet: str | None = None,
    ) -> Self:
        """Read a CSV or xlsx file that has a row of column names and then a row per plot."""
        trial = cls(
            read_table(path, sheet),
            genotype=genotype,
            environment=environment,
            block=block,
            subblock=subblock,
            treatment=treatment,
            zone=zone,
        )
        for position, kind in enumerate(trial._data.dtypes):
            if not isinstance(kind, pd.CategoricalDtype):
                trial._data.isetitem(position, numbers_where_possible(trial._data.iloc[:, position]))
        return trial

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the table, with the roles' columns as Categoricals."""
        return self._data.copy()

    @property
    def roles(self) -> dict[str, Any]:
        """The columns by role, so that `Trial(data, **trial.roles)` has the same design."""
        return {role: names[0] if len(names) == 1 else list(names) for role, names in self._roles.items()}

    def _column(self, name: Any, purpose: str) -> pd.Series:
        count = list(self._data.columns).count(name)
        if count == 0:
            raise missing_column(name, purpose, self._data.columns)
        if count > 1:
            raise InputError(f"{count} columns are named {name!r} ({purpose}). Rename all but one.")
        return self._data[name]

    def _plots(self, trait: str) -> pd.DataFrame:
        """The plots with a value of the trait: `y` and a factor per role, under the role's name."""
        for role, names in self._roles.items():
            if trait in names:
                raise InputError(f"The column {trait!r} is the {role}, so it can't be a trait too.")
        y = numbers(self._column(trait, "given as a trait"))
        rows = self._data[y.notna().to_numpy()]
        if rows.empty:
            raise InputError(f"The trait {trait!r} has no values.")
        if y.min() == y.max():
            raise InputError(f"The trait {trait!r} is constant ({y.min():g} in every plot), so it can't be analysed.")
        for role, names in self._roles.items():
            for name in names:
                if (blank := rows[name].isna().to_numpy()).any():
                    raise InputError(
                        f"The {role} ({name!r}) is blank in rows {listing(rows.index[blank], quote=False)}, which "
                        f"have a value of {trait!r}. Fill it in, or remove those rows."
                    )
        plots = pd.DataFrame({role: combined([rows[n] for n in names]) for role, names in self._roles.items()})
        outer = [role for role in ("environment", "treatment") if role in plots]
        for role in ("block", "subblock"):
            if role in plots:
                plots[role], outer = combined([plots[name] for name in (*outer, role)]), [role]
        return plots.assign(y=y.dropna().to_numpy())

    def __repr__(self) -> str:
        parts = [
            f"{role} = {' × '.join(map(str, names))} ({len(self._data[names].dropna().drop_duplicates())})"
            for role, names in self._roles.items()
        ]
        return f"Trial of {len(self._data):,} rows: {', '.join(parts)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>{self._data.head().to_html()}"


def combined(factors: Sequence[pd.Series]) -> pd.Categorical:
    """A factor of the combinations that occur. They are told apart by code, so labels can never merge."""
    combinations, codes = np.unique(np.column_stack([f.cat.codes for f in factors]), axis=0, return_inverse=True)
    parts = list(zip(*(f.cat.categories[combinations[:, i]] for i, f in enumerate(factors)), strict=True))
    names = [" / ".join(part) for part in parts]
    if len(set(names)) < len(names):
        names = [" / ".join(map(repr, part)) for part in parts]
    return pd.Categorical.from_codes(codes.ravel(), names)
