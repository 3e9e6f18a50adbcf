"""R's indices."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.migrate.prelude.building import r_c
from gxebridge.migrate.prelude.factors import r_factor, r_numeric


def r_per_row(data: pd.DataFrame, name: str, value: Any) -> pd.Series:
    """In subset() and with(), a column comes before a variable of the same name."""
    return data[name] if name in data else pd.Series(value, data.index)


def r_variable(data: pd.DataFrame, name: str, value: Any) -> Any:
    if name in data:
        raise NameError(f"{name} is a variable and a column, and R means the column. Rename the variable in R.")
    return value


def r_positions(labels: pd.Index, index: Any) -> np.ndarray:
    """The positions from 0 that an R index picks, with -1 for NA and for what is not there."""
    index = pd.Series(index)
    if index.dtype.kind == "b":
        flags = np.resize(index.to_numpy(float, na_value=np.nan), len(labels))
        return np.where(np.isnan(flags), -1, np.arange(len(labels)))[flags != 0]
    if index.dtype.kind not in "iuf" and index.dtype != "category":
        names = [str(label) for label in labels]
        return np.array([names.index(name) if name in names else -1 for name in index], int)
    places = r_numeric(index).fillna(len(labels) + 1).to_numpy().astype(int)
    if (places < 0).any():
        return np.setdiff1d(np.arange(len(labels)), -places - 1)
    return np.where(places > len(labels), -1, places - 1)[places > 0]


def r_rows(x: Any, index: Any) -> Any:
    """R's x[index] and x[index, ]. As in R, an NA in the index gives a row of NAs."""
    places = r_positions(x.index, index)
    labels = [x.index[i] if i >= 0 else "NA" for i in places]
    return x.iloc[places] if (places >= 0).all() else x.reset_index(drop=True).reindex(places).set_axis(labels)


def r_columns(x: pd.DataFrame, index: Any) -> pd.DataFrame:
    if ((places := r_positions(x.columns, index)) < 0).any():
        raise KeyError(f"Not all of {index} are among the columns {list(x.columns)}.")
    return x.iloc[:, places]


def r_one(x: Any) -> Any:
    """The only value of a vector, or the only column of a table."""
    if x.shape[-1] != 1:
        raise ValueError(f"The translation expects one value or column here, and there are {x.shape[-1]}.")
    return x.iloc[0] if x.ndim == 1 else x.iloc[:, 0]


def r_replace(x: Any, index: Any, value: Any) -> pd.Series:
    """The vector after R's x[index] <- value, which may lengthen it."""
    x, index = pd.Series([] if x is None else x), pd.Series(index)
    labels, values = list(x.index), list(x)
    if index.dtype.kind in "iuf":
        labels += range(len(x), int(np.nan_to_num(index.max())))
    elif index.dtype.kind != "b" and index.dtype != "category":
        labels += [name for name in index.unique() if name not in map(str, labels)]
    values += [np.nan] * (len(labels) - len(values))
    given = r_c(value).tolist()
    for i, place in enumerate(place for place in r_positions(pd.Index(labels), index) if place >= 0):
        values[place] = given[i % len(given)]
    found = r_c(values).set_axis(labels)
    return r_factor(found, x.cat.categories, ordered=x.cat.ordered) if x.dtype == "category" else found


def r_replace_cells(x: pd.DataFrame, rows: Any, columns: Any, value: Any) -> pd.DataFrame:
    """The table after R's x[rows, columns] <- value. None stands for all."""
    chosen = x.columns if columns is None else r_columns(x, columns).columns
    rows = [True] if rows is None else rows
    x, count = x.copy(), int((r_positions(x.index, rows) >= 0).sum())
    if not count and pd.Series(rows).dtype.kind != "b":
        raise IndexError(f"The table has no rows {rows}.")
    parts = list(value.values()) if isinstance(value, dict) else value if isinstance(value, tuple) else None
    cells = np.resize(r_c(value).to_numpy(), (len(chosen), count)) if parts is None else parts
    for name, new in zip(chosen, cells, strict=True):
        whole = isinstance(new, pd.Series) and rows == [True]
        x[name] = new.array if whole else r_replace(x[name], rows, new).array
    return x
