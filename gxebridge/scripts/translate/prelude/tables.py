"""Tables by group, and joined."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.building import r_c, r_cbind, r_paste, r_rbind
from gxebridge.scripts.translate.prelude.factors import (
    r_arranged,
    r_as_factor,
    r_interaction,
    r_keys,
    r_labels,
    r_order,
)
from gxebridge.scripts.translate.prelude.lists import r_pairs


def r_as_table(matrix: Any) -> pd.DataFrame:
    """R's as.data.frame(). Columns without names become V1, V2 and so on, and rows without names count from 1."""
    table = pd.DataFrame(matrix).rename(columns=lambda name: name if isinstance(name, str) else f"V{name + 1}")
    return table if table.index.inferred_type == "string" else table.set_axis(range(1, len(table) + 1))


def r_with_factors(data: pd.DataFrame) -> pd.DataFrame:
    return data.assign(**{name: r_as_factor(column) for name, column in data.items() if column.dtype.kind == "O"})


def r_aggregate(values: pd.DataFrame, groups: pd.DataFrame, how: str, skipna: bool = False) -> pd.DataFrame:
    """R's aggregate(): rows that have all their groups, with the first group changing fastest."""
    is_placed = groups.notna().all(axis=1).to_numpy()
    values, groups = values[is_placed], groups[is_placed]
    keys = [r_as_factor(column).cat.codes.to_numpy() for _, column in groups.items()][::-1]
    summaries = values.groupby(keys).agg(lambda column: column.astype(float).agg(how, skipna=skipna))
    return pd.concat([groups.groupby(keys).first(), summaries], axis=1).set_axis(range(1, len(summaries) + 1))


def r_group_table(by: Any) -> pd.DataFrame:
    return r_cbind({key if isinstance(key, str) else f"Group.{key}": column for key, column in r_pairs(by)})


def r_aggregate_formula(data: pd.DataFrame, values: list[str], groups: list[str], how: str) -> pd.DataFrame:
    """With a formula, only complete rows count."""
    data = data[[*groups, *values]].dropna()
    return r_aggregate(data[values], data[groups], how)


def r_groups(data: pd.DataFrame, keys: list[str]) -> list[pd.DataFrame]:
    """dplyr's groups in its order, with NA as the last."""
    if not keys:
        return [data]
    data = data.iloc[r_arranged(*(data[key] for key in keys)) - 1]
    return [group for _, group in data.groupby(np.cumsum(~data.duplicated(keys).to_numpy()))]


def r_summarise(data: pd.DataFrame, keys: list[str], summaries: dict[str, Any]) -> pd.DataFrame:
    """Each summary is a function of a group's rows, and of the summaries before it."""
    groups = r_groups(data, keys)
    rows: list[dict[str, Any]] = [{} for _ in groups]
    for group, row in zip(groups, rows, strict=True):
        for name, summary in summaries.items():
            row[name] = summary(group, row)
    labels = pd.concat(group[keys].iloc[:1] for group in groups) if keys else None
    return r_cbind(labels, {name: r_c([row[name] for row in rows]) for name in summaries})


def r_by_group(data: pd.DataFrame, keys: list[str], change: Any) -> pd.DataFrame:
    """mutate() or filter() within each group. The rows keep their order."""
    parts = [change(group) for group in r_groups(data.reset_index(drop=True), keys)]
    table = r_rbind(*parts)
    return table.iloc[np.argsort(np.concatenate([part.index for part in parts]))].set_axis(range(1, len(table) + 1))


def r_with_groups(selected: pd.DataFrame, data: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """select() keeps the columns by which a table is grouped."""
    return pd.concat([data[[key for key in keys if key not in selected]], selected], axis=1)


def r_ave(x: pd.Series, groups: list[pd.Series], how: str) -> pd.Series:
    """R's ave(), which leaves a value as it is where its group is missing."""
    codes = r_interaction(*groups).cat.codes.to_numpy() if groups else np.zeros(len(x))
    summaries = x.astype(float).groupby(codes).transform(lambda values: values.agg(how, skipna=False))
    return summaries.where(codes >= 0, x.to_numpy())


def r_split(x: Any, groups: pd.Series) -> dict[str, Any]:
    groups = r_as_factor(groups)
    return {level: x[(groups == level).to_numpy()] for level in groups.cat.categories}


def r_join(x: pd.DataFrame, y: pd.DataFrame, by: Any = None, how: str = "inner") -> pd.DataFrame:
    """dplyr's joins. Keys match by their labels, and the rows keep the order of x."""
    keys = [name for name in x if name in y] if by is None else list(by)
    of_x, of_y = (zip(*side, strict=True) for side in zip(*(r_keys(x[key], y[key]) for key in keys), strict=True))
    partners: dict[Any, list[int]] = {}
    for row, key in enumerate(of_y):
        partners.setdefault(key, []).append(row)
    pairs = [(row, other) for row, key in enumerate(of_x) for other in partners.get(key, [-1] * (how == "left"))]
    return r_paired(x, y.drop(columns=keys), pairs)


def r_paired(x: pd.DataFrame, y: pd.DataFrame, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    """Rows of x beside rows of y, where −1 is a row of NAs."""
    rows = range(1, len(pairs) + 1)
    left = x.iloc[[row for row, _ in pairs]].set_axis(rows)
    y = y.astype({name: "boolean" for name, column in y.items() if column.dtype == bool})
    right = y.reset_index(drop=True).reindex([row for _, row in pairs]).set_axis(rows)
    return left.merge(right, left_index=True, right_index=True, suffixes=(".x", ".y"))


def r_shell_order(keys: list[int]) -> list[int]:
    """The order that Shell's sort gives with Knuth's gaps. It does not keep that of equal keys."""
    order = list(range(len(keys)))
    gap = 1
    while gap <= len(keys) // 9:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap):
            order[start::gap] = sorted(order[start::gap], key=keys.__getitem__)
        gap //= 3
    return order


def r_merge(x: pd.DataFrame, y: pd.DataFrame, by: Any = None, by_y: Any = None, how: str = "inner") -> pd.DataFrame:
    """R's merge(), in its order. Without all.x, a factor sorts by its labels, and several keys as one text."""
    keys = [name for name in x if name in y] if by is None else list(by)
    keys_y = keys if by_y is None else list(by_y)
    key_x, key_y = (
        table[names[0]] if len(names) == 1 else pd.Series(r_paste(*(table[name] for name in names), sep="\r"))
        for table, names in ((x, keys), (y, keys_y))
    )
    of_x, of_y = r_keys(key_x, key_y)
    shared = set(of_x) & set(of_y)
    ranks = {key: rank for rank, key in enumerate(dict.fromkeys(key for key in of_x if key in shared), 1)}
    rows_x: list[list[int]] = [[] for _ in range(len(ranks) + 1)]  # by their key's rank, which is 0 without a partner
    rows_y: list[list[int]] = [[] for _ in rows_x]
    for rows, side in ((rows_x, of_x), (rows_y, of_y)):
        ranked = [ranks.get(key, 0) for key in side]
        for row in r_shell_order(ranked):
            rows[ranked[row]].append(row)
    pairs = [(row, other) for rank in ranks.values() for row in rows_x[rank] for other in rows_y[rank]]
    pairs += [(row, -1) for row in rows_x[0] if how == "left"]
    sorted_by = [x[name] for name in keys] if how == "left" else [r_labels(key_x)]
    order = r_order(*(column.iloc[[row for row, _ in pairs]] for column in sorted_by)) - 1
    return r_paired(x[[*keys, *x.columns.drop(keys)]], y.drop(columns=keys_y), [pairs[place] for place in order])
