"""The tables in R's rds and RData files."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.formats import rds
from gxebridge.formats.rds import RObject
from gxebridge.support.files import PathLike
from gxebridge.trials.grid import Grid, Sheets, as_cell, grid_of, tidy

_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
_NA_INTEGER64 = -(2**63)


def r_sheets(content: bytes, path: PathLike) -> Sheets:
    """The data frames and matrices in the file, or in a list that it holds."""
    top = rds.parse(content, path)
    try:
        objects = dict(top.value) if rds.is_workspace(content) else {"data": top}
        for name, outer in list(objects.items()):
            if outer.classes == ["list"]:
                objects |= _elements(outer, f"{name}$" if rds.is_workspace(content) else "")
        tables = {name: item for name, item in objects.items() if _is_data_frame(item) or _is_named_matrix(item)}
    except _MALFORMED as error:
        raise rds.damaged(path, error) from error
    if not tables:
        raise InputError(f"{path} holds no data frame. In R, save the trial's data frame with saveRDS().")
    return {name: partial(_grid, name, table, path) for name, table in tables.items()}


def _elements(outer: RObject, prefix: str) -> dict[str, RObject]:
    """Under names that no two share. One with no name of its own gets its number."""
    names = outer["names"].value or [""] * len(outer.value)
    times = Counter(names)
    return {
        f"{prefix}{name if name and times[name] == 1 else f'{name}[[{number}]]'}": element
        for number, (name, element) in enumerate(zip(names, outer.value, strict=True), start=1)
    }


def _is_data_frame(item: RObject) -> bool:
    return "row.names" in item.attributes


def _is_named_matrix(item: RObject) -> bool:
    return "dimnames" in item.attributes and len(item.attributes["dim"].value) == 2


def _grid(name: str, table: RObject, path: PathLike) -> Grid:
    levels = {}
    try:
        if _is_data_frame(table):
            row_names = table.attributes["row.names"]
            header = _cells(table.attributes["names"])
            columns = [_cells(column) for column in table.value]
            for title, column in zip(header, table.value, strict=True):
                if "levels" in column.attributes:
                    levels[tidy(str(title))] = [tidy(str(level)) for level in _cells(column["levels"])]
        else:
            row_names, column_names = table.attributes["dimnames"].value
            header = _cells(column_names)
            cells = _cells(table)
            height = int(table.attributes["dim"].value[0])
            columns = [cells[start : start + height] for start in range(0, len(cells), height)]
        if row_names.type == "character":
            header = ["", *header]
            columns = [_cells(row_names), *columns]
        rows = [header, *(list(map(as_cell, row)) for row in zip(*columns, strict=True))]
    except _MALFORMED as error:
        raise InputError(
            f"{name!r} in {path} is damaged, or has columns that are lists or matrices. "
            "In R, save a data frame of plain columns."
        ) from error
    return replace(grid_of(rows, path, f"R data, object {name!r}"), first_row=0, levels=levels)


def _cells(vector: RObject) -> list[str | float]:
    """A vector's values as R prints them, with "" for NA."""
    declared_missing = vector["na_values"].value  # by SPSS, through the package haven
    if vector.type == "character":
        return ["" if text is None or text in declared_missing else text for text in vector.value]
    if vector.type not in ("logical", "integer", "numeric"):
        raise TypeError(f"an R {vector.type} is no plain vector")
    if "integer64" in vector.classes:
        return ["" if whole == _NA_INTEGER64 else str(whole) for whole in _integers64(vector)]
    numbers = vector.array().ravel("F")
    missing = np.isnan(numbers) | np.isin(numbers, declared_missing)
    if vector["na_range"]:
        least, greatest = vector["na_range"].array()
        missing |= (numbers >= least) & (numbers <= greatest)
    present = numbers[~missing]
    cells = np.full(len(numbers), "", dtype=object)
    if "levels" in vector.attributes:
        cells[~missing] = np.array(_cells(vector["levels"]), dtype=object)[present.astype(int) - 1]
    elif "Date" in vector.classes:
        cells[~missing] = present.astype(int).astype("datetime64[D]").astype(str).tolist()
    elif "POSIXct" in vector.classes:
        cells[~missing] = _times(present, next(iter(vector["tzone"].value), None) or "UTC")
    elif vector.type == "logical":
        cells[~missing] = present.astype(bool).tolist()
    else:
        cells[~missing] = present.tolist()
    return cells.tolist()


def _integers64(vector: RObject) -> list[int]:
    """The package bit64 keeps each in the bytes of a double."""
    return vector.value.view(vector.value.dtype.str.replace("f", "i")).tolist()


def _times(seconds: np.ndarray, zone: str) -> list[str]:
    """A time that names no zone is shown in UTC, as the file does not say where it was written."""
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone)
    return [time.removesuffix(" 00:00:00") for time in times.strftime("%Y-%m-%d %H:%M:%S")]
