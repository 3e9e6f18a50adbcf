"""A translated script's values as JSON, and back. Each is a pair of its kind and its content, and none holds code."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.models.relationships import labelled_sparse
from gxebridge.results.fit import Fit

Json: TypeAlias = Any
SavedFit: TypeAlias = Fit | LmerFit


def to_plain(value: object, name_of_fit: Callable[[SavedFit], str]) -> Json:
    """A fit has a file of its own, which `name_of_fit` writes."""

    def plain(value: Any) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if value is pd.NA:
            return ["NA", None]
        if isinstance(value, SavedFit):
            return ["fit", name_of_fit(value)]
        if isinstance(value, list | range):
            return ["list", list(map(plain, value))]
        if isinstance(value, tuple):
            return ["tuple", list(map(plain, value))]
        if isinstance(value, dict):
            return ["dict", list(map(plain, value.items()))]
        if isinstance(value, SimpleNamespace):
            return ["namespace", plain(vars(value))]
        if is_dataclass(value):
            return ["namespace", plain({field.name: getattr(value, field.name) for field in fields(value)})]
        kind, parts = _parts(value)
        return [kind, list(map(plain, parts))]

    return plain(value)


def _parts(value: object) -> tuple[str, list[object]]:
    """The arguments from which the function of that kind in `_MAKERS` makes the value again."""
    if isinstance(value, np.ndarray):
        return "array", [value.ravel().tolist(), str(value.dtype), value.shape]
    if isinstance(value, pd.Categorical):
        return "factor", [value.codes, value.categories, bool(value.ordered)]
    if isinstance(value, pd.arrays.NumpyExtensionArray) and not isinstance(value.dtype, pd.StringDtype):
        return _parts(value.to_numpy())
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return "column", [value.tolist(), str(value.dtype)]
    if isinstance(value, pd.RangeIndex):
        return "row numbers", [value.start, value.stop, value.step, value.name]
    if isinstance(value, pd.Index):
        return "index", [[value.get_level_values(level).array for level in range(value.nlevels)], list(value.names)]
    if isinstance(value, pd.Series):
        return "vector", [value.array, value.index, value.name]
    if isinstance(value, pd.DataFrame) and value.size and hasattr(value, "sparse"):
        cells = value.sparse.to_coo()
        return "sparse matrix", [cells.data, cells.row, cells.col, value.index, value.columns]
    if isinstance(value, pd.DataFrame):
        return "table", [[column.array for _, column in value.items()], value.index, value.columns]
    raise TypeError(f"a {type(value).__name__} is no fit, table, matrix, vector or list")


def _index(levels: list[np.ndarray], names: list[str | None]) -> pd.Index:
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return pd.Index(levels[0], dtype=levels[0].dtype, name=names[0])


def _table(columns: list[np.ndarray], rows: pd.Index, names: pd.Index) -> pd.DataFrame:
    by_position = {position: pd.Series(column, dtype=column.dtype) for position, column in enumerate(columns)}
    return pd.DataFrame(by_position, range(len(rows))).set_axis(rows).set_axis(names, axis=1)


def _sparse(cells: np.ndarray, row: np.ndarray, column: np.ndarray, rows: pd.Index, names: pd.Index) -> pd.DataFrame:
    return labelled_sparse(sparse.coo_array((cells, (row, column)), (len(rows), len(names))), rows, names)


_MAKERS: dict[str, Callable[..., object]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda *pairs: dict(pairs),
    "array": lambda cells, dtype, shape: np.array(cells, dtype).reshape(shape),
    "factor": pd.Categorical.from_codes,
    "column": pd.array,
    "row numbers": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "index": _index,
    "vector": lambda cells, index, name: pd.Series(cells, index, cells.dtype, name),
    "sparse matrix": _sparse,
    "table": _table,
}


def from_plain(stored: Json, fit_named: Callable[[str], SavedFit]) -> Any:
    if not isinstance(stored, list):
        return stored
    kind, content = stored
    if kind == "NA":
        return pd.NA
    if kind == "fit":
        return fit_named(content)
    if kind == "namespace":
        return SimpleNamespace(**from_plain(content, fit_named))
    return _MAKERS[kind](*(from_plain(part, fit_named) for part in content))
