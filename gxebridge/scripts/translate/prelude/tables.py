"""Tables by group, and joined."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.factors import r_as_factor, r_character, r_interaction, r_order


def r_as_table(matrix: Any) -> pd.DataFrame:
    """R's as.data.frame(). Columns without names become V1, V2 and so on, and rows without names count from 1."""
    table = pd.DataFrame(matrix).rename(columns=lambda name: name if isinstance(name, str) else f"V{name + 1}")
    return table if table.index.inferred_type == "string" else table.set_axis(range(1, len(table) + 1))


def r_with_factors(data: pd.DataFrame) -> pd.DataFrame:
    return data.assign(**{name: r_as_factor(column) for name, column in data.items() if column.dtype.kind == "O"})


def r_aggregate(data: pd.DataFrame, values: list[str], groups: list[str], how: str) -> pd.DataFrame:
    """R's aggregate(): complete rows only, with the first group changing fastest."""
    data = data[[*groups, *values]].dropna()
    keys = [r_as_factor(data[name]).cat.codes for name in groups[::-1]]
    summary = data.groupby(keys).agg(dict.fromkeys(groups, "first") | dict.fromkeys(values, how))
    return summary.set_axis(range(1, len(summary) + 1))


def r_ave(x: pd.Series, groups: list[pd.Series], how: str) -> pd.Series:
    """R's ave(), which leaves a value as it is where its group is missing."""
    codes = r_interaction(*groups).cat.codes.to_numpy() if groups else np.zeros(len(x))
    summaries = x.astype(float).groupby(codes).transform(lambda values: values.agg(how, skipna=False))
    return summaries.where(codes >= 0, x.to_numpy())


def r_split(x: Any, groups: pd.Series) -> dict[str, Any]:
    groups = r_as_factor(groups)
    return {level: x[(groups == level).to_numpy()] for level in groups.cat.categories}


def r_join(x: pd.DataFrame, y: pd.DataFrame, by: Any = None, by_y: Any = None, how: str = "inner") -> pd.DataFrame:
    """dplyr's joins. Keys match by their labels, and the rows keep the order of x."""
    keys = [name for name in x if name in y] if by is None else list(by)
    y = y.rename(columns=dict(zip(keys if by_y is None else by_y, keys, strict=True)))
    labels = [f"r_key_{name}" for name in keys]
    left, right = (
        table.assign(**{label: r_character(table[key]).array for label, key in zip(labels, keys, strict=True)})
        for table in (x, y)
    )
    joined = left.merge(right.drop(columns=keys), how, on=labels, suffixes=(".x", ".y"), sort=False)
    return joined.drop(columns=labels).set_axis(range(1, len(joined) + 1))


def r_merge(x: pd.DataFrame, y: pd.DataFrame, by: Any = None, by_y: Any = None, how: str = "inner") -> pd.DataFrame:
    """R's merge(), which puts the keys first and sorts by them."""
    keys = [name for name in x if name in y] if by is None else list(by)
    joined = r_join(x, y, keys, by_y, how)
    joined = joined[[*keys, *joined.columns.drop(keys)]]
    order = r_order(*(joined[key] for key in keys)) - 1
    return joined.iloc[order].set_axis(range(1, len(joined) + 1))
