"""The report on genetic parameters and BLUPs."""

import numpy as np
import pandas as pd

from gxebridge.analyses.wording import p_text
from gxebridge.report import page, style, trial_model
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import BLUE, GREY, Picture
from gxebridge.results.result import Result

TITLE = "Genetic parameters and BLUPs"
TABLES = ("parameters", "blups", "assumptions", "variances")
_MOST_DRAWN = 60
_PARAMETERS = {
    "trait": "Trait",
    "mean": "Mean",
    "var_genotype": "Genetic variance",
    "var_plot": "Plot variance",
    "var_interaction": "G × E variance",
    "var_subblock": "Sub-block variance",
    "var_residual": "Error variance",
    "h2": "h²",
    "accuracy": "Accuracy",
    "cv_g": "CVg, %",
    "lrt": "LRT",
    "p": "p",
}
_BLUPS = {
    "genotype": "Genotype",
    "value": "Genetic value",
    "blup": "BLUP",
    "se": "SE",
    "accuracy": "Accuracy",
    "mean": "Adjusted mean",
    "observations": "Observations",
}


def _sorted(result: Result, trait: str) -> pd.DataFrame:
    return page.of_trait(result, trait)["blups"].sort_values("value", ascending=False, kind="stable")


def blups(result: Result, trait: str) -> Picture:
    table = _sorted(result, trait)
    caption = ""
    if len(table) > _MOST_DRAWN:
        caption = f" Of {len(table):,} genotypes, these are the {_MOST_DRAWN // 2} highest and lowest."
        table = pd.concat([table.head(_MOST_DRAWN // 2), table.tail(_MOST_DRAWN // 2)])
    figure, (ax,) = style.rows(list(table["genotype"]), [style.short(trait)], legend=True)
    rows = np.arange(len(table))
    margin = 1.96 * table["se"]
    ax.hlines(rows, table["value"] - margin, table["value"] + margin, BLUE, lw=1.3)
    ax.plot(table["value"], rows, "o", color=BLUE, ms=4, label="Genetic value and 95% prediction interval")
    ax.plot(table["mean"], rows, "x", color=style.ORANGE, ms=5, label="Adjusted mean")
    ax.axvline((table["value"] - table["blup"]).mean(), color=GREY, lw=0.8, ls="--")
    if caption:
        ax.axhline(_MOST_DRAWN // 2 - 0.5, color=style.INK, lw=0.8)
    figure.legend(loc="upper center", ncols=2)
    return Picture(
        figure, "A genetic value is the mean, drawn towards the trial's (dashed) as far as it is unreliable." + caption
    )


FIGURES = {"blups": blups}


def parameters(table: pd.DataFrame) -> page.Table:
    caption = "h² is the heritability of a genotype's mean. The likelihood ratio test (LRT) is for genetic variance."
    return page.table(table.dropna(axis=1, how="all").assign(p=table["p"].map(page.p_cell)), _PARAMETERS, caption)


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    tests = tables["assumptions"].iloc[0]
    checks = f"Normality of the residuals: Shapiro-Wilk's W = {tests['shapiro_w']:.3f} ({p_text(tests['shapiro_p'])})."
    if pd.notna(tests["f_max"]):
        checks += (
            f" Largest error variance over the smallest: F-max = {tests['f_max']:.3g} ({p_text(tests['f_max_p'])})."
        )
    values = page.table(_sorted(result, trait), _BLUPS, "All genotypes, from the highest down.", folded=True)
    genetic = Section("Genetic parameters", [parameters(tables["parameters"].drop(columns="trait")), checks])
    if "variances" in tables:
        headers = {"component": "Component", "estimate": "Estimate"}
        variances = tables["variances"]
        genetic.parts.append(page.table(variances, headers, "Every variance.", folded=len(variances) > 12))
    return [genetic, Section("Genetic values", [FigureOf("blups", trait), values])]


def _model(result: Result) -> str:
    if result.provenance["options"]["model"] == "repeatability":
        return (
            "Each combination of harvest and block is fixed; genotype and plot are random. With b blocks and m "
            "harvests, h² = σ²g/(σ²g + σ²p/b + σ²e/(bm)). A trait from one harvest has no plot term."
        )
    if "variances" not in result.tables:  # saved before there was one model of a trial
        return (
            "Blocks within environments are fixed; genotype and genotype × environment are random. With m environments "
            "of b blocks, h² = σ²g/(σ²g + σ²ge/m + σ²e/(bm))."
        )
    components = result.tables["variances"]["component"]
    terms = components[~components.str.contains(r"^residual|\[")].unique()
    return (
        f"Environments are fixed. These terms are random: {', '.join(terms).replace(':', ' × ')}. "
        f"{trial_model.extras(result)} h² is 1 less the error variance of the difference between two genotypes over "
        "its genetic variance, averaged over all pairs. In a balanced trial that is the usual ratio of variances."
    )


def methods(result: Result) -> list[Section]:
    rest = (
        "Variances are REML estimates, trait by trait, and any sub-blocks are random. Accuracy is √(1 − PEV/σ²g), PEV "
        "being the prediction error variance, and CVg is 100·σg/mean. Standard errors take the variances as known. "
        "The test is χ² with a degree of freedom for each main genetic term, which is conservative."
    )
    return [Section("Model", [_model(result), rest])]
