"""The trace and the density of each parameter, as R's plot() draws them for a fit."""

import matplotlib
import numpy as np
import scipy  # scipy.ndimage loads on first use
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gxebridge.errors import check_choice, warn
from gxebridge.report import style
from gxebridge.results.draws import draws_array
from gxebridge.results.fit import Fit

_MOST_ROWS = 40
_ROW_HEIGHT = 1.35  # inches
_BINS = 512


def plot(source: object, name: str | None) -> Figure:
    values, names = draws_array(source)
    if name is not None:
        check_choice("name", name, names)
    shown = [name] if name is not None else _main_parameters(source, names)
    if len(shown) > _MOST_ROWS:
        warn(
            f"Only the first {_MOST_ROWS} of {len(shown):,} parameters are drawn. For others, give their columns, "
            "as in gx.plot(fit.draws[names])."
        )
        shown = shown[:_MOST_ROWS]
    with matplotlib.rc_context(style.SETTINGS):
        figure = style.canvas(_ROW_HEIGHT * len(shown) + 0.5, left=0.8, right=0.25, top=0.35, bottom=0.5)
        grid = {"width_ratios": (2, 1), "hspace": 0.65, "wspace": 0.08}
        axes = figure.subplots(len(shown), 2, squeeze=False, gridspec_kw=grid)
        for (left, right), parameter in zip(axes, shown, strict=True):
            chains = values[names.index(parameter)]
            left.set_title(style.short(parameter, 70), loc="left")
            _draw_traces(left, chains)
            _draw_densities(right, chains)
        axes[-1, 0].set_xlabel("Kept draw")
        axes[-1, 1].set_xlabel("Density of each chain" if values.shape[1] > 1 else "Density")
    return figure


def _main_parameters(source: object, names: list[str]) -> list[str]:
    """Of a fit, the fixed effects and the variances: there may be thousands of random effects."""
    if not isinstance(source, Fit):
        return names
    summarised = set(source.summary().index)
    return [name for name in names if name in summarised and not name.startswith("b[")] or names


def _colour(chain: int) -> str:
    return style.PALETTE[chain % len(style.PALETTE)]


def _draw_traces(ax: Axes, chains: np.ndarray) -> None:
    for number, chain in enumerate(chains):
        ax.plot(np.arange(1, len(chain) + 1), chain, color=_colour(number), lw=0.5, alpha=0.8)
    ax.margins(x=0)


def _draw_densities(ax: Axes, chains: np.ndarray) -> None:
    """Gaussian kernels of coda's bandwidth, reflected at the extreme draws so that a variance stays positive."""
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    for number, chain in enumerate(chains):
        if np.ptp(chain) <= 1e-12 * np.abs(chain).max():
            ax.axvline(chain[0], color=_colour(number))
            continue
        heights, edges = np.histogram(chain, _BINS, density=True)
        spread = min(chain.std(), np.ptp(np.quantile(chain, [0.25, 0.75])) / 1.34) or chain.std()
        bandwidth = 1.06 * spread * len(chain) ** -0.2
        smooth = scipy.ndimage.gaussian_filter1d(heights, bandwidth / (edges[1] - edges[0]), mode="reflect")
        ax.plot((edges[:-1] + edges[1:]) / 2, smooth, color=_colour(number), lw=1.2)
    ax.set_ylim(bottom=0)
