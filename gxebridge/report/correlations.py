"""The report on correlations."""

import math

import numpy as np
import pandas as pd

from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import number
from gxebridge.report import sampled, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

TITLE = "Correlations"
TABLES = ("correlations", "genotype_correlations", "between_treatments", *sampled.TABLES)
JOINT = True
_ROWS = {"plot": "plots", "genotype": "genotype means"}
_WHICH = (
    "A breeder selects on these: they show what comes along when genotypes are chosen for one trait. Correlations of "
    "plots also count the differences between environments, and can have the opposite sign."
)


def correlation_map(result: Result, trait: None) -> Picture | None:
    if "correlations" not in result.tables:
        return None
    return _map(result.tables["correlations"], result.provenance["traits"], result.provenance["options"]["unit"])


def genotype_map(result: Result, trait: None) -> Picture | None:
    if "genotype_correlations" not in result.tables:
        return None
    return _map(result.tables["genotype_correlations"], result.provenance["traits"], "genotype")


def _map(table: pd.DataFrame, traits: list[str], unit: str) -> Picture:
    groups = table.groupby("treatment", sort=False)
    names = [style.short(name, 18) for name in traits]
    size = len(traits) - 1
    across = 1 if size > 7 else min(len(groups), 2)
    down = math.ceil(len(groups) / across)
    margin = 0.3 + 0.075 * max(map(len, names))
    side = min((style.WIDTH - 0.2) / across - margin, 0.85 * size + 0.3)
    height = down * (side + margin) + 0.3 * down
    width = across * (side + margin) + 0.2
    figure = style.canvas(height, left=margin, right=0.2, top=0.3, bottom=margin, width=max(width, 3))
    spacing = {"wspace": margin / side, "hspace": (margin + 0.3) / side}
    axes = figure.subplots(down, across, squeeze=False, gridspec_kw=spacing).ravel()
    for ax, (level, own) in zip(axes, groups, strict=False):
        grid = np.full((size, size), np.nan)
        for row in own.itertuples():
            i = traits.index(row.y) - 1
            j = traits.index(row.x)
            grid[i, j] = row.median
            text = number(row.median, ".2f")
            ink = "white" if abs(row.median) > 0.6 else style.INK
            shown = text if row.established else f"({text})"
            ax.text(j, i, shown, ha="center", va="center", color=ink, size=min(9, 17 * side / size))
        ax.pcolormesh(*[np.arange(size + 1) - 0.5] * 2, grid, cmap="RdBu", vmin=-1, vmax=1, ec="white", lw=1)
        ax.set_xticks(range(size), names[:-1], rotation=45, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(size), names[1:])
        ax.set(ylim=(size - 0.5, -0.5), title="" if level == ALL else style.short(level))
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
    for ax in axes[len(groups) :]:
        ax.set_visible(False)
    caption = (
        f"Median correlations of {_ROWS[unit]}: blue is positive and red negative. "
        "Those in brackets have a 95% interval that covers zero."
    )
    return Picture(figure, caption)


def between_treatments(result: Result, trait: None) -> Picture | None:
    if "between_treatments" not in result.tables:
        return None
    table = result.tables["between_treatments"]
    varied = [name for name in ("trait", "environment", "x", "y") if table[name].nunique() > 1] or ["environment"]
    names = [", ".join(row) for row in table[varied].itertuples(index=False)]
    figure, (ax,) = style.rows(names, ["Correlation between treatments"])
    sampled.mark(ax, table)
    ax.axvline(0, color=style.GREY, lw=0.8, ls="--")
    ax.set_xlim(min(-0.1, table["lower"].min() - 0.05), 1.02)
    caption = "A high value means that genotypes rank alike under both treatments. Medians and 95% intervals."
    return Picture(figure, caption)


FIGURES = {"genotype_map": genotype_map, "correlation_map": correlation_map, "between_treatments": between_treatments}


def _section(title: str, figure: str, table: pd.DataFrame, keys: dict[str, str]) -> Section:
    numbers = sampled.estimates(table, keys | {"n": "Pairs"}, "All estimates.", folded=len(table) > 12)
    return Section(title, [FigureOf(figure), numbers])


def sections(result: Result, trait: None) -> list[Section]:
    chapter = []
    tables = result.tables
    keys = {"treatment": "Treatment", "x": "Trait", "y": "With"}
    title = "Between traits"
    if "genotype_correlations" in tables:
        section = _section(f"{title}, in genotype means", "genotype_map", tables["genotype_correlations"], keys)
        section.parts.insert(0, _WHICH)
        chapter.append(section)
        title += ", in plots"
    if "correlations" in tables:
        chapter.append(_section(title, "correlation_map", tables["correlations"], keys))
    if "between_treatments" in tables:
        keys = {"trait": "Trait", "environment": "Environment", "x": "Treatment", "y": "With"}
        chapter.append(_section("Between treatments", "between_treatments", tables["between_treatments"], keys))
    return chapter


def methods(result: Result) -> list[Section]:
    model = (
        f"Pairs of {_ROWS[result.provenance['options']['unit']]} follow a bivariate Student t, which outliers sway "
        f"less than a normal. The model is that of Bååth's BayesianFirstAid, as used by {sampled.BEAN_PAPER}. Between "
        "treatments, a genotype's plots are paired in the order of their blocks; without blocks, its means are."
    )
    return sampled.methods(result, [model])
