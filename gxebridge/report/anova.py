"""The report on an analysis of variance."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gxebridge.analyses.wording import p_text
from gxebridge.report import page, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

TITLE = "Analysis of variance"
TABLES = ("anova", "anova_by_environment", "environments", "hartley")
COLUMNS = {"source": "Source", "df": "df", "ss": "Sum of squares", "ms": "Mean square", "f": "F", "p": "p"}


def environments(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["environments"].sort_values("mean", ascending=False)
    panels = {f"Mean {style.short(trait)}": table["mean"]}
    if table["residual_ms"].notna().any():
        panels["Error SD of a plot"] = np.sqrt(table["residual_ms"])
    figure, axes = style.rows(list(table["environment"]), list(panels))
    for ax, values in zip(axes, panels.values(), strict=True):
        ax.barh(np.arange(len(table)), values, 0.6, color=style.BLUE)
    noise = ", and how noisy their plots were" if len(panels) > 1 else ""
    return Picture(figure, f"The environments from the highest mean to the lowest{noise}.")


FIGURES: dict[str, Callable[[Result, str], Picture]] = {"environments": environments}


def tests(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(p=table["p"].map(page.p_cell))


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    joint = Section("Analysis of variance", [page.table(tests(tables["anova"]), COLUMNS, "The joint analysis.")])
    if "hartley" in tables:
        test = tables["hartley"].iloc[0]
        verdict = "so they are not equal" if test["p"] < 0.05 else "which is within chance"
        joint.parts.append(
            f"Hartley's test: the largest error variance ({test['largest']}) is {test['f_max']:.3g} times the "
            f"smallest ({test['smallest']}), {verdict} ({p_text(test['p'])})."
        )
    headers = {"environment": "Environment", "plots": "Plots", "genotypes": "Genotypes", "mean": "Mean"}
    headers |= {"index": "Index", "residual_ms": "Error variance", "cv": "CV, %"}
    within = {"environment": "Environment"} | COLUMNS
    joint.parts.extend(
        [
            FigureOf("environments", trait),
            page.table(tables["environments"].dropna(axis=1, how="all"), headers, "The environments.", folded=True),
            page.table(
                tests(tables["anova_by_environment"]),
                within,
                "The analysis in each environment.",
                folded=True,
            ),
        ]
    )
    return [joint]


def methods(result: Result) -> list[Section]:
    model = (
        "Each plot is the sum of effects of its environment, its block within that environment, its genotype and "
        "the genotype × environment interaction, plus error. All effects are fixed, and sums of squares are "
        "sequential in that order. There are no priors, and nothing is sampled."
    )
    return [Section("Model", [model])]
