"""The figures of a REML fit: its residuals, and their variogram in each field."""

from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy import special

from gxebridge.analyses.reml import variogram
from gxebridge.analyses.reml.fit import RemlFit
from gxebridge.errors import check_choice
from gxebridge.report import style

_MOST_FIELDS = 24
_FEWEST_PAIRS = 15  # at a distance that is drawn


def _residuals(fit: RemlFit) -> Figure:
    model = fit._model
    figure = Figure(figsize=(style.WIDTH, 3 * len(model.traits)), layout="constrained")
    by_trait = (values.reshape(len(model.traits), -1) for values in (model.response, fit.residuals.to_numpy()))
    panels = figure.subplots(len(model.traits), 3, squeeze=False)
    for trait, response, errors, (against, quantiles, bars) in zip(model.traits, *by_trait, panels, strict=True):
        response, errors = response[~np.isnan(errors)], errors[~np.isnan(errors)]
        against.scatter(response - errors, errors, s=8, color=style.BLUE, alpha=0.6, linewidths=0)
        against.axhline(0, color=style.GREY, linewidth=0.8)
        against.set(xlabel=f"Fitted {style.short(trait)}", ylabel="Residual")
        normal = special.ndtri((np.arange(len(errors)) + 0.5) / len(errors))
        quantiles.scatter(normal, np.sort(errors), s=8, color=style.BLUE, linewidths=0)
        quantiles.axline((0, errors.mean()), slope=errors.std(), color=style.GREY, linewidth=0.8)
        quantiles.set(xlabel="Normal quantile", ylabel="Residual")
        bars.hist(errors, bins="sqrt", color=style.BLUE)
        bars.set(xlabel="Residual", ylabel="Plots")
    return figure


def _variogram(fit: RemlFit) -> Figure:
    grids = list(variogram.fields(fit._model, fit.residuals.to_numpy(), None).items())[:_MOST_FIELDS]
    figure = Figure(figsize=(style.WIDTH, 3.2 * len(grids)), layout="constrained")
    for (label, grid), (plan, surface) in zip(grids, figure.subplots(len(grids), 2, squeeze=False), strict=True):
        prefix = "" if len(grids) == 1 else f"{style.short(label)}: "
        largest = np.nanmax(np.abs(grid))
        extent = (0.5, grid.shape[1] + 0.5, 0.5, grid.shape[0] + 0.5)
        shown = plan.imshow(grid, "RdBu", aspect="auto", origin="lower", vmin=-largest, vmax=largest, extent=extent)
        plan.set(title=f"{prefix}Residuals", xlabel="Column", ylabel="Row")
        figure.colorbar(shown, ax=plan)
        table = variogram.variogram(grid).query(f"pairs >= {min(_FEWEST_PAIRS, max(grid.shape) // 2)}")
        heights = np.full((table["rows_apart"].max() + 1, table["columns_apart"].max() + 1), np.nan)
        heights[table["rows_apart"], table["columns_apart"]] = table["semivariance"]
        heights[0, 0] = 0
        figure.colorbar(surface.imshow(heights, aspect="auto", origin="lower", vmin=0), ax=surface)
        surface.set(title=f"{prefix}Semivariance", xlabel="Columns apart", ylabel="Rows apart")
        for axes in (plan, surface):
            axes.grid(visible=False)
            axes.locator_params(integer=True)
    return figure


def plot(fit: RemlFit, name: str | None) -> Figure | dict[str, Figure]:
    figures: dict[str, Callable[[RemlFit], Figure]] = {"residuals": _residuals, "variogram": _variogram}
    with matplotlib.rc_context(style.SETTINGS):
        if name is not None:
            check_choice("name", name, figures)
            return figures[name](fit)
        if not variogram.has_fields(fit._model):
            del figures["variogram"]
        return {each: draw(fit) for each, draw in figures.items()}
