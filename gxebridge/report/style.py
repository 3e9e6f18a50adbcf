"""What all figures share: colours, fonts, rows of genotypes, and labels that don't collide."""

import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY, INK = "#8a8a8a", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, VERMILION, SKY)
WIDTH = 9.5  # inches
_ROW = 0.19  # inches
_CHARACTER = 0.072  # inches, at 8 points
_LABEL = 8  # points
_MARKER = 2.5  # points from a marker's centre to its edge
# Where a name may stand, the best place first: on each side of its point, and then farther off.
_COMPASS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)]
_SIDES = np.tile(_COMPASS, (3, 1))
_GAPS = np.repeat([3, 11, 20], len(_COMPASS))[:, None]  # points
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
    tall = len(names) > 30
    count = len(names)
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


def label_points(ax: Axes, x: np.ndarray, y: np.ndarray, names: Sequence[str], *, arrows: int = 0) -> int:
    """Name the points in order, where a name covers no marker, arrow or other name. Returns how many were named.

    The first `arrows` points are the tips of arrows from the origin. A name that has to stand off is joined to its
    point by a line.
    """
    ax.autoscale_view()  # matplotlib settles the limits late
    points = np.column_stack([x, y])
    shafts = [np.linspace((0, 0), tip, 60) for tip in points[:arrows]]
    markers = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_marker() != "None"]
    obstacles = _in_points(ax, np.vstack([points, *shafts, *markers]))
    taken = np.hstack([obstacles - _MARKER, obstacles + _MARKER])
    frame = np.array(ax.bbox.extents) * 72 / ax.figure.dpi
    for position, name in enumerate(short(name, 20) for name in names):
        looks: Any = {"color": VERMILION, "weight": "bold"} if position < arrows else {"weight": "normal"}
        half = np.array([_text_width(name, looks["weight"]) + 3, _LABEL + 2]) / 2
        shifts = _SIDES * (half + _GAPS)
        centres = obstacles[position] + shifts
        boxes = np.hstack([centres - half, centres + half])
        free = _inside(boxes, frame) & ~_overlapping(boxes, taken)
        if free.any():
            place = free.argmax()
            if place >= len(_COMPASS):
                looks["arrowprops"] = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0, "shrinkB": 2}
            at = tuple(points[position])
            shift = tuple(shifts[place])
            ax.annotate(name, at, shift, textcoords="offset points", ha="center", va="center", size=_LABEL, **looks)
            taken = np.vstack([taken, boxes[place]])
    return len(taken) - len(obstacles)


def _in_points(ax: Axes, data: np.ndarray) -> np.ndarray:
    return ax.transData.transform(data) * 72 / ax.figure.dpi


def _text_width(text: str, weight: str) -> float:
    font = FontProperties(size=_LABEL, weight=weight)
    with warnings.catch_warnings(action="ignore"):  # the browser has the glyphs that this font lacks
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _inside(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """A box is its left, bottom, right and top."""
    return np.all((boxes[:, :2] > frame[:2]) & (boxes[:, 2:] < frame[2:]), axis=1)


def _overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    apart = (boxes[:, None, :2] >= others[:, 2:]) | (boxes[:, None, 2:] <= others[:, :2])
    return ~np.all(np.any(apart, axis=2), axis=1)
