"""The JSON that a BrAPI server gives: a table of observations or a list of them, in one page or several."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gxebridge.errors import InputError, listing
from gxebridge.trials.grid import Grid, as_cell, grid_of

_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_BETWEEN = re.compile(r"[\s,]*")


@dataclass(frozen=True, eq=False)
class Page:
    header: list[str]
    rows: list[list[str | float]]
    number: int | None  # from 0
    size: int | None
    total_pages: int | None
    total_rows: int | None


def is_json(text: str) -> bool:
    return _START.match(text) is not None


def pages_in(text: str, file: str) -> list[Page]:
    """One response, a list of them, or several one after the other."""
    try:
        return [_page(response, file) for response in _responses(text)]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{file} is JSON, but not a BrAPI table with headerRow, observationVariables and data. "
            "Ask the server for /observations/table, or save the trial as CSV."
        ) from error


def _responses(text: str) -> Iterator[Any]:
    end = 0
    while (start := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = json.JSONDecoder().raw_decode(text, start)
        yield from value if isinstance(value, list) else [value]


def _page(response: Any, file: str) -> Page:
    result = response.get("result", response)
    header, rows = _table(result, file) if "headerRow" in result else _observations(result["data"])
    pagination = (response.get("metadata") or {}).get("pagination") or {}
    counts = (pagination.get(key) for key in ("currentPage", "pageSize", "totalPages", "totalCount"))
    cells = [["" if value is None else as_cell(value) for value in row] for row in rows]
    return Page(list(map(str, header)), cells, *(None if count is None else int(count) for count in counts))


def _table(result: Any, file: str) -> tuple[list[str], list[list[Any]]]:
    variables = result.get("observationVariableNames") or [
        variable.get("observationVariableName") or variable["observationVariableDbId"]
        for variable in result["observationVariables"]
    ]
    header = [*result["headerRow"], *variables]
    widths = {len(row) for row in result["data"]}
    if len(widths) == 1 and "plantNumber" in header:
        # Breedbase's rows go on as its downloads do, with the notes and the management factors, but unnamed.
        unnamed = range(max(widths) - len(header))
        header += [f"management factor {number}" if number else "notes" for number in unnamed]
    if widths - {len(header)}:
        raise InputError(f"In {file}, not every row of data has a value for each of the {len(header)} columns.")
    return header, result["data"]


def _observations(records: list[dict[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    nested = {key for record in records for key, value in record.items() if isinstance(value, dict | list)}
    header = [key for key in dict.fromkeys(key for record in records for key in record) if key not in nested]
    if "value" not in header:
        raise KeyError("value")
    return header, [[record.get(key) for key in header] for record in records]


def grid_of_pages(pages: Sequence[Page], file: str) -> Grid:
    """Pages are joined by the names of their columns. One that is given twice counts once."""
    pages = _distinct(pages)
    header = list(dict.fromkeys(name for page in pages for name in page.header))
    rows: list[Sequence[str | float]] = [header]
    for page in pages:
        by_name = (dict(zip(page.header, row, strict=True)) for row in page.rows)
        rows += page.rows if page.header == header else [[row.get(name, "") for name in header] for row in by_name]
    form = "a BrAPI table in JSON" + (f", in {len(pages)} pages" if len(pages) > 1 else "")
    return replace(grid_of(rows, file, form), first_row=0)


def _distinct(pages: Sequence[Page]) -> list[Page]:
    by_content = {repr((page.number, page.header, page.rows)): page for page in pages}
    return sorted(by_content.values(), key=lambda page: page.number or 0)


def what_is_missing(pages: Sequence[Page], file: str) -> str:
    """A sentence on the pages or rows that the server has and these lack. Empty if they are whole."""
    pages = _distinct(pages)
    for total in dict.fromkeys((page.total_pages, page.total_rows) for page in pages):
        of_one_query = [page for page in pages if (page.total_pages, page.total_rows) == total]
        total_pages, total_rows = total
        rows = sum(len(page.rows) for page in of_one_query)
        # Some servers count observations and not rows, so a single page with room to spare is whole.
        has_room = of_one_query[0].size is not None and (total_rows or 0) <= of_one_query[0].size
        if (total_pages or 0) > len(of_one_query):
            numbers = [page.number for page in of_one_query if page.number is not None]
            given = "one page" if len(of_one_query) == 1 else f"the pages {listing(numbers, quote=False)}"
            return f"{file} holds {given} of {total_pages}, with {rows:,} rows."
        if (total_rows or 0) > rows and not (has_room and total_pages):
            return f"{file} holds {rows:,} of the {total_rows:,} rows that its totalCount gives."
    return ""
