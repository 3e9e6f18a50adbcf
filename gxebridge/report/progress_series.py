"""The report on the trends in a series of trials."""

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.wording import number
from gxebridge.report import page, sampled, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import BLUE, GREY, INK, ORANGE, Picture

TABLES = ("trends", "without_first_year", "cohorts", "years")
MODEL = (
    "Each genotype's mean in each trial, freed of blocks and any field trend, is regressed on the genotype's first "
    "year in the series and on the trial's year (Piepho et al. 2014, TAG 127:1009). Genotypes, sites, years "
    "and their interactions are random."
)
_NAMES = {"genetic": "Breeding", "non_genetic": "Husbandry and climate"}


def trends(tables: Tables, trait: str) -> Picture:
    cohorts, years = tables["cohorts"], tables["years"]
    figure = style.canvas(4.6, left=0.9, right=0.2, top=0.6, bottom=0.55)
    axes = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
    is_first = cohorts["first_year"] == cohorts["first_year"].min()
    axes[0].plot("first_year", "mean", "o", data=cohorts[is_first], color=GREY, ms=3.5, alpha=0.6)
    axes[0].plot("first_year", "mean", "o", data=cohorts[~is_first], color=BLUE, ms=3.5, alpha=0.6)
    axes[1].plot("year", "mean", "s", data=years, color=ORANGE, ms=5)
    lines = (cohorts.rename(columns={"first_year": "year"}), years)
    for ax, line, (_, row) in zip(axes, lines, tables["trends"].iterrows(), strict=True):
        x = np.array([line["year"].min(), line["year"].mean(), line["year"].max()])
        middle = line["fitted"].mean()
        fan = [middle + row[name] * (x - x[1]) for name in ("lower", "median", "upper")]
        ax.fill_between(x, fan[0], fan[2], color=INK, alpha=0.12, lw=0)
        ax.plot(x, fan[1], color=INK)
        ax.set_title(f"{_NAMES[row['trend']]}: {number(row['median'], '+,.3g')} a year")
        ax.locator_params(axis="x", integer=True, nbins=7)
    axes[0].set(xlabel="A genotype's first year in the series", ylabel=style.short(trait))
    axes[1].set(xlabel="Year of the trials")
    caption = (
        "Left: each genotype's mean, as if grown in the first year. The grey ones entered then, and may be older. "
        "Right: each year's mean, as if it grew those first entries. The fans span the slopes' 95% intervals."
    )
    return Picture(figure, caption)


def _estimates(table: pd.DataFrame, caption: str) -> page.Table:
    headers = {"trend": "Change a year from", **sampled.INTERVAL, "percent": "Percent"}
    headers |= {"percent_lower": "95% from", "percent_upper": "to", "established": "Established"}
    return page.table(table.assign(trend=table["trend"].map(_NAMES)).dropna(axis=1), headers, caption)


def sections(tables: Tables, trait: str) -> list[Section]:
    start = tables["years"]["year"].min()
    caption = f"In the trait's units, and in percent of its fitted level in {start:g}."
    chapter = [Section("Gain per year", [FigureOf("trend", trait), _estimates(tables["trends"], caption)])]
    if "without_first_year" in tables:
        why = (
            f"A genotype's first year stands for its age. Those of {start:g} may be much older, and their gap to the "
            "newcomers then passes for quicker gain. They may also be a proven few, which hides gain."
        )
        table = _estimates(tables["without_first_year"], f"The trends without the entries of {start:g}.")
        chapter.append(Section("Does it rest on the first year's entries?", [why, table]))
    cohorts = tables["cohorts"].sort_values(["first_year", "genotype"])
    headers = {"genotype": "Genotype", "first_year": "First year", "years": "Years", "mean": "Adjusted mean"}
    shown = cohorts.assign(first_year=cohorts["first_year"].map("{:g}".format))
    chapter[0].parts.append(page.table(shown, headers, "Each genotype.", folded=True))
    return chapter
