"""What `recommend` reads beside the traits: covariates, standard errors and the zones' weights."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.recommend.model import KNOWN_ERROR
from gxebridge.errors import InputError, check_between, listing
from gxebridge.results.provenance import Notes
from gxebridge.support.files import PathLike
from gxebridge.support.labels import label
from gxebridge.trials.reading import read_table
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.values import numbers


def environment_covariates(trial: Trial, given: pd.DataFrame | PathLike) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariates by environment, and the site and year of each where the table has those."""
    table = given.rename(columns=str) if isinstance(given, pd.DataFrame) else read_table(given)
    roles = book_of(trial).roles
    if "environment" not in roles or "treatment" in roles:
        raise InputError("Covariates describe environments: name those with --environment, and name no treatment.")
    keys = [str(name) for name in roles["environment"]]
    if not set(keys) <= set(table):
        if table.index.name or not pd.api.types.is_integer_dtype(table.index):
            table = table.reset_index()
        keys = list(table.columns[:1])
    labels = table[keys].map(lambda value: "" if pd.isna(value) else label(value))
    names = pd.Index(labels.agg(" / ".join, axis=1), name="environment")
    if names.has_duplicates:
        raise InputError(f"The covariates list {listing(names[names.duplicated()].unique())} more than once.")
    values = pd.DataFrame({name: numbers(table[name]).to_numpy() for name in table if name not in keys}, names)
    values = values.dropna(axis=1, how="all")
    if values.empty:
        raise InputError(f"The table of covariates needs a column of numbers beside {listing(keys)}.")
    if gaps := [f"{name!r} in {place!r}" for (place, name), gap in values.isna().stack().items() if gap]:
        raise InputError(f"The covariates lack {listing(gaps, quote=False)}. Fill those in, or remove the column.")
    columns = {role: str(roles[role][0]) for role in ("site", "year") if role in roles}
    return values, pd.DataFrame(
        {role: labels[name].to_numpy() for role, name in columns.items() if name in keys}, names
    )


def for_these_plots(covariates: pd.DataFrame, plots: pd.DataFrame) -> pd.DataFrame:
    """With the environments that have plots first, in their order."""
    grown = plots["environment"].cat.categories
    if len(lacking := grown.difference(covariates.index)):
        raise InputError(
            f"The covariates lack the environments {listing(lacking)}. They have {listing(covariates.index)}."
        )
    if not (covariates.loc[grown].nunique() > 1).any():
        raise InputError("No covariate differs between the environments that have plots.")
    return covariates.loc[grown.append(covariates.index.difference(grown, sort=False))]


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


def weights_of_zones(trial: Trial, given: Mapping[str, float] | None) -> dict[str, float] | None:
    if given is None:
        return None
    if "zone" not in trial.roles or not isinstance(given, Mapping):
        raise InputError("zone_weights maps each zone to its area, and needs the zones' column: name it with --zone.")
    zones = list(book_of(trial).data[trial.roles["zone"]].cat.categories)
    names = common.known_names(list(given), zones, "has a weight", "zones")
    if lacking := [zone for zone in zones if zone not in names]:
        raise InputError(f"The zones {listing(lacking)} have no weight. Give each zone one.")
    pairs = zip(names, given.values(), strict=True)
    return {zone: check_between(f"The weight of {zone!r}", weight, 0, np.inf) for zone, weight in pairs}
