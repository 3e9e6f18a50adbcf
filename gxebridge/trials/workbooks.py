"""The sheets of xlsx, xls and ods workbooks, and the data frames of R's files."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from gxebridge._files import PathLike
from gxebridge._labels import label
from gxebridge.errors import InputError
from gxebridge.trials import limits, rdata_files
from gxebridge.trials.grid import Grid, grid_of, tidy
from gxebridge.trials.rdata_files import pairs, vector

Sheets = dict[str, Callable[[], Grid]]  # by name; a sheet is read only when it is wanted
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNCOMPUTED = re.compile(rb'(<c r="\w+")[^<>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLE))


def workbook_sheets(content: bytes, path: PathLike) -> Sheets:
    import python_calamine as calamine

    def read(name: str) -> Grid:
        with _explained(path):
            sheet = book.get_sheet_by_name(name)
            last_row, last_column = sheet.end or (0, 0)
            limits.check_shape(last_row + 1, last_column + 1, path)
            rows = sheet.to_python(skip_empty_area=False)
        return grid_of((list(map(_cell, row)) for row in rows), path, f"{form} workbook, sheet {name!r}")

    with _explained(path):
        form, content = ("xls", content) if content.startswith(_OLE) else _unzipped(content, path)
        book = calamine.load_workbook(io.BytesIO(content))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    return {name: partial(read, name) for name in names}


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # a panic in calamine's Rust is no Exception
        if "limit exceeded" in str(error):
            raise InputError(
                f"A sheet of {path} spans more than {limits.MOST_CELLS:,} cells, which is the limit. "
                "Delete the stray cells far from the table, or copy the table to a new workbook."
            ) from error
        raise InputError(
            f"{path} is damaged, has a password, or is not an xlsx, xls or ods workbook ({error}). "
            "Open it and save it again as xlsx or CSV."
        ) from error


def _unzipped(content: bytes, path: PathLike) -> tuple[str, bytes]:
    """The workbook with its errors and uncomputed formulas as text. calamine would take both for empty cells."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(copy, "w") as target:
        limits.check_bytes(sum(member.file_size for member in source.infolist()), path)
        for member in source.infolist():
            with source.open(member) as file:
                part = file.read(member.file_size)
            if "worksheets/" in member.filename:
                part = _UNCOMPUTED.sub(_formula_as_text, part.replace(b' t="e"', b' t="str"'))
            target.writestr(member.filename, part)
        form = "ods" if "content.xml" in source.namelist() else "xlsx"
    return form, copy.getvalue()


def _formula_as_text(cell: re.Match[bytes]) -> bytes:
    computed = b' t="str"' in cell[0]  # to empty text
    return cell[0] if computed else cell[1] + b' t="inlineStr"><is><t>=' + cell[2] + b"</t></is></c>"


def _cell(value: Any) -> Any:
    if type(value) in (str, float, int):
        return value
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.date) else label(value)


def r_sheets(content: bytes, path: PathLike) -> Sheets:
    """The data frames and matrices in the file, or in a list that it holds."""
    top = rdata_files.parse(content, path).object
    found: Sheets = {}
    try:
        objects = dict(pairs(top)) if content.startswith(b"RD") else {"data": top}
        for node in list(objects.values()):
            attributes = dict(pairs(node.attributes))
            if node.info.type.name == "VEC" and "names" in attributes and "class" not in attributes:
                objects |= dict(zip(vector(attributes["names"]), node.value, strict=True))
        for name, node in objects.items():
            attributes = dict(pairs(node.attributes))
            if "row.names" in attributes or ("dimnames" in attributes and len(attributes["dim"].value) == 2):
                found[name] = partial(_r_grid, name, node, path)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise rdata_files.damaged(path, error) from error
    if not found:
        raise InputError(f"{path} holds no data frame. In R, save the trial's data frame with saveRDS().")
    return found


def _r_grid(name: str, node: Any, path: PathLike) -> Grid:
    try:
        attributes, levels = dict(pairs(node.attributes)), {}
        if "row.names" in attributes:
            row_names, header = attributes["row.names"], vector(attributes["names"])
            columns = [vector(column) for column in node.value]
            for title, column in zip(header, node.value, strict=True):
                if order := dict(pairs(column.attributes)).get("levels"):
                    levels[tidy(title)] = [tidy(level) for level in vector(order)]
        else:
            row_names, column_names = attributes["dimnames"].value
            header, values, height = vector(column_names), vector(node), int(attributes["dim"].value[0])
            columns = [values[start : start + height] for start in range(0, len(values), height)]
        if row_names.info.type.name == "STR":
            header, columns = ["", *header], [vector(row_names), *columns]
        rows = [header, *(list(map(_cell, row)) for row in zip(*columns, strict=True))]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{name!r} in {path} is damaged, or has columns that are lists or matrices. "
            "In R, save a data frame of plain columns."
        ) from error
    return replace(grid_of(rows, path, f"R data, object {name!r}"), first_row=0, levels=levels)
