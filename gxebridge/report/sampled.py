"""What the reports on sampled analyses share: estimates as tables and marks, and the sections on method."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from gxebridge.report import page, style
from gxebridge.report.page import Section
from gxebridge.results.result import Result

TABLES = ("convergence", "heidel")
BEAN_PAPER = "Zeffa et al. (2020), doi:10.3389/fpls.2020.01168"
INTERVAL = {"median": "Median", "lower": "95% from", "upper": "to"}
_PRECISION = {"mean": "Mean", "sd": "SD", "ess": "ESS", "rhat": "R-hat"}
MARKERS = "os^Dv<"


def estimates(table: pd.DataFrame, keys: Mapping[str, str], caption: str, *, folded: bool = False) -> page.Table:
    whole = table.assign(ess=table["ess"].round().astype("Int64"))
    return page.table(whole, {**keys, **INTERVAL, **_PRECISION}, caption, folded=folded)


def look(position: int) -> dict[str, Any]:
    """The colour and marker of one of several series."""
    return {"color": style.PALETTE[position % len(style.PALETTE)], "marker": MARKERS[position % len(MARKERS)]}


def mark(ax: Axes, table: pd.DataFrame, *, series: int = 0, of: int = 1, label: str | None = None) -> None:
    """A median and its interval in each row of `style.rows`."""
    y = np.arange(len(table)) + 0.6 * ((series + 0.5) / of - 0.5)
    ax.hlines(y, table["lower"], table["upper"], look(series)["color"], lw=1.3)
    ax.plot(table["median"], y, ls="", ms=3.5, label=label, **look(series))


def legend(ax: Axes) -> None:
    """Above the panels. Labels are passed by hand, as matplotlib would drop one that starts with an underscore."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    ax.figure.legend(lines, [style.short(str(line.get_label())) for line in lines], loc="upper center", ncols=6)


def region(ax: Axes, draws: np.ndarray, colour: str) -> None:
    """The ellipse that holds 95% of the draws (2, draws)."""
    centre = draws.mean(axis=1)
    variances, directions = np.linalg.eigh(np.cov(draws))
    variances = np.maximum(variances, 1e-12 * variances.max())
    distance = ((directions.T @ (draws - centre[:, None])) ** 2 / variances[:, None]).sum(axis=0)
    width, height = 2 * np.sqrt(np.quantile(distance, 0.95) * variances)
    angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
    ax.add_patch(Ellipse(tuple(centre), width, height, angle=angle, fc=(colour, 0.07), ec=(colour, 0.55), lw=0.7))


def origin(ax: Axes) -> None:
    ax.axhline(0, color=style.GREY, lw=0.7, ls="--", zorder=0)
    ax.axvline(0, color=style.GREY, lw=0.7, ls="--", zorder=0)


def methods(result: Result, model: Sequence[str]) -> list[Section]:
    convergence = Section("Convergence")
    if "convergence" in result.tables:
        samplers = dict.fromkeys(fit.provenance["sampler"] for fit in result.fits.values())
        table = result.tables["convergence"]
        text = (
            f"The smallest effective sample size is {table['ess'].min():,.0f} "
            f"({result.provenance['options']['ess']:,} asked) and the largest R-hat {table['rhat'].max():.3f}."
        )
        if "heidel" in result.tables:
            passed = result.tables["heidel"]["stationary"]
            text += f" {passed.sum()} of {len(passed)} Heidelberger-Welch tests of stationarity pass."
        headers = {"fit": "Fit", "draws": "Kept draws", "ess": "Smallest ESS", "rhat": "Largest R-hat"}
        fits = page.table(table.assign(ess=table["ess"].round().astype("Int64")), headers, "Each fit.", folded=True)
        sampled_by = f"Sampled by: {'; '.join(samplers)}. {result.provenance.get('plan', '')}"
        convergence.parts.extend([text, sampled_by.strip(), fits])
    else:
        convergence.parts.append("Nothing needed sampling.")
    return [Section("Model", list(model)), Section("Priors", [result.provenance["priors"]]), convergence]


def equal_scales(ax: Axes, points: np.ndarray, room: float = 0.6) -> None:
    """Limits that hold the points (n, 2), with room for names, and one unit as long across as up."""
    low = np.minimum(points.min(axis=0), 0)
    high = np.maximum(points.max(axis=0), 0)
    size = np.array(ax.bbox.size)
    half = room * size * (((high - low) / size).max() or 1)
    left, bottom = (low + high) / 2 - half
    right, top = (low + high) / 2 + half
    ax.set(xlim=(left, right), ylim=(bottom, top))
