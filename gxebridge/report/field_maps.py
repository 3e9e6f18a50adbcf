"""Maps of the fields: the data, the trend and the residuals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gxebridge.report import page, style
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

_MOST_FIELDS = 8
_PANELS = {"value": "Data", "trend": "Trend", "residual": "Residuals"}


def fields(result: Result, trait: str) -> Picture | None:
    table = page.of_trait(result, trait).get("field")
    if table is None:
        return None
    table = table.fillna({axis: 1 for axis in ("row", "column") if table[axis].isna().all()}).dropna()
    by_field = list(table.groupby("environment", sort=False))
    if not by_field:
        return None
    shown = by_field[:_MOST_FIELDS]
    height = 3.2 if len(shown) == 1 else 1.9
    figure = style.canvas(height * len(shown) + 0.6, left=0.8, right=0.5, top=0.35, bottom=0.5)
    axes = figure.subplots(len(shown), len(_PANELS), squeeze=False, gridspec_kw={"wspace": 0.3, "hspace": 0.25})
    for row, (name, plots) in zip(axes, shown, strict=True):
        for ax, column in zip(row, _PANELS, strict=True):
            _map(ax, plots, column)
        row[0].set_ylabel("Row" if len(by_field) == 1 else f"{style.short(str(name), 22)}\nRow")
    for top, bottom, title in zip(axes[0], axes[-1], _PANELS.values(), strict=True):
        top.set_title(title)
        bottom.set_xlabel("Column")
    cut = f" The first {_MOST_FIELDS} of {len(by_field)} fields." if len(shown) < len(by_field) else ""
    caption = (
        "Each plot's value, the trend that the model takes out, and what is left. The trend includes blocks, rows and "
        f"columns. Residuals should look like noise: patches or stripes are a trend that was missed.{cut}"
    )
    return Picture(figure, caption)


def _map(ax: Axes, plots: pd.DataFrame, column: str) -> None:
    grid = plots.pivot_table(column, index="row", columns="column")
    reach = np.abs(plots[column]).max() or 1
    colours = {"cmap": "viridis"} if column == "value" else {"cmap": "RdBu", "vmin": -reach, "vmax": reach}
    mesh = ax.pcolormesh(_edges(grid.columns), _edges(grid.index), grid.to_numpy(), rasterized=True, **colours)
    ax.figure.colorbar(mesh, ax=ax, pad=0.03).ax.tick_params(labelsize=7)
    ax.set_facecolor("#dddddd")
    ax.tick_params(labelsize=7)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _edges(positions: pd.Index) -> np.ndarray:
    middles = positions.to_numpy(dtype=float)
    half = np.diff(middles).min() / 2 if len(middles) > 1 else 0.5
    return np.r_[middles[0] - half, (middles[1:] + middles[:-1]) / 2, middles[-1] + half]
