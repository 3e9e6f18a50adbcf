"""Vectors, matrices and tables from their parts."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.migrate.prelude.factors import r_as_factor, r_character, r_numeric, r_text
from gxebridge.migrate.prelude.reading import r_make_names


def r_c(*parts: Any) -> pd.Series:
    """R's c(). A dict gives names, and a matrix goes in column by column."""
    names: list[Any] = []
    values: list[Any] = []
    for part in parts:
        if isinstance(part, dict):
            for key, own in ((key, r_c(value)) for key, value in part.items()):
                ends = [f".{n}" if isinstance(n, str) else str(n + 1) if len(own) > 1 else "" for n in own.index]
                names, values = [*names, *(f"{key}{end}" for end in ends)], [*values, *own]
        elif part is not None:
            own = part if isinstance(part, pd.Series) else np.asarray(part, object).ravel("F")
            names.extend(part.index if isinstance(part, pd.Series) else [None] * len(own))
            values.extend(own)
    found = pd.Series([np.nan if pd.isna(value) else value for value in values], dtype=object)
    if any(isinstance(value, str) for value in values):
        found = r_character(found)
    else:
        logical = found.notna().any() and all(isinstance(value, bool | np.bool_) for value in found.dropna())
        found = found.astype("boolean" if logical else float)
    named = any(isinstance(name, str) for name in names)
    return found.set_axis([name if isinstance(name, str) else "" for name in names]) if named else found


def r_colon(first: float, last: float) -> np.ndarray:
    return first + np.arange(int(abs(last - first) + 1e-10) + 1) * (1 if last >= first else -1)


def r_matrix(values: Any, nrow: Any = None, ncol: Any = None, byrow: bool = False) -> np.ndarray:
    values = r_c(values).to_numpy()
    nrow = int(nrow or np.ceil(len(values) / (ncol or 1)))
    ncol = int(ncol or np.ceil(len(values) / nrow))
    return np.resize(values, nrow * ncol).reshape(nrow, ncol, order="C" if byrow else "F")


def r_ifelse(test: pd.Series, yes: Any, no: Any) -> pd.Series:
    yes, no = (pd.Series(r_numeric(x) if getattr(x, "dtype", "") == "category" else x).tolist() for x in (yes, no))
    chosen = [np.nan if pd.isna(t) else yes[i % len(yes)] if t else no[i % len(no)] for i, t in enumerate(test)]
    return r_c(chosen).set_axis(test.index)


def r_cbind(*parts: Any, mend_names: bool = False) -> pd.DataFrame:
    """R's cbind() and data.frame(): side by side by position, with short columns repeated. A dict gives names."""
    columns: list[tuple[str, pd.Series]] = []
    for part in parts:
        for key, value in part.items() if isinstance(part, dict) else [("", part)] * (part is not None):
            if np.ndim(value) < 2:
                columns.append((key, pd.Series(value)))
                continue
            for name, column in (table := pd.DataFrame(value)).items():
                name = name if isinstance(name, str) else str(name + 1)
                columns.append((name if not key else key if table.shape[1] == 1 else f"{key}.{name}", column))
    size = max((len(column) for _, column in columns), default=0)
    labels = (c.index for _, c in columns if len(c) == size and c.index.inferred_type == "string" and c.index.is_unique)
    table = pd.DataFrame({i: c.iloc[np.arange(size) % len(c)].array for i, (_, c) in enumerate(columns)})
    names = [name for name, _ in columns]
    table.columns, table.index = r_make_names(names) if mend_names else names, next(labels, range(1, size + 1))
    return table


def r_rbind(*parts: Any) -> pd.DataFrame:
    """R's rbind(). A dict gives the rows names."""
    pairs = [pair for part in parts for pair in (part.items() if isinstance(part, dict) else [(None, part)])]
    rows = [(key, pd.DataFrame(x) if np.ndim(x) == 2 else r_c(x).to_frame().T) for key, x in pairs if x is not None]
    rows = [(key, row) for key, row in rows if row.size]
    columns = next((row.columns for _, row in rows if row.columns.inferred_type == "string"), rows[0][1].columns)
    if any(set(row.columns) == set(columns) and list(row.columns) != list(columns) for _, row in rows):
        raise ValueError("The parts have their columns in different orders. Put them in one order.")
    table = pd.concat([row.set_axis(columns, axis=1) for _, row in rows], ignore_index=True)
    names = [key if isinstance(key, str) and len(row) == 1 else n for key, row in rows for n in row.index]
    for name in columns if columns.is_unique else ():
        if all(row.iloc[:, columns.get_loc(name)].dtype == "category" for _, row in rows):
            table[name] = pd.api.types.union_categoricals([row.iloc[:, columns.get_loc(name)] for _, row in rows])
    return table.set_axis([name if isinstance(name, str) else i for i, name in enumerate(names, 1)])


def r_aggregate(data: pd.DataFrame, values: list[str], groups: list[str], how: str) -> pd.DataFrame:
    """R's aggregate(): complete rows only, with the first group changing fastest."""
    data = data[[*groups, *values]].dropna()
    keys = [r_as_factor(data[name]).cat.codes for name in groups[::-1]]
    found = data.groupby(keys).agg(dict.fromkeys(groups, "first") | dict.fromkeys(values, how))
    return found.set_axis(range(1, len(found) + 1))


def r_split(x: Any, groups: pd.Series) -> dict[str, Any]:
    groups = r_as_factor(groups)
    return {level: x[(groups == level).to_numpy()] for level in groups.cat.categories}


def r_paste(*parts: Any, sep: str = " ") -> list[str]:
    texts = [[r_text(value) for value in r_c(part)] or [""] for part in parts]
    return [sep.join(own[i % len(own)] for own in texts) for i in range(max(map(len, texts)))]


def r_cat(*parts: Any, sep: str = " ") -> None:
    print(*(r_text(value, 7) for part in parts for value in r_c(part)), sep=sep, end="")
