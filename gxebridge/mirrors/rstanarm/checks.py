"""Figures that set the response beside what a fit simulates."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import scipy  # scipy.stats is slow to import, and loads on first use

from gxebridge.errors import InputError, UnsupportedError, check_count, listing
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.fit import stan_fit
from gxebridge.mirrors.rstanarm.predictive import posterior_predict
from gxebridge.models.rsyntax import deparse
from gxebridge.results.fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Statistic = Callable[[np.ndarray], float]
# How many data sets each figure simulates by default. None is one for each draw.
_REPLICATES = {"dens_overlay": 50, "ecdf_overlay": 50, "hist": 8, "boxplot": 8, "scatter_avg": None, "stat": None}
_STATISTICS: dict[str, Statistic] = {
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "sd": lambda values: values.std(ddof=1),
    "var": lambda values: values.var(ddof=1),
}
_OBSERVED, _SIMULATED = "#0b2a4a", "#9fc2df"
_MARGIN = 0.1  # of the range, on each side of a density


@mirror
def pp_check(
    object: Fit,
    plotfun: str = "dens_overlay",
    nreps: int | None = None,
    seed: int | None = None,
    *,
    stat: str | Statistic | None = None,
) -> "Figure":
    """Draw the response, y, beside data that the fit simulates, y_rep, as `rstanarm::pp_check` does.

    A model that suits the data simulates data that look like them. Successes out of several trials are shown as shares.

    Parameters
    ----------
    object
        A fit of `stan_glm`, `stan_lmer` or `stan_glmer`.
    plotfun
        "dens_overlay", "ecdf_overlay", "hist" or "boxplot" for the distributions; "scatter_avg" for each row against
        its mean in the simulations; or "stat" for one statistic. bayesplot's prefix "ppc_" may stand before it.
    nreps
        The number of simulated data sets: by default 50 for an overlay, 8 for "hist" and "boxplot", and else all draws.
    seed
        Makes the simulation repeatable.
    stat
        For "stat": "mean" (the default), "median", "sd", "var", "min", "max", or a function of an array.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with `savefig`.

    Examples
    --------
    >>> fit = gx.rstanarm.stan_glm("yield ~ nitrogen", data=gx.examples.oats().data, seed=1, backend="pymc")
    >>> gx.rstanarm.pp_check(fit, seed=1).savefig("check.png")
    """
    from matplotlib.figure import Figure  # slow to import

    fit = stan_fit(object, "pp_check")
    kind = str(plotfun).removeprefix("ppc_")
    if kind not in _REPLICATES:
        raise UnsupportedError(f"The plotfun {plotfun!r} is not supported. Use one of {listing(_REPLICATES)}.")
    if stat is not None and (kind != "stat" or not (callable(stat) or stat in _STATISTICS)):
        raise InputError(f"stat is for plotfun='stat', and is a function or one of {listing(_STATISTICS)}.")
    count = min(_REPLICATES[kind] or len(fit.draws), len(fit.draws)) if nreps is None else check_count("nreps", nreps)
    family = fit._model.observations
    has_trials = family.trials > 0
    observed = family.y[has_trials] / family.trials[has_trials]
    simulated = posterior_predict(fit, draws=count, seed=seed).to_numpy()[:, has_trials] / family.trials[has_trials]
    label = deparse(fit._model.fixed.response) if (family.trials == 1).all() else "share of successes"
    label = label.replace("$", r"\$")  # matplotlib would take it for mathematics
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    if kind == "hist":
        _histograms(figure, observed, simulated, label)
        return figure
    axes = figure.subplots()
    if kind == "stat":
        _statistic(axes, observed, simulated, label, stat or "mean")
    else:
        _ON_ONE_PANEL[kind](axes, observed, simulated, label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _overlay(axes: "Axes", grid: np.ndarray, curves: list[np.ndarray], drawstyle: str) -> None:
    """The first curve is the response's."""
    lines = axes.plot(grid, np.transpose(curves[1:]), color=_SIMULATED, linewidth=0.6, drawstyle=drawstyle)
    lines[0].set_label("y_rep")
    axes.plot(grid, curves[0], color=_OBSERVED, linewidth=2, drawstyle=drawstyle, label="y")
    axes.legend(frameon=False)


def _densities(axes: "Axes", observed: np.ndarray, simulated: np.ndarray, label: str) -> None:
    """Gaussian kernels, with Silverman's rule for their width. A data set of one value takes that of the response."""
    sets = np.vstack([observed, simulated])
    grid = np.linspace(sets.min() - _MARGIN * np.ptp(sets), sets.max() + _MARGIN * np.ptp(sets), 512)
    spreads = np.minimum(sets.std(axis=1, ddof=1), scipy.stats.iqr(sets, axis=1) / 1.34)
    widths = 0.9 * np.where(spreads > 0, spreads, observed.std() or 1) * len(observed) ** -0.2
    curves = [
        scipy.stats.norm.pdf(grid[:, None], own, width).mean(axis=1) for own, width in zip(sets, widths, strict=True)
    ]
    _overlay(axes, grid, curves, "default")
    axes.set(xlabel=label, ylabel="density")


def _distributions(axes: "Axes", observed: np.ndarray, simulated: np.ndarray, label: str) -> None:
    sets = np.sort(np.vstack([observed, simulated]))
    grid = np.union1d(observed, np.quantile(sets, np.linspace(0, 1, 512), method="nearest"))
    _overlay(axes, grid, [np.searchsorted(own, grid, "right") / len(own) for own in sets], "steps-post")
    axes.set(xlabel=label, ylabel="share at or below")


def _boxes(axes: "Axes", observed: np.ndarray, simulated: np.ndarray, label: str) -> None:
    boxes = axes.boxplot([observed, *simulated], patch_artist=True)["boxes"]
    for place, box in enumerate(boxes):
        box.set_facecolor(_SIMULATED if place else _OBSERVED)
    axes.set(xticklabels=["y", *["y_rep"] * len(simulated)], ylabel=label)


def _averages(axes: "Axes", observed: np.ndarray, simulated: np.ndarray, label: str) -> None:
    axes.axline((observed.mean(), observed.mean()), slope=1, color=_SIMULATED)
    axes.scatter(simulated.mean(axis=0), observed, s=14, color=_OBSERVED)
    axes.set(xlabel="mean of y_rep", ylabel=label)


def _statistic(axes: "Axes", observed: np.ndarray, simulated: np.ndarray, label: str, stat: str | Statistic) -> None:
    function = _STATISTICS[stat] if isinstance(stat, str) else stat
    axes.hist([function(own) for own in simulated], bins=30, color=_SIMULATED, label="y_rep")
    axes.axvline(function(observed), color=_OBSERVED, linewidth=2, label="y")
    axes.set(xlabel=f"{stat if isinstance(stat, str) else 'statistic'} of {label}", ylabel="data sets")
    axes.legend(frameon=False)


def _histograms(figure: "Figure", observed: np.ndarray, simulated: np.ndarray, label: str) -> None:
    sets = np.vstack([observed, simulated])
    edges = list(np.histogram_bin_edges(sets, 30))
    columns = int(np.ceil(np.sqrt(len(sets))))
    panels = figure.subplots(-(-len(sets) // columns), columns, sharex=True, sharey=True, squeeze=False).ravel()
    for place, axes in enumerate(panels):
        if place < len(sets):
            axes.hist(sets[place], edges, color=_SIMULATED if place else _OBSERVED)
            axes.set_title("y_rep" if place else "y", fontsize="small")
        else:
            axes.remove()
    figure.supxlabel(label, fontsize="medium")


_ON_ONE_PANEL = {
    "dens_overlay": _densities,
    "ecdf_overlay": _distributions,
    "boxplot": _boxes,
    "scatter_avg": _averages,
}
