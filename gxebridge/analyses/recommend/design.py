"""What a release decision needs of the trial: each trait's plots, zones that hold, and years."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.common import Failures
from gxebridge.analyses.recommend.model import KNOWN_ERROR, only
from gxebridge.analyses.recommend.scales import GAUSSIAN, SCALES, Scale
from gxebridge.analyses.units import ALL
from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes
from gxebridge.trials.trial import Trial, book_of
from gxebridge.trials.values import numbers

_FURTHER_ROLES = ("site", "year", "row", "column")


def _check_zones(trial: Trial) -> None:
    """Some column of the environment, which is the site, must keep to one zone at each of its levels."""
    book = book_of(trial)
    if "zone" not in book.roles or "environment" not in book.roles:
        return
    zones = book.data[trial.roles["zone"]]
    if ALL in zones.cat.categories:
        raise InputError(f"The table of decisions keeps the zone {ALL!r} for the whole trial. Rename that zone.")
    candidates = [
        zones.astype(object).groupby(book.data[name], observed=True).agg(lambda own: tuple(own.dropna().unique()))
        for name in book.roles["environment"]
    ]
    zones_of_sites = min(candidates, key=lambda own: own.map(len).gt(1).mean())
    strays = zones_of_sites[zones_of_sites.map(len) > 1]
    if len(strays):
        cases = listing((f"{site!r} ({listing(own)})" for site, own in strays.items()), quote=False)
        raise InputError(f"A site lies in one zone, but these are listed in several: {cases}. Correct their zones.")


@dataclass(frozen=True, eq=False)
class Trait:
    plots: pd.DataFrame
    scale: Scale


@dataclass(frozen=True, eq=False)
class Prepared:
    traits: dict[str, Trait]  # those to decide on, and then those with thresholds
    to_decide: list[str]
    failed: Failures

    @property
    def genotypes(self) -> pd.Index:
        each = (own.plots["genotype"].cat.categories for own in self.traits.values())
        return pd.Index(dict.fromkeys(name for names in each for name in names))

    @property
    def with_every_trait(self) -> set[str]:
        return set(self.genotypes).intersection(*(self.traits[name].plots["genotype"] for name in self.to_decide))


def prepare(
    trial: Trial,
    traits: str | Sequence[str],
    limited: list[str],
    family: str,
    total: str | int | None,
    further: Mapping[str, pd.Series],
    notes: Notes,
) -> Prepared:
    """A trait to decide on may fail alone. Every decision needs the `limited` ones, which lack `further` columns."""
    if (family == "binomial") != (total is not None):
        raise InputError("The family 'binomial' needs --total, the number out of which it counts. No other takes it.")
    by_trait = common.plots_by_trait(trial, traits, notes, also=_FURTHER_ROLES)
    others = [name for name in dict.fromkeys(limited) if name not in by_trait]
    of_others = common.plots_by_trait(trial, others, notes, also=_FURTHER_ROLES) if others else {}
    _check_zones(trial)

    def prepared(trait: str, plots: pd.DataFrame) -> Trait:
        if trait in by_trait:
            has_a_value = book_of(trial).numbers(trait).notna()
            plots = plots.assign(**{name: column[has_a_value].to_numpy() for name, column in further.items()})
        plots = _across_environments(plots, trait, notes)
        if trait in of_others:
            return Trait(plots, GAUSSIAN)
        if total is not None:
            plots["total"] = _totals(trial, trait, total)
        scale = SCALES[family].of(plots, trait)
        return Trait(_telling_plots(plots.assign(y=scale.own_values(plots)), scale, trait, notes), scale)

    needed = {name: prepared(name, (by_trait | of_others)[name]) for name in dict.fromkeys(limited)}
    ready, failed = common.each_trait(by_trait, lambda name, plots: needed.get(name) or prepared(name, plots), notes)
    return Prepared(ready | needed, list(ready), failed)


def _telling_plots(plots: pd.DataFrame, scale: Scale, trait: str, notes: Notes) -> pd.DataFrame:
    """Leave out environments in which the disease never came, or took everything."""
    by_environment = plots.groupby("environment", observed=True)["y"]
    silent = (by_environment.transform("nunique") == 1) & plots["y"].isin(scale.ends(plots["y"]))
    if silent.all():
        raise InputError(f"{trait!r} is the same in all plots of each environment, so it can't compare genotypes.")
    if silent.any():
        names = listing(plots.loc[silent, "environment"].unique())
        notes.warn(
            f"{trait}: every plot in {names} is at one end of the scale. The values are of the other environments."
        )
    return only(plots, ~silent)


def _totals(trial: Trial, trait: str, total: str | int) -> np.ndarray | float:
    book = book_of(trial)
    if not (isinstance(total, str) and total in book.data) and str(total).isdecimal():
        return float(total)
    return numbers(book.column(total, "given as the total"))[book.numbers(trait).notna()].to_numpy()


def _across_environments(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    if "environment" not in plots and "treatment" not in plots:
        plots = plots.assign(environment=pd.Categorical(["all"] * len(plots)))
    if "treatment" in plots:
        plots = plots.assign(trial=plots.get("environment", pd.Categorical(["all"] * len(plots))))
    own = common.across_environments(plots.drop(columns="zone", errors="ignore"), trait, notes)
    if "treatment" in plots and "row" in plots and "column" in plots:
        notes.add("The field trend is fitted within each treatment.")
    if own["environment"].nunique() == 1:
        notes.warn(f"{trait} has one environment. The values hold for it alone: they include the interaction with it.")
    elif KNOWN_ERROR not in own and not own.duplicated(["genotype", "environment"]).any():
        notes.warn(f"{trait}: with one value per cell, the interaction includes plot error, and so does ecovalence.")
    return own.assign(zone=plots["zone"][own.index].array) if "zone" in plots else own


def warn_of_years(trial: Trial, notes: Notes) -> None:
    book = book_of(trial)
    risk = "may rank differently in another year, which the probabilities don't allow for"
    if "year" not in book.roles:
        notes.warn(f"The data name no year, so they may hold only one year. If so: genotypes {risk}.")
    elif len(book.factor("year", rows=book.labelled).categories) == 1:
        notes.warn(f"The trial has only one year, so genotype × year is inside the genotype effect. Genotypes {risk}.")
