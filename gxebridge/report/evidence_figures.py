"""Figures of a crosscheck and of a calibration."""

import math
from typing import Any

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import special

from gxebridge.report import style
from gxebridge.report.style import Picture
from gxebridge.validation.calibration.run import Calibration
from gxebridge.validation.crosscheck import VERDICTS, Crosscheck

_COLOURS = dict(zip(VERDICTS, (style.GREEN, style.GREY, style.VERMILION), strict=True))
_SIDES = {"a": (style.BLUE, "-"), "b": (style.ORANGE, "--")}
_MOST_ROWS = 60
_MOST_PANELS = 12
_MOST_POINTS = 1000
_ACROSS = 4


def _worst(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """The least favourable rows, in the table's own order."""
    ranked = table.assign(rank=table["verdict"].map(VERDICTS.index)).sort_values(["rank", "bound"])
    return ranked.tail(count).sort_index()


def _panels(table: pd.DataFrame, legend: dict[str, Any] | None = None) -> tuple[Figure, list[Axes]]:
    """A panel for each row, titled with its parameter and verdict."""
    down = math.ceil(len(table) / _ACROSS)
    top = 0.8 if legend else 0.5
    figure = style.canvas(2.1 * down + top - 0.1, left=0.7, right=0.25, top=top, bottom=0.55)
    grid = figure.add_gridspec(down, _ACROSS, hspace=0.75, wspace=0.4)
    axes = [figure.add_subplot(grid[divmod(i, _ACROSS)]) for i in range(len(table))]
    for ax, row in zip(axes, table.itertuples(), strict=True):
        colour = style.VERMILION if row.verdict == "disagree" else style.INK
        ax.set_title(f"{style.short(row.parameter, 26)}\n{row.verdict}", size=9, color=colour)
        ax.locator_params(nbins=4)
    if legend:
        figure.legend(legend.values(), legend, loc="upper center", ncols=len(legend))
    return figure, axes


def _compared(check: Crosscheck) -> pd.DataFrame:
    return _worst(check.table[check.table["parameter"].isin(list(check._pairs or ()))], _MOST_PANELS)


def bounds(check: Crosscheck) -> Picture | None:
    table = _worst(check.table.dropna(subset="difference"), _MOST_ROWS)
    if table.empty:
        return None
    figure, (ax,) = style.rows(list(table["parameter"]), ["a less b, in posterior SDs"], legend=True, right=2.6)
    reach = table["bound"] - table["difference"].abs()
    ax.axvspan(-check.margin, check.margin, color=style.SKY, alpha=0.25, lw=0)
    for y, (row, half) in enumerate(zip(table.itertuples(), reach, strict=True)):
        ax.errorbar(row.difference, y, xerr=half, fmt="o", ms=4, color=_COLOURS[row.verdict])
        ax.text(1.01, y, style.short(row.aspect, 36), transform=ax.get_yaxis_transform(), va="center", size=8)
    limit = 1.1 * max(table["bound"].max(), check.margin)
    ax.set_xlim(-limit, limit)
    marks = [Line2D([], [], marker="o", ms=4, color=colour) for colour in _COLOURS.values()]
    figure.legend(marks, _COLOURS, loc="upper center", ncols=3)
    return Picture(figure, "The least favourable comparison of each parameter. To agree, its bar must lie in the band.")


def densities(check: Crosscheck) -> Picture | None:
    if check._pairs is None:
        return None
    table = _compared(check)
    lines = {side: Line2D([], [], color=c, ls=ls) for side, (c, ls) in _SIDES.items()}
    figure, axes = _panels(table, lines)
    for ax, name in zip(axes, table["parameter"], strict=True):
        for draws, (colour, dashes) in zip(check._pairs[name], _SIDES.values(), strict=True):
            low, high = np.quantile(draws, (0.002, 0.98 if draws.min() > 0 else 0.998))
            if low == high:
                ax.axvline(low, color=colour, ls=dashes)
                continue
            counts, edges = np.histogram(draws, int(np.clip(draws.size**0.5 / 2, 6, 30)), (low, high))
            ax.stairs(counts / draws.size / np.diff(edges), edges, color=colour, ls=dashes, lw=1.3)
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
    return Picture(figure, "The two posteriors, for the least favourable parameters.")


def quantiles(check: Crosscheck) -> Picture | None:
    if check._pairs is None:
        return None
    table = _compared(check)
    shares = special.ndtr(np.linspace(-2.576, 2.576, 31))
    figure, axes = _panels(table)
    for ax, name in zip(axes, table["parameter"], strict=True):
        in_a, in_b = (np.quantile(draws, shares) for draws in check._pairs[name])
        ax.plot(in_b, in_a, "o", ms=3, color=style.BLUE)
        ax.axline((np.median(in_b),) * 2, slope=1, color=style.GREY, lw=1)
        ax.set(xlabel="b", ylabel="a")
    caption = (
        "Quantiles from 0.5 to 99.5%. Points beside the line differ in location, a tilt is a difference in spread, "
        "and ends that bend away are one in the tails."
    )
    return Picture(figure, caption)


def correlation(check: Crosscheck) -> Picture | None:
    correlated = check.differences.dropna(subset="correlation")
    if check._pairs is None or correlated.empty:
        return None
    row = correlated.loc[correlated["correlation"].abs().idxmax()]
    figure = style.canvas(3.6, left=0.9, right=0.25, top=0.35, bottom=0.6)
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for i, (ax, (side, (colour, _))) in enumerate(zip(axes, _SIDES.items(), strict=True)):
        x, y = (check._pairs[name][i].ravel() for name in (row["parameter"], row["partner"]))
        step = -(-len(x) // _MOST_POINTS)
        ax.plot(x[::step], y[::step], ".", ms=3, alpha=0.5, color=colour)
        title = f"{side}: rank correlation {scipy.stats.spearmanr(x, y).statistic:.2f}".replace("-", "−")
        ax.set(title=title, xlabel=style.short(row["parameter"]))
    axes[0].set_ylabel(style.short(row["partner"]))
    return Picture(figure, "The pair of parameters whose correlation differs most.")


def ranks(calibration: Calibration) -> Picture:
    figure, axes = _panels(calibration.table)
    n = len(calibration.ranks)
    bins = int(np.clip(n // 25, 4, 20))
    for ax, name in zip(axes, calibration.table["parameter"], strict=True):
        ax.axhspan(*scipy.stats.binom.interval(0.99, n, 1 / bins), color=style.GREY, alpha=0.3, lw=0, zorder=2)
        ax.hist(calibration.ranks[name], bins, range=(0, 1), color=style.BLUE)
        ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    caption = (
        "Ranks of the true values among the draws. A right sampler ends 99% of the bars in the band. A U means draws "
        "that are too narrow, and a hump too wide. A pile on the left means too high, and on the right too low."
    )
    return Picture(figure, caption)
