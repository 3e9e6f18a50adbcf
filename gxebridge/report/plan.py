"""The report on a planned network."""

import numpy as np
import pandas as pd

from gxebridge.analyses.plan.findings import network_in_words
from gxebridge.analyses.wording import chance, counted
from gxebridge.report import page, sampled, style, trial_model
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import BLUE, GREY, INK, Picture
from gxebridge.results.result import Result

TITLE = "Next year's network"
TABLES = ("networks", "best", "sites", "variances", "convergence")
_NETWORKS = {
    "sites": "Sites",
    "years": "Years",
    "replicates": "Replicates",
    "cost": "Cost",
    "heritability": "Heritability",
    "lsd": "LSD, 5%",
    "gain": "Gain",
    "gain_lower": "95% from",
    "gain_upper": "to",
    "gain_percent": "Gain, %",
    "p_best": "Chance of being best",
}
_SITES = {
    "site": "Site",
    "years": "Years of data",
    "accuracy": "Accuracy alone",
    "gain_lost": "Gain lost without it, %",
    "repeated_by": "Most like",
    "correlation": "Genetic correlation",
    "p": "p of being no more alike than others",
}


def networks(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["networks"]
    present = table[table["present"]]
    figure = style.canvas(3.9, left=0.9, right=0.2, top=0.75, bottom=0.55)
    axes = figure.subplots(1, table["years"].nunique(), sharey=True, gridspec_kw={"wspace": 0.08})
    for ax, (years, rows) in zip(axes, table.groupby("years"), strict=True):
        now = rows[rows["replicates"] == present["replicates"].iloc[0]]
        ax.fill_between(now["sites"], now["gain_lower"], now["gain_upper"], color=GREY, alpha=0.18, lw=0)
        for position, (replicates, line) in enumerate(rows.groupby("replicates")):
            look = sampled.look(position)
            ax.plot(line["sites"], line["gain"], ms=2.5, lw=1, label=counted(replicates, "replicate"), **look)
        ax.plot("sites", "gain", "o", data=rows[rows["present"]], ms=9, mfc="none", color=INK, label="Present")
        ax.set(title=counted(years, "year"), xlabel="Sites")
        ax.locator_params(axis="x", integer=True, nbins=6)
    axes[0].set(ylabel=f"Gain in {style.short(trait)}")
    sampled.legend(axes[0])
    caption = (
        "The expected gain from one round of selection. The band is its 95% interval with the present replicates. It "
        "comes from the variances, which all networks share, so their order is far surer than their level."
    )
    return Picture(figure, caption)


def budget(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    if "best" not in tables:
        return None
    limit = result.provenance["options"]["budget"]
    table = tables["networks"][tables["networks"]["cost"] <= 2 * limit]
    figure = style.canvas(4.4, left=0.9, right=0.2, top=0.45, bottom=0.55)
    ax = figure.subplots()
    for position, (years, rows) in enumerate(table.groupby("years")):
        ax.plot(rows["cost"], rows["gain"], ls="", ms=3.5, label=counted(years, "year"), **sampled.look(position))
    ax.axvline(limit, color=INK, lw=0.8, ls="--")
    best = tables["best"]
    ax.plot(best["cost"], best["gain"], "o", ms=10, mfc="none", color=INK, label="Best within the budget")
    ax.set(xlabel="Cost", ylabel=f"Gain in {style.short(trait)}")
    sampled.legend(ax)
    names = "; ".join(network_in_words(row) for _, row in best.iterrows())
    return Picture(figure, f"Each network's gain against its cost. The line is the budget. Circled: {names}.")


def sites(result: Result, trait: str) -> Picture | None:
    table = page.of_trait(result, trait)["sites"].dropna(subset="gain_lost")
    if table.empty:
        return None
    figure, (ax,) = style.rows(list(table["site"]), ["Gain lost without the site, %"])
    ax.hlines(np.arange(len(table)), 0, table["gain_lost"], BLUE, lw=8)
    ax.set(xlim=(0, None))
    return Picture(figure, "What one year's selection would lose if a site were dropped, and the others kept.")


FIGURES = {"networks": networks, "budget": budget, "sites": sites}


def _networks(table: pd.DataFrame, caption: str, *, folded: bool = False) -> page.Table:
    shown = table.assign(cost=table["cost"].round().astype(int)).dropna(axis=1)
    return page.table(shown, _NETWORKS, caption, folded=folded)


def sections(result: Result, trait: str) -> list[Section]:
    tables, options = page.of_trait(result, trait), result.provenance["options"]
    table = tables["networks"]
    kept, costs = f"{100 * options['fraction']:g}%", "in your units" if options["costs"] else "numbers of plots"
    meaning = (
        f"The gain is that of keeping the best {kept} of one year's new entries, in the trait's units. The "
        f"heritability is that of their means. Costs are {costs}, for {table['entries'].iloc[0]} entries."
    )
    present = _networks(table[table["present"]], "The present sites and replicates, for each number of years.")
    every = _networks(table, "Every network.", folded=True)
    chapter = [Section("What a network gains", [meaning, FigureOf("networks", trait), present, every])]
    if "best" in tables:
        best = tables["best"].assign(p_best=tables["best"]["p_best"].map(chance))
        caption = f"For each number of years, the network that gains most within {options['budget']:,.0f}."
        chapter.append(Section("Within the budget", [_networks(best, caption), FigureOf("budget", trait)]))
    caption = (
        "The goal is the mean of what lasts at all these sites. Each loss is for dropping that site alone: of two that "
        "repeat each other, keep one. These figures have no intervals, and are rough for a site with few years."
    )
    present_sites = tables["sites"].dropna(axis=1)
    present_sites = (
        present_sites.assign(p=present_sites["p"].map(page.p_cell)) if "p" in present_sites else present_sites
    )
    of_sites = Section("The present sites", [page.table(present_sites, _SITES, caption)])
    if tables["sites"]["gain_lost"].notna().any():
        of_sites.parts.insert(0, FigureOf("sites", trait))
    variances = tables["variances"].assign(component=tables["variances"]["component"].str.replace(":", " × "))
    estimates = sampled.estimates(variances, {"component": "Variance"}, "What the plan rests on.")
    return [*chapter, of_sites, Section("Variances", [estimates])]


def methods(result: Result) -> list[Section]:
    model = (
        "Environments are fixed. The genotypes are random, and so are their interactions with site, year and trial, "
        "the blocks and any field trend. Where genotypes entered in different years there is a slope on that year, so "
        f"that the genetic trend does not count as variance to select on. {trial_model.extras(result)}"
    )
    formula = (
        "For L sites, the same in each of Y years, with R replicates, a mean has the error variance V = σ²gl/L + "
        "σ²gy/Y + σ²gly/(LY) + σ²e/(LYR). Then H² = σ²g/(σ²g + V), the LSD is 1.96·√(2V), and the gain is i·√H²·σg, "
        "for the intensity i of selection among many. Each is worked out in every draw of the variances."
    )
    of_sites = (
        "The sites are compared by REML on the trials' means, with factors for what lasts at each site, and each "
        "site's own noise."
    )
    return sampled.methods(result, [model, formula, of_sites])
