"""Find a pedigree in a sheet: its header, if it has one, and the columns of the individuals and their parents."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.support.labels import is_unknown_parent
from gxebridge.trials.markers import headers
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.sheet import Sheet

_TOP = 30  # rows, among which a header must be
_CROSS = re.compile(r"\s*/+\s*|\s+[xX×]\s+")


@dataclass(frozen=True)
class Entry:
    row: int  # as the user counts
    individual: str
    parents: tuple[str, str]  # as written


def entries_in(sheet: Sheet, tested: Tested) -> list[Entry]:
    cells = {row: sheet.cells(sheet.codes[row]) for row in np.flatnonzero(sheet.codes.any(axis=1)).tolist()}
    header = 0 if sheet.is_frame else _header_row(cells, tested)
    rows = _rows_of_individuals(cells, header, tested)
    if not rows:
        raise InputError(f"There are no individuals in {sheet.source}.")
    titles = [""] * sheet.codes.shape[1]
    if header is not None:
        if header in cells and not headers.names_genotypes(cells[header][0]):
            sheet.align_header(header, np.array(rows))
        titles = sheet.cells(sheet.codes[header])
    columns = [[cells[row][column] for row in rows] for column in range(len(titles))]
    used = [column for column, title in enumerate(titles) if title or any(columns[column])]
    if header is not None and sheet.lengths is not None:
        _refuse_long_rows(sheet, titles, rows)
    individuals, parents = _choose(titles, columns, used, tested, sheet.source)
    if len(parents) == 1:
        pairs = [_parents_of(cross, sheet.source) for cross in columns[parents[0]]]
    else:
        pairs = list(zip(columns[parents[0]], columns[parents[1]], strict=True))
    numbers = [row + (not sheet.is_frame) for row in rows]
    return list(map(Entry, numbers, columns[individuals], pairs))


def _header_row(cells: dict[int, list[str]], tested: Tested) -> int | None:
    """A header's words are no individuals: they are not in the trial, and do not recur as parents."""
    distinct_rows = {tuple(row) for row in cells.values()}
    times = Counter(cell for row in distinct_rows for cell in row)
    usual = np.median([sum(map(bool, row)) for row in cells.values()])

    def is_fresh(row: list[str]) -> bool:
        return all(times[cell] == 1 and cell not in tested and not is_unknown_parent(cell) for cell in row if cell)

    top = [(position, row) for position, row in list(cells.items())[:_TOP] if sum(map(bool, row)) > 1]
    for position, row in top:
        if any(headers.names_dams(cell) or headers.names_sires(cell) for cell in row) and is_fresh(row):
            return position
    for position, row in top:
        if sum(map(bool, row)) >= usual:
            first = next(filter(None, row))
            is_a_word = first == "V1" or not any(map(str.isdigit, first))  # R calls its columns V1, V2, …
            return position if is_fresh(row) and is_a_word else None
    return None


def _rows_of_individuals(cells: dict[int, list[str]], header: int | None, tested: Tested) -> list[int]:
    """Without titles, notes and repeats of the header. A founder's row may hold its name alone."""
    parents = {cell for row in cells.values() for cell in row[1:]}

    def is_note(row: list[str]) -> bool:
        first, *others = row
        is_known = first in tested or first in parents
        is_a_remark = first.startswith(("#", "```")) or first.endswith(":") or (" " in first and not any(others))
        return is_a_remark and not is_known

    if header is not None:
        cells = {position: row for position, row in cells.items() if position > header and row != cells.get(header)}
    return [position for position, row in cells.items() if not is_note(row)]


def _refuse_long_rows(sheet: Sheet, titles: list[str], rows: list[int]) -> None:
    """Where spaces separate the cells, a name with a space in it pushes the parents along."""
    width = max(column for column, title in enumerate(titles) if title) + 1
    long_rows = [row for row in rows if sheet.codes[row, width:].any()]
    if long_rows and len(long_rows) < len(rows):
        raise InputError(
            f"Row {long_rows[0] + 1} of {sheet.source} has more cells than the header. Name every column, and put "
            "quotation marks around a name that holds the separator."
        )


def _choose(
    titles: list[str], columns: list[list[str]], used: list[int], tested: Tested, source: str
) -> tuple[int, list[int]]:
    """The column of the individuals, and the one or two of their parents."""
    dams = [column for column in used if headers.names_dams(titles[column])]
    sires = [column for column in used if headers.names_sires(titles[column])]
    others = [column for column in used if column not in (*dams, *sires)]
    if not others or len(used) < 2:
        raise InputError(f"A pedigree has columns for individual, dam and sire, and {source} lacks some.")

    def names_in(column: int) -> set[str]:
        return {name for name in columns[column] if not is_unknown_parent(name)}

    def referring(candidates: list[int], individuals: int) -> list[int]:
        return [column for column in candidates if column != individuals and names_in(column) & names_in(individuals)]

    def merit(column: int) -> tuple[bool, bool, bool, int, bool]:
        is_distinct = 2 * len(set(columns[column])) > len(columns[column])
        may_count = len(used) > 3 and column == used[0] and column + 1 in others
        only_counts = may_count and headers.keeps_row_numbers(titles[column], columns[column])
        is_referred_to = column == used[0] and not any(titles) and bool(referring(used, column))
        known = tested.count_among(columns[column])
        return is_distinct, known > 0, is_referred_to or not only_counts, known, headers.names_genotypes(titles[column])

    individuals = max(others, key=merit)
    if dams and sires:
        # A database may give the parents' numbers beside their names.
        return individuals, [(referring(named, individuals) or _in_words(named, columns))[0] for named in (dams, sires)]
    unnamed = [column for column in others if column > individuals and not headers.describes_samples(titles[column])]
    candidates = sorted([*dams[:1], *sires[:1], *unnamed])
    if len(candidates) > 2:
        first_two = candidates[:2]
        are_parents = referring(candidates, individuals)
        if len(are_parents) == 2:
            return individuals, are_parents
        if not (set(are_parents) <= set(first_two) or set(first_two) <= set(are_parents)) or any(titles):
            candidates = []
    if not candidates:
        raise InputError(
            f"It is not clear which columns of {source} hold the parents. Head them 'dam' and 'sire'."
            + (f" The columns are {listing(filter(None, titles), 12)}." if any(titles) else "")
        )
    return individuals, candidates[:2]


def _in_words(candidates: list[int], columns: list[list[str]]) -> list[int]:
    """Those of names before those of numbers."""
    return sorted(candidates, key=lambda column: sum(map(str.isdigit, columns[column])))


def _parents_of(cross: str, source: str) -> tuple[str, str]:
    """From a single column, which has the dam alone, or a cross such as A/B or A x B."""
    parents = [cross] if is_unknown_parent(cross) else _CROSS.split(cross)
    if len(parents) > 2:
        raise InputError(
            f"The cross {cross!r} in {source} has more than two parents. Give columns for individual, dam and sire, "
            "with a row for each cross."
        )
    return parents[0], "".join(parents[1:])
