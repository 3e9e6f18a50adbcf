"""Effective sample size and R-hat of Vehtari et al. (2021), Bayesian Analysis 16:667.

They work on ranks, so they hold for posteriors without a mean. Arrays are (..., chains, draws).
"""

import math

import numpy as np
from scipy import fft, special

NEARLY_INDEPENDENT = 0.8  # the share of the kept draws that should be effective
_MOST_THINNING = 100


def autocovariance(x: np.ndarray) -> np.ndarray:
    """Along the last axis, at every lag, with divisor n."""
    n = x.shape[-1]
    size = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(x - x.mean(axis=-1, keepdims=True), size)
    return fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[..., :n] / n


def normal_scores(x: np.ndarray) -> np.ndarray:
    """Replace each draw by the normal quantile of its rank over all chains. Ties share their mean rank."""
    flat = x.reshape(-1, x.shape[-2] * x.shape[-1])
    n = flat.shape[1]
    quantile = special.ndtri((np.arange(1, n + 0.25, 0.5) - 0.375) / (n + 0.25))  # at half ranks too
    scores = np.empty(flat.shape)
    for row, out in zip(flat, scores, strict=True):
        order = np.argsort(row)
        ordered = row[order]
        starts = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1], True])
        if len(starts) > n:
            out[order] = quantile[::2]
        else:
            out[order] = np.repeat(quantile[starts[:-1] + starts[1:] - 1], np.diff(starts))
    return scores.reshape(x.shape)


def split(x: np.ndarray) -> np.ndarray:
    """Treat the halves of each chain as chains, so that drift shows as disagreement."""
    half = x.shape[-1] // 2
    return np.concatenate([x[..., :half], x[..., x.shape[-1] - half :]], axis=-2)


def ess(x: np.ndarray) -> np.ndarray:
    """Effective size of the mean of split chains, by Geyer's monotone sequence. NaN for a constant."""
    if x.shape[-1] < 4:
        return np.full(x.shape[:-2], np.nan)
    x = split(x)
    chains, n = x.shape[-2:]
    covariance = autocovariance(x).mean(axis=-2)
    within = covariance[..., :1] * n / (n - 1)
    total = covariance[..., :1] + x.mean(axis=-1).var(axis=-1, ddof=1)[..., None]
    with np.errstate(invalid="ignore", divide="ignore"):
        rho = 1 - (within - covariance) / total
    rho[..., 0] = 1
    pairs = rho[..., : n - n % 2 : 2] + rho[..., 1::2]
    time = 2 * np.maximum(np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1) - 1
    size = chains * n / np.maximum(time, 1 / np.log10(chains * n))
    return np.where(np.ptp(x, axis=(-2, -1)) > 0, size, np.nan)


def _potential_reduction(x: np.ndarray) -> np.ndarray:
    x = split(x)
    n = x.shape[-1]
    within = x.var(axis=-1, ddof=1).mean(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt((n - 1) / n + x.mean(axis=-1).var(axis=-1, ddof=1) / within)


def ess_and_rhat(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bulk ESS, and the larger of the R-hats for location and for spread."""
    if x.shape[-1] < 4:
        return np.full(x.shape[:-2], np.nan), np.full(x.shape[:-2], np.nan)
    scores = normal_scores(x)
    folded = normal_scores(np.abs(x - np.median(x, axis=(-2, -1), keepdims=True)))
    return ess(scores), np.fmax(_potential_reduction(scores), _potential_reduction(folded))


def screened(x: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
    """As `ess_and_rhat` of (parameters, chains, draws), but only a lower bound where a thinned chain has `enough`."""
    step = int(x[0].size // (4 * enough))
    if step < 2:
        return ess_and_rhat(x)
    sizes, rhats = ess_and_rhat(x[..., ::step])
    doubtful = (sizes < 1.5 * enough) | (rhats > 1.02)
    if doubtful.any():
        sizes[doubtful], rhats[doubtful] = ess_and_rhat(x[doubtful])
    return sizes, rhats


def efficiency(x: np.ndarray) -> float:
    """Effective draws per draw of the slowest of the parameters (parameters, chains, draws) that move at all."""
    sizes = ess(normal_scores(x))
    return 0.0 if np.isnan(sizes).all() else float(np.nanmin(sizes)) / x[0].size


def thinning(efficiency: float, share: float = NEARLY_INDEPENDENT) -> int:
    """The step that leaves this `share` of the draws effective, in an autoregressive chain of this efficiency."""
    efficiency = float(np.clip(efficiency, 1e-4, 0.99))
    correlation = (1 - efficiency) / (1 + efficiency)
    wanted = (1 - share) / (1 + share)
    return min(math.ceil(math.log(wanted) / math.log(correlation)), _MOST_THINNING)
