"""Breedbase's management factors, such as the nitrogen levels of a split plot. Each level is a column of 1s."""

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.grid import MARK
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.table import Reading, row_list

NAME = "management"
_PREFIX = "ManagementFactor:"
_UNTREATED = "none"


def factor_columns(columns: Columns) -> list[ColumnName]:
    """They hold only 1s, in Breedbase's table; or they have its prefix, or are of its ontology of treatments."""
    is_breedbase = {"observationunitdbid", "plantnumber"} <= set(map(words.squashed, columns.names))
    unknown = [name for name in columns.of_kind("") if is_breedbase and not words.ontology_id(name)]
    ticked = [name for name in unknown if _is_ticked(columns, name) and columns.lacking(name).any()]
    headed = [name for name in columns.names if str(name).startswith(_PREFIX) or "TREATMENT" in words.ontology_id(name)]
    return list(dict.fromkeys([*ticked, *headed]))


def _is_ticked(columns: Columns, name: ColumnName) -> bool:
    coded = columns.coded(name)
    return set(coded.texts[coded.kinds > MARK]) == {"1"}


def with_treatment(data: pd.DataFrame, roles: Roles, reading: Reading) -> tuple[pd.DataFrame, Roles]:
    """A further column with each row's levels, if they differ within an environment."""
    columns = Columns(data)
    names = factor_columns(columns)
    if not names or NAME in data:
        return data, {}
    levels = _levels(columns, names)
    plot_column = sorted(columns.of_kind("plot"), key=columns.levels)[:1]
    plot = columns.groups(*columns_of(roles), *plot_column)
    # A plant has the treatment of its plot. A plot that is split has none of its own.
    is_a_subplot = _subplots(columns)
    has_parts = (levels.notna() & is_a_subplot).groupby(plot).transform("any")
    is_split = (levels.isna() & has_parts & ~is_a_subplot).to_numpy()
    levels = levels.fillna(levels.groupby(plot).transform("first").mask(has_parts)).fillna(_UNTREATED)[~is_split]
    if levels.groupby(columns.groups(*columns_of(roles, "environment"))[~is_split]).nunique().max() < 2:
        return data, {}
    reading.add("roles", f"The management factors {listing(names)} became the treatment {NAME!r}.")
    if is_split.any():
        traits = [name for name in columns.names if words.ontology_id(name)]
        text = f"Left out as whole plots, whose subplots have the treatments: {row_list(data.index[is_split])}."
        reading.add("layout", text)
        for trait in (name for name in traits if not columns.lacking(name)[is_split].all()):
            text = f"{trait}: values of whole plots are left out. To analyse them, add --treatment none."
            reading.add("cells", text, str(trait))
    return data[~is_split].assign(**{NAME: levels.to_numpy()}), {"treatment": [NAME]}


def _subplots(columns: Columns) -> np.ndarray:
    for name in columns.of_kind("level"):
        coded = columns.coded(name)
        return np.array([words.fold(text) == "subplot" for text in coded.texts])[coded.codes]
    return np.zeros(columns.rows, dtype=bool)


def _levels(columns: Columns, names: list[ColumnName]) -> pd.Series:
    """For each row, the factors that it has, in one label. NaN if it has none."""
    combination = columns.groups(*names)
    labels = []
    for row in np.unique(combination, return_index=True)[1]:
        parts = []
        for name in names:
            factor = str(name).removeprefix(_PREFIX).split("|")[0].strip()
            cell = columns.coded(name).texts[columns.coded(name).codes[row]]
            if not columns.lacking(name)[row]:
                parts.append(factor if _is_ticked(columns, name) else f"{factor} {cell}")
        labels.append(" + ".join(parts) or None)
    return pd.Series(np.array(labels, dtype=object)[combination])
