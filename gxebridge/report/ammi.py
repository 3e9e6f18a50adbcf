"""The report on an AMMI analysis."""

from gxebridge.report import ammi_figures as figures
from gxebridge.report import anova, page, sampled
from gxebridge.report.page import FigureOf, Section
from gxebridge.results.result import Result

TITLE = "Bayesian AMMI"
TABLES = (
    "axes",
    "effects",
    "scores",
    "stability",
    "adaptations",
    "variances",
    "classical",
    *anova.TABLES,
    *sampled.TABLES,
)
FIGURES = {
    "mean_and_stability": figures.mean_and_stability,
    "biplot": figures.biplot,
    "adaptations": figures.adaptations,
    "effects": figures.effects,
    "shares": figures.shares,
}
_STABILITY = {
    "effect": "Main effect",
    "above_mean": "Clearly above the mean",
    "stable": "Stable",
    "interaction_sd": "Typical interaction",
    "clear_interactions": "Clear interactions",
}


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    stability = [
        page.table(own, {"level": kind.capitalize()} | _STABILITY, f"The {kind}s, highest first.", folded=len(own) > 25)
        for kind, own in tables["stability"].groupby("kind", sort=False)
    ]
    adapted = tables["adaptations"].query("adapted").sort_values("median", ascending=False)
    where = Section("Specific adaptation", [FigureOf("biplot", trait), FigureOf("adaptations", trait)])
    if len(adapted):
        headers = {"genotype": "Genotype", "environment": "Environment", "plots": "Plots", **sampled.INTERVAL}
        where.parts.append(page.table(adapted, headers, "Established gains over the main effects.", folded=True))
    classical = tables["classical"]
    classical = anova.tests(classical).assign(share=100 * classical["share"])
    caption = (
        "The classical AMMI table. Gollob's F tests of the axes are generous. With lost plots or empty cells, the axes "
        "divide the interaction's sum of squares as they divide that of the cell means."
    )
    keys = {"kind": "Kind", "level": "Level", "axis": "Axis", "parameter": "Parameter"}
    effects, scores, axes = (
        sampled.estimates(tables[name], keys, f"All {name}.", folded=True) for name in ("effects", "scores", "axes")
    )
    return [
        Section("Level and stability", [FigureOf("mean_and_stability", trait), *stability]),
        where,
        Section("How sure are the estimates?", [FigureOf("effects", trait), effects, scores]),
        Section(
            "The axes",
            [FigureOf("shares", trait), axes, page.table(classical, anova.COLUMNS | {"share": "Share, %"}, caption)],
        ),
    ]


def methods(result: Result) -> list[Section]:
    model = (
        "y = μ + τ(genotype) + δ(environment) + block + Σ λ·α(genotype)·γ(environment) + error, summed over the axes: "
        f"the Bayesian AMMI of Crossa et al. (2011), as used by {sampled.BEAN_PAPER}. Scores are √λ·α and √λ·γ, with "
        "each draw's axes turned to face the least-squares ones. An axis's share is its λ² over that of all fitted "
        "axes. Stable means that the 95% intervals of the scores cover zero on the first two axes, which is easier "
        "to achieve in a noisy trial."
    )
    return sampled.methods(result, [model])
