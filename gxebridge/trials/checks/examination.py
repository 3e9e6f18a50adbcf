"""All the checks of a trial. `read` shows what they find, and every analysis gets them through `plots_by_trait`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import exports, observations, repeats
from gxebridge.trials.book import Book
from gxebridge.trials.checks import copies, design, measurements
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import groups, places
from gxebridge.trials.roles import ColumnName, columns_of


def examine(book: Book, traits: Sequence[ColumnName], also: Collection[str] = ()) -> list[Finding]:
    """What the reader found, and what the design and the traits show. `also` is as in `Book.plots`."""
    values = {str(trait): book.numbers(trait) for trait in traits}
    names = {str(y.name) for y in values.values()}
    of_the_reader = [found for found in book.reading.findings if not found.traits or names & set(found.traits)]
    found = [*of_the_reader, *design.findings(book, also), *copies.copied_traits(values)]
    for trait, y in values.items():
        found += (replace(finding, traits=(trait,)) for finding in _of_a_trait(book, trait, y))
    return [book.reading.judged(finding) for finding in found]


def _of_a_trait(book: Book, trait: str, y: pd.Series) -> Iterator[Finding]:
    if y.isna().all():
        return
    plots = book.with_values(y).set_axis(y.index[y.notna()])
    for finding in (*design.findings_among_values(book, y), *measurements.findings(plots, book.layout)):
        yield replace(finding, text=f"{trait}: {finding.text}")


def refuse_pooled_traits(book: Book, trait: ColumnName) -> None:
    """The column of values in a table with a row per observation is no trait."""
    y = book.numbers(trait)
    long = observations.find(book.columns)
    if long is None or long.value != y.name or long.trait in columns_of(book.roles):
        return
    coded = book.columns.coded(long.trait)
    traits = coded.texts[np.unique(coded.codes[y.notna().to_numpy() & book.labelled])]
    if len(traits) > 1:
        raise InputError(
            f"The column {y.name!r} holds several traits, as {long.trait!r} says: {listing(traits)}. Name those as the "
            "traits. (In Python, Trial.read spreads such a table, and so does Trial(data) with no genotype named.)"
        )


def refuse_copied_replicates(plots: pd.DataFrame, trait: str) -> None:
    """For an analysis that tests against the error between replicates."""
    by_cell = plots["y"].groupby(groups(plots, ["genotype", *places(plots)]))
    if by_cell.size().max() > 1 and by_cell.nunique().max() == 1:
        raise InputError(
            f"The replicates of {trait!r} agree exactly, so they show no error to test against. If they are copies "
            "of a mean, keep one row of each."
        )


def columns_checked(book: Book) -> list[ColumnName]:
    """The columns, beside the roles and traits, on which the checks and their messages depend."""
    if not book.labelled.any():
        return []
    long = observations.find(book.columns)
    cells = design.cells(book, book.labelled)
    if "block" in book.roles or len(design.duplicate_rows(book)):
        explaining = repeats.candidates(book.columns, book.roles, cells)
    else:
        explaining = repeats.crossed_factors(book.columns, book.roles, cells)
    explaining += book.columns.of_kind("treatment")
    return [*explaining, *exports.entry_types(book.columns), *([long.trait] if long else [])]
