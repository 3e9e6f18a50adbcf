"""The figures of a recommendation."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from scipy import spatial

from gxebridge.analyses.recommend.rule import ADVANCE, BY_ZONE, CHECK, DROP, NO_ADVICE, NOT_CURRENT, RELEASE, RETEST
from gxebridge.analyses.units import ALL
from gxebridge.report import page, sampled, style
from gxebridge.report.recommend_rows import MOST_SHOWN, PREDICTED, in_zone, leaders, local_key, marked, with_local_marks
from gxebridge.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, VERMILION, Picture
from gxebridge.results.result import Result

LOOKS = {
    RELEASE: (GREEN, "o"),
    ADVANCE: (GREEN, "o"),
    BY_ZONE: (PURPLE, "P"),
    RETEST: (ORANGE, "s"),
    DROP: (GREY, "v"),
    CHECK: (INK, "D"),
    NO_ADVICE: (BLUE, "o"),
    NOT_CURRENT: (GREY, "x"),
}
_MOST_ZONES = 6


def _overall(result: Result, trait: str, most: int = MOST_SHOWN) -> tuple[pd.DataFrame, str]:
    """The leaders, and what a caption must say of them."""
    table = in_zone(page.of_trait(result, trait)["decisions"])
    shown = leaders(table, most)
    current = " current" if (table["decision"] == NOT_CURRENT).any() else ""
    cut = f" The best{current} entries of {len(table):,} genotypes, and any checks." if len(shown) < len(table) else ""
    return shown, cut + (f" {PREDICTED} Predicted: not grown." if (shown["environments"] == 0).any() else "")


def key(figure: Figure, decisions: pd.Series) -> None:
    handles = [
        Line2D([], [], color=c, marker=m, ls="", label=name) for name, (c, m) in LOOKS.items() if name in set(decisions)
    ]
    if NO_ADVICE not in set(decisions):
        figure.legend(handles=handles, loc="upper center", ncols=len(LOOKS))


def ranking(result: Result, trait: str) -> Picture:
    table, cut = _overall(result, trait)
    options = result.provenance["options"]
    panels = {"median": f"{style.short(trait, 20)}, overall", "p_top": f"Chance of the top {options['top']}"}
    keep = options["keep"]
    releases = bool(options["check"]) and not keep
    if keep:
        panels["p_keep"] = f"Chance of the best {keep} entries"
    if releases:
        panels["p_beats_check"] = "Chance to beat the best check"
    figure, axes = style.rows(
        list(with_local_marks(table)), list(panels.values()), legend=bool(keep or releases), right=0.3
    )
    y = np.arange(len(table))
    colours = [LOOKS[name][0] for name in table["decision"]]
    axes[0].hlines(y, table["lower"], table["upper"], colours, lw=1.3)
    for name, (colour, marker) in LOOKS.items():
        own = (table["decision"] == name).to_numpy()
        axes[0].plot(table["median"][own], y[own], marker, color=colour, ms=4)
    for ax, column in zip(axes[1:], list(panels)[1:], strict=True):
        ax.barh(y, table[column], 0.6, color=colours)
        ax.set(xlim=(0, 1), xticks=[0.25, 0.5, 0.75])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    for limit in (options["drop_below"], options["release_at"]) if releases else ():
        axes[-1].axvline(limit, color=INK, lw=0.8, ls="--")
    key(figure, table["decision"])
    lines = " Dashed lines are the rule's limits." if releases else ""
    caption = f"Each genotype's expected value with its 95% interval, and its chances.{lines}{cut}"
    return Picture(figure, caption + local_key(table))


def zones(result: Result, trait: str) -> Picture | None:
    table = page.of_trait(result, trait)["decisions"].query(f"zone != {ALL!r}")
    if table["zone"].nunique() < 2:
        return None
    names = list(table["zone"].unique())
    order = _overall(result, trait, 15)[0]["genotype"]
    order = pd.Index(order).union(
        table.loc[(table["rank"] <= 3) & (table["decision"] != NOT_CURRENT), "genotype"].unique(), sort=False
    )
    shown = names[:_MOST_ZONES]
    column = "p_beats_check" if result.provenance["options"]["check"] else "p_top"
    figure, axes = style.rows(
        list(order), [style.short(name, 18) for name in shown], legend=column != "p_top", right=0.3
    )
    for ax, zone in zip(axes, shown, strict=True):
        own = table[table["zone"] == zone].set_index("genotype").loc[order]
        bars = ax.barh(np.arange(len(own)), own[column], 0.6, color=[LOOKS[name][0] for name in own["decision"]])
        for bar, count in zip(bars, own["environments"], strict=True):
            bar.set(**({} if count else {"hatch": "////", "edgecolor": "white", "lw": 0}))
        ax.set(xlim=(0, 1), xticks=[0.25, 0.5, 0.75])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    key(figure, table.loc[table["decision"] != CHECK, "decision"])
    what = "being in the top group" if column == "p_top" else "beating the best check"
    cut = f" The first {_MOST_ZONES} of {len(names)} zones." if len(shown) < len(names) else ""
    return Picture(
        figure, f"The leaders' chance of {what} in each zone. A hatched bar is for a zone not tested in.{cut}"
    )


def pairwise(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["pairwise"].query(f"zone == {ALL!r}")
    shown, cut = _overall(result, trait, 15)
    shown = shown[shown["genotype"].isin(table["genotype"])].head(20)
    names = shown["genotype"]
    grid = table.pivot(index="genotype", columns="other", values="p_better").loc[names, names].to_numpy()
    labels = [style.short(name, 22) for name in marked(shown)]
    margin = 0.3 + 0.07 * max(map(len, labels))
    side = 0.3 * len(names) + 0.5
    figure = style.canvas(
        side + margin, left=(style.WIDTH - side) / 2, right=(style.WIDTH - side) / 2, top=0.1, bottom=margin - 0.1
    )
    ax = figure.subplots()
    edges = np.arange(len(names) + 1) - 0.5
    ax.pcolormesh(edges, edges, grid, cmap="RdBu", vmin=-0.2, vmax=1.2, ec="white", lw=0.5)
    for i, j in zip(*np.nonzero(~np.isnan(grid)), strict=True):
        ink = "white" if abs(grid[i, j] - 0.5) > 0.42 else INK
        ax.text(j, i, f"{np.clip(100 * grid[i, j], 1, 99):.0f}", ha="center", va="center", size=7, color=ink)
    ax.set_xticks(range(len(names)), labels, rotation=90, size=8)
    ax.set_yticks(range(len(names)), labels, size=8)
    ax.set_ylim(edges[-1], edges[0])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    caption = "The chance, in percent, that the genotype of a row is truly better than that of a column."
    return Picture(figure, caption + cut)


def stability(result: Result, trait: str) -> Picture | None:
    table = page.of_trait(result, trait).get("stability")
    if table is None:
        return None
    shown, cut = _overall(result, trait)
    names = shown.loc[shown["environments"] > 0, "genotype"]
    titles = {"slope": "Finlay-Wilkinson slope", "ecovalence": "Wricke's ecovalence", "shukla": "Shukla's variance"}
    groups = table[table["parameter"].isin(list(titles))].groupby("parameter", sort=False)
    figure, axes = style.rows(list(names), [titles[name] for name, _ in groups])
    for ax, (_, own) in zip(axes, groups, strict=True):
        sampled.mark(ax, own.set_index("genotype").loc[names])
        ax.locator_params(axis="x", nbins=3)
    axes[0].axvline(1, color=GREY, lw=0.8, ls="--")
    caption = (
        "A slope above 1 gains most in good environments. In the other panels, less is steadier. Where there are "
        f"replicates, plot error is taken out. A genotype with few trials is drawn towards the average.{cut}"
    )
    return Picture(figure, caption)


def which_won_where(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    if "gge" not in tables:
        return None
    table = tables["gge"]
    genotypes, places = (
        own.pivot(index="level", columns="axis")
        for own in (table[table["kind"] == k] for k in ("genotype", "environment"))
    )
    points = genotypes["median"].to_numpy()
    share = table.groupby("axis")["axis_share"].first()
    # The picture reads the same at any scale of the environments.
    stretch = np.abs(points).max() / np.abs(places["median"].to_numpy()).max()
    spots = stretch * places["median"].to_numpy()
    figure = style.canvas(7, left=0.75, right=0.2, top=0.45, bottom=0.55)
    ax = figure.subplots()
    ax.plot(*points.T, "o", ms=3.5 if len(points) < 100 else 1.8, color=BLUE, label="genotype")
    ax.plot(*spots.T, "^", ms=5, color=VERMILION, label="environment")
    corners = spatial.ConvexHull(points, qhull_options="QJ").vertices if len(points) > 2 else np.arange(2)
    outline = points[np.r_[corners, corners[0]]]
    reach = 4 * np.abs(points).max()
    ax.plot(*outline.T, color=BLUE, lw=0.8)
    for dx, dy in np.diff(outline, axis=0):
        ax.plot(*np.outer([dy, -dx], [0, reach / (math.hypot(dx, dy) or 1)]), color=GREY, lw=0.7, ls=":")
    low, high = (genotypes[limit].to_numpy()[corners] for limit in ("lower", "upper"))
    ax.hlines(points[corners, 1], low[:, 0], high[:, 0], BLUE, lw=0.8, alpha=0.45)
    ax.vlines(points[corners, 0], low[:, 1], high[:, 1], BLUE, lw=0.8, alpha=0.45)
    sampled.equal_scales(ax, np.vstack([points, spots, low, high]), room=0.54)
    ax.set(xlabel=f"Axis 1 ({share[1]:.0%})", ylabel=f"Axis 2 ({share[2]:.0%})")
    far = np.argsort(-np.hypot(*spots.T))[:30]
    best = leaders(in_zone(tables["decisions"]), 10)["genotype"]
    named = np.union1d(corners, np.flatnonzero(genotypes.index.isin(best)))
    x, y = np.vstack([points[named], spots[far]]).T
    style.label_points(ax, x, y, [*genotypes.index[named], *places.index[far]])
    for text in ax.texts:
        text.set_color(BLUE if (points[named] == text.xy).all(axis=1).any() else VERMILION)  # type: ignore[attr-defined]
    sampled.legend(ax)
    caption = (
        "The GGE biplot. Dotted lines cut it into sectors, and the genotype at a sector's corner is the best in that "
        "sector's environments, as far as two axes show. Crosses are the corners' 95% intervals."
    )
    grown = tables["environments"]["genotypes"].sum() / (len(points) * len(spots))
    if grown < 1:
        caption += f" Only {math.floor(100 * grown)}% of the cells were grown: the rest of the picture is predicted."
    return Picture(figure, caption)


def raw_means(result: Result, trait: str) -> Picture:
    table = in_zone(page.of_trait(result, trait)["decisions"]).dropna(subset="raw_mean")
    figure = style.canvas(4.6, left=0.85, right=0.2, top=0.2, bottom=0.55)
    ax = figure.subplots()
    ax.plot(table["raw_mean"], table["median"], "o", ms=3.5 if len(table) < 100 else 2, color=BLUE)
    ax.axline((table["median"].mean(),) * 2, slope=1, color=GREY, lw=0.8, ls="--")
    ax.margins(0.1)
    ax.set(xlabel=f"Raw mean of {style.short(trait)}", ylabel="The model's value")
    best = leaders(table, 10)
    style.label_points(ax, best["raw_mean"].to_numpy(), best["median"].to_numpy(), list(best["genotype"]))
    caption = (
        "On the dashed line the two are equal. The model draws extremes inwards, trusts precise environments more, "
        "and corrects for where each genotype happened to be tested."
    )
    return Picture(figure, caption)
