"""A Result's tables as a workbook."""

import io
import math
from pathlib import Path

import pandas as pd
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from gxebridge.errors import warn
from gxebridge.results.result import Result

MOST_ROWS = 1_048_575  # that Excel has below a header


def write_workbook(result: Result, path: Path) -> None:
    """A sheet per table, and a last one with the conclusion and notes."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        notes = pd.DataFrame({"conclusion and notes": [*result.conclusion.split("\n"), *result.notes]})
        for name, table in (*result.tables.items(), ("notes", notes)):
            if len(table) > MOST_ROWS:
                warn(f"The workbook holds the first {MOST_ROWS:,} rows of {name!r}. The CSV file has all of them.")
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for position, (header, column) in enumerate(table.head(MOST_ROWS).items()):
                longest = 0 if column.dtype.kind in "biuf" else max(map(len, map(str, column.unique())), default=0)
                sheet.set_column(position, position, min(max(12, len(header), longest) + 2, 120))
                sheet.write_string(0, position, header, bold)
                _write_column(sheet, position, column)
    path.write_bytes(content.getbuffer())


def _write_column(sheet: Worksheet, position: int, column: pd.Series) -> None:
    for row, (value, missing) in enumerate(zip(column.tolist(), column.isna().tolist(), strict=True), start=1):
        if missing or value == "":
            continue
        if isinstance(value, bool):
            sheet.write_boolean(row, position, value)
        elif isinstance(value, str) or math.isinf(value):
            _write_text(sheet, row, position, str(value))
        else:
            sheet.write_number(row, position, value)


def _write_text(sheet: Worksheet, row: int, position: int, text: str) -> None:
    """Never as a formula or a link. XlsxWriter would take text within <r> and </r> for its own markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, position, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, position, text)
