"""The figures of the bisegmented paper, and fitted response lines."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from gxebridge.analyses.bisegmented.classes import CLASSES, TOLERANCE
from gxebridge.models.stability import predictors
from gxebridge.report import page, style
from gxebridge.report.style import BLUE, GREY, INK, ORANGE, Picture
from gxebridge.results.result import Result

LOOKS = dict(zip(CLASSES, zip((BLUE, style.GREEN, ORANGE, style.VERMILION), "o^vX", strict=True), strict=True))
_TRACE_POINTS = 500
_NAME_HEIGHT = 0.12  # inches


def by_genotype(result: Result, trait: str) -> pd.DataFrame:
    """Columns such as ("median", "b1"), with a row per genotype from the highest mean down."""
    table = page.of_trait(result, trait)["coefficients"].drop(columns="trait")
    return table.pivot(index="genotype", columns="parameter").sort_values(("median", "b0"), ascending=False)


def _classes(result: Result, trait: str, genotypes: pd.Index) -> pd.Series:
    return page.of_trait(result, trait)["classes"].set_index("genotype")["class"][genotypes]


def _class_legend(present: pd.Series) -> list[Line2D]:
    return [
        Line2D([], [], color=c, marker=m, ls="", label=name) for name, (c, m) in LOOKS.items() if name in set(present)
    ]


def intervals(result: Result, trait: str) -> Picture:
    wide = by_genotype(result, trait)
    panels = {"b0": f"Mean {style.short(trait, 20)} (b0)", "b1": "Slope (b1)"}
    if "b2" in wide["median"]:
        panels |= {"b1": "Slope, poor (b1)", "b1+b2": "Slope, good (b1 + b2)"}
    figure, axes = style.rows(list(wide.index), list(panels.values()), legend=True)
    kinds = [
        ("Bayesian: median and 95% HPD interval", ("median", "lower", "upper"), BLUE, "o", -0.2),
        (
            "Least squares: estimate and 95% confidence interval",
            ("ols", "ols_lower", "ols_upper"),
            ORANGE,
            "s",
            0.2,
        ),
    ]
    for ax, parameter in zip(axes, panels, strict=True):
        for label, columns, colour, marker, shift in kinds:
            centre, low, high = (wide[column, parameter] for column in columns)
            ax.hlines(np.arange(len(wide)) + shift, low, high, colour, lw=1.3)
            ax.plot(centre, np.arange(len(wide)) + shift, marker, color=colour, ms=3, label=label)
        ax.axvline(wide["ols", "b0"].mean() if parameter == "b0" else 1, color=GREY, lw=0.8, ls="--")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    caption = (
        "Bayesian against least-squares intervals. Under a vague prior they should nearly coincide; a prior from "
        "earlier trials shortens the Bayesian ones. Dashed lines mark the average genotype."
    )
    return Picture(figure, caption)


def traces(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["coefficients"]
    genotype = table.loc[table["ess"].idxmin(), "genotype"]
    fit = result.fits[trait]
    names = [name for name in ("b0", "b1", "b2", "sigma2") if f"{name}[{genotype}]" in fit.draws]
    figure = style.canvas(1.15 * len(names) + 1, left=0.95, right=0.2, top=0.5, bottom=0.5)
    axes = figure.subplots(len(names), sharex=True)
    for ax, name in zip(axes, names, strict=True):
        chains = fit._chains([f"{name}[{genotype}]"])[..., 0]
        shown = np.arange(0, chains.shape[1], math.ceil(chains.shape[1] / _TRACE_POINTS))
        ax.set_prop_cycle(color=style.PALETTE)
        ax.plot(shown + 1, (np.log10(chains) if name == "sigma2" else chains)[:, shown].T, lw=0.6, alpha=0.8)
        ax.set(ylabel="log₁₀ σ²" if name == "sigma2" else name, xlim=(0, chains.shape[1]))
    axes[0].set_title(f"Chains of {style.short(genotype)}")
    axes[-1].set_xlabel("Kept draw")
    caption = (
        f"Traces for {genotype}, the genotype with the smallest effective sample size. Each colour is a chain; "
        "they should overlap and show no trend. With few environments, spikes are part of the posterior."
    )
    return Picture(figure, caption)


def _standardised(values: pd.Series) -> np.ndarray:
    return ((values - values.mean()) / (values.std() or 1)).fillna(0).to_numpy()


def yield_and_stability(result: Result, trait: str) -> Picture:
    wide = by_genotype(result, trait)
    measure, symbol = ("sigma2_d", "σ²d") if "sigma2_d" in wide["median"] else ("sigma2", "σ²")
    titles = [
        f"Mean {style.short(trait, 20)}, in SDs from the average",
        f"Instability ({symbol}), in SDs from the average",
    ]
    figure, axes = style.rows(list(wide.index), titles, legend=True, right=0.6)
    for ax, parameter, sign in zip(axes, ("b0", measure), (1, -1), strict=True):
        z = _standardised(wide["median", parameter])
        for chosen, colour, label in (
            (sign * z >= 0, BLUE, "Higher mean, or more stable"),
            (sign * z < 0, ORANGE, "Lower mean, or less stable"),
        ):
            ax.hlines(np.flatnonzero(chosen), 0, z[chosen], colour, lw=8, label=label)
        ax.axvline(0, color=INK, lw=0.8)
    beside = axes[1].get_yaxis_transform()
    for position, text in [(-1, "R²"), *enumerate(wide["median", "r2"].map("{:.2f}".format))]:
        axes[1].text(
            1.03,
            position,
            text,
            transform=beside,
            va="center",
            size=8,
            weight="bold" if position < 0 else None,
        )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    caption = (
        "Means and deviations from the fitted line (posterior medians), standardised across genotypes. Two blue "
        "bars mark a genotype that is both high and predictable. R² is the median of the Bayesian R²."
    )
    return Picture(figure, caption)


def slopes(result: Result, trait: str) -> Picture:
    medians = by_genotype(result, trait)["median"]
    kinds = _classes(result, trait, medians.index)
    bent = "b2" in medians
    x = medians["b1"].to_numpy()
    y = medians["b1+b2" if bent else "b0"].to_numpy()
    figure = style.canvas(5 if len(x) <= 20 else 7 if len(x) <= 80 else 9, left=0.85, right=0.2, top=0.45, bottom=0.55)
    ax = figure.subplots()
    for name, (colour, marker) in LOOKS.items():
        chosen = (kinds == name).to_numpy()
        ax.plot(x[chosen], y[chosen], marker, color=colour, ms=6 if len(x) <= 80 else 4.5, ls="")
    ax.axvline(1 + TOLERANCE, color=GREY, lw=0.8, ls="--")
    (ax.axhline if bent else ax.axvline)(1 - TOLERANCE, color=GREY, lw=0.8, ls="--")
    ax.margins(0.1)
    if bent:
        ax.set_xlabel("Slope in poor environments (b1): lower loses less")
        ax.set_ylabel("Slope in good environments (b1 + b2): higher gains more")
    else:
        ax.set(xlabel="Slope (b1)", ylabel=f"Mean {style.short(trait)} (b0)")
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    named = style.label_points(ax, x, y, list(medians.index))
    figure.legend(handles=_class_legend(kinds), loc="upper center", ncols=4)
    caption = "Each genotype's median slopes; 1 is the average, and the dashed lines are the limits of wide adaptation."
    caption += " The upper left holds up in poor environments and responds to good ones." if bent else ""
    caption += f" {named} of {len(x)} points have room for a name, the highest means first." if named < len(x) else ""
    return Picture(figure, caption)


def change_of_slope(result: Result, trait: str) -> Picture | None:
    medians = by_genotype(result, trait)["median"]
    if "b2" not in medians:
        return None
    ends = medians[["b1", "b1+b2"]]
    rising = ends["b1+b2"] > ends["b1"]
    figure = style.canvas(6, left=0.7, right=0.2, top=0.45, bottom=0.45)
    ax = figure.subplots()
    for chosen, colour, label in (
        (rising, BLUE, "Responds more in good environments"),
        (~rising, ORANGE, "Responds less"),
    ):
        lines = ax.plot([0, 1], ends[chosen].to_numpy().T, color=colour, lw=1, alpha=0.8)
        for line in lines[:1]:
            line.set_label(label)
    ax.axhline(1, color=GREY, lw=0.8, ls="--")
    ax.set_xticks([0, 1], ["Poor environments (b1)", "Good environments (b1 + b2)"])
    ax.set(xlim=(-0.25, 1.25), ylabel="Slope")
    for side, (_, slope) in enumerate(ends.items()):
        _name_ends(ax, side, slope)
    figure.legend(loc="upper center", ncols=2)
    caption = (
        "Each line joins a genotype's two median slopes, so its rise is b2. The dashed line is the average genotype. "
        "Names are given where there is room, the extremes first."
    )
    return Picture(figure, caption)


def _name_ends(ax: Axes, side: int, slopes: pd.Series) -> None:
    """Names to the left of side 0 or to the right of side 1, each level with its line."""
    line_height = np.ptp(ax.get_ylim()) * _NAME_HEIGHT / (ax.bbox.height / ax.figure.dpi)
    taken: list[float] = []
    for genotype in (slopes - slopes.median()).abs().sort_values(ascending=False).index:
        height = slopes[genotype]
        if all(abs(height - other) > line_height for other in taken):
            taken.append(height)
            name = style.short(genotype, 18)
            ax.text((-0.01, 1.01)[side], height, name, ha=("right", "left")[side], va="center", size=8)


def _name_panels(ax: Axes, kinds: pd.Series, across: int) -> None:
    """The genotype at the top left of each panel, and its class at the bottom right."""
    for panel, (genotype, kind) in enumerate(kinds.items()):
        row, column = divmod(panel, across)
        ax.text(column + 0.08, -row - 0.2, style.short(genotype, 108 // across), size=8.5)
        ax.text(column + 0.92, -row - 0.92, kind.removesuffix(" environments"), size=7, color="#555555", ha="right")


def response_lines(result: Result, trait: str) -> Picture:
    """Small panels drawn on one Axes: two hundred Axes would take many seconds."""
    tables = page.of_trait(result, trait)
    medians = by_genotype(result, trait)["median"]
    kinds = _classes(result, trait, medians.index)
    index = tables["environments"]["index"]
    segments = 2 if "b2" in medians else 1
    favourable = index[index > 0]
    inner_ends = [0, favourable.min()] if segments == 2 else []
    ends = np.array([index.min(), *inner_ends, index.max()])
    coefficients = medians[["b0", "b1", "b2"][: segments + 1]].to_numpy()
    fitted = coefficients @ predictors(ends, segments, favourable.mean()).T
    cells = tables["cell_means"][tables["cell_means"]["genotype"].isin(medians.index)]
    low = min(cells["mean"].min(), fitted.min())
    high = max(cells["mean"].max(), fitted.max())
    across = 3 if len(medians) <= 6 else 5 if len(medians) <= 30 else 6
    down = math.ceil(len(medians) / across)
    figure = style.canvas(down * 7.2 / across + 1, left=0.85, right=0.1, top=0.45, bottom=0.55)
    ax = figure.subplots()

    def place(panel: np.ndarray | int, at: np.ndarray, value: np.ndarray) -> np.ndarray:
        x = panel % across + 0.08 + 0.84 * (at - index.min()) / np.ptp(index)
        y = -(panel // across) - 0.94 + 0.72 * (value - low) / (high - low)
        return np.stack(np.broadcast_arrays(x, y), axis=-1)

    panels = np.arange(len(medians))[:, None]
    frames = place(panels, np.array([index.min(), index.min(), index.max()]), np.array([high, low, low]))
    average = place(panels, ends[[0, -1]], medians["b0"].mean() + ends[[0, -1]])
    colours = [LOOKS[kind][0] for kind in kinds for _ in range(segments)]
    ax.add_collection(LineCollection(list(frames), colors="#cccccc", lw=0.8))
    ax.add_collection(LineCollection(list(average), colors=GREY, lw=0.8, ls="--"))
    ax.add_collection(LineCollection(list(place(panels, ends, fitted).reshape(-1, 2, 2)), colors=colours, lw=2))
    points = place(medians.index.get_indexer(cells["genotype"]), cells["index"].to_numpy(), cells["mean"].to_numpy())
    ax.plot(*points.T, "o", color=INK, ms=2.2)
    _name_panels(ax, kinds, across)
    for row in range(down):
        for value in (low, high):
            at = place(row * across, index.min(), np.array(value))
            label = f"{value:,.0f}" if high - low >= 20 else f"{value:.3g}"
            ax.text(at[0] - 0.03, at[1], label, size=7, ha="right", va="center")
    ax.set(xlim=(0, across), ylim=(-down, 0), xticks=[], yticks=[], frame_on=False)
    ax.set_xlabel(f"Environmental index, from {page.cell(index.min())} to {page.cell(index.max())} in every panel")
    ax.set_ylabel(style.short(trait), labelpad=30)
    figure.legend(
        handles=[Line2D([], [], color=h.get_color(), lw=2, label=h.get_label()) for h in _class_legend(kinds)],
        loc="upper center",
        ncols=4,
    )
    caption = (
        "Each genotype's means (dots) and fitted response, from poor environments on the left to good ones on the "
        "right. The dashed line is the average genotype."
    )
    return Picture(figure, caption + (" In this model the two segments need not meet." if segments == 2 else ""))
