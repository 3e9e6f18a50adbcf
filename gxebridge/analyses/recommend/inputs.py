"""What `recommend` reads beside the traits: the environments' covariates and the zones' weights."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.errors import InputError, check_between, listing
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
