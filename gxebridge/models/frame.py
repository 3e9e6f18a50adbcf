"""The columns that a model uses, as floats, logicals and factors."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, missing_column
from gxebridge.support.labels import NUMBER, as_factor


def as_table(data: object) -> pd.DataFrame:
    """The user's table, with its column names as a formula would spell them."""
    if isinstance(data, Mapping):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"data does not make a table: {error}") from error
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a pandas DataFrame, not {type(data).__name__}.")
    return data.rename(columns=lambda name: unicodedata.normalize("NFC", str(name)))


def is_factor(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def model_frame(table: pd.DataFrame, names: Sequence[str], limits: Collection[str] = ()) -> pd.DataFrame:
    """The named columns. Level order is fixed here, once, for both backends. Only `limits` may be infinite."""
    for name in names:
        if name not in table.columns:
            raise missing_column(name, "named in the formula", table.columns)
        if (table.columns == name).sum() > 1:
            raise InputError(f"The data have several columns named {name!r}. Rename all but one.")
    if not len(table):
        raise InputError("The data have no rows.")
    columns = {name: _typed(table[name], may_be_infinite=name in limits).array for name in names}
    return pd.DataFrame(columns, index=table.index)


def _typed(column: pd.Series, *, may_be_infinite: bool) -> pd.Series:
    if column.dtype == object:
        column = column.convert_dtypes()
    if is_factor(column):
        return as_factor(column).cat.as_ordered() if column.cat.ordered else as_factor(column)
    if pd.api.types.is_bool_dtype(column):
        return column.astype("boolean")
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(values).any() and not may_be_infinite:
            rows = listing(column.index[np.isinf(values)], quote=False)
            raise InputError(f"The column {column.name!r} is infinite in rows {rows}. Correct or blank those.")
        return pd.Series(values)
    if column.dtype.kind in "mM":
        raise InputError(f"The column {column.name!r} holds dates or times. Turn them into numbers or text.")
    return as_factor(column)


def text_in(name: str, factor: pd.Series) -> InputError:
    """The error for a factor where numbers are needed, pointing at the value that made it one."""
    words = [level for level in factor.cat.categories if not NUMBER.fullmatch(level.strip())]
    if not words:
        return InputError(f"{name} must be numbers, but is text or a Categorical. Convert it with pd.to_numeric.")
    row = factor.index[(factor == words[0]).to_numpy()][0]
    return InputError(f"{name} must be numbers, but holds text such as {words[0]!r} (row {row}).")


def drop_unused_levels(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(
        **{name: frame[name].cat.remove_unused_categories() for name in frame if is_factor(frame[name])}
    )


def new_rows(newdata: object, names: Sequence[str]) -> pd.DataFrame:
    """The predictors of the rows to predict."""
    frame = model_frame(as_table(newdata), names)
    gaps = frame.isna().any(axis=1).to_numpy()
    if gaps.any():
        rows = listing(frame.index[gaps], quote=False)
        raise InputError(f"newdata has missing predictors in rows {rows}. Fill or remove them.")
    return frame
