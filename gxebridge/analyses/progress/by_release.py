"""Regress genotype means on the year of release, as in Zeffa et al. (2020), Front Plant Sci 11:1168."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.units import ALL, by_treatment, genotype_means
from gxebridge.analyses.wording import interval
from gxebridge.backends import scripts
from gxebridge.backends.r import rcode
from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.run import Run
from gxebridge.numerics.estimates import hpd
from gxebridge.results.draws import draws_table, estimate_table, is_established
from gxebridge.results.provenance import Notes

PAPER = Run(chains=1, draws=9000, warmup=10_000, thin=10, seed=0)
DIFFERENCE = "difference"
PRIORS = (
    "Flat on intercepts and slopes. Inverse gamma (V = the variance of the genotype means, nu = 0.002) on each "
    "treatment's residual variance; with several treatments, the inverse Wishart that has those margins."
)
_LEAST_GENOTYPES = 4
_BAND_POINTS = 25


def dated_means(plots: pd.DataFrame, years: pd.Series, trait: str, notes: Notes) -> pd.DataFrame:
    """Dated genotypes × treatments."""
    parts = by_treatment(plots)
    if DIFFERENCE in parts:
        raise InputError(f"The table of slopes keeps the name {DIFFERENCE!r} for itself. Rename that treatment.")
    if "environment" in plots and len({frozenset(own["environment"]) for own in parts.values()}) > 1:
        notes.warn(f"{trait}: the treatments were not in the same environments, which adds to their differences.")
    table = pd.DataFrame({level: genotype_means(own, trait) for level, own in parts.items()})
    table = table.loc[[name for name in plots["genotype"].cat.categories if name in years.index]]
    for level, own in table.items():
        own = own.dropna()
        place = "" if level == ALL else f" under {level!r}"
        if len(own) < _LEAST_GENOTYPES or years[own.index].nunique() < 2:
            raise InputError(
                f"A trend needs {_LEAST_GENOTYPES} dated genotypes and two release years. For {trait!r}{place} there "
                f"are {len(own)} and {years[own.index].nunique()}."
            )
        if np.ptp(own) <= 1e-12 * own.abs().max():
            raise InputError(f"Every genotype has the same mean of {trait!r}{place}, so there is no trend to fit.")
    return table


def _responses(count: int) -> list[str]:
    return [f"y{number}" for number in range(1, count + 1)]


def _model(means: pd.DataFrame, since: pd.Series, trait: str, notes: Notes) -> MixedModel:
    """A line for each treatment, whose means are one response."""
    count = means.shape[1]
    variances = np.diag(means.var())
    data = means.set_axis(_responses(count), axis=1).assign(year=since)
    if count == 1:
        return mixed.model_of(data, mixed.formula(["y1"], "year", intercept=True))
    if len(means.dropna()) < count + 3:
        notes.warn(f"{trait}: too few genotypes have every treatment, so the slopes count as independent.")
        residual = replace(mixed.residuals_by("trait"), prior=WishartPrior(variances, mixed.RESIDUAL_NU))
    else:
        # With these degrees of freedom, each treatment's line is exactly that of its own regression.
        nu = count - 1 + mixed.RESIDUAL_NU
        prior = WishartPrior(variances * mixed.RESIDUAL_NU / nu, nu)
        residual = Term(Unstructured("trait"), "units", prior=prior)
    return mixed.model_of(data, mixed.formula(_responses(count), "trait", ("trait", "year")), residual=residual)


def _lines(fitted: mixed.Fitted, levels: Sequence[str]) -> dict[str, np.ndarray]:
    """Each treatment's intercept and slope, as (2, chains, draws)."""
    names = [(f"trait{response}", f"trait{response}:year") for response in _responses(len(levels))]
    if len(levels) == 1:
        names = [("(Intercept)", "year")]
    shape = (2, *fitted.fit.draws.index.levshape)
    return {level: fitted.draws.fixed(*pair).reshape(shape) for level, pair in zip(levels, names, strict=True)}


def _gains(lines: dict[str, np.ndarray], percent: bool) -> dict[tuple[str, str, str], np.ndarray]:
    """Draws by treatment, parameter and contrast."""
    kinds = ("slope", "percent") if percent else ("slope",)
    own = {level: {"slope": slope, "percent": 100 * slope / start} for level, (start, slope) in lines.items()}
    gains = {(level, kind, ""): own[level][kind] for level in own for kind in kinds}
    pairs = list(combinations(own, 2))
    return gains | {(DIFFERENCE, kind, f"{a} − {b}"): own[a][kind] - own[b][kind] for a, b in pairs for kind in kinds}


def _starts_above_zero(means: pd.DataFrame, since: pd.Series) -> bool:
    """Whether every line starts three standard errors above zero, so that it can be a percentage's base."""
    for _, own in means.items():
        own = own.dropna()
        (_, start), covariance = np.polyfit(since[own.index], own, 1, cov=True)
        if start < 3 * np.sqrt(covariance[1, 1]):
            return False
    return True


def analyse(trait: str, means: pd.DataFrame, years: pd.Series, job: Job) -> Findings:
    first = years.min()
    levels = list(means.columns)
    model = _model(means, years - first, trait, job.notes)
    percent = _starts_above_zero(means, years - first)
    if not percent:
        job.notes.warn(f"{trait}: the fitted value in {first:g} is not clearly above zero, so there is no percentage.")
    legend = ", ".join(f"y{i + 1} is {level}" for i, level in enumerate(levels))
    heading = rcode.comment(f"Genotype means of {trait}: {legend}. The years count from {first:g}.")
    findings = Findings(scripts=[f"{heading}\n{scripts.mixed_data_section(model)}"])

    def draw(attempt: Attempt) -> Drawn:
        run = attempt.run(2 * attempt.ess, PAPER, 2 * len(levels), most_thin=1)
        fitted = mixed.fit(model, run, attempt.backend)
        lines = _lines(fitted, levels)
        gains = _gains(lines, percent)
        values = np.array(list(gains.values()))
        names = [f"{kind}[{pair or level}]" for level, kind, pair in gains]
        draws = draws_table(values, names)
        watched = draws.filter(regex=r"^slope\[").iloc[:, : len(levels)]
        section = scripts.mixed_section(model, run, trait)
        return Drawn(fitted.fit, estimate_table(values, names), draws, watched, section, lines)

    drawn = job.posterior(findings, trait, draw, 3 * len(levels))
    lines = drawn.derived
    keys = pd.DataFrame(list(_gains(lines, percent)), columns=["treatment", "parameter", "contrast"])
    slopes = pd.concat([keys[["treatment", "parameter"]], drawn.estimates.reset_index(drop=True)], axis=1)
    findings.tables["slopes"] = slopes = slopes.assign(established=is_established(slopes), contrast=keys["contrast"])
    findings.tables["intercepts"] = _intercepts(lines, first)
    if len(levels) > 1:
        findings.tables["comparisons"] = _comparisons(slopes, lines)
    long = means.assign(release_year=years).set_index("release_year", append=True).melt(ignore_index=False).dropna()
    long = long.rename_axis(["genotype", "release_year"]).set_axis(["treatment", "mean"], axis=1).reset_index()
    findings.tables["means"] = long[["treatment", "genotype", "release_year", "mean"]]
    findings.tables["trend"] = _trend(lines, first, years.max())
    findings.lines += _findings(trait, slopes, first)
    return findings


def _intercepts(lines: dict[str, np.ndarray], first: float) -> pd.DataFrame:
    """Each line's value in the first year of release, from which the years are counted."""
    starts = np.array([start for start, _ in lines.values()])
    table = estimate_table(starts, list(lines)).reset_index(names="treatment")
    table.insert(1, "release_year", first)
    return table


def _comparisons(slopes: pd.DataFrame, lines: dict[str, np.ndarray]) -> pd.DataFrame:
    own = slopes[slopes["parameter"] == "slope"]
    limits = own.set_index("treatment")
    differences = own[own["treatment"] == DIFFERENCE]
    table = differences[["contrast", "median", "lower", "upper", "established"]].reset_index(drop=True)
    pairs = list(combinations(lines, 2))
    table["p_positive"] = [(lines[a][1] > lines[b][1]).mean() for a, b in pairs]
    table["intervals_overlap"] = [limits["lower"][[a, b]].max() <= limits["upper"][[a, b]].min() for a, b in pairs]
    return table


def _trend(lines: dict[str, np.ndarray], first: float, last: float) -> pd.DataFrame:
    years = np.linspace(first, last, _BAND_POINTS)
    parts = []
    for level, (start, slope) in lines.items():
        fitted = start.ravel() + np.outer(years - first, slope)
        lower, upper = hpd(fitted).T
        columns = {"release_year": years, "median": np.median(fitted, axis=1), "lower": lower, "upper": upper}
        parts.append(pd.DataFrame({"treatment": level, **columns}))
    return pd.concat(parts, ignore_index=True)


def _findings(trait: str, slopes: pd.DataFrame, first: float) -> list[str]:
    lines = []
    for level, own in slopes[slopes["treatment"] != DIFFERENCE].groupby("treatment", sort=False):
        slope = own.iloc[0]
        subject = trait if level == ALL else f"{trait} under {level}"
        text = f"{subject}: the change per year of release is {interval(slope, ',.3g')}"
        if len(own) > 1:
            text += f", or {own.iloc[1]['median']:.2f}% of the fitted value in {first:g}".replace("-", "−")
        lines.append(text + ("." if slope["established"] else ". No trend is established."))
    differences = slopes[(slopes["treatment"] == DIFFERENCE) & (slopes["parameter"] == "slope")]
    if len(differences) == 1:
        row = differences.iloc[0]
        verdict = "differ" if row["established"] else "are not shown to differ"
        lines.append(f"The slopes {verdict}: {row['contrast']} is {interval(row, ',.3g')}.")
    elif len(differences):
        clear = differences.loc[differences["established"], "contrast"]
        lines.append(f"Slopes differ for {listing(clear)}." if len(clear) else "No slopes are shown to differ.")
    return lines
