"""The report on a stability regression."""

import pandas as pd

from gxebridge.analyses.bisegmented.classes import LEAST_R2, TOLERANCE
from gxebridge.analyses.bisegmented.comparison import FOLDS
from gxebridge.analyses.wording import chance
from gxebridge.report import anova, page
from gxebridge.report import bisegmented_figures as figures
from gxebridge.report.page import FigureOf, Section
from gxebridge.results.result import Result

TITLE = "Adaptability and stability"
TABLES = ("coefficients", "classes", "ols", "cell_means", "geweke", "left_out", "priors", *anova.TABLES)
FIGURES = {
    "yield_and_stability": figures.yield_and_stability,
    "slopes": figures.slopes,
    "change_of_slope": figures.change_of_slope,
    "response_lines": figures.response_lines,
    "intervals": figures.intervals,
    "traces": figures.traces,
} | anova.FIGURES
_ESTIMATES = {
    "genotype": "Genotype",
    "parameter": "Parameter",
    "median": "Median",
    "lower": "95% from",
    "upper": "to",
    "mean": "Mean",
    "sd": "SD",
    "ols": "Least squares",
    "ess": "ESS",
    "rhat": "R-hat",
}
_PRIORS = {
    "prior": "Prior",
    "dic": "DIC",
    "pd": "pD",
    "mcse": "Monte Carlo error",
    "delta": "Above the best",
    "cv_correlation": "Predictive correlation",
    "cv_rmse": "Prediction error",
    "preferred": "Preferred",
}


def _genotypes(result: Result, trait: str) -> page.Table:
    medians = figures.by_genotype(result, trait)["median"]
    table = medians.join(page.of_trait(result, trait)["classes"].set_index("genotype")).reset_index()
    for name in ("b1", "b1+b2", "r2"):
        if name in table:
            table[name] = table[name].map(lambda value: f"{value:.2f}".replace("-", "−"))
    table[["probability", "p_above_mean"]] = table[["probability", "p_above_mean"]].map(chance)
    headers = {
        "genotype": "Genotype",
        "class": "Class",
        "probability": "Probability of the class",
        "b0": "Mean",
    }
    headers |= {
        "p_above_mean": "Probability above the trial mean",
        "b1": "Slope, poor" if "b2" in table else "Slope",
    }
    headers |= {"b1+b2": "Slope, good", "sigma2_d": "σ²d", "r2": "Bayesian R²"}
    return page.table(table, headers, "Posterior medians, from the highest mean down.")


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    rule = (
        "The class describes how a genotype responds, not how much it yields: read it with the mean. A genotype "
        f"is unstable if it strays from its own line (R² below {LEAST_R2:g}, with a variance over twice what plot "
        "error explains). Otherwise its slopes decide, 1 being the trial average. It is widely adapted if it "
        f"holds up in poor environments (a slope of at most {1 + TOLERANCE:g}) and keeps up in good ones (at least "
        f"{1 - TOLERANCE:g}). If not, it is for the end of the range at which it falls less short."
    )
    genotypes = Section("The genotypes", [rule, _genotypes(result, trait)])
    if "left_out" in tables:
        genotypes.parts.append(
            page.table(tables["left_out"], {"genotype": "Genotype", "reason": "It has"}, "Left out.")
        )
    estimates = tables["coefficients"].assign(ess=tables["coefficients"]["ess"].round().astype("Int64"))
    bent = result.provenance["options"]["model"] == "bisegmented"
    responses = ["slopes", "change_of_slope", "response_lines"] if bent else ["slopes", "response_lines"]
    chapter = [
        genotypes,
        Section("Level and stability", [FigureOf("yield_and_stability", trait)]),
        Section("Response to the environment", [FigureOf(name, trait) for name in responses]),
        Section(
            "How sure are the estimates?",
            [FigureOf("intervals", trait), page.table(estimates, _ESTIMATES, "All estimates.", folded=True)],
        ),
    ]
    if "priors" in tables:
        caption = (
            f"DIC is summed over genotypes; lower is better, and a gap under 2 is no gain. Predictions are of plots "
            f"left out in {FOLDS} folds. A frequentist prior from the same data can't be preferred."
        )
        chapter.append(Section("Choice of prior", [page.table(tables["priors"], _PRIORS, caption)]))
    return chapter + anova.sections(result, trait)


def _convergence(trait: str, tables: dict[str, pd.DataFrame], result: Result) -> str:
    fit = result.fits[trait]
    estimates = tables["coefficients"]
    z = tables["geweke"]["z"]
    chains, draws = fit.draws.index.levshape
    return (
        f"{trait}: {chains} chains of {draws:,} kept draws. Sampler: {fit.provenance['sampler']}. The smallest "
        f"effective sample size is {estimates['ess'].min():,.0f} ({result.provenance['options']['ess']:,} asked) and "
        f"the largest R-hat {estimates['rhat'].max():.3f}. Geweke's |z| exceeds 1.96 in {(z.abs() > 1.96).mean():.1%} "
        f"of {len(z):,} tests; about 5% is expected by chance."
    )


def methods(result: Result) -> list[Section]:
    model = (
        "Y = b0 + b1·I + b2·T(I) + e, the bisegmented regression of Cruz, Torres and Vencovsky (1989). T is 0 where "
        "I ≤ 0, and elsewhere I less the mean of the positive indices."
        if result.provenance["options"]["model"] == "bisegmented"
        else "Y = b0 + b1·I + e, the regression of Eberhart and Russell (1966)."
    )
    terms = (
        "Y is a genotype's mean in an environment, and the index I is that environment's mean less the grand mean. "
        "The deviations e are normal, with a variance σ² for each genotype. σ²d = σ² − MSR/r is the part that plot "
        "error does not explain, and can be negative. The index and MSR are taken as known. The Bayesian form "
        "follows Scientific Reports 12 (2022), doi:10.1038/s41598-022-15190-x."
    )
    convergence = Section("Convergence")
    for trait in result.provenance["traits"]:
        convergence.parts.extend([_convergence(trait, page.of_trait(result, trait), result), FigureOf("traces", trait)])
    name, _, priors = result.provenance["priors"].partition(": ")
    return [
        Section("Model", [model, terms]),
        Section("Priors", [f"The {name} prior: {priors}."]),
        convergence,
    ]
