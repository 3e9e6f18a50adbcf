"""R's indices."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.building import r_c
from gxebridge.scripts.translate.prelude.factors import r_codes, r_element, r_factor, r_is_factor, r_numeric


def r_per_row(data: pd.DataFrame, name: str, value: Any) -> pd.Series:
    """In subset() and with(), a column comes before a variable of the same name."""
    return data[name] if name in data else pd.Series(value, data.index)


def r_variable(data: pd.DataFrame, name: str, value: Any) -> Any:
    if name in data:
        raise NameError(f"{name} is a variable and a column, and R means the column. Rename the variable in R.")
    return value


def r_positions(labels: pd.Index, index: Any) -> np.ndarray:
    """The positions from 0 that an R index picks, with -1 for NA and for what is not there."""
    index = pd.Series(r_codes(index))
    if index.dtype.kind == "b":
        flags = np.resize(index.to_numpy(float, na_value=np.nan), len(labels))
        return np.where(np.isnan(flags), -1, np.arange(len(labels)))[flags != 0]
    if index.dtype.kind not in "iuf" and index.dtype != "category":
        first = {str(label): place for place, label in reversed(list(enumerate(labels)))}
        return np.array([first.get(name, -1) for name in index], int)
    places = r_numeric(index).fillna(len(labels) + 1).to_numpy().astype(int)
    if (places < 0).any():
        return np.setdiff1d(np.arange(len(labels)), -places - 1)
    return np.where(places > len(labels), -1, places - 1)[places > 0]


def r_rows(x: Any, index: Any) -> Any:
    """R's x[index] and x[index, ]. As in R, an NA in the index gives a row of NAs."""
    places = r_positions(x.index, index)
    labels = [x.index[i] if i >= 0 else "NA" for i in places]
    return x.iloc[places] if (places >= 0).all() else x.reset_index(drop=True).reindex(places).set_axis(labels)


def r_table_rows(x: pd.DataFrame, index: Any) -> pd.DataFrame:
    """A table's rows go by the start of a name too, and one that is taken again gets a name of its own: 2.1."""
    index = pd.Series(r_codes(index))
    if index.dtype.kind not in "biuf":
        names = pd.Index(x.index.map(str))
        for name in set(index.dropna()) - set(names):
            begun = names[names.str.startswith(name)]
            index = index.replace(name, begun[0]) if name and len(begun) == 1 else index
    picked = r_rows(x, index)
    return picked if picked.index.is_unique else picked.set_axis(r_make_unique(list(map(str, picked.index))))


def r_make_unique(names: list[str]) -> list[str]:
    taken = set(names)
    copies: dict[str, int] = {}
    unique = []
    for name in names:
        mended = name
        while name in copies and mended in taken:
            copies[name] += 1
            mended = f"{name}.{copies[name]}"
        copies.setdefault(name, 0)
        taken.add(mended)
        unique.append(mended)
    return unique


def r_columns(x: pd.DataFrame, index: Any) -> pd.DataFrame:
    places = r_positions(x.columns, index)
    if (places < 0).any():
        raise KeyError(f"Not all of {index} are among the columns {list(x.columns)}.")
    return x.iloc[:, places]


def r_one(x: Any) -> Any:
    """The only value of a vector, or the only column of a table."""
    if x.shape[-1] != 1:
        raise ValueError(f"The translation expects one value or column here, and there are {x.shape[-1]}.")
    return r_element(x, 0) if x.ndim == 1 else x.iloc[:, 0]


def r_replace(x: Any, index: Any, value: Any) -> pd.Series:
    """The vector after R's x[index] <- value, which may lengthen it."""
    x = pd.Series([] if x is None else x)
    index = pd.Series(r_codes(index))
    labels = list(x.index)
    if index.dtype.kind in "iuf":
        labels += range(len(x), int(np.nan_to_num(index.max())))
    elif index.dtype.kind != "b" and index.dtype != "category":
        present = set(map(str, labels))
        labels += [name for name in index.unique() if name not in present]
    values = list(x) + [np.nan] * (len(labels) - len(x))
    given = r_c(value if r_is_factor(x) else r_codes(value)).tolist()
    for i, place in enumerate(place for place in r_positions(pd.Index(labels), index) if place >= 0):
        values[place] = given[i % len(given)]
    vector = r_c(values).set_axis(labels)
    return r_factor(vector, x.cat.categories, ordered=x.cat.ordered) if r_is_factor(x) else vector


def r_replace_cells(x: pd.DataFrame, rows: Any, columns: Any, value: Any) -> pd.DataFrame:
    """The table after R's x[rows, columns] <- value. None stands for all. A tuple has a value for each column."""
    x, rows, columns = x.copy(), r_codes(rows), r_codes(columns)
    for name in pd.Series(columns, dtype=object):
        if isinstance(name, str) and name not in x:
            x[name] = np.nan
    places = np.arange(x.shape[1]) if columns is None else r_positions(x.columns, columns)
    index = [True] if rows is None else rows
    chosen = r_positions(x.index, index)
    if (places < 0).any() or ((chosen < 0).any() and pd.Series(index).dtype.kind != "b"):
        raise IndexError("The translation does not cover adding rows or columns by position. Use `gxebridge run`.")
    if not isinstance(value, tuple):
        is_one = len(places) == 1 and np.ndim(value) == 1
        value = (value,) if is_one else np.resize(r_c(value).to_numpy(), (len(places), int((chosen >= 0).sum())))
    for place, new in zip(places, value, strict=True):
        is_whole = rows is None and np.size(new) == len(x)
        x.isetitem(place, pd.Series(new).array if is_whole else r_replace(x.iloc[:, place], index, new).array)
    return x


def r_replace_where(x: pd.DataFrame, flags: Any, value: Any) -> pd.DataFrame:
    """The table after R's x[flags] <- value, with a flag for each cell."""
    x = x.copy()
    for place, (_, column) in enumerate(pd.DataFrame(flags).items()):
        if column.any():
            x.isetitem(place, r_replace(x.iloc[:, place], column.astype("boolean"), value).array)
    return x


def r_with_diagonal(x: pd.DataFrame, values: Any) -> pd.DataFrame:
    cells = x.to_numpy(float, copy=True)
    np.fill_diagonal(cells, np.asarray(values))
    return pd.DataFrame(cells, x.index, x.columns)
