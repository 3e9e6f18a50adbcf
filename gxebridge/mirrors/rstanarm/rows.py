"""The rows that are fitted, and the arguments that give each a value: `weights`, `offset` and `subset`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gxebridge.errors import InputError, listing, missing_column
from gxebridge.models.frame import drop_unused_levels, model_frame
from gxebridge.models.mixed.model import OFFSET
from gxebridge.results.provenance import Notes

RowValues = str | ArrayLike | None  # the name of a column, or a value for each row


@dataclass(frozen=True, eq=False)
class ByRow:
    weights: RowValues = None
    offset: RowValues = None
    subset: RowValues = None


def fitted_rows(
    table: pd.DataFrame, columns: list[str], given: ByRow, notes: Notes
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The model's frame and the weights, for the rows of the subset that have no gap."""
    chosen = np.ones(len(table), dtype=bool) if given.subset is None else _subset(table, given.subset)
    frame = model_frame(table[chosen], columns)
    if given.offset is not None:
        frame[OFFSET] = numbers_by_row(table, given.offset, "offset", chosen)
    complete = frame.notna().to_numpy().all(axis=1)
    weights = None
    if given.weights is not None:
        weights = _checked_weights(numbers_by_row(table, given.weights, "weights", chosen), frame.index)
        complete &= ~np.isnan(weights)
        weights = weights[complete]
    if not complete.any():
        raise InputError(f"No row has a value in all of {listing(columns)}.")
    if not complete.all():
        rows = listing(frame.index[~complete], quote=False)
        notes.warn(f"{(~complete).sum()} of {len(frame)} rows have missing values and are left out: {rows}.")
    return drop_unused_levels(frame[complete]), weights


def numbers_by_row(table: pd.DataFrame, given: Any, name: str, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Those of the `chosen` rows, with NaN where one is missing."""
    column = _column(table, given, name)
    try:
        values = column.to_numpy(dtype=float, na_value=np.nan)[chosen]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from error
    if np.isinf(values).any():
        rows = listing(table.index[chosen][np.isinf(values)], quote=False)
        raise InputError(f"{name} must be finite. See rows {rows}.")
    return values


def _column(table: pd.DataFrame, given: Any, name: str) -> pd.Series:
    if isinstance(given, str):
        if given not in table.columns:
            raise missing_column(given, f"the {name}", table.columns)
        return table[given]
    if isinstance(given, pd.Series) and not given.index.equals(table.index):
        raise InputError(f"{name} is a Series whose index is not the data's. Align it, or pass an array.")
    if np.ndim(given) != 1 or len(given) != len(table):
        plural = name if name.endswith("s") else f"values of {name}"
        raise InputError(f"There are {np.size(given)} {plural} for {len(table)} rows. Give one for each row.")
    return pd.Series(given)


def _subset(table: pd.DataFrame, given: Any) -> np.ndarray:
    """As in R, a row whose value is missing is left out."""
    column = _column(table, given, "subset").convert_dtypes()
    if not pd.api.types.is_bool_dtype(column):
        raise InputError("subset must be True or False for each row, as in data['year'] > 2020.")
    if not column.any():
        raise InputError("subset is true in no row.")
    return column.to_numpy(dtype=bool, na_value=False)


def _checked_weights(weights: np.ndarray, rows: pd.Index) -> np.ndarray:
    if (weights < 0).any() or not np.nansum(weights):
        where = f" See rows {listing(rows[weights < 0], quote=False)}." if (weights < 0).any() else ""
        raise InputError(f"weights must be finite, not negative, and not all zero.{where}")
    return weights
