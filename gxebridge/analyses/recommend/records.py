"""What was seen in the plots, for the committee: means freed of the field's trend, by trial, year and site."""

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.recommend.effects import Effects, averaging
from gxebridge.analyses.trial_model.model import KNOWN_ERROR
from gxebridge.analyses.units import ALL
from gxebridge.numerics.estimates import batches
from gxebridge.results.draws import estimate_table


def adjusted_means(effects: Effects) -> pd.DataFrame:
    """Each genotype's mean in each environment, less the effects of its blocks and positions. It is not shrunk.

    For a family other than the Gaussian, it is the plain mean and has no standard error.
    """
    plots = effects.model.plots
    by_cell = plots.groupby(["environment", "genotype"], observed=True)
    table = by_cell["y"].agg(plots="size", mean="mean").reset_index().assign(se=np.nan)
    if effects.model.is_gaussian:
        environment = table["environment"].cat.codes.to_numpy()
        over_cells = averaging(by_cell.ngroup().to_numpy())
        levels = effects.of_layout(averaging(plots["environment"].cat.codes.to_numpy(dtype=int)))
        shift, variance = np.empty((2, len(table)))
        for cells in batches(len(table), levels.shape[1]):
            advantage = effects.of_layout(over_cells[cells]) - levels[environment[cells]]
            shift[cells], variance[cells] = advantage.mean(axis=1), advantage.var(axis=1)
        table["mean"] -= shift
        errors = effects.error_variance.mean(axis=1)[environment] / table["plots"]
        if effects.model.has_known_errors:
            errors = by_cell[KNOWN_ERROR].first().to_numpy()
        table["se"] = np.sqrt(variance + errors)
    return table.astype({"environment": str, "genotype": str})


def by_year_and_site(means: pd.DataFrame, plots: pd.DataFrame, checks: list[str]) -> Tables:
    """In percent of the checks in the same trials or, without checks, of those trials' means."""
    if plots["environment"].nunique() == 1:
        return {}
    places = plots.assign(site=plots.get("site", plots["environment"])).drop_duplicates("environment")
    places = places.filter(["environment", "site", "year"]).astype(str).set_index("environment")
    standards = means[means["genotype"].isin(checks)] if checks else means
    standard = means["environment"].map(standards.groupby("environment")["mean"].mean())
    cells = means.join(places, on="environment").assign(standard=standard, beside=means["mean"].where(standard.notna()))
    tables = {}
    for role in places:
        groups = cells.groupby(["genotype", role])
        base = groups["standard"].sum()
        percent = 100 * groups["beside"].sum() / base.where(base > 0) if (plots["y"] >= 0).all() else np.nan
        table = pd.DataFrame({"environments": groups.size(), "mean": groups["mean"].mean(), "percent": percent})
        tables[f"by_{role}"] = table.reset_index()
    return tables


def field_table(effects: Effects) -> Tables:
    """Each placed plot with its trend and residual, on the model's scale. The trend includes the blocks."""
    model = effects.model
    if not model.trend.terms:
        return {}
    trend = pd.Series(effects.mean_trend, model.plots.index)
    table = model.plots.reindex(columns=["environment", "row", "column", "genotype"]).assign(
        value=model.plots["y"],
        trend=trend - trend.groupby(model.plots["environment"], observed=True).transform("mean"),
        residual=effects.mean_errors,
    )
    placed = table.dropna(subset=["row", "column"], how="all").astype({"environment": str, "genotype": str})
    return {"field": placed.reset_index(drop=True)}


def adjustments(effects: Effects, chains: int) -> Tables:
    """The slope on each of the plots' covariates, on the model's scale."""
    names = list(effects.model.adjusted_for.values())
    if not names:
        return {}
    table = estimate_table(effects.adjustments.reshape(len(names), chains, -1), names)
    return {"adjustments": table.reset_index(names="covariate")}


def raw_means(plots: pd.DataFrame) -> pd.Series:
    """Each genotype's mean of cell means in each zone, with no adjustment for where it grew."""
    keys = [role for role in ("zone", "genotype", "environment") if role in plots]
    cells = plots.groupby(keys, observed=True)["y"].mean()
    zones = [(ALL, cells), *(cells.groupby("zone", observed=True) if "zone" in plots else ())]
    means = {str(zone): own.groupby("genotype", observed=True).mean().rename(str) for zone, own in zones}
    return pd.concat(means, names=["zone", "genotype"])
