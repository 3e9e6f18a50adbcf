"""The report on principal components."""

import math

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from gxebridge.analyses.units import ALL
from gxebridge.report import sampled, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

TITLE = "Principal components"
TABLES = ("components", "loadings", "scores", *sampled.TABLES)
JOINT = True
_MOST_NAMED = 12


def _shares(result: Result) -> pd.DataFrame:
    return result.tables["components"].query("parameter == 'share'")


def _series(table: pd.DataFrame, panels: list[pd.DataFrame], names: list[str], titles: list[str]) -> np.ndarray:
    levels = list(table["treatment"].unique())
    axes = style.rows(names, titles, legend=len(levels) > 1)[1]
    for ax, panel in zip(axes, panels, strict=True):
        for series, level in enumerate(levels):
            sampled.mark(ax, panel[panel["treatment"] == level], series=series, of=len(levels), label=level)
    if len(levels) > 1:
        sampled.legend(axes[0])
    return axes


def shares(result: Result, trait: None) -> Picture:
    table = _shares(result)
    (ax,) = _series(table, [table], [f"Component {k}" for k in table["component"].unique()], ["Share of the variance"])
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return Picture(ax.figure, "Medians and 95% intervals. Components whose intervals overlap can trade places.")


def loadings(result: Result, trait: None) -> Picture:
    table = result.tables["loadings"]
    panels = [table[table["component"] == k] for k in (1, 2)]
    axes = _series(table, panels, result.provenance["traits"], ["Component 1", "Component 2"])
    for ax in axes:
        ax.axvline(0, color=style.GREY, lw=0.8, ls="--")
        ax.set_xlim(-1.05, 1.05)
    return Picture(axes[0].figure, "Each trait's weight in the first two components: medians and 95% intervals.")


def biplot(result: Result, trait: None) -> Picture:
    levels = list(_shares(result)["treatment"].unique())
    across = min(len(levels), 2)
    down = math.ceil(len(levels) / across)
    figure = style.canvas(down * (4.7 if across == 2 else 6.5), left=0.6, right=0.15, top=0.35, bottom=0.55)
    axes = figure.subplots(down, across, squeeze=False, gridspec_kw={"wspace": 0.17, "hspace": 0.25}).ravel()
    for ax, level in zip(axes, levels, strict=False):
        points, arrows = (
            table[table["treatment"] == level].pivot(index=label, columns="component", values="median")[[1, 2]]
            for table, label in ((result.tables["scores"], "genotype"), (result.tables["loadings"], "trait"))
        )
        arrows *= 1.1 * (points.abs().max() / arrows.abs().max().clip(lower=1e-9)).min()
        points = points.loc[np.hypot(points[1], points[2]).sort_values(ascending=False).index]
        for x, y in arrows.to_numpy():
            ax.annotate("", (x, y), (0, 0), arrowprops={"arrowstyle": "->", "color": style.VERMILION, "lw": 1})
        ax.plot(points[1], points[2], "o", ms=3.5, color=style.BLUE, alpha=0.75)
        held = _shares(result).query("treatment == @level")["median"]
        ax.set(xlabel=f"Component 1 ({held.iloc[0]:.0%})", ylabel=f"Component 2 ({held.iloc[1]:.0%})")
        ax.set_title("" if level == ALL else style.short(level))
        sampled.origin(ax)
        named = pd.concat([arrows, points.head(_MOST_NAMED)])
        sampled.equal_scales(ax, pd.concat([arrows, points]).to_numpy())
        style.label_points(ax, named[1].to_numpy(), named[2].to_numpy(), list(named.index), arrows=len(arrows))
    for ax in axes[len(levels) :]:
        ax.set_visible(False)
    caption = (
        "Points are genotypes, the outermost named. Arrows are traits, at a common scale of their own: a genotype that "
        "lies along an arrow is high in that trait, and arrows that point the same way go together."
    )
    return Picture(figure, caption)


FIGURES = {"shares": shares, "biplot": biplot, "loadings": loadings}


def sections(result: Result, trait: None) -> list[Section]:
    keys = {"treatment": "Treatment", "component": "Component"}
    components, weights, scores = (
        sampled.estimates(result.tables[name], keys | own, caption, folded=True)
        for name, own, caption in (
            ("components", {"parameter": "Parameter"}, "Eigenvalues and shares."),
            ("loadings", {"trait": "Trait"}, "Loadings."),
            ("scores", {"genotype": "Genotype"}, "Scores."),
        )
    )
    return [
        Section("How much do the components explain?", [FigureOf("shares"), components]),
        Section("Genotypes and traits", [FigureOf("biplot"), FigureOf("loadings"), weights, scores]),
    ]


def methods(result: Result) -> list[Section]:
    options = result.provenance["options"]
    model = (
        f"The rows are {'plots' if options['unit'] == 'plot' else 'genotype means'}, centred"
        f"{' and scaled to unit variance' if options['scale'] else ''}, and follow a multivariate normal. Each draw of "
        "its covariance matrix is decomposed, and the components are turned to face those of the sample. The model is "
        f"that of Smyčka and Keil's bPCA, as used by {sampled.BEAN_PAPER}."
    )
    return sampled.methods(result, [model])
