"""Read a trial file with every cell as text, so that `1.10` stays apart from `1.1` and `NA` can be a name."""

import csv
import io
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from gxebridge._files import PathLike
from gxebridge._labels import label
from gxebridge.errors import InputError, listing

Rows = list[tuple[int, list[str]]]  # each with its number in the file


def read_table(path: PathLike, sheet: str | None = None) -> pd.DataFrame:
    """The table in a CSV or xlsx file. Its index holds the row numbers that a spreadsheet shows."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    if content.startswith(b"PK\x03\x04"):
        rows = _workbook_rows(content, path, sheet)
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
    else:
        rows = _text_rows(content, path)
    return _table(rows, path)


def _filled(rows: Iterable[Sequence[str]]) -> Rows:
    stripped = ([cell.strip() for cell in row] for row in rows)
    return [(number, row) for number, row in enumerate(stripped, start=1) if any(row)]


def _text_rows(content: bytes, path: PathLike) -> Rows:
    if b"\0" in content:
        raise InputError(f"{path} is neither CSV nor xlsx. Save it as 'CSV UTF-8' or as an xlsx workbook.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} is not UTF-8 text (see line {line}). Save it as 'CSV UTF-8' or xlsx.") from None
    header = text.lstrip().partition("\n")[0]
    try:
        return _filled(csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=header.count), strict=True))
    except csv.Error as error:
        raise InputError(f"{path} can't be read as CSV: {error}. Check that its quotation marks pair up.") from error


def _workbook_rows(content: bytes, path: PathLike, sheet: str | None) -> Rows:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{path} is damaged, or is not an xlsx workbook. Save it as xlsx or CSV.") from error
    sheets = {}
    for page in book.worksheets:
        if sheet in (None, page.title):
            page.reset_dimensions()  # some programs state the sheet's size wrongly
            if rows := _filled(["" if v is None else label(v) for v in row] for row in page.values):
                sheets[page.title] = rows
    if sheet is not None and sheet not in book.sheetnames:
        raise InputError(f"{path} has no sheet {sheet!r}. Its sheets are {listing(book.sheetnames)}.")
    if len(sheets) > 1:
        raise InputError(f"{path} has data in several sheets: {listing(sheets)}. Choose one with --sheet.")
    return next(iter(sheets.values()), [])


def _table(rows: Rows, path: PathLike) -> pd.DataFrame:
    if len(rows) < 2:
        raise InputError(f"{path} has no data. It needs a row of column names, then a row per plot.")
    (_, header), *body = rows
    width = max(i for i, name in enumerate(header) if name) + 1
    for number, row in body:
        if any(row[width:]):
            raise InputError(
                f"Row {number} of {path} has more values than the header has names ({width}). The first row "
                "must name every column; in a comma-separated file, decimals need a point."
            )
    names = [name or f"column {i + 1}" for i, name in enumerate(header[:width])]
    cells = [(row + [""] * width)[:width] for _, row in body]
    return pd.DataFrame(cells, pd.Index([number for number, _ in body], name="row"), names, dtype=str)
