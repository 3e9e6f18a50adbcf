"""The three priors."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.bisegmented.means import Means, means_of, ols_table
from gxebridge.errors import InputError, listing
from gxebridge.models.stability import StabilityModel, StabilityPrior
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial
from gxebridge.trials.values import labels, numbers

PRIORS = {
    "scaled": "coefficients ~ N(0, variance 100,000) and 1/σ² ~ Gamma(0.001, 0.001), on the trait rescaled to a "
    "mean size of 100",
    "paper": "coefficients ~ N(0, variance 100,000) and 1/σ² ~ Gamma(0.001, 0.001), in the trait's own units",
    "frequentist": "coefficients ~ N(least-squares estimate, SE²) and 1/σ² ~ Gamma(df/2, RSS/2)",
}
_VAGUE_SD = 1e5**0.5
_VAGUE_GAMMA = 0.001


def _vague(coefficients: int, unit: float) -> StabilityPrior:
    scale = (_VAGUE_SD * unit, *[_VAGUE_SD] * (coefficients - 1))
    return StabilityPrior((0.0,) * coefficients, scale, _VAGUE_GAMMA, _VAGUE_GAMMA * unit**2)


def models(means: Means, prior: str, earlier: pd.DataFrame | None) -> dict[str, StabilityModel]:
    """Each genotype's model. One that `earlier` says nothing of keeps the scaled prior."""
    names = means.coefficients
    unit = means.unit
    priors = dict.fromkeys(means.lines, _vague(len(names), 1.0 if prior == "paper" else unit))
    if prior == "frequentist":
        for row in _informative(ols_table(means) if earlier is None else earlier, means).to_dict("records"):
            location, scale = (tuple(row[prefix + name] for name in names) for prefix in ("", "se_"))
            priors[row["genotype"]] = StabilityPrior(location, scale, row["df"] / 2, row["rss"] / 2)
    return {name: StabilityModel(line.x, line.y, priors[name], unit) for name, line in means.lines.items()}


def _informative(table: pd.DataFrame, means: Means) -> pd.DataFrame:
    """A line that fits exactly would give a prior with no spread."""
    return table[table["genotype"].isin(means.lines) & (table["rss"] > (1e-9 * means.unit) ** 2)]


def earlier_table(earlier: Any, trait: str, means: Means) -> pd.DataFrame:
    """Least-squares lines from an earlier Trial, a Result of this analysis, or the user's own table."""
    if isinstance(earlier, Trial):
        try:
            plots = common.across_environments(common.plots_by_trait(earlier, trait, Unheard())[trait], trait, Notes())
            earlier = ols_table(means_of(plots, means.segments, trait))
        except InputError as error:
            raise InputError(f"In the earlier trial: {error}") from error
    elif isinstance(earlier, Result) and "ols" in earlier.tables:
        earlier = earlier.tables["ols"]
    elif not isinstance(earlier, pd.DataFrame):
        raise InputError(
            "earlier must be a Trial, a Result of bisegmented, or a DataFrame like its table 'ols'. "
            "Open a file with Trial.read or load first."
        )
    spreads = [*(f"se_{name}" for name in means.coefficients), "rss", "df"]
    absent = [name for name in ("genotype", *means.coefficients, *spreads) if name not in earlier]
    if absent:
        raise InputError(f"The earlier table lacks the columns {listing(absent)}. Was it made by the same model?")
    if "b2" in earlier and means.segments == 1:
        raise InputError("The earlier table has two slopes (b1, b2), and this model has one.")
    if "trait" in earlier:
        if trait not in set(earlier["trait"]):
            raise InputError(f"The earlier table is about {listing(earlier['trait'].unique())}, not {trait!r}.")
        earlier = earlier[earlier["trait"] == trait]
    table = pd.DataFrame({name: numbers(earlier[name]).to_numpy() for name in (*means.coefficients, *spreads)})
    table["genotype"] = labels(earlier["genotype"]).astype(str).to_numpy()
    exact = table["rss"] == 0
    wrong = table.isna().any(axis=1) | ((table[spreads] <= 0).any(axis=1) & ~exact) | table["genotype"].duplicated()
    wrong |= table["df"] % 1 != 0
    if wrong.any():
        raise InputError(
            f"In the earlier table, check {listing(table['genotype'][wrong])}: each genotype needs one complete "
            "row, with positive standard errors and rss, and a whole df."
        )
    if _informative(table, means).empty:
        raise InputError(f"None of this trial's genotypes is among the earlier ones: {listing(table['genotype'])}.")
    return table


def warn_of_trouble(means: Means, prior: str, earlier: pd.DataFrame | None, trait: str, notes: Notes) -> None:
    if prior == "frequentist":
        if earlier is None:
            notes.warn(
                "The frequentist prior comes from the same data, which are thus counted twice: the intervals are "
                "too narrow. Give an earlier trial with --earlier."
            )
        known = set(_informative(ols_table(means) if earlier is None else earlier, means)["genotype"])
        new = [genotype for genotype in means.lines if genotype not in known]
        if new:
            notes.warn(f"{trait}: there is no usable earlier line for {listing(new)}; these keep the scaled prior.")
    conflicts = []
    swamped = []
    for genotype, model in models(means, prior, earlier).items():
        ols = means.lines[genotype].ols
        gap = np.abs(ols.coefficients - model.prior.location)
        total = np.hypot(ols.standard_errors, model.prior.scale)
        # A prior meant to be vague must not move an estimate by a quarter of its standard error either.
        moved = prior != "frequentist" and (gap * ols.standard_errors / total**2 > 0.25).any()
        if moved or (gap / total > 3).any():
            conflicts.append(genotype)
        swamped.append(prior != "frequentist" and model.prior.rate > 0.05 * ols.rss)
    remedy = {
        "paper": "The paper's prior suits values near 100; use --prior scaled.",
        "scaled": "The trait varies very little for its size; subtract a constant from it.",
        "frequentist": "Check that both trials use the same units and had similar yields.",
    }[prior]
    if conflicts:
        notes.warn(f"{trait}: the {prior} prior and the data conflict for {listing(conflicts)}. {remedy}")
    if np.mean(swamped) >= 0.5:
        notes.warn(f"{trait}: the {prior} prior and the data conflict: the prior inflates σ². {remedy}")
