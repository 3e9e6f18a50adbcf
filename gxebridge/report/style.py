"""What all figures share: colours, fonts, rows of genotypes, and labels that don't collide."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INK = "#8a8a8a", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY)
WIDTH = 9.5  # inches
_ROW = 0.19  # inches
_CHARACTER = 0.072  # inches, at 8 points
SETTINGS: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "gxebridge",
    "text.parse_math": False,  # a genotype may be named $x$
    "text.usetex": False,
}


@dataclass(frozen=True, eq=False)
class Picture:
    figure: Figure
    caption: str


def short(name: str, most: int = 30) -> str:
    """A label on one line. Long ones lose their middle, since names tend to differ at the end."""
    name = "".join(char if char.isprintable() else " " for char in name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-(most // 2) :]}"


def canvas(height: float, *, left: float, right: float, top: float, bottom: float, width: float = WIDTH) -> Figure:
    """A figure with margins in inches. Automatic layout would take longer than the analysis."""
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(left=left / width, right=1 - right / width, top=1 - top / height, bottom=bottom / height)
    return figure


def rows(
    names: Sequence[str], titles: Sequence[str], *, legend: bool = False, right: float = 0.2
) -> tuple[Figure, Any]:
    """Panels side by side, with a row for each name from the top down. The figure grows with the rows."""
    names = [short(name) for name in names]
    tall, count = len(names) > 30, len(names)
    top = 0.55 + 0.25 * tall + 0.35 * legend
    left = 0.25 + _CHARACTER * max(map(len, names))
    figure = canvas(max(count * _ROW, 1.6) + top + 0.4, left=left, right=right, top=top, bottom=0.4)
    axes = figure.subplots(1, len(titles), squeeze=False, gridspec_kw={"wspace": 0.12})[0]
    for ax, title in zip(axes, titles, strict=True):
        ax.set(ylim=(count - 0.4, -0.6), yticks=[])
        ax.set_title(textwrap.fill(title, 90 // len(titles)), y=1, pad=22 if tall else 6)
        ax.spines["left"].set_visible(False)
        ax.tick_params(top=tall, labeltop=tall)
        ax.locator_params(axis="x", nbins=5)
        stripes = np.arange(0, count, 2)
        ax.hlines(stripes, 0, 1, "#f1f1f1", lw=_ROW * 72, transform=ax.get_yaxis_transform(), zorder=0)
    for position, name in enumerate(names):
        axes[0].text(-0.02, position, name, transform=axes[0].get_yaxis_transform(), ha="right", va="center", size=8)
    return figure, axes


def label_points(ax: Axes, x: np.ndarray, y: np.ndarray, names: Sequence[str]) -> int:
    """Name the points in order, where a name covers no point or other name. Returns how many were named."""
    figure: Any = ax.figure
    ax.autoscale_view()  # matplotlib settles the limits late
    points = ax.transData.transform(np.column_stack([x, y])) / figure.dpi
    frame = np.array(ax.bbox.extents) / figure.dpi
    taken = [np.r_[point - 0.04, point + 0.04] for point in points]
    for point, name, at in zip(points, (short(name, 20) for name in names), zip(x, y, strict=True), strict=True):
        size = np.array([_CHARACTER * len(name), 0.12])
        for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)]):
            centre = point + side * (size / 2 + (0.06 if 0 in side else 0.03))
            box = np.r_[centre - size / 2, centre + size / 2]
            others = np.array(taken)
            clash = ((box[:2] < others[:, 2:]) & (others[:, :2] < box[2:])).all(axis=1).any()
            if not clash and (box[:2] > frame[:2]).all() and (box[2:] < frame[2:]).all():
                shift = 72 * (centre - point - side * size / 2)
                across, up = ("center", "left", "right")[side[0]], ("center", "bottom", "top")[side[1]]
                ax.annotate(name, at, tuple(shift), textcoords="offset points", ha=across, va=up, size=8)
                taken.append(box)
                break
    return len(taken) - len(points)
