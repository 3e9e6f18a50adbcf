"""Vectors, matrices and tables from their parts."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.scripts.translate.prelude.factors import r_character, r_codes, r_is_factor, r_text
from gxebridge.scripts.translate.prelude.reading import r_make_names


def r_c(*parts: Any) -> pd.Series:
    """R's c(). A dict gives names, a matrix goes in column by column, and a factor among others gives its codes."""
    given = [part for part in parts if part is not None]
    if given and all(map(r_is_factor, given)):
        return pd.Series(pd.api.types.union_categoricals(given, ignore_order=True))
    names: list[Any] = []
    values: list[Any] = []
    for part in map(r_codes, given):
        if isinstance(part, dict):
            for key, value in part.items():
                inner = r_c(r_codes(value))
                names += [r_joined_name(key, name, len(inner)) for name in inner.index]
                values += list(inner)
        elif isinstance(part, pd.Series):
            names += list(part.index)
            values += list(part)
        else:
            cells = np.asarray(part, object).ravel("F")
            names += [None] * len(cells)
            values += list(cells)
    vector = r_of_one_type(values)
    if not any(isinstance(name, str) for name in names):
        return vector
    return vector.set_axis([name if isinstance(name, str) else "" for name in names])


def r_joined_name(outer: Any, inner: Any, count: int) -> Any:
    if not isinstance(outer, str):
        return inner
    if isinstance(inner, str):
        return f"{outer}.{inner}"
    return f"{outer}{inner + 1}" if count > 1 else outer


def r_of_one_type(values: list[Any]) -> pd.Series:
    vector = pd.Series([np.nan if pd.isna(value) else value for value in values], dtype=object)
    if any(isinstance(value, str) for value in values):
        return r_character(vector)
    is_logical = vector.notna().any() and all(isinstance(value, bool | np.bool_) for value in vector.dropna())
    return vector.astype("boolean" if is_logical else float)


def r_colon(first: float, last: float) -> np.ndarray:
    first = int(first) if first % 1 == 0 else first  # as R's are integers then
    return first + np.arange(int(abs(last - first) + 1e-10) + 1) * (1 if last >= first else -1)


def r_rep(x: Any, times: Any = 1, each: float = 1, length: float | None = None) -> pd.Series:
    x = pd.Series(x)
    places = np.repeat(np.arange(len(x)), int(each))
    counts = np.ravel(times).astype(int)
    if length is not None:
        places = np.resize(places, int(length))
    else:
        places = np.tile(places, counts[0]) if len(counts) == 1 else np.repeat(places, counts)
    return x.iloc[places] if x.index.inferred_type == "string" else x.iloc[places].reset_index(drop=True)


def r_matrix(values: Any, nrow: Any = None, ncol: Any = None, byrow: bool = False) -> np.ndarray:
    values = r_c(values).to_numpy()
    nrow = int(nrow or np.ceil(len(values) / (ncol or 1)))
    ncol = int(ncol or np.ceil(len(values) / nrow))
    return np.resize(values, nrow * ncol).reshape(nrow, ncol, order="C" if byrow else "F")


def r_ifelse(test: pd.Series, yes: Any, no: Any) -> pd.Series:
    yes, no = (pd.Series(r_codes(branch)).tolist() for branch in (yes, no))
    chosen = [np.nan if pd.isna(t) else yes[i % len(yes)] if t else no[i % len(no)] for i, t in enumerate(test)]
    return r_of_one_type(chosen).set_axis(test.index)


def r_named_parts(parts: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """A dict gives its values names. NULL is left out."""
    pairs = [pair for part in parts for pair in (part.items() if isinstance(part, dict) else [("", part)])]
    return [(key if isinstance(key, str) else "", value) for key, value in pairs if value is not None]


def r_as_matrix(table: pd.DataFrame) -> pd.DataFrame:
    """A matrix has one type, so any text makes all of it text."""
    has_text = any(column.dtype.kind == "O" and r_c(column).dtype.kind == "O" for _, column in table.items())
    return table.apply(r_character) if has_text else table


def r_cbind(*parts: Any, mend_names: bool = False, matrix: bool = False) -> pd.DataFrame:
    """R's cbind() and data.frame(): side by side by position, with short columns repeated."""
    names: list[str] = []
    columns: list[pd.Series] = []
    for key, value in r_named_parts(parts):
        if np.ndim(value) < 2:
            names.append(key)
            columns.append(pd.Series(r_codes(value) if matrix else value))
            continue
        for label, column in pd.DataFrame(value).items():
            name = label if isinstance(label, str) else str(label + 1)
            if key and not matrix:
                name = key if np.shape(value)[1] == 1 else f"{key}.{name}"
            names.append(name)
            columns.append(column)
    size = max(map(len, columns), default=0)
    labels = [column.index for column in columns if len(column) == size and column.index.inferred_type == "string"]
    table = pd.DataFrame({i: column.iloc[np.arange(size) % len(column)].array for i, column in enumerate(columns)})
    table.columns = r_make_names(names) if mend_names else names
    table.index = next((index for index in labels if matrix or index.is_unique), range(1, size + 1))
    return r_as_matrix(table) if matrix else table


def r_rbind(*parts: Any, matrix: bool = False) -> pd.DataFrame:
    """R's rbind(). Tables are matched by the names of their columns, and matrices by position."""
    blocks: list[pd.DataFrame] = []
    names: list[Any] = []
    for key, value in r_named_parts(parts):
        block = pd.DataFrame(value) if np.ndim(value) == 2 else r_c(r_codes(value)).to_frame().T
        if block.size:
            blocks.append(block)
            names += [key] if key and len(block) == 1 else list(block.index)
    if not blocks:
        return pd.DataFrame()
    columns = next((block.columns for block in blocks if block.columns.inferred_type == "string"), blocks[0].columns)
    if not matrix and columns.is_unique:
        blocks = [block[columns] if set(block.columns) == set(columns) else block for block in blocks]
    blocks = [block.set_axis(columns, axis=1) for block in blocks]
    table = pd.concat(blocks, ignore_index=True)
    for place in range(len(columns)):
        if r_is_factor(blocks[0].iloc[:, place]):  # it stays one, and gains the levels that are new
            pieces = [block.iloc[:, place] for block in blocks]
            levels = [level for piece in pieces for level in (piece.cat.categories if r_is_factor(piece) else piece)]
            kind = pd.CategoricalDtype(r_character(pd.Series(levels)).dropna().unique(), pieces[0].cat.ordered)
            table.isetitem(place, r_character(table.iloc[:, place]).astype(kind))
    table.index = [name if isinstance(name, str) else row for row, name in enumerate(names, 1)]
    return r_as_matrix(table) if matrix else table


def r_cells(x: Any) -> Any:
    """The values of a number, a vector or a matrix, with integers left as they are."""
    return x.astype(object) if isinstance(x, pd.Series) else np.asarray(x, object).ravel("F")


def r_paste(*parts: Any, sep: str = " ") -> list[str]:
    texts = [[r_text(value) for value in r_cells(part)] for part in parts]
    size = max(map(len, texts))
    return [sep.join(own[i % len(own)] if own else "" for own in texts) for i in range(size)]


def r_cat(*parts: Any, sep: str = " ") -> None:
    print(*(r_text(value, 7) for part in parts for value in r_cells(r_codes(part))), sep=sep, end="")
