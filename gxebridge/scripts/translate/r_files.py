"""The objects in R's rds and RData files, in the forms that a translated script gives them. Nothing in them is run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from gxebridge.errors import GxEError, listing
from gxebridge.formats import limits
from gxebridge.formats.rds import ATOMIC, RObject, is_workspace, parse
from gxebridge.models.relationships import labelled_sparse
from gxebridge.validation.r_fits import as_fit

RDS_OBJECT = "object"  # the name given to the one object of an rds file
_PLAIN_CLASSES = {*ATOMIC, "factor", "ordered", "mcmc", "matrix", "array", "AsIs"}


@dataclass(frozen=True)
class Unreadable:
    """Stands for an object that has no counterpart here."""

    reason: str


def read_objects(path: Path) -> dict[str, Any]:
    """By name. A data frame or a matrix is a DataFrame, a vector a Series or one value, and a fit a Fit."""
    return {name: converted(item, path) for name, item in read_named(path).items()}


def read_named(path: Path) -> dict[str, RObject]:
    content = limits.file_bytes(path)
    top = parse(content, path)
    return dict(top.value) if is_workspace(content) else {RDS_OBJECT: top}


def converted(item: RObject, path: Path) -> Any:
    classes = set(item.classes)
    try:
        if classes & {"MCMCglmm", "stanreg"}:
            return as_fit(item, path)
    except GxEError as error:
        return Unreadable(str(error))
    if "data.frame" in classes:
        return _table(item)
    if classes & {"dgCMatrix", "dsCMatrix"}:
        return _sparse(item)
    if classes == {"list"}:
        return _list(item, path)
    if item.type in ATOMIC and classes <= _PLAIN_CLASSES and len(item["dim"].value) in (0, 2):
        return _matrix(item) if item["dim"] else _vector(item)
    return Unreadable(f"it is an R object of class {item.classes[0]}") if item else None


def _typed(values: pd.Series, item: RObject) -> pd.Series:
    """Integers are floats, unless one is so round that as a float its text would be 1e+05."""
    if item.classes != ["integer"] or not ((values % 100_000 == 0) & (values != 0)).any():
        return values
    return values.astype("Int64" if values.isna().any() else int)


def _vector(item: RObject) -> Any:
    values = _typed(item.series(), item)
    if len(values) == 1 and "factor" not in item.classes:
        return values.tolist()[0]
    return values.set_axis(item["names"].value) if item["names"] else values


def _matrix(item: RObject) -> pd.DataFrame:
    cells = item.series().to_numpy().reshape(item["dim"].value, order="F")
    return pd.DataFrame(cells, item.labels(0) or None, item.labels(1) or None)


def _table(item: RObject) -> pd.DataFrame | Unreadable:
    table = item.table()
    if len(table.columns) < len(item.value):
        others = [name for name in item.attributes["names"].value if name not in table]
        return Unreadable(f"it has lists or matrices for columns: {listing(others)}")
    for place, column in enumerate(item.value):
        table.isetitem(place, _typed(table.iloc[:, place], column).array)
    return table.set_axis(item.row_names())


def _sparse(item: RObject) -> pd.DataFrame:
    entries = (item["x"].array(), item["i"].value.astype(int), item["p"].value.astype(int))
    matrix = sparse.csc_array(entries, tuple(item["Dim"].value.astype(int)))
    if "dsCMatrix" in item.classes:  # it holds one triangle
        matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
    rows, columns = (labels.value or None for labels in item["Dimnames"].value)
    return labelled_sparse(matrix, rows, columns)


def _list(item: RObject, path: Path) -> list[Any] | dict[str | int, Any]:
    values = [converted(element, path) for element in item.value]
    if "names" not in item.attributes:
        return values
    entries: dict[str | int, Any] = {}
    for position, (name, value) in enumerate(zip(item.attributes["names"].value, values, strict=True), 1):
        entries[name if name and name not in entries else position] = value
    return entries
