"""Find the table in a sheet: its header, its columns and their names."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.trials import stacks, words
from gxebridge.trials.grid import BLANK, MARK, NUMBER, TEXT, Grid, letters
from gxebridge.trials.table import Reading, Table, row_list

_TOP = 200  # filled rows, among which the header must be
_DECIMAL = re.compile(r"\d+[.,]\d+")
YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")


def find_table(grid: Grid, reading: Reading) -> Table:
    file = reading.file
    filled = np.flatnonzero(grid.codes.any(axis=1))
    if len(filled) < 2:
        raise no_data(file)
    # Rows from all over the sheet tell what each column usually holds.
    sample = grid.kinds[grid.codes[filled[1 :: 1 + len(filled) // 2000]]]
    numbers = (sample == NUMBER).sum(0)
    texts = (sample == TEXT).sum(0)
    used = (sample != BLANK).sum(0)
    dense = used >= 0.3 * used.max()
    numeric = dense & (numbers > 0) & (numbers >= texts)
    header = _header_row(grid, filled[:_TOP], dense, numeric)
    header = None if header is None else stacks.first_header(grid, header)
    table = Table(grid, reading, header, filled, {})
    names = [""] * len(dense)
    upper = None
    if header is None:
        start = next((row for row in filled[:_TOP] if _holds_data(grid, row, dense, numeric)), filled[0])
        above = filled[filled < start]
        table.rows = filled[filled >= start]
    else:
        upper, header = _two_rows(grid, header, dense, numeric)
        table.header = header
        above = filled[filled < (header if upper is None else upper)]
        table.rows = filled[filled > header]
        if upper is None:
            stacks.join(table)
        names = _with_brapi_names(table, table.grid.row(header))
    if not len(table.rows):
        raise no_data(file)
    if len(above):
        plots = any(_holds_data(grid, row, dense, numeric) for row in above)
        table.reading.add("cells" if plots else "layout", f"Left out above the table: {table.quoted(above)}.")
    _name_columns(table, names, upper)
    table.rows = table.rows[table.grid.codes[table.rows][:, list(table.columns.values())].any(axis=1)]
    if not len(table.rows):
        raise no_data(file)
    gaps = table.rows[-1] + 1 - table.rows[0] - len(table.rows)
    if gaps:
        table.reading.add("layout", f"Empty rows within the table: {gaps:,}.")
    return table


def no_data(file: str) -> InputError:
    return InputError(f"{file} has no data. It needs a row of column names, then a row per plot.")


def _holds_data(grid: Grid, row: int, dense: np.ndarray, numeric: np.ndarray) -> bool:
    kinds = grid.kinds[grid.codes[row]]
    numbers = np.isin(kinds[numeric], (NUMBER, MARK)).sum()
    texts = (kinds[numeric] == TEXT).sum()
    return bool(2 * (kinds[dense] != BLANK).sum() > dense.sum() and numbers > texts)


def _header_row(grid: Grid, top: np.ndarray, dense: np.ndarray, numeric: np.ndarray) -> int | None:
    """Of the rows before the data start, the one that looks most like a header."""
    best = None
    best_score = (False, 0, 0)
    run = 0  # of rows of data
    usual = np.median(np.count_nonzero(grid.codes[top], axis=1))
    for row in top:
        cells = grid.row(row)
        kinds = grid.kinds[grid.codes[row]]
        roles = 0 if run and any(map(_DECIMAL.fullmatch, cells)) else _role_names(grid, row, top)
        wide = 2 * (kinds[dense] != BLANK).sum() > dense.sum()
        data = _holds_data(grid, row, dense, numeric)
        if data and not roles and not (best is None and _numbered_columns(cells, dense)):
            run += int(np.count_nonzero(kinds) >= usual)  # a narrower row may be "Rainfall, 300"
            if run == 3:
                break
            continue
        named = sum(not words.is_unit(cell) and not cell.endswith(":") for cell in cells if cell)
        score = (bool(wide), roles, named)
        run = 0
        if (wide or roles) and score > best_score:
            best = row
            best_score = score
        if wide and not numeric.any():
            break  # in a table of text alone, such as a pedigree, every row looks like a header
    if best is not None and not best_score[1] and _recurs(grid, best) and numeric.any():
        return None  # its labels are those of the plots below
    return best


def _recurs(grid: Grid, row: int) -> bool:
    """Whether most of a row's cells recur in other rows just below it."""
    below = grid.codes[row + 1 : row + 1 + 10 * _TOP]
    own = grid.codes[row]
    others = below[(below != own).any(axis=1)]
    return bool(2 * ((others == own).any(axis=0) & (own != 0)).sum() > np.count_nonzero(own))


def _role_names(grid: Grid, row: int, top: np.ndarray) -> int:
    """A check called Local is no header: it recurs in its column."""
    own = grid.codes[row]
    others = grid.codes[top][(grid.codes[top] != own).sum(axis=1) > np.count_nonzero(own) / 2]
    fresh = (grid.kinds[own] == TEXT) & ~(others == own).any(axis=0)
    return sum(map(words.names_a_role, grid.texts[own[fresh]]))


def _numbered_columns(cells: list[str], dense: np.ndarray) -> bool:
    """A header of years, or of anything beside a corner that is empty or says ID."""
    corner, *rest = [cell for cell, wanted in zip(cells, dense, strict=True) if wanted]
    numbers = [cell for cell in rest if cell[:1].isdigit()]
    years = len(numbers) > 1 and all(map(YEAR.fullmatch, numbers))
    years = years and all(0 < int(later) - int(year) <= 5 for year, later in pairwise(numbers))
    return years or ((not corner or bool(words.kind_of(corner))) and all(rest))


def _two_rows(grid: Grid, header: int, dense: np.ndarray, numeric: np.ndarray) -> tuple[int | None, int]:
    """The upper and lower rows of a header such as Lavras over R1, R2, R3, then Patos over R1, R2, R3."""
    for upper in (header - 1, header):
        if upper < 0 or upper + 2 >= len(grid.codes):
            continue
        top = grid.row(upper)
        low = grid.row(upper + 1)
        if upper == header and low[int(np.argmax(dense))]:
            continue
        parts = [(a, b) for a, b, wanted in zip(_filled_right(top), low, numeric, strict=True) if wanted and a and b]
        tops = {a for a, _ in parts}
        lows = {b for _, b in parts}
        if len(set(parts)) == len(parts) >= 2 * len(lows) > 2 and len(parts) > len(tops) > 1:
            return upper, upper + 1
    return None, header


def _with_brapi_names(table: Table, names: list[str]) -> list[str]:
    """BrAPI heads a trait with its id, and gives its name in a second row that is otherwise empty."""
    if "observationunitdbid" not in map(words.squashed, names) or not len(table.rows):
        return names
    below = table.grid.row(table.rows[0])
    if any(cell for name, cell in zip(names, below, strict=True) if words.kind_of(name)):
        return names
    table.rows = table.rows[1:]
    return [cell or name for name, cell in zip(names, below, strict=True)]


def _filled_right(cells: list[str]) -> list[str]:
    filled: Iterator[str] = accumulate(cells, lambda before, cell: cell or before)
    return list(filled)


def _name_columns(table: Table, names: list[str], upper: int | None) -> None:
    grid = table.grid
    header = table.header
    counts = np.count_nonzero(grid.codes[table.rows], axis=0)
    tiers = {}
    if upper is not None:
        repeated = Counter(names)
        groups = enumerate(zip(_filled_right(grid.row(upper)), names, strict=True))
        tiers = {j: (group, name) for j, (group, name) in groups if group and name and repeated[name] > 1}
    if header and (upper is not None or np.count_nonzero(grid.codes[header - 1]) > 1):
        # A cell merged over both rows has its text in the upper one.
        names = [name or (over if n else "") for name, over, n in zip(names, grid.row(header - 1), counts, strict=True)]
    names = [" ".join(tiers[j]) if j in tiers else name for j, name in enumerate(names)]
    used = np.flatnonzero((counts > 0) | np.array([bool(name) for name in names]))
    scribbles = np.array([header is not None and not names[j] and 10 * counts[j] < counts.max() for j in used])
    blocks = np.split(used, np.flatnonzero((np.diff(used) > 1) | scribbles[1:]) + 1)
    main = max(blocks, key=lambda block: counts[block].sum())
    kept = []
    for block in blocks:
        if block is not main and _stands_apart(table, block, main, names, counts):
            table.reading.add("layout", f"Left out beside the table: {_span(block)}.")
        else:
            kept += block.tolist()
    kept = _without_copies(table, kept, names)
    gaps = [letters(j) for j in np.setdiff1d(np.arange(kept[0], kept[-1]), used)]
    if gaps:
        table.reading.add("layout", f"Empty columns within the table: {listing(gaps, quote=False)}.")
    times = Counter(names[j] for j in kept)
    for j in kept:
        name = f"{names[j]} ({letters(j)})" if names[j] and times[names[j]] > 1 else names[j] or f"column {j + 1}"
        while name in table.columns:
            name += "'"
        table.columns[name] = j
        if j in tiers:
            table.tiers[name] = tiers[j]
    twice = [name for name, j in table.columns.items() if names[j] and times[names[j]] > 1]
    if twice:
        table.reading.add("layout", f"Columns that share a name got their letters too: {listing(twice)}.")
    table.reading.positions = dict(table.columns)
    top = "no header" if header is None else f"header in {row_list([grid.numbered(header)])}"
    place = f"; {top}; {_span(kept)}" if grid.first_row else ""
    table.reading.source = grid.form + place


def _without_copies(table: Table, columns: list[int], names: list[str]) -> list[int]:
    """A column with the name and the cells of an earlier one was pasted twice."""
    times = Counter(names[j] for j in columns)
    first: dict[tuple[str, bytes], int] = {}
    copies = []
    for j in (j for j in columns if names[j] and times[names[j]] > 1):
        cells = table.grid.codes[table.rows, j]
        if cells.any() and first.setdefault((names[j], cells.tobytes()), j) != j:
            copies.append(j)
    if copies:
        described = listing((f"{letters(j)} ({names[j]!r})" for j in copies), quote=False)
        table.reading.add("cells", f"Left out as pasted copies of earlier columns: {described}.")
    return sorted(set(columns) - set(copies))


def _span(columns: list[int] | np.ndarray) -> str:
    first = letters(columns[0])
    last = letters(columns[-1])
    return f"column {first}" if first == last else f"columns {first} to {last}"


def _stands_apart(table: Table, block: np.ndarray, main: np.ndarray, names: list[str], counts: np.ndarray) -> bool:
    """A short block beyond an empty column, with labels of its own: a summary or a legend, and not more traits."""
    if 2 * counts[block].max() > counts[main].max():
        return False
    cells = table.grid.texts[np.unique(table.grid.codes[np.ix_(table.rows, block)])]
    shared = {names[j] for j in main} & {names[j] for j in block}
    return bool(shared) or not all(names[j] for j in block) or any(map(words.names_a_margin, cells))
