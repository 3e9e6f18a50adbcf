"""Are a trial's environments different fields, or harvests of the same plots? Fields, unless shown otherwise."""

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.numerics.linear import one_way, two_way
from gxebridge.results.provenance import Notes
from gxebridge.trials import words
from gxebridge.trials.book import Book
from gxebridge.trials.roles import ColumnName, columns_of

_PLAIN = 0.001  # the p-value at which the values alone show that the plots repeat
_LIKELY = 0.05  # the same, where the plots' labels repeat too. One plan may well be sown at several farms


def harvest_columns(book: Book) -> list[ColumnName]:
    return [name for name in columns_of(book.roles, "environment") if words.kind_of(name) == "harvest"]


def model_of_trial(book: Book, values: pd.DataFrame, notes: Notes) -> str:
    """`values` has a column for each trait, in the book's rows."""
    if book.columns.levels(*columns_of(book.roles, "environment")) == 1:
        return "repeatability"
    follows_plots = _follows_plots(book)
    reason = _why_different_fields(book, follows_plots)
    if reason is None:
        if harvest_columns(book) or (follows_plots and "year" in book.roles):
            return "repeatability"
        p = min(_p_of_plot_effects(book, values[trait].to_numpy()) for trait in values) * values.shape[1]
        if p < (_LIKELY if follows_plots else _PLAIN):
            notes.add("The environments count as harvests of the same plots, as each plot's errors recur in them.")
            return "repeatability"
        reason = "no column names harvests. If they are harvests of the same plots, use --model repeatability"
    notes.add(f"The environments count as different fields (--model sites), as {reason}.")
    return "sites"


def _why_different_fields(book: Book, follows_plots: bool | None) -> str | None:
    columns = book.columns
    if columns.levels(*columns_of(book.roles, "site")) > 1:
        return "they are at several sites"
    environment = columns_of(book.roles, "environment")
    if any(words.kind_of(name) == "trial" and columns.levels(name) > 1 for name in environment):
        return "they are trials of their own"
    return "a plot holds different genotypes in them" if follows_plots is False else None


def _follows_plots(book: Book) -> bool | None:
    """Whether a plot's label or position has the same genotype in each environment. None if those don't tell."""
    columns, genotype = book.columns, book.roles["genotype"][0]
    environment = columns_of(book.roles, "environment")
    verdicts = []
    for place in (("plot",), ("row", "column")):
        if all(role in book.roles for role in place):
            plot = columns_of(book.roles, "treatment", "block", *place)
            recurs = columns.levels(*environment, *plot) > 1.5 * columns.levels(*plot)
            if recurs and not columns.splits(genotype, [*environment, *plot]):
                verdicts.append(columns.levels(*plot, genotype) <= 1.5 * columns.levels(*plot))
    return all(verdicts) if verdicts else None


def _p_of_plot_effects(book: Book, y: np.ndarray) -> float:
    """The F test of genotype × block label, among the errors that genotypes and blocks leave in each environment."""
    if "block" not in book.roles:
        return 1.0
    seen = ~np.isnan(y)

    def codes(*roles: str) -> np.ndarray:
        return np.unique(book.columns.groups(*columns_of(book.roles, *roles))[seen], return_inverse=True)[1]

    cells, blocks = codes("environment", "treatment", "genotype"), codes("environment", "treatment", "block")
    if not len(cells):
        return 1.0
    fit = two_way(y[seen], cells, blocks)
    errors = y[seen] - fit.column_effects[blocks]
    errors -= (np.bincount(cells, errors) / np.bincount(cells))[cells]
    within_plots, plots = one_way(errors, codes("treatment", "block", "genotype"))
    between_df = plots - two_way(errors, codes("treatment", "genotype"), codes("treatment", "block")).rank
    within_df = len(errors) - fit.rank - between_df
    if min(between_df, within_df, within_plots) <= 0:
        return 1.0
    return special.fdtrc(between_df, within_df, (fit.rss - within_plots) / between_df / (within_plots / within_df))
