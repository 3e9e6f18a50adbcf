"""Plants and subplots are no replicates: an analysis gets the means of their plots."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import positions, repeats, words
from gxebridge.trials.book import Book
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of, design_of
from gxebridge.trials.values import numbers

_MOST_UNEXPLAINED = 0.05  # of the repeats; a plant's number may be typed twice


def sample_columns(columns: Columns, roles: Roles) -> list[ColumnName]:
    """Those that number the plants or subplots, or that say which rows are such."""
    names = [name for name in columns.of_kind("subsample", "level") if name not in columns_of(roles)]
    return [name for name in names if _is_part(columns, name).any()]


def _is_part(columns: Columns, name: ColumnName) -> np.ndarray:
    """Which rows the column marks as less than a plot."""
    coded = columns.coded(name)
    return np.array([words.fold(text) not in ("", "plot") for text in coded.texts])[coded.codes]


def plot_of_samples(columns: Columns, roles: Roles) -> list[ColumnName] | None:
    """What tells the plots apart within the design, if the rows are samples of them: a column, or nothing more.

    None if the rows are not samples.
    """
    samples = sample_columns(columns, roles)
    if not samples:
        return None
    design = columns_of(design_of(roles))
    plots = sorted((name for name in columns.of_kind("plot") if name not in design), key=columns.levels)
    says_so = bool(set(samples) & set(columns.of_kind("level")))

    def tells_apart(plot: list[ColumnName]) -> bool:
        repeated = columns.rows - columns.levels(*design, *plot)
        unexplained = columns.rows - columns.levels(*design, *plot, *samples)
        return repeated > 0 and (says_so or unexplained <= _MOST_UNEXPLAINED * repeated)

    for name in plots:
        if tells_apart([name]):
            return [name]
    # In a trial of single plants, each has a plot and a number of its own, and no block need say so.
    single_plants = plots and columns.levels(*samples) == columns.rows and not says_so
    if roles.get("block") and not single_plants and tells_apart([]):
        return [] if says_so or repeats.are_the_rule(columns.groups(*design)) else None
    return None


def plot_of_repeats(columns: Columns, roles: Roles) -> list[ColumnName]:
    """What makes plots of rows that repeat a genotype in a block, and that nothing numbers. Empty if they aren't such.

    The samples of a plot follow each other in the file, or were taken at several times. The plots of sites that have
    lost their column do neither.
    """
    cell = repeats.cells_of(columns, roles)
    if not roles.get("block") or not repeats.are_the_rule(cell):
        return []
    design = columns_of(roles, "genotype", "environment", "treatment", "block")
    plots = [name for name in columns.of_kind("plot") if not columns.blank(name).any()]
    for name in plots or ([] if positions.tell_rows_apart(columns, roles) else roles["block"]):
        plot = columns.groups(*design, name)
        further_rows = columns.rows - (plot.max() + 1)
        follow_each_other = 2 * np.sum(np.diff(plot) == 0) >= further_rows
        times = any(columns.levels(*design, name, time) == columns.rows for time in columns.of_kind("time"))
        if repeats.are_the_rule(plot) and (follow_each_other or (plots and times)):
            return [name]
    return []


def by_plot(book: Book) -> Book:
    """The book with a row per plot, under the label of the plot's first row."""
    columns = book.columns
    plot = _plot_numbers(book)
    if plot.max() + 1 == columns.rows:
        return book
    samples = sample_columns(columns, book.roles)
    data, problems = _averaged(book, plot, samples)
    told_by = f", told apart by {listing(samples)}," if samples else ""
    averaged = f"The {columns.rows:,} rows{told_by} were averaged to their {len(data):,} plots."
    if samples:
        averaged += f" If each is a plot of its own, add --plot {samples[-1]}."
    elif "plot" in book.reading.guessed:
        averaged += " If each is a plot of its own, add --plot none --accept repeats."
    reading = replace(book.reading, findings=list(book.reading.findings), problems=book.reading.problems | problems)
    reading.add("samples", averaged)
    factors = repeats.crossed_factors(columns, book.roles, plot)
    if factors:
        reading.add("ignored", f"The rows that were averaged to a plot differ in {listing(factors)}. {repeats.NAME_IT}")
    return replace(book, data=data.drop(columns=samples), reading=reading)


def _plot_numbers(book: Book) -> np.ndarray:
    """For each row, the number of its plot, from 0. A row whose plot is blank is one of its own."""
    columns = book.columns
    row_numbers = np.arange(columns.rows)
    labels = book.roles.get("plot") or plot_of_samples(columns, book.roles)
    if labels is None:
        return row_numbers
    plot = columns.groups(*columns_of(design_of(book.roles)), *labels)
    for name in labels:
        plot = np.where(columns.blank(name), -1 - row_numbers, plot)
    return pd.factorize(plot)[0]


def _averaged(book: Book, plot: np.ndarray, samples: list[ColumnName]) -> tuple[pd.DataFrame, dict[ColumnName, str]]:
    """A row per plot, with the means of numbers and the first of any labels; and why some columns have no means."""
    columns = book.columns
    depth = sum((_is_part(columns, name).astype(int) for name in samples), np.zeros(columns.rows, dtype=int))
    first_rows = np.unique(plot, return_index=True)[1]
    data = book.data.iloc[first_rows].copy()
    problems = {}
    labelling = {*columns_of(book.roles), *columns.of_kind("plot")}
    for name in columns.names:
        codes = columns.coded(name).codes
        if name in samples or name in book.reading.problems or (codes == codes[first_rows[plot]]).all():
            continue
        if name in labelling or not columns.is_numeric(name):
            data[name] = book.data[name].where(~columns.blank(name)).groupby(plot).first().array
            continue
        try:
            data[name] = _means(numbers(book.data[name]).to_numpy(), plot, depth)
        except InputError as error:
            problems[name] = str(error)
    return data, problems


def _means(values: np.ndarray, plot: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A value of the whole plot goes before those of its subplots, and theirs before those of its plants."""
    valued_depth = pd.Series(np.where(np.isnan(values), np.nan, depth))
    coarsest = valued_depth == valued_depth.groupby(plot).transform("min")
    return pd.Series(values).where(coarsest).groupby(plot).mean().to_numpy()
