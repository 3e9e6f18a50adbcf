"""Figures that compare selection strategies."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses.select.findings import signed
from gxebridge.analyses.select.linear_indices import ECONOMIC
from gxebridge.analyses.select.strategies import TITLES, title
from gxebridge.report import style
from gxebridge.report.style import BLUE, GREY, INK, VERMILION, Picture
from gxebridge.results.result import Result

_MOST_DRAWN = 60
_PANELS = {"direct": "Direct"} | TITLES


def worth(result: Result, trait: None) -> Picture | None:
    if "index_weights" not in result.tables:
        return None
    method = result.tables["recommended"]["method"].iloc[0]
    ranking = result.tables["ranking"]
    every = ranking[ranking["method"] == method]
    table = every.head(_MOST_DRAWN)
    unit = "Worth above the candidates' mean" if method == ECONOMIC else "Index, in multiples of the desired gains"
    figure, (ax,) = style.rows(list(table["genotype"]), [unit], legend=True)
    kinds = np.select([table["selected"], table["check"], table["culled"]], ["Selected", "Check", "Culled"], "Other")
    for kind, colour in {"Selected": BLUE, "Check": style.ORANGE, "Culled": VERMILION, "Other": GREY}.items():
        rows, shown = np.flatnonzero(kinds == kind), table[kinds == kind]
        if len(rows):
            ax.hlines(rows, shown["lower"], shown["upper"], colour, lw=1.3)
            ax.plot(shown["value"], rows, "o", color=colour, ms=4, label=kind)
    ax.axvline(0, color=INK, lw=0.8, ls="--")
    figure.legend(loc="upper center", ncols=4)
    cut = f" These are the first {len(table)} of {len(every):,}." if len(table) < len(every) else ""
    return Picture(figure, f"Each genotype's index, with its 95% interval.{cut}")


def gains(result: Result, trait: None) -> Picture:
    table = result.tables["gains"]
    traits = result.provenance["traits"]
    lower = result.provenance["options"]["lower"]
    methods = [m for m in _PANELS if m in set(table["method"])]
    names = [f"{name} {'↓' if name in lower else '↑'}" for name in traits]
    figure, axes = style.rows(names, [_PANELS[method] for method in methods], legend=True)
    low = np.nanmin([*table["gain"], 0])
    high = np.nanmax([*table["gain"], 0])
    span = high - low or 1
    for ax, method in zip(axes, methods, strict=True):
        rows = table[table["method"] == method].set_index("trait").loc[lambda t: t["gain"].notna()]
        places = pd.Index(traits).get_indexer(rows.index)
        for lost, colour, label in ((False, BLUE, "Change in the wanted direction"), (True, VERMILION, "Loses ground")):
            chosen = (rows["loses_ground"] == lost).to_numpy()
            ax.hlines(places[chosen], 0, rows["gain"][chosen], colour, lw=8, label=label)
        for place, gain, lost in zip(places, rows["gain"], rows["loses_ground"], strict=True):
            looks: Any = {"color": VERMILION, "weight": "bold"} if lost else {}
            ax.text(
                0.99, place, signed(gain), transform=ax.get_yaxis_transform(), ha="right", va="center", size=7, **looks
            )
        ax.axvline(0, color=INK, lw=0.8)
        ax.set(xlim=(low - 0.03 * span, high + 0.12 * len(methods) * span), xticks=[])
        ax.title.set_size(8.5)
        ax.spines["bottom"].set_visible(False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    caption = (
        "Expected gains over the candidates' mean. Arrows show the wanted direction. Direct selection picks different "
        "genotypes for each trait, and so shows the most that could be gained in it."
    )
    return Picture(figure, caption)


def probabilities(result: Result, trait: None) -> Picture | None:
    table = result.tables["ranking"].dropna(subset="p_selected")
    if table.empty:
        return None
    chances = table.groupby("genotype")["p_selected"].mean().sort_values(ascending=False, kind="stable")
    count = table.groupby("method")["selected"].sum().max()
    # In a large trial the best are all certain, and the doubt lies about the cut.
    first = max(min(count - _MOST_DRAWN // 2, len(chances) - _MOST_DRAWN), 0) if count > 40 else 0
    shown = chances.index[first : first + _MOST_DRAWN]
    methods = table["method"].unique()
    figure, axes = style.rows(list(shown), [TITLES[method] for method in methods], legend=True)
    for ax, method in zip(axes, methods, strict=True):
        rows = table[table["method"] == method].set_index("genotype").loc[shown]
        for kept, colour, label in ((True, BLUE, "Selected"), (False, GREY, "Not selected")):
            chosen = (rows["selected"] == kept).to_numpy()
            ax.hlines(np.flatnonzero(chosen), 0, rows["p_selected"][chosen], colour, lw=8, label=label)
        ax.set(xlim=(0, 1))
        ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    caption = (
        "The probability that each index would select a genotype if its true genetic values were known. A short blue "
        "bar or a long grey one marks a close call, worth another season's data."
    )
    if len(shown) < len(chances):
        caption += (
            f" These are places {first + 1:,} to {first + len(shown):,} of {len(chances):,}, by mean probability."
        )
    return Picture(figure, caption)


def _map(table: pd.DataFrame, values: pd.Series, texts: pd.Series, limit: float, signs: bool) -> Any:
    """The triangle of pairs. With many traits, only the pairs with an index in them."""
    names = pd.Index(dict.fromkeys([*table["a"], *table["b"]]))
    across = names[:-1] if len(names) <= 15 else names[names.isin(TITLES)]
    columns = across.get_indexer(table["a"])
    rows = names[1:].get_indexer(table["b"])
    grid = np.full((len(names) - 1, len(across)), np.nan)
    shown = columns >= 0
    grid[rows[shown], columns[shown]] = values[shown]
    labels = pd.Series([style.short(title(name), 28) for name in names], names)
    figure = style.canvas(0.27 * len(grid) + 1.45, left=2.1, right=0.2, top=0.15, bottom=1.3)
    ax = figure.subplots()
    ax.pcolormesh(grid, cmap="RdBu" if signs else "Blues", vmin=-limit * signs, vmax=limit, edgecolors="white", lw=1)
    for row, column, value, text in zip(rows[shown], columns[shown], values[shown], texts[shown], strict=True):
        colour = "white" if abs(value) > 0.6 * limit else INK
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)
    ax.set_xticks(np.arange(len(across)) + 0.5, labels[across], rotation=35, ha="right", rotation_mode="anchor", size=8)
    ax.set_yticks(np.arange(len(grid)) + 0.5, labels.iloc[1:], size=8)
    ax.set(ylim=(len(grid), 0), frame_on=False)
    ax.tick_params(length=0)
    return figure


def coincidence(result: Result, trait: None) -> Picture | None:
    table = result.tables.get("coincidence")
    if table is None:
        return None
    figure = _map(table, table["coincidence"], table["coincidence"].map("{:.0f}".format), 100, signs=False)
    return Picture(figure, "Coincidence: the percentage of selected genotypes that two strategies share.")


def correlations(result: Result, trait: None) -> Picture | None:
    table = result.tables.get("spearman")
    if table is None:
        return None
    texts = table["rho"].map("{:.2f}".format).str.replace("-", "−") + (table["p"] < 0.05).map({True: "*", False: ""})
    figure = _map(table, table["rho"], texts, 1, signs=True)
    return Picture(figure, "Spearman's correlation between two strategies' rankings of all genotypes; * is p < 0.05.")
