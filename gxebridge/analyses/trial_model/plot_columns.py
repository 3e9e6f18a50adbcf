"""What the model reads of each plot beside the trait: covariates, and a known standard error."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gxebridge.analyses.trial_model.model import KNOWN_ERROR
from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.values import numbers


def plot_columns(trial: Trial, adjust_for: Sequence[str], standard_error: str | None) -> dict[str, pd.Series]:
    """For every row of the trial, under the names that the model gives them."""
    book = book_of(trial)
    columns = {
        f"covariate{number}": numbers(book.column(name, "to be adjusted for"))
        for number, name in enumerate(adjust_for, start=1)
    }
    if standard_error is not None:
        columns[KNOWN_ERROR] = numbers(book.column(standard_error, "given as the standard error"))
    return columns


def with_plot_columns(plots: pd.DataFrame, names: Mapping[str, str], trait: str, notes: Notes) -> pd.DataFrame:
    """A covariate is centred in each environment, which so keeps its mean. `names` are the user's."""
    for name in names:
        departures = plots[name] - plots.groupby("environment", observed=True)[name].transform("mean")
        if not (departures.abs() > 1e-9 * plots[name].abs().max()).any():
            raise InputError(f"{names[name]!r} is the same in all plots of each environment, so it can't adjust them.")
        if gaps := departures.isna().sum():
            notes.warn(f"{trait}: {gaps:,} plots have no value of {names[name]!r}, and are not adjusted for it.")
        plots = plots.assign(**{name: departures.fillna(0)})
    if KNOWN_ERROR not in plots:
        return plots
    if plots.duplicated(["genotype", "environment"]).any():
        raise InputError("Standard errors are for a table of means, but some cells have several rows. Leave them out.")
    if (is_wrong := ~(plots[KNOWN_ERROR] > 0)).any():
        cells = listing((f"{row.genotype} in {row.environment}" for row in plots[is_wrong].itertuples()), quote=False)
        raise InputError(f"The standard error must be positive, but is 0, negative or missing for {cells}.")
    return plots.assign(**{KNOWN_ERROR: plots[KNOWN_ERROR] ** 2})
