"""Performance against stability, as FAST and WAASB draw it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gxebridge.report import page, style
from gxebridge.report import recommend_rows as rows
from gxebridge.report.recommend_figures import LOOKS, key
from gxebridge.report.recommend_rows import Tables
from gxebridge.report.style import GREY, Picture
from gxebridge.results.result import Result

_NAMED = 20
_BARS = 20


def _measures(tables: Tables, *names: str) -> pd.DataFrame:
    """The overall decisions on the tested genotypes, with these measures. Empty where the result has none."""
    table = tables.get("stability", pd.DataFrame(columns=["genotype", "parameter", "median"]))
    measures = table.pivot(index="genotype", columns="parameter", values="median").reindex(columns=list(names))
    return rows.in_zone(tables["decisions"]).join(measures, on="genotype").dropna(subset=list(names))


def _scatter(ax: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    for decision, own in table.groupby("decision"):
        colour, marker = LOOKS[str(decision)]
        ax.plot(own[x], own[y], marker, color=colour, ms=4.5 if len(table) < 100 else 2.5)
    ax.axvline(table[x].mean(), color=GREY, lw=0.7, ls="--", zorder=0)
    ax.axhline(table[y].mean(), color=GREY, lw=0.7, ls="--", zorder=0)
    ax.margins(0.12)
    named = rows.leaders(table, _NAMED)
    style.label_points(ax, named[x].to_numpy(), named[y].to_numpy(), list(rows.with_local_marks(named)))


def _is_lowered(result: Result, trait: str) -> bool:
    return trait in result.provenance["options"]["lower"]


def fast(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    table = _measures(tables, "op", "rmsd")
    if table.empty:
        return None
    figure = style.canvas(4.8, left=0.85, right=0.2, top=0.65, bottom=0.55)
    ax = figure.subplots()
    _scatter(ax, table, "rmsd", "op")
    ax.set(xlabel="Instability (RMSD)", ylabel="Overall performance (OP)")
    key(figure, table["decision"])
    caption = (
        "FAST (Smith and Cullis 2018). Overall performance is a genotype's lead in the main pattern of the results, "
        "and RMSD is how far it strays from that. Good and steady genotypes are at the "
        f"{'lower' if _is_lowered(result, trait) else 'upper'} left. Dashed lines are the averages."
    )
    return Picture(figure, caption + rows.local_key(table))


def waasb(result: Result, trait: str) -> Picture | None:
    tables = page.of_trait(result, trait)
    table = _measures(tables, "waasb", "waasby")
    if table.empty:
        return None
    predictions = tables["predictions"]
    in_the_trials = predictions[predictions["environment"].isin(tables["environments"]["environment"].astype(str))]
    table["mean"] = table["genotype"].map(in_the_trials.groupby("genotype")["mean"].mean())
    best = table.nlargest(_BARS, "waasby")
    labels = [style.short(name, 20) for name in rows.with_local_marks(best)]
    figure = style.canvas(4.8, left=0.85, right=0.25 + 0.072 * max(map(len, labels)), top=0.45, bottom=0.55)
    ax, bars = figure.subplots(1, 2, width_ratios=[3, 1], gridspec_kw={"wspace": 0.08})
    _scatter(ax, table, "mean", "waasb")
    ax.set(xlabel=f"Mean {style.short(trait)} over the environments", ylabel="Instability (WAASB)")
    bars.barh(np.arange(len(best)), best["waasby"], 0.6, color=[LOOKS[name][0] for name in best["decision"]])
    bars.set_yticks(range(len(best)), labels, size=8)
    bars.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    bars.set(xlim=(0, 100), ylim=(max(len(best), 10) - 0.4, -0.6), xlabel="WAASBY")
    key(figure, table["decision"])
    caption = (
        "WAASB (Olivoto et al. 2019) is the size of a genotype's interaction. Good and steady genotypes are at the "
        f"lower {'left' if _is_lowered(result, trait) else 'right'}. WAASBY weighs the mean and WAASB alike, from 0 "
        "for the worst in both to 100 for the best. Neither has an interval, and the decisions don't rest on them."
    )
    cut = f" The bars are the best {len(best)} of {len(table):,}." if len(best) < len(table) else ""
    return Picture(figure, caption + cut + rows.local_key(table))
