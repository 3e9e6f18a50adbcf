"""Tell a table's plots from its units, notes and margins. Whatever is left out is recorded."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.trials import exports, words
from gxebridge.trials.grid import MARK, NUMBER, TEXT
from gxebridge.trials.header import no_data
from gxebridge.trials.table import Table, row_list
from gxebridge.trials.values import Spellings

SECTION = "section"
_REMARK = re.compile(r"[^\W\d]+ ?:.*|[#*](\s.*)?|```.*")
_TEMPLATE = re.compile(r"(?=.*(?:999|xxx|aaa))(?:(?:9+(?:[.,]9+)?|x+|a{3,})(?: +|$))+", re.IGNORECASE)


def drop_notes(table: Table, *, of_plots: bool) -> None:
    """Repeated headers, a row of units, rows of text, and any other table further down.

    In a table of something else than plots, such as a pedigree, a row of text may well be data.
    """
    grid = table.grid
    columns = np.array(list(table.columns.values()))
    codes = grid.codes[np.ix_(table.rows, columns)]
    header = grid.codes[table.header, columns] if table.header is not None else np.full(len(columns), -1)
    names = [words.fold(text) for text in grid.texts[header]] if table.header is not None else []
    repeats = (codes == header).all(axis=1)
    for i in np.flatnonzero((grid.kinds[codes] == TEXT).all(axis=1)):
        repeats[i] |= [words.fold(text) for text in grid.texts[codes[i]]] == names
    after_gap = np.diff(table.rows, prepend=table.rows[0]) > 1
    notes = _notes(table, codes, repeats, after_gap)
    filled = np.count_nonzero(codes, axis=1)
    numbered = (grid.kinds[codes] == NUMBER).any(axis=1)
    notes &= of_plots | ((filled == 1) & after_gap)
    after_gap[1:] |= notes[:-1]
    # Another table, such as an analysis of variance, starts with a row of text that is wide or names a role.
    heads = notes & after_gap & (filled > 1) & np.append(numbered[1:] & ~notes[1:], False)
    for i in np.flatnonzero(heads & (filled <= len(columns) // 2)):
        heads[i] = any(map(words.names_a_role, grid.texts[codes[i]]))
    below = np.logical_or.accumulate(heads & (np.cumsum(~notes & ~repeats & ~heads) > 0))
    plots = ~(repeats | notes | below)
    if not plots.any():
        raise no_data(table.reading.file)
    _add_sections(table, repeats, notes & (filled == 1))
    amid = notes & (np.cumsum(plots) > 0) & (np.cumsum(plots) < plots.sum())
    amid &= ~pd.Series(repeats).where(~notes).bfill().eq(True).to_numpy()  # the titles of a stacked table
    first_plot = int(np.argmax(plots))
    is_a_template = of_plots and _TEMPLATE.fullmatch(" ".join(grid.texts[codes[first_plot]]).strip()) is not None
    rows = table.rows
    for unwanted, what, kind in (
        (below, "another table, below the first", "cells"),
        (repeats, "repeats of the header", "layout"),
        (amid & (SECTION not in table.columns), "text among the plots", "cells"),
        (notes, "units or notes", "layout"),
        ([first_plot] if is_a_template and plots.sum() > 1 else [], "a template of the columns' widths", "layout"),
    ):
        table.leave_out(np.isin(table.rows, rows[unwanted]), what, kind=kind)


def _notes(table: Table, codes: np.ndarray, repeats: np.ndarray, after_gap: np.ndarray) -> np.ndarray:
    grid = table.grid
    kinds = grid.kinds[codes]
    numeric = np.array([table.is_numeric(name) for name in table.columns])
    numbers, texts = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (NUMBER, TEXT))
    filled = np.count_nonzero(codes, axis=1)
    openings = np.unique(codes[kinds[:, 0] != NUMBER, 0])
    remarks = np.isin(codes[:, 0], [code for code in openings if _REMARK.fullmatch(grid.texts[code])])
    short = filled < np.median(filled)
    odd = ((numbers == 0) | (texts > numbers) | (remarks & short) | ((filled == 1) & (codes[:, 0] != 0))) & ~repeats
    plots = ~odd & ~repeats
    notes = np.zeros(len(codes), dtype=bool)
    if not (odd.any() and plots.any()):
        return notes
    # A plot with no value, or with a typo for it, still shares a label with other plots...
    shared = [np.isin(column[odd], column[plots]) & (grid.kinds[column[odd]] > MARK) for column in codes.T]
    notes[odd] = ~np.any(shared, axis=0)
    # ... unless no label ever recurs, as in a table of means.
    named_once = len(np.unique(codes[plots, 0])) == plots.sum()
    like_plots = (filled >= np.median(filled[plots])) | (named_once & (codes[:, 0] != 0) & ~after_gap)
    notes &= ~like_plots | remarks | (texts > 1)
    if odd[0] and not numbers[0] and not np.any(shared, axis=0)[0]:
        notes[0] |= any(words.is_unit(cell) for cell in grid.texts[codes[0, kinds[0] == TEXT]][-1:])
        notes[0] |= bool((kinds[0] <= MARK).all())
    return notes


def _add_sections(table: Table, repeats: np.ndarray, titles: np.ndarray) -> None:
    """Where each of several stacked tables has a title, such as its site, the titles become a column."""
    grid = table.grid
    starts = np.flatnonzero(repeats)
    above = np.flatnonzero(grid.codes[: table.header or 0].any(axis=1))
    if not (len(starts) and len(above) and starts[0] and titles[starts - 1].all()) or SECTION in table.columns:
        return
    places = np.array([above[-1], *table.rows[starts - 1]])
    if grid.texts[grid.codes[places[0]].max()].startswith(exports.PREAMBLE):
        return
    column = grid.codes[places].max(axis=1)[np.maximum(np.searchsorted(places, np.arange(len(grid.codes))) - 1, 0)]
    table.columns[SECTION] = grid.codes.shape[1]
    table.grid = replace(grid, codes=np.column_stack([grid.codes, column]))
    table.reading.add("layout", f"The titles of {len(places)} stacked tables became the column {SECTION!r}.")


def keep_plots(table: Table, labelling: list[str]) -> None:
    """What can be told only once it is known which columns label the plots."""
    _drop_margins(table, labelling or list(table.columns)[:1])
    check_lengths(table)
    blank = np.all([table.codes(name) == 0 for name in labelling], axis=0)
    if labelling and 4 * blank.sum() < len(blank):
        table.leave_out(
            np.logical_and.accumulate(blank[::-1])[::-1], "numbers without labels, at the end", kind="cells"
        )
    _fill_down(table, labelling)


@dataclass(frozen=True)
class _MarginWord:
    """A word such as Mean or Max, and the rows that have it in one column."""

    column: str
    text: str
    rows: np.ndarray
    is_sure: bool  # Max could be a genotype too


def _margin_words(table: Table) -> Iterator[_MarginWord]:
    grid = table.grid
    for name in table.columns:
        codes = table.codes(name)
        for code in np.unique(codes[grid.kinds[codes] == TEXT]):
            text = grid.texts[code]
            is_sure = words.names_a_margin(text)
            if is_sure or words.names_a_statistic(text):
                yield _MarginWord(name, text, codes == code, is_sure)


def _drop_margins(table: Table, labelling: Sequence[str]) -> None:
    """Rows of means, totals and the like."""
    margin_words = list(_margin_words(table))
    if not margin_words:
        return
    named = np.any([word.rows for word in margin_words], axis=0)
    blanks = [table.codes(name) == 0 for name in labelling]
    unlabelled = np.any([blank & (2 * blank[~named].sum() < (~named).sum()) for blank in blanks], axis=0)
    tail = np.logical_and.accumulate(named[::-1])[::-1]
    ends_in_margins = any(word.is_sure and word.rows[tail].any() for word in margin_words)
    margins = np.zeros(len(named), dtype=bool)
    doubtful = []
    for word in margin_words:
        is_label = word.column in labelling
        closes_the_table = is_label and ends_in_margins and word.rows.sum() == 1 and tail[word.rows].all()
        if unlabelled[word.rows].all() or closes_the_table:
            margins |= word.rows
        elif word.is_sure and is_label:
            if _averages(table, word.column, word.rows, labelling):
                margins |= word.rows
            else:
                doubtful.append(word)
    for word in doubtful:
        kept = table.grid.numbered(table.rows[word.rows & ~margins])
        if len(kept) and not _is_a_level(table, word):
            table.reading.add(
                "margins",
                f"{word.text!r} in the column {word.column!r} ({row_list(kept)}) looks like a margin, but its values "
                "are not the mean or total of the others. If it is one, delete those rows.",
            )
    table.leave_out(margins, "means, totals or other statistics")
    if not len(table.rows):
        raise no_data(table.reading.file)


def _is_a_level(table: Table, word: _MarginWord) -> bool:
    """A treatment may be Média, between Alta and Baixa, and a site may be General Pico."""
    plots = np.bincount(table.distinct(word.column)[0])
    is_bare = " " not in word.text or words.kind_of(word.column) == "genotype"
    has_the_usual_plots = word.rows.sum() >= np.median(plots) / 2
    return bool(has_the_usual_plots and (not is_bare or words.kind_of(word.column) in ("treatment", "management")))


def _averages(table: Table, name: str, rows: np.ndarray, labelling: Sequence[str]) -> bool:
    """Whether the rows hold, to their last digit, the means or sums of the rows that share their other labels."""
    groups = table.groups(other for other in labelling if other != name)
    others = ~rows & ~np.isin(table.codes(name), _statistics(table, name))
    for trait in table.columns:
        if trait in labelling or words.kind_of(trait) or not table.is_numeric(trait):
            continue
        inverse, distinct = table.distinct(trait)
        texts = table.grid.texts[distinct]
        digits = np.array([len(re.sub(r"^[^.,]*.?", "", text)) for text in texts])[inverse][rows]
        for spelt in Spellings.of(texts).values.values():
            values = spelt[inverse]
            summary = pd.Series(values[others]).groupby(groups[others]).agg(["mean", "sum"]).reindex(groups[rows])
            slack = np.maximum(10.0 ** -np.median(digits), 1e-3 * np.abs(values[rows]))
            if (np.abs(summary.to_numpy() - values[rows, None]) <= slack[:, None]).all(axis=0).any():
                return True
    return False


def _statistics(table: Table, name: str) -> list[int]:
    return [code for code in np.unique(table.codes(name)) if words.names_a_margin(table.grid.texts[code])]


def _fill_down(table: Table, labelling: Sequence[str]) -> None:
    """Repeat a label that is written only where it changes, as in merged cells. Odd blanks stay blank."""
    for name in labelling:
        codes = table.codes(name)
        written = np.flatnonzero(codes)
        runs = np.diff(written, append=len(codes))
        if codes[0] and np.median(runs) >= 2 and runs.max() <= 10 * np.median(runs):
            table.grid.codes[table.rows, table.columns[name]] = np.repeat(codes[written], runs)
            table.reading.add(
                "layout",
                f"{name!r} is written only where it changes, so its {len(codes) - len(written):,} blanks took the "
                "label above them.",
            )


def check_lengths(table: Table) -> None:
    """In a text file, a row with too many or too few cells may have its values under the wrong names."""
    grid = table.grid
    file = table.reading.file
    if grid.separator is None:
        return
    lengths = grid.lengths[table.rows]
    width = int(np.median(lengths)) if table.header is None else grid.lengths[table.header]
    spaced = grid.separator.startswith(" ")
    stop = grid.codes.shape[1] - (SECTION in table.columns and SECTION not in table.reading.positions)
    long = grid.codes[table.rows, width:stop].any(axis=1)
    short = lengths < width
    if long.any() or (spaced and short.any()):
        first = int(np.argmax(long if long.any() else short))
        remedy = (
            "Put labels that hold spaces in quotation marks, and write NA for a lost plot"
            if spaced
            else "Name every column, and put quotation marks around cells that hold the separator, such as 2,5"
        )
        raise InputError(
            f"Row {grid.numbered(table.rows[first])} of {file} has {'more' if long.any() else 'fewer'} values "
            f"({lengths[first]}) than the table has columns ({width}). {remedy}; or name the --separator."
        )
    short &= lengths <= max(table.reading.positions.values())
    if short.any():
        table.reading.add(
            "cells", f"Some rows end early, and their last cells count as blank: {table.quoted(table.rows[short])}."
        )
