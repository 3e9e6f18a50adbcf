"""The figures of the graphical analysis."""

import itertools
import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gxebridge.report import style
from gxebridge.report.style import BLUE, GREY, INK, ORANGE, Picture
from gxebridge.results.result import Result

_LOOKS = {"Not selected": ("#c0c0c0", "o"), "Selected": (BLUE, "o"), "Check": (ORANGE, "s")}
_SHADE = "#e6f1f8"
_MOST_NAMED = 40


def scree(result: Result, trait: None) -> Picture | None:
    table = result.tables.get("eigenvalues")
    if table is None:
        return None
    kept = table.head(result.tables["adequacy"]["factors"].iloc[0])
    figure = style.canvas(2.8, left=0.8, right=0.2, top=0.2, bottom=0.55)
    ax = figure.subplots()
    ax.plot(table["component"], table["eigenvalue"], "o-", color=GREY, lw=1)
    ax.plot(kept["component"], kept["eigenvalue"], "o", color=BLUE, ms=8)
    ax.axhline(1, color=INK, lw=0.8, ls="--")
    ax.set(xlabel="Component", ylabel="Eigenvalue", xticks=table["component"], ylim=(0, None))
    caption = (
        "Eigenvalues of the correlations between the traits' individual heritabilities. Those over 1 (blue) are kept "
        f"as factors, and explain {kept['share'].sum():.0%} of the variation."
    )
    return Picture(figure, caption)


def loadings(result: Result, trait: None) -> Picture | None:
    if "loadings" not in result.tables:
        return None
    table = result.tables["loadings"]
    wide = table.pivot(index="trait", columns="factor", values="loading").loc[table["trait"].unique()]
    strongest = wide.abs().idxmax(axis=1)
    figure, axes = style.rows(list(wide.index), [f"Factor {factor}" for factor in wide])
    for ax, factor in zip(axes, wide, strict=True):
        colours = [BLUE if own == factor else GREY for own in strongest]
        ax.hlines(np.arange(len(wide)), 0, wide[factor], colours, lw=8)
        ax.axvline(0, color=INK, lw=0.8)
        ax.set(xlim=(-1.1, 1.1), xticks=[-1, 0, 1])
    return Picture(figure, "Varimax loadings of the individual heritabilities. Each trait's strongest is blue.")


def _panel(ax: Axes, x: pd.Series, y: pd.Series, kinds: pd.Series, named: pd.Index, size: float) -> None:
    for kind, (colour, marker) in _LOOKS.items():
        chosen = kinds == kind
        if chosen.any():
            ax.plot(x[chosen], y[chosen], marker, color=colour, ms=size, label=kind, rasterized=len(x) > 100)
    ax.margins(0.12)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.axvline(0, color=INK, lw=0.6)
    if len(named):
        style.label_points(ax, x[named].to_numpy(), y[named].to_numpy(), list(named))


def quadrants(result: Result, trait: None) -> Picture | None:
    if "scores" not in result.tables:
        return None
    ranking = result.tables["ranking"].query("method == 'graphical'").set_index("genotype")
    scores = result.tables["scores"].pivot(index="genotype", columns="factor", values="score").loc[ranking.index]
    kinds = pd.Series(np.select([ranking["check"], ranking["selected"]], ["Check", "Selected"], "Not selected"))
    kinds.index = ranking.index
    pairs = list(itertools.combinations(scores, 2)) or [(1, None)]
    across = 1 if len(pairs) == 1 else 2 if len(pairs) <= 6 else 3 if len(pairs) <= 15 else 5
    down = math.ceil(len(pairs) / across)
    marked = kinds.index[kinds != "Not selected"]
    named = marked[:0] if len(marked) > _MOST_NAMED or across > 3 else marked
    if across == 1 and len(kinds) <= _MOST_NAMED:
        named = named.union(kinds.index, sort=False)
    figure = style.canvas(down * min(8 / across, 5.5) + 1, left=0.7, right=0.15, top=0.45, bottom=0.55)
    figure.subplots_adjust(wspace=0.08 * across, hspace=0.09 * across)
    for place, (first, second) in enumerate(pairs, start=1):
        ax = figure.add_subplot(down, across, place)
        y = scores[second] if second else ranking["rank"]
        _panel(ax, scores[first], y, kinds, named, 6 - across / 2 - 1.5 * (len(kinds) > 100))
        low, high = ax.get_ylim()
        ax.fill_between([0, ax.get_xlim()[1]], 0 if second else low, high, color=_SHADE, lw=0, zorder=0)
        ax.locator_params(nbins=4, integer=True)
        ax.set_xlabel(f"Factor {first}", labelpad=1)
        ax.set_ylabel(f"Factor {second}" if second else "Rank", labelpad=1)
        if second:
            ax.axhline(0, color=INK, lw=0.6)
        else:
            ax.set(ylim=(high, low), yticks=[1, len(ranking)])
    figure.legend(*ax.get_legend_handles_labels(), loc="upper center", ncols=3)
    if scores.shape[1] == 1:
        return Picture(figure, "Scores on the only factor. Selection is from its upper side (shaded).")
    rule = "by the sum of scores" if len(pairs) == 1 else "first by how often a genotype falls there"
    return Picture(figure, f"Scores on each pair of factors. Selection is from quadrant I (shaded), {rule}.")
