"""From a file of any format to the one table that is meant."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from gxebridge.errors import InputError, listing, suggestion
from gxebridge.formats import limits
from gxebridge.formats.decoding import Decoded, decode
from gxebridge.formats.rds import is_r_data
from gxebridge.support.files import PathLike
from gxebridge.trials import brapi, words, workbooks
from gxebridge.trials.checks.findings import stop_at
from gxebridge.trials.grid import Sheets
from gxebridge.trials.header import find_table, no_data
from gxebridge.trials.rdata_files import r_sheets
from gxebridge.trials.table import Reading, Table, find_column
from gxebridge.trials.text_files import text_grid


def table_in(
    path: PathLike,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    further_pages: Sequence[PathLike] = (),
    accepted: tuple[str, ...] = (),
) -> Table:
    content = limits.file_bytes(path)
    file = ", ".join(Path(name).name.encode(errors="replace").decode() for name in (path, *further_pages))
    new_reading = partial(Reading, file, accepted)
    if not (workbooks.is_workbook(content) or is_r_data(content)):
        if sheet is not None:
            raise InputError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
        decoded = decode(content, path, encoding)
        if brapi.is_json(decoded.text):
            texts = [decoded.text, *(decode(limits.file_bytes(page), page, encoding).text for page in further_pages)]
            return _brapi_table(dict(zip((path, *further_pages), texts, strict=True)), new_reading())
        _refuse_several(further_pages, file)
        return _text_table(decoded, path, separator, new_reading())
    _refuse_several(further_pages, file)
    if encoding is not None or separator is not None:
        raise InputError(f"{path} is not a text file, so it needs no --encoding or --separator.")
    sheets = r_sheets(content, path) if is_r_data(content) else workbooks.workbook_sheets(content, path)
    if sheet is None:
        return _only_table(sheets, new_reading)
    return find_table(sheets[_sheet_named(sheet, sheets, file)](), new_reading())


def _refuse_several(further_pages: Sequence[PathLike], files: str) -> None:
    if further_pages:
        raise InputError(
            f"Only the pages of a BrAPI response can be read together, and not {files}. Paste the tables one below "
            "the other, each with its header."
        )


def _brapi_table(texts: Mapping[PathLike, str], reading: Reading) -> Table:
    pages = [page for path, text in texts.items() for page in brapi.pages_in(text, str(path))]
    missing = brapi.what_is_missing(pages, reading.file)
    if missing:
        reading.add("pages", f"{missing} Give all the pages together, or ask the server for a larger pageSize.")
        stop_at(reading.findings)  # at once, so that no part of a trial passes for the whole
    return find_table(brapi.grid_of_pages(pages, reading.file), reading)


def _text_table(decoded: Decoded, path: PathLike, separator: str | None, reading: Reading) -> Table:
    table = find_table(text_grid(decoded, path, separator), reading)
    in_doubt = [text for text in table.grid.texts if not text.isascii()] if decoded.is_a_guess else []
    if in_doubt:
        reading.add(
            "cells",
            f"The file is not Unicode, and was read as {decoded.encoding}. Check the labels that rest on that guess: "
            f"{listing(in_doubt, 12)}. Name the file's encoding to correct or confirm it.",
        )
    return table


def _sheet_named(wanted: str | int, sheets: Sheets, file: str) -> str:
    """By its name or, failing that, by its position from 1. R's `trials$plots` may be called `plots`."""
    in_lists = [name for name in sheets if name.endswith(f"${wanted}")] if wanted not in sheets else []
    if len(in_lists) > 1:
        raise InputError(f"{file} has several tables called {wanted!r}: {listing(in_lists)}. Choose one with --sheet.")
    if in_lists:
        return in_lists[0]
    try:
        return find_column(wanted, sheets, {name: i for i, name in enumerate(sheets)}, "")
    except InputError:
        raise InputError(
            f"{file} has no sheet {wanted!r}.{suggestion(wanted, sheets)} Its sheets are {listing(sheets, 30)}."
        ) from None


def _only_table(sheets: Sheets, new_reading: Callable[[], Reading]) -> Table:
    """Empty sheets and sheets of notes leave no doubt about which is meant."""
    file = new_reading().file
    tables = {}
    for name, read in sheets.items():
        grid = read()
        try:
            tables[name] = find_table(grid, new_reading())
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
        table.reading.add("layout", f"Sheets with no table of plots: {listing(others)}.")
    return table


def _may_hold_plots(table: Table) -> bool:
    """Two columns are more often a list such as "Rainfall, 300"."""
    names_genotypes = "genotype" in map(words.kind_of, table.columns)
    least_columns = 2 if names_genotypes else 3
    return len(table.columns) >= least_columns and any(map(table.is_numeric, table.columns))
