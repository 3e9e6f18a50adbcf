"""The report on the comparison of interaction models."""

import numpy as np

from gxebridge.analyses.interactions.analysis import HIGHLY, SIGNIFICANT
from gxebridge.report import page, sampled, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

TITLE = "Interactions"
TABLES = (
    "dic",
    "variances",
    "treatment_means",
    "treatment_differences",
    "genotype_means",
    "genotype_differences",
    *sampled.TABLES,
)
_DIC = {
    "model": "Model",
    "dic": "DIC",
    "pd": "pD",
    "mcse": "Monte Carlo error",
    "delta": "Above the best",
    "gap": "Gap",
}


def dic(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["dic"]
    figure, (ax,) = style.rows(list(table["model"]), ["DIC above the best model"])
    ax.errorbar(table["delta"], np.arange(len(table)), xerr=2 * table["mcse"], fmt="o", color=style.BLUE)
    for threshold in (SIGNIFICANT, HIGHLY):
        ax.axvline(threshold, color=style.GREY, lw=0.8, ls="--")
    caption = (
        f"Lower is better. Bars are twice the Monte Carlo error. Past the first dashed line ({SIGNIFICANT}) a gap is "
        f"significant, and past the second ({HIGHLY}) highly so."
    )
    return Picture(figure, caption)


def variances(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["variances"]
    table = table[table["model"] == table["model"].iloc[0]]
    names = [name.replace("environment", "env.").replace(":", " × ") for name in table["component"]]
    figure, (ax,) = style.rows(names, [f"Variance of {style.short(trait)}"])
    sampled.mark(ax, table)
    ax.set_xlim(left=0)
    return Picture(figure, f"Where the variation lies, in the model {table['model'].iloc[0]}: medians, 95% intervals.")


def genotype_means(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["genotype_means"]
    order = table.groupby("genotype")["median"].mean().sort_values(ascending=False).index
    groups = table.groupby("treatment", sort=False)
    figure, (ax,) = style.rows(list(order), [f"Mean {style.short(trait)}"], legend=len(groups) > 1)
    for series, (level, own) in enumerate(groups):
        sampled.mark(ax, own.set_index("genotype").loc[order], series=series, of=len(groups), label=level)
    if len(groups) > 1:
        sampled.legend(ax)
    caption = "Each genotype over the trial's environments, with its 95% interval. The model draws extremes inwards."
    return Picture(figure, caption)


FIGURES = {"dic": dic, "variances": variances, "genotype_means": genotype_means}


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    scores = tables["dic"].copy()
    for name in ("dic", "pd", "mcse", "delta"):
        scores[name] = scores[name].map(lambda value: f"{value:,.1f}".replace("-", "−"))
    components = sampled.estimates(
        tables["variances"], {"model": "Model", "component": "Component"}, "Variances in every model.", folded=True
    )
    caption = "These intervals treat the genotypes as a sample, so compare treatments by their difference."
    means = Section("Means", [sampled.estimates(tables["treatment_means"], {"treatment": "Treatment"}, caption)])
    if "treatment_differences" in tables:
        means.parts.append(
            sampled.estimates(tables["treatment_differences"], {"contrast": "Treatments"}, "Differences.")
        )
    keys = {"treatment": "Treatment", "genotype": "Genotype"}
    means.parts.append(FigureOf("genotype_means", trait))
    means.parts.append(sampled.estimates(tables["genotype_means"], keys, "Genotype means.", folded=True))
    if "genotype_differences" in tables:
        keys = {"contrast": "Treatments", "genotype": "Genotype"}
        caption = "Each genotype's difference between treatments."
        means.parts.append(sampled.estimates(tables["genotype_differences"], keys, caption, folded=True))
    return [
        Section("Which interactions matter?", [page.table(scores, _DIC, "The models."), FigureOf("dic", trait)]),
        Section("Variance components", [FigureOf("variances", trait), components]),
        means,
    ]


def methods(result: Result) -> list[Section]:
    model = (
        "Each combination of environment and treatment has a fixed effect; genotypes, and blocks within those "
        "combinations, are random. That is the additive model. gen_treatment adds a random genotype × treatment "
        "effect, gen_environment a genotype × environment effect, and full adds both and the three-way interaction. "
        f"DIC is MCMCglmm's, conditional on the random effects. The thresholds follow {sampled.BEAN_PAPER}. "
        "Means come from the fullest model."
    )
    return sampled.methods(result, [model])
