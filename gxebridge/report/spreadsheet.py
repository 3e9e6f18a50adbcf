"""A Result's tables as a workbook."""

import math
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from gxebridge._files import PathLike, replacing
from gxebridge.results.result import Result


def write_workbook(result: Result, path: PathLike) -> None:
    """A sheet per table, and a last one with the conclusion and notes."""
    book = Workbook(write_only=True)
    notes = pd.DataFrame({"conclusion and notes": [*result.conclusion.split("\n"), *result.notes]})
    for name, table in (*result.tables.items(), ("notes", notes)):
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for position, (header, column) in enumerate(table.items(), start=1):
            longest = 0 if column.dtype.kind in "biuf" else max(map(len, map(str, column.unique())), default=0)
            sheet.column_dimensions[get_column_letter(position)].width = min(max(12, len(header), longest) + 2, 120)
        headers = [_cell(sheet, header) for header in table.columns]
        for cell in headers:
            cell.font = Font(bold=True)
        sheet.append(headers)
        for row in table.astype(object).itertuples(index=False):
            sheet.append([_cell(sheet, value) for value in row])
    with replacing(path) as temporary:
        book.save(temporary)


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, float) and math.isinf(value):
        value = str(value)
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
    cell.data_type = "s"  # or a genotype named =1+1 would be a formula
    return cell
