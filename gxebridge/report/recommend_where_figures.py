"""The figures of which variety goes where: the groups of sites, and the map of genetic correlations."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy
from scipy.spatial import distance

from gxebridge.analyses.trial_model.patterns import SIMPLE
from gxebridge.analyses.wording import counted
from gxebridge.report import page, sampled, style
from gxebridge.report.recommend_methods import interaction_of
from gxebridge.report.style import BLUE, GREEN, GREY, INK, Picture
from gxebridge.results.result import Result

_MOST_GROUPS = 6
_BEST = 6  # genotypes of each group
_MOST_NUMBERED = 16  # environments, up to which the cells show their values
_MOST_ON_A_SIDE = 60  # names along one side of the map
_WIDEST_CELL = 0.6  # inches
_TREE = 0.6  # inches
_CHARACTER = 0.068  # inches


def site_groups(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    if "group_leaders" not in tables:
        return None
    sizes = tables["site_groups"]["group"].value_counts().sort_index()
    table = tables["group_leaders"].query(f"group <= {_MOST_GROUPS}")
    checks = result.provenance["options"]["check"]
    is_shown = (table.groupby("group").cumcount() < _BEST) | table["genotype"].isin(checks)
    names = list(table.loc[is_shown, "genotype"].unique())
    titles = [f"Group {group}: {counted(size, 'site')}" for group, size in sizes.head(_MOST_GROUPS).items()]
    figure, axes = style.rows(names, titles, legend=True)
    y = np.arange(len(names))
    for ax, (_, every) in zip(axes, table.groupby("group"), strict=True):
        own = every.set_index("genotype").loc[names]
        is_best = own.index == every.loc[every["p_best"].idxmax(), "genotype"]
        is_check = own.index.isin(checks) & ~is_best
        kinds = {"most likely the best": (is_best, GREEN, "o"), "check": (is_check, INK, "D")}
        for label, (kept, colour, marker) in (kinds | {"other": (~is_best & ~is_check, BLUE, "s")}).items():
            ax.hlines(y[kept], own["lower"][kept], own["upper"][kept], colour, lw=1.3)
            if label != "check" or checks:
                ax.plot(own["mean"][kept], y[kept], marker, color=colour, ms=4, label=label)
        ax.locator_params(axis="x", nbins=4)
    span = max(np.ptp(ax.get_xlim()) for ax in axes)
    for ax in axes:
        ax.set_xlim(np.mean(ax.get_xlim()) + np.array([-span, span]) / 2)
    sampled.legend(axes[0])
    cut = f" The first {_MOST_GROUPS} of {len(sizes)} groups." if len(sizes) > _MOST_GROUPS else ""
    return Picture(figure, f"The leaders' {style.short(trait)} in each group of sites, with 95% intervals.{cut}")


def _clustered(pairs: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The matrix, in the order of the tree that joins like environments. Then that tree."""
    names = pd.Index(pd.unique(pairs[["environment", "other"]].to_numpy().ravel()))
    first, second = names.get_indexer(pairs["environment"]), names.get_indexer(pairs["other"])
    matrix = np.eye(len(names))
    matrix[first, second] = matrix[second, first] = pairs["median"]
    apart = np.maximum(1 - distance.squareform(matrix, checks=False), 0)
    tree = hierarchy.linkage(apart, "average", optimal_ordering=True)
    order = hierarchy.leaves_list(tree)
    return pd.DataFrame(matrix, names, names).iloc[order, order], tree


def _draw_the_tree(ax: Axes, tree: np.ndarray) -> None:
    """SciPy puts the leaves ten apart."""
    links = hierarchy.dendrogram(tree, no_plot=True)
    ax.plot(np.transpose(links["icoord"]), np.transpose(links["dcoord"]), color=GREY, lw=0.7)
    ax.set(xlim=(0, 10 * (len(tree) + 1)), ylim=(0, None))
    ax.set_axis_off()


def _name_the_rows(ax: Axes, labels: list[str], step: int) -> None:
    """Names that are too many for one side take turns on both."""
    rows = range(0, len(labels), step)
    is_crowded = len(labels) > _MOST_ON_A_SIDE
    left, right = (rows[::2], rows[1::2]) if is_crowded else (rows, range(0))
    ax.set_yticks(left, [labels[row] for row in left], size=7.5)
    if is_crowded:
        other = ax.secondary_yaxis("right")
        other.set_yticks(right, [labels[row] for row in right], size=7.5)
        other.tick_params(length=2)
        other.spines[:].set_visible(False)
    columns = range(0 if is_crowded else len(labels))
    ax.set_xticks(columns, [labels[column] for column in columns], rotation=90, size=7.5)
    ax.tick_params(length=2 if is_crowded else 0)
    ax.spines[:].set_visible(False)


def genetic_correlations(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    if "genetic_correlations" not in tables:
        return None
    matrix, tree = _clustered(tables["genetic_correlations"])
    count, labels = len(matrix), [style.short(name, 22) for name in matrix.index]
    is_crowded = count > _MOST_ON_A_SIDE
    margin = 0.2 + _CHARACTER * max(map(len, labels))
    side = min(_WIDEST_CELL * count, max(5, 0.13 * count), style.WIDTH - margin - (margin if is_crowded else 0.2))
    left = max((style.WIDTH - side) / 2, margin) if is_crowded or side + 2 * margin < style.WIDTH else margin
    bottom = 0.75 + (0 if is_crowded else margin - 0.1)
    height = bottom + side + _TREE + 0.15
    figure = style.canvas(height, left=0, right=0, top=0, bottom=0)

    def panel(x: float, y: float, across: float, up: float) -> Axes:
        return figure.add_axes((x / style.WIDTH, y / height, across / style.WIDTH, up / height))

    ax = panel(left, bottom, side, side)
    image = ax.imshow(matrix, cmap="RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    step = math.ceil(count / (2 * _MOST_ON_A_SIDE))
    _name_the_rows(ax, labels, step)
    for (row, column), value in np.ndenumerate(matrix) if count <= _MOST_NUMBERED else ():
        text = f"{value:z.2f}".replace("-", "−") if row != column else ""
        ax.text(column, row, text, ha="center", va="center", size=6.5, color="white" if abs(value) > 0.6 else INK)
    _draw_the_tree(panel(left, bottom + side + 0.05, side, _TREE), tree)
    key = panel(left + side / 2 - 1.5, 0.45, 3, 0.12)
    figure.colorbar(image, key, orientation="horizontal", ticks=[-1, -0.5, 0, 0.5, 1], label="Genetic correlation")
    caption = (
        "Blue environments rank the genotypes alike, and red ones in reverse. Near white, a result in one says little "
        "of the other. The tree puts like environments side by side."
    )
    if is_crowded:
        caption += " The columns are in the order of the rows."
    if step > 1:
        caption += f" One environment in {step} is named; the spreadsheet has all."
    variances = tables["variances"]
    if interaction_of(variances) == SIMPLE and not variances["component"].str.startswith("genotype[").any():
        caption += (
            " Under the simple model no correlation can be negative, and pairs differ only by whether they share a "
            "zone, a site or a year."
        )
        caption += " So the map can't show the groups of sites." if "group_leaders" in tables else ""
    return Picture(figure, caption)
