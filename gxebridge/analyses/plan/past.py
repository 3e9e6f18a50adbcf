"""What a past series must show before a network can be planned from it, and the network that it ended with."""

from dataclasses import dataclass, replace

import pandas as pd

from gxebridge.analyses.trial_model import structure
from gxebridge.analyses.trial_model.cohorts import TIME, dated
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.errors import InputError
from gxebridge.results.provenance import Notes

ONE_YEAR = (
    "One year's data can't tell genotype × year from the genotypes' own differences, so every network would look "
    "better than it is, and a second year worthless."
)


@dataclass(frozen=True, eq=False)
class Past:
    """`sites`, `replicates` and `entries` are those of its last year. A table of means has no `replicates`."""

    model: TrialModel
    sites: pd.Index
    replicates: int | None
    entries: int


def past_of(trait: str, model: TrialModel, notes: Notes) -> Past:
    """A network's sites are a sample of the whole region, so the zones' interaction counts with theirs."""
    plots = model.plots.drop(columns="zone", errors="ignore")
    if plots["year"].nunique() < 2:
        raise InputError(f"{trait!r} has only one year. {ONE_YEAR} Give a series of two years or more.")
    if "site" not in plots or plots["site"].nunique() < 2:
        raise InputError(
            f"{trait!r} has only one site, or none is named, so nothing shows what a further site would add. Give a "
            "series with several sites, and name their column with --site."
        )
    model = replace(model, plots=dated(plots), by_markers=False)
    if "year" not in model.interacting:
        other = structure.confounder(plots, "year", ["site"] if "site" in model.interacting else [])
        raise InputError(
            f"The series of {trait!r} can't tell genotype × year from {other}, so it can't say what a further year "
            "would add. That needs genotypes that were grown in two years, and at several sites in a year."
        )
    if "site" not in model.interacting:
        notes.warn(f"{trait}: no site grew the same genotypes in two years, so the networks have new sites each year.")
    is_replicated = "environment" in model.interacting
    if not is_replicated:
        notes.warn(
            f"{trait}: with one value per cell, nothing shows what a replicate adds. Each network has trials like the "
            "series' own, which count as one replicate."
        )
    # The last year, or as many as it takes to have two sites.
    last_years_of_sites = model.plots.groupby("site", observed=True)[TIME].max()
    recent = model.plots[model.plots[TIME] >= last_years_of_sites.nlargest(2).min()]
    by_trial = recent.groupby("environment", observed=True)["genotype"]
    replicates = round((by_trial.size() / by_trial.nunique()).median()) if is_replicated else None
    return Past(model, pd.Index(recent["site"].unique()), replicates, round(by_trial.nunique().median()))
