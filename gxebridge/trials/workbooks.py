"""The sheets of xlsx, xls and ods workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from gxebridge.errors import InputError
from gxebridge.formats import limits
from gxebridge.support.files import PathLike
from gxebridge.trials.grid import Grid, Sheets, as_cell, grid_of

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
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
        return grid_of((list(map(as_cell, row)) for row in rows), path, f"{form} workbook, sheet {name!r}")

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
