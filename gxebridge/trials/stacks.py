"""Tables that were pasted one below the other. They are joined by the names of their columns, not by their order."""

from collections import Counter
from dataclasses import replace

import numpy as np

from gxebridge.errors import listing
from gxebridge.formats import limits
from gxebridge.trials import words
from gxebridge.trials.grid import NUMBER, Grid
from gxebridge.trials.table import Table, row_list

Key = tuple[str, int]  # a column's name, and how many before it have the same


def first_header(grid: Grid, header: int) -> int:
    """A later table may be wider than the first, and so look more like the sheet's own."""
    roles = _roles(grid.row(header))
    has_numbers = (grid.kinds[grid.codes[:header]] == NUMBER).any(axis=1)
    above_numbers = np.flatnonzero(~has_numbers[:-1] & has_numbers[1:]).tolist() if len(roles) > 1 else []
    return next((row for row in above_numbers if _roles(grid.row(row)) == roles), header)


def join(table: Table) -> None:
    """Move each later table's cells under the first one's header, which gets the columns that it lacks.

    A later table has the same roles as the first. If it has nothing else in common, it is left out, and stops the run.
    """
    grid = table.grid
    header = table.header
    if header is None:
        return
    roles = _roles(grid.row(header))
    starts = [header, *(row for row in _possible_headers(table, header) if roles <= _roles(grid.row(row)))]
    if not roles or all(grid.row(start) == grid.row(header) for start in starts):
        return
    ends = [*starts[1:], len(grid.codes)]
    keys = [_keys(grid, start, end, grid.row(header)) for start, end in zip(starts, ends, strict=True)]
    measured = {key for key in keys[0] if key[0] and not words.names_a_role(key[0])}
    joinable = [bool(measured & set(its)) and _fits(grid, *rows) for its, *rows in zip(keys, starts, ends, strict=True)]
    count = joinable.index(False, 1) if False in joinable[1:] else len(starts)
    if count < len(starts):
        unjoined = table.rows >= starts[count]
        table.reading.add(
            "tables",
            f"A second table of plots, with other columns, can't be joined to the first: "
            f"{table.quoted(table.rows[unjoined])}. Give both the same headers, or move it to another file. If "
            "accepted, it is left out.",
        )
        table.rows = table.rows[~unjoined]
    if count > 1 and joinable[0]:
        _move(table, starts[:count], ends[:count], keys[:count])


def _roles(cells: list[str]) -> set[str]:
    return {words.kind_of(cell) for cell in cells if words.names_a_role(cell)}


def _possible_headers(table: Table, header: int) -> list[int]:
    """The rows with no number, and those that repeat the name of a role."""
    grid = table.grid
    of_roles = [code for code in grid.codes[header] if words.names_a_role(grid.texts[code])]
    if not of_roles:
        return []
    has_numbers = (grid.kinds == NUMBER)[grid.codes].any(axis=1)[table.rows]
    repeats_a_name = np.isin(np.arange(len(grid.texts)), of_roles)[grid.codes].sum(axis=1)[table.rows] >= len(of_roles)
    possible = ~has_numbers | repeats_a_name
    return table.rows[possible].tolist() if 2 * possible.sum() <= len(possible) else []


def _keys(grid: Grid, start: int, end: int, first_header: list[str]) -> dict[Key, int]:
    """A table's columns. "Variety" is the first table's "Genotype", if neither has both."""
    names = [words.fold(cell) for cell in grid.row(start)]
    first_names = [words.fold(cell) for cell in first_header]
    synonyms = {words.kind_of(name): name for name in first_names if words.names_a_role(name) and name not in names}
    seen: Counter[str] = Counter()
    keys = {}
    for column in np.flatnonzero(grid.codes[start:end].any(axis=0)).tolist():
        name = names[column]
        if name not in first_names:
            name = synonyms.pop(words.kind_of(name), name)
        keys[name, seen[name]] = column
        seen[name] += 1
    return keys


def _fits(grid: Grid, start: int, end: int) -> bool:
    """Whether no row has more cells than its header."""
    return not grid.codes[start:end, grid.lengths[start] :].any()


def _move(table: Table, starts: list[int], ends: list[int], keys: list[dict[Key, int]]) -> None:
    grid = table.grid
    columns = dict(keys[0])
    header = grid.codes[starts[0], : max(columns.values()) + 1].tolist()
    for start, its_keys in zip(starts, keys, strict=True):
        for key in (key for key in its_keys if key not in columns):
            columns[key] = len(header)
            header.append(grid.codes[start, its_keys[key]])
    limits.check_shape(len(grid.codes), len(header), table.reading.file)
    codes = np.pad(grid.codes, ((0, 0), (0, max(len(header) - grid.codes.shape[1], 0))))
    lengths = grid.lengths.copy()
    for start, end, its_keys in zip(starts, ends, keys, strict=True):
        codes[start:end] = 0
        codes[start:end, [columns[key] for key in its_keys]] = grid.codes[start:end, list(its_keys.values())]
        codes[start, : len(header)] = header
        lengths[start:end] += len(header) - grid.lengths[start]
    table.grid = replace(grid, codes=codes, lengths=lengths)
    later = row_list(grid.numbered(np.array(starts[1:])))
    table.reading.add("layout", f"The tables that start in {later} were joined to the first by their columns' names.")
    partial = [grid.texts[header[at]] for key, at in columns.items() if key[0] and not all(key in its for its in keys)]
    if partial:
        text = f"Not all the joined tables have {listing(partial)}. If two of those are one trait, head them alike."
        table.reading.add("cells" if len(columns) > max(map(len, keys)) else "layout", text)
