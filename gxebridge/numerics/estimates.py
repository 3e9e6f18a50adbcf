"""Posterior summaries."""

import numpy as np

from gxebridge.numerics.mixing import ess_and_rhat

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
        rows.append(np.column_stack([*moments, hpd(flat), *ess_and_rhat(chains)]))
    return np.concatenate(rows)
