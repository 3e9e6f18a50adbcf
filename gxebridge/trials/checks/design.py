"""The checks of a trial's labels and layout."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import positions, repeats, words
from gxebridge.trials.book import Book
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import groups
from gxebridge.trials.guessing import is_entry_code
from gxebridge.trials.roles import ColumnName, columns_of, design_of
from gxebridge.trials.seasons import chronology
from gxebridge.trials.table import row_list
from gxebridge.trials.values import is_missing

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_STRAYS = 2  # plots, in a year of their own; more must fit gaps elsewhere to be doubted


def findings(book: Book, also: Collection[str]) -> Iterator[Finding]:
    """Those that hold for any trait."""
    yield from _duplicate_plots(book)
    yield from _ignored_columns(book)
    yield from _positions(book)
    if "year" in also and "year" in book.roles:
        yield from _unclear_seasons(book)


def findings_among_values(book: Book, y: pd.Series) -> Iterator[Finding]:
    """Those of the rows with a value."""
    valued = y.notna().to_numpy()
    yield from _missing_factor(book, y)
    yield from _odd_labels(book, valued)
    for name in columns_of(book.roles, "environment", "treatment"):
        yield from _stray_labels(book, name, valued)


def cells(book: Book, rows: np.ndarray) -> np.ndarray:
    """For each of some rows, the number of its genotype in its block or place; -1 for the others."""
    return np.where(rows, repeats.cells_of(book.columns, book.roles), -1)


def duplicate_rows(book: Book) -> pd.Index:
    return book.data.index[book.labelled][_duplicates(book.layout)]


def _duplicates(layout: pd.DataFrame) -> np.ndarray:
    """Which plots repeat a genotype within a block or, where all other cells have one value, within a cell."""
    again = pd.Index(groups(layout, [role for role in layout if role != "zone"])).duplicated()
    return again if "block" in layout or 10 * again.sum() < len(layout) else again & False


def _sown_twice_on_purpose(layout: pd.DataFrame) -> np.ndarray:
    """The plots of a genotype that is repeated in most blocks of its environment, as a check may be."""
    if "block" not in layout:
        return np.zeros(len(layout), dtype=bool)
    in_block = pd.Series(groups(layout, ["genotype", "block"]))
    entry = groups(layout, [role for role in ("genotype", "environment", "treatment") if role in layout])
    blocks = in_block.groupby(entry).transform("nunique")
    repeated_in = in_block.where(in_block.duplicated()).groupby(entry).transform("nunique")
    return ((repeated_in > 1) & (2 * repeated_in >= blocks)).to_numpy()


def _duplicate_plots(book: Book) -> Iterator[Finding]:
    layout = book.layout
    cell = cells(book, book.labelled)
    blocked = "block" in book.roles
    are_the_rule = blocked and repeats.are_the_rule(cell[book.labelled])
    explanation = _explanation(book, cell)
    duplicates = _duplicates(layout)
    if not explanation and positions.tell_rows_apart(book.columns, book.roles):
        return
    if not (are_the_rule or explanation):
        duplicates = duplicates & ~_sown_twice_on_purpose(layout) & ~layout["genotype"].isin(book.checks).to_numpy()
    if duplicates.any():
        rows = row_list(book.data.index[book.labelled][duplicates])
        yield Finding(
            "duplicates",
            f"Duplicate plots: some rows repeat a genotype within a {'block' if blocked else 'cell'} ({rows}). "
            f"Each counts as another plot.{explanation}",
        )
    elif are_the_rule:
        yield Finding("duplicates", f"Most genotypes are in several sub-blocks of one block.{explanation}")


def _missing_factor(book: Book, y: pd.Series) -> Iterator[Finding]:
    """A guessed design in which most plots repeat a genotype in a block, and no positions show that they do."""
    if book.reading.design_stated or "block" not in book.roles:
        return
    valued = y.notna().to_numpy()
    cell = cells(book, valued)
    if not repeats.are_the_rule(cell[valued]):
        return
    explanation = _explanation(book, cell, y)
    if not explanation and positions.tell_rows_apart(book.columns, book.roles):
        return
    block = book.roles["block"][0]
    rows = row_list(y.index[valued & pd.Index(cell).duplicated()])
    yield Finding(
        "repeats",
        f"most rows with a value repeat a genotype within a block ({block!r}; {rows}), so the guessed design can't be "
        f"right.{explanation or ' No other column tells them apart.'} If the rows are plants or samples of one plot, "
        f"--plot {[*book.columns.of_kind('plot'), block][0]} averages them.",
    )


def _explanation(book: Book, cell: np.ndarray, y: pd.Series | None = None) -> str:
    """A sentence, with its leading space, on what tells the rows of a cell apart. Empty if nothing does."""
    if y is not None and y[cell >= 0].groupby(cell[cell >= 0]).nunique().max() == 1:
        return " The repeats have the same values: if rows were pasted twice, delete the copy."
    names = [name for name in repeats.candidates(book.columns, book.roles, cell) if y is None or name != y.name]
    return f" The repeats differ in {listing(names, 5)}. {repeats.NAME_IT}" if names else ""


def _ignored_columns(book: Book) -> Iterator[Finding]:
    if "block" not in book.roles and not book.reading.design_stated:
        factors = repeats.crossed_factors(book.columns, book.roles, cells(book, book.labelled))
        if factors:
            text = f"A genotype's rows count as replicates, but they differ in {listing(factors)}. {repeats.NAME_IT}"
            yield Finding("ignored", text)
    for name in book.roles.get("treatment", []):
        if book.columns.levels(name) > 1 and is_entry_code(book.columns, name, book.roles):
            text = f"Each treatment in {name!r} has one genotype, as an entry code does. If it is one, leave it out."
            yield Finding("ignored", text)


def _positions(book: Book) -> Iterator[Finding]:
    if "row" not in book.roles or "column" not in book.roles:
        return
    field = book.field
    rows = book.data.index
    if field.restarted.any():
        yield Finding(
            "positions",
            f"Positions start again within an environment ({row_list(rows[field.restarted])}), so its blocks or "
            "treatments were laid side by side, in the order of their labels.",
        )
    if field.misplaced.any():
        yield Finding(
            "positions",
            "Some plots have the row and column of another, or a position that is not in their field "
            f"({row_list(rows[field.misplaced])}). They count, but with no position.",
        )
    if field.unmapped.any():
        yield Finding(
            "unmapped",
            f"Many plots have the row and column of another in their environment ({row_list(rows[field.unmapped])}), "
            "so it gets no field trend. Number the positions across the whole field, and give each field an "
            "environment of its own.",
        )


def _unclear_seasons(book: Book) -> Iterator[Finding]:
    """The order matters only among seasons that had different entries."""
    year = book.factor("year", rows=book.labelled)
    entries = book.layout["genotype"].astype(str).groupby(year, observed=True).agg(frozenset)
    for seasons in chronology(list(year.categories)).unclear:
        if entries[seasons].nunique() > 1:
            first_rows = [book.data.index[book.labelled][year == season][0] for season in seasons]
            yield Finding(
                "seasons",
                f"The order of the seasons {listing(seasons)} (from {row_list(first_rows)}) is unclear, and says which "
                "entries are current. Number them, as in 2022-1 and 2022-2. If accepted, they come in that order.",
            )


def _odd_labels(book: Book, valued: np.ndarray) -> Iterator[Finding]:
    """A block that a whole environment lacks is no cause for doubt."""
    for role in ("genotype", "environment", "treatment", "block"):
        for name in book.roles.get(role, []):
            column = book.data[name][valued]
            levels = column.dropna().unique()
            marks = [level for level in levels if is_missing(level) and (role == "block" or not level.isalpha())]
            dates = [level for level in levels if role == "genotype" and _DATE.fullmatch(level)]
            for odd, what in ((marks, "a mark for a missing value"), (dates, "a name that a spreadsheet made a date")):
                has_one = column.isin(odd)
                if role == "block" and odd:
                    environment = book.columns.groups(*columns_of(book.roles, "environment"))[valued]
                    has_one &= ~has_one.groupby(environment).transform("all")
                if has_one.any():
                    rows = row_list(column.index[has_one].unique())
                    called = words.called(role, name)
                    text = f"the {called} {listing(odd)} ({rows}) counts as a label, but looks like {what}."
                    yield Finding("labels", text)


def _stray_labels(book: Book, name: ColumnName, valued: np.ndarray) -> Iterator[Finding]:
    """A label of few plots, which are just those that another environment lacks; or a year with hardly an entry."""
    coded = book.columns.coded(name)
    sizes = np.bincount(coded.codes, minlength=len(coded.texts))
    place = book.columns.groups(*columns_of(book.roles, "environment", "treatment"))
    usual = np.median(np.bincount(place)[place])
    small = valued & (2 * sizes[coded.codes] < usual)
    strays = small & _fill_gaps(book, name, small) if small.any() else small
    if name in columns_of(book.roles, "year") or name in book.reading.parts.values():
        genotypes = pd.Series(book.columns.groups(*book.roles["genotype"]))
        entries = genotypes.groupby(coded.codes).transform("nunique").to_numpy()
        compares_nothing = (entries == 1) | (sizes[coded.codes] <= _MOST_STRAYS)
        strays = strays | (valued & compares_nothing & (np.median(entries) > 2 * _MOST_STRAYS))
    if strays.any():
        role = "treatment" if name in columns_of(book.roles, "treatment") else "environment"
        yield Finding(
            "strays",
            f"the {words.called(role, name)} {listing(pd.unique(coded.texts[coded.codes[strays]]))} is only in "
            f"{row_list(book.data.index[strays].unique())}, far fewer than the others. "
            "If it is mistyped, correct it.",
        )


def _fill_gaps(book: Book, name: ColumnName, rows: np.ndarray) -> np.ndarray:
    """Which of the rows have a label whose plots are all lacking under one other, and much of what is lacking there."""
    columns = book.columns
    outer = [other for other in columns_of(book.roles, "environment", "treatment") if other != name]
    blocks = columns_of(design_of(book.roles), "block")
    table = pd.DataFrame(
        {
            "entry": columns.groups(*outer, *book.roles["genotype"]),
            "label": columns.coded(name).codes,
            "block": columns.groups(*blocks),
        }
    )
    others = table[~rows].assign(place=columns.groups(*outer, name)[~rows])
    counts = others.groupby(["place", "label", "entry"]).size()
    usual = counts.groupby("place").transform("median").clip(lower=counts.median() if blocks else 0)
    gaps = counts[counts < usual].reset_index()[["label", "entry"]]
    moved = table[rows].rename(columns={"label": "typed"}).merge(gaps, on="entry")
    if blocks:
        moved = moved[~pd.MultiIndex.from_frame(moved[list(table)]).isin(pd.MultiIndex.from_frame(table[~rows]))]
    fitting = moved.groupby(["typed", "label"]).size().reset_index(name="plots")
    all_fit = fitting["plots"] == fitting["typed"].map(table["label"][rows].value_counts())
    is_telling = 4 * fitting["plots"] >= fitting["label"].map(gaps["label"].value_counts())
    return table["label"].isin(fitting["typed"][all_fit & is_telling]).to_numpy()
