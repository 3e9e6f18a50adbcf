"""Posterior summaries."""

import numpy as np

from gxebridge.numerics.mixing import ess_and_rhat

_ROUND_OFF = 1e-11  # an SD, relative to its mean, that has no ESS to speak of
ESTIMATE = ("mean", "sd", "median", "lower", "upper", "ess", "rhat")
_VALUES_AT_ONCE = 1_000_000


def hpd(draws: np.ndarray, prob: float = 0.95) -> np.ndarray:
    """The first shortest interval that holds `prob` of the draws on the last axis, as coda finds it."""
    ordered = np.sort(draws, axis=-1)
    n = ordered.shape[-1]
    gap = min(max(round(n * prob), 1), n - 1)
    first = np.argmin(ordered[..., gap:] - ordered[..., : n - gap], axis=-1)[..., None]
    return np.take_along_axis(ordered, first + np.array([0, gap]), axis=-1)


def batches(count: int, size_of_each: int) -> list[slice]:
    """Slices over `count` parameters, small enough that the work on each needs little memory."""
    step = max(1, _VALUES_AT_ONCE // size_of_each)
    return [slice(start, start + step) for start in range(0, count, step)]


def estimates(draws: np.ndarray) -> np.ndarray:
    """The columns of ESTIMATE, with a 95% HPD interval, from an array (parameters, chains, draws)."""
    rows = []
    for part in batches(len(draws), draws[0].size):
        chains = np.ascontiguousarray(draws[part])
        flat = chains.reshape(len(chains), -1)
        moments = flat.mean(axis=1), flat.std(axis=1, ddof=1), np.median(flat, axis=1)
        is_constant = moments[1] < _ROUND_OFF * np.abs(moments[0])
        diagnostics = np.where(is_constant, np.nan, ess_and_rhat(chains))
        rows.append(np.column_stack([*moments, hpd(flat), *diagnostics]))
    return np.concatenate(rows)


def kernel_mode(draws: np.ndarray, adjust: float) -> float:
    """The peak of a Gaussian kernel density on 512 points, with `adjust` times Silverman's bandwidth."""
    if not np.ptp(draws):
        return draws[0]
    sd = draws.std(ddof=1)
    spread = np.ptp(np.quantile(draws, [0.25, 0.75])) / 1.34
    width = adjust * 0.9 * (min(sd, spread) or sd) * len(draws) ** -0.2
    grid = np.linspace(draws.min() - 3 * width, draws.max() + 3 * width, 512)
    # As in R, the draws are first shared between the points of a slightly wider grid.
    bins = np.linspace(grid[0] - 4 * width, grid[-1] + 4 * width, 512)
    cell, share = np.divmod((draws - bins[0]) / (bins[1] - bins[0]), 1)
    mass = np.bincount(cell.astype(int), 1 - share, 512) + np.bincount(cell.astype(int) + 1, share, 512)
    density = np.exp(-(((bins[:, None] - bins) / width) ** 2) / 2) @ mass
    return grid[np.interp(grid, bins, density).argmax()]
