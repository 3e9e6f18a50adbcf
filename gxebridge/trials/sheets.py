"""From a file of any format to the one table that is meant."""

from pathlib import Path

from gxebridge._files import PathLike
from gxebridge.errors import InputError, listing, suggestion
from gxebridge.trials import limits, words, workbooks
from gxebridge.trials.decoding import decode
from gxebridge.trials.grid import Sheets
from gxebridge.trials.header import find_table, no_data
from gxebridge.trials.rdata_files import r_sheets
from gxebridge.trials.rds import is_r_data
from gxebridge.trials.table import Table, find_column
from gxebridge.trials.text_files import text_grid


def table_in(
    path: PathLike, *, sheet: str | None = None, encoding: str | None = None, separator: str | None = None
) -> Table:
    content = limits.file_bytes(path)
    file = Path(path).name.encode(errors="replace").decode()
    if not (workbooks.is_workbook(content) or is_r_data(content)):
        if sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
        return _text_table(content, path, file, encoding, separator)
    if encoding is not None or separator is not None:
        raise InputError(f"{path} is not a text file, so it needs no --encoding or --separator.")
    sheets = r_sheets(content, path) if is_r_data(content) else workbooks.workbook_sheets(content, path)
    if sheet is None:
        return _only_table(sheets, file)
    return find_table(sheets[_sheet_named(sheet, sheets, file)](), file)


def _text_table(content: bytes, path: PathLike, file: str, encoding: str | None, separator: str | None) -> Table:
    decoded = decode(content, path, encoding)
    table = find_table(text_grid(decoded, path, separator), file)
    in_doubt = [text for text in table.grid.texts if not text.isascii()] if decoded.is_a_guess else []
    if in_doubt:
        table.reading.warnings.append(
            f"The file is not Unicode, and was read as {decoded.encoding}. Check the labels that rest on that guess: "
            f"{listing(in_doubt, 12)}. Name the --encoding to correct or confirm it."
        )
    return table


def _sheet_named(wanted: str | int, sheets: Sheets, file: str) -> str:
    """By its name or, failing that, by its position from 1."""
    try:
        return find_column(wanted, sheets, {name: i for i, name in enumerate(sheets)}, "")
    except InputError:
        raise InputError(
            f"{file} has no sheet {wanted!r}.{suggestion(wanted, sheets)} Its sheets are {listing(sheets, 30)}."
        ) from None


def _only_table(sheets: Sheets, file: str) -> Table:
    """Empty sheets and sheets of notes leave no doubt about which is meant."""
    tables = {}
    for name, read in sheets.items():
        grid = read()
        try:
            tables[name] = find_table(grid, file)
        except InputError:
            continue
    if not tables:
        raise no_data(file)
    chosen = [name for name, table in tables.items() if _may_hold_plots(table)] or list(tables)
    if len(chosen) > 1:
        raise InputError(f"{file} has data in several sheets: {listing(chosen, 30)}. Choose one with --sheet.")
    table = tables[chosen[0]]
    others = [name for name in sheets if name != chosen[0]]
    if others:
        table.reading.remarks.append(f"Sheets with no table of plots: {listing(others)}.")
    return table


def _may_hold_plots(table: Table) -> bool:
    """Two columns are more often a list such as "Rainfall, 300"."""
    names_genotypes = "genotype" in map(words.kind_of, table.columns)
    least_columns = 2 if names_genotypes else 3
    return len(table.columns) >= least_columns and any(map(table.is_numeric, table.columns))
