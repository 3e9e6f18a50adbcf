"""Compare the priors by DIC and by ten-fold cross-validation."""

import numpy as np
import pandas as pd

from gxebridge.analyses.bisegmented import posterior, priors
from gxebridge.analyses.bisegmented.means import Means, means_of
from gxebridge.analyses.sampling import Sampling
from gxebridge.backends import dispatch
from gxebridge.errors import InputError
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.numerics.mixing import ess
from gxebridge.results.provenance import Notes
from gxebridge.support.seeds import derived_seed

FOLDS = 10
DEFAULT = "scaled"
LEAST_GAIN = 2.0  # in DIC


def dic(model: StabilityModel, values: np.ndarray) -> tuple[float, float, float]:
    """DIC = D̂ + 2·pD, with D̂ at the posterior means; pD; and DIC's Monte Carlo variance."""

    def deviance(at: np.ndarray) -> np.ndarray:
        residuals = model.y - np.moveaxis(at[:-1], 0, -1) @ model.x.T
        return len(model.y) * np.log(2 * np.pi * at[-1]) + (residuals**2).sum(axis=-1) / at[-1]

    draws = deviance(values)
    means = values.mean(axis=(1, 2))
    effective = draws.mean() - deviance(means)
    # The mean of σ² enters D̂ through n·log σ², and with few environments it is the noisier part.
    influence = 2 * draws - len(model.y) * values[-1] / means[-1]
    return draws.mean() + effective, effective, influence.var() / ess(influence)


def compare(
    plots: pd.DataFrame,
    means: Means,
    earlier: pd.DataFrame | None,
    error_ms: float,
    *,
    used: str,
    backend: str,
    sampling: Sampling,
    seed: int,
    trait: str,
    notes: Notes,
) -> pd.DataFrame:
    """A row per prior. Another is preferred to the one `used` only for a gain in DIC beyond 2 and beyond noise."""
    folds = _folds(plots, means.segments, seed, trait, notes)
    rows = []
    for prior in priors.PRIORS:
        models = priors.models(means, prior, earlier)
        sampled = posterior.sample(means, models, error_ms, backend, sampling, sampling.ess, seed, trait)
        for text in sampled.warnings:
            notes.warn(f"{trait}, comparing the {prior} prior: {text}")
        total, effective, variance = np.sum(list(map(dic, models.values(), sampled.values)), axis=0)
        correlation, error = _cross_validate(folds, prior, earlier, backend, sampling.sampler, seed)
        rows.append([prior, total, effective, np.sqrt(variance), correlation, error])
    table = pd.DataFrame(rows, columns=["prior", "dic", "pd", "mcse", "cv_correlation", "cv_rmse"])
    # A prior taken from the same data always fits them best, so it does not compete.
    fair = table["dic"].where((table["prior"] != "frequentist") | (earlier is not None))
    table.insert(4, "delta", table["dic"] - fair.min())
    return table.assign(preferred=table["prior"] == preferred(table[fair.notna()], used))


def preferred(eligible: pd.DataFrame, used: str) -> str:
    """The prior in use, or the default if that is not eligible, unless another is clearly better."""
    scores = eligible.set_index("prior")
    standing = used if used in scores.index else DEFAULT
    if (scores["pd"] < 0).any():  # a posterior mean of σ² far out in its tail has made DIC meaningless
        return standing
    best = scores["dic"].idxmin()
    gain = scores.loc[standing, "dic"] - scores.loc[best, "dic"]
    noise = 2 * np.hypot(scores.loc[standing, "mcse"], scores.loc[best, "mcse"])
    return best if gain >= max(LEAST_GAIN, noise) else standing


def _folds(plots: pd.DataFrame, segments: int, seed: int, trait: str, notes: Notes) -> list[tuple[Means, pd.DataFrame]]:
    """Each fold's training means, and the held-out plots that they can predict."""
    fold = np.random.default_rng(seed).permutation(len(plots)) % FOLDS
    folds = []
    for k in range(FOLDS):
        try:
            means = means_of(plots[fold != k], segments, trait)
        except InputError:
            continue
        held = plots[fold == k].astype({"genotype": str, "environment": str})
        held = held[held["genotype"].isin(means.lines) & held["environment"].isin(means.index.index)]
        if held["y"].nunique() > 2:
            folds.append((means, held))
    skipped = len(plots) - sum(len(held) for _, held in folds)
    if skipped:
        notes.add(
            f"{trait}: cross-validation skipped {skipped} of {len(plots)} plots, whose lines need them to be fitted."
        )
    return folds


def _cross_validate(
    folds: list[tuple[Means, pd.DataFrame]],
    prior: str,
    earlier: pd.DataFrame | None,
    backend: str,
    sampler: str,
    seed: int,
) -> tuple[float, float]:
    """The mean correlation of held-out plots with the lines through the posterior medians, and the RMSE."""
    correlations = []
    errors = []
    for k, (means, held) in enumerate(folds):
        models = priors.models(means, prior, earlier)
        wanted = held["genotype"].unique()
        runs = [Run(1, 1000, 500, 1, derived_seed(seed, k, i), sampler) for i in range(len(wanted))]
        sampled = dispatch.sample_stability(
            [models[name] for name in wanted], runs, backend, f"{prior} prior, fold {k + 1}"
        )
        lines = pd.DataFrame([np.median(s.values[:-1], axis=(1, 2)) for s in sampled], wanted)
        x = means.predictors(means.index[held["environment"]].to_numpy())
        predicted = (x * lines.loc[held["genotype"]].to_numpy()).sum(axis=1)
        correlations.append(np.corrcoef(predicted, held["y"])[0, 1])
        errors.extend(predicted - held["y"])
    return (np.mean(correlations), np.sqrt(np.mean(np.square(errors)))) if folds else (np.nan, np.nan)


def findings(table: pd.DataFrame, used: str) -> str:
    scores = table.set_index("prior")
    best = scores["preferred"].idxmax()
    if best == used and (scores["pd"] < 0).any():
        return (
            "DIC can't compare the priors, as so few environments make its pD negative. Go by the errors of "
            f"cross-validation in the table 'priors'. These results use the {used} prior."
        )
    if best == used:
        return (
            f"No other eligible prior gains {LEAST_GAIN:g} or more in DIC, beyond Monte Carlo error, on the {used} "
            "prior, which these results use."
        )
    gain = scores.loc[used, "dic"] - scores.loc[best, "dic"]
    if gain < LEAST_GAIN or (scores["pd"] < 0).any():
        return (
            f"These results use the {used} prior, which comes from the same data, so DIC can't judge it. For intervals "
            f"that count the data once, give --earlier or use --prior {best}."
        )
    return f"DIC prefers the {best} prior by {gain:.1f}. These results use the {used} prior; rerun with --prior {best}."
