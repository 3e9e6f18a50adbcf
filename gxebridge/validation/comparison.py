"""Differences between two samples, with their Monte Carlo errors. Arrays are (parameters, chains, draws)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gxebridge.numerics.estimates import batches
from gxebridge.numerics.mixing import ess, normal_scores

QUANTILES = (0.1, 0.5, 0.9)
_STRETCHES = 20  # of each sample, for the errors of correlations


@dataclass(frozen=True)
class Differences:
    difference: np.ndarray
    error: np.ndarray  # the standard error of the difference
    statistic: np.ndarray  # for testing that there is no difference
    df: np.ndarray  # how well the error itself is known


def bulk_ess(x: np.ndarray) -> np.ndarray:
    """A constant counts as known from every draw."""
    sizes = np.concatenate([ess(normal_scores(x[part])) for part in batches(len(x), x[0].size)])
    return np.fmin(sizes, x[0].size)


def quantile_differences(
    a: np.ndarray, b: np.ndarray, ess_a: float, ess_b: float, quantiles: tuple[float, ...] = QUANTILES
) -> Differences:
    """How far one parameter's sample `a` lies above `b` at each of `quantiles`, in posterior SDs.

    The shares of the two samples below a pooled quantile are turned into normal quantiles. So the measure
    needs no moments, is the same on any monotone scale, and is the shift in SDs for normal posteriors.
    """
    cuts = np.quantile(np.concatenate([a.ravel(), b.ravel()]), quantiles, method="inverted_cdf")[:, None, None]
    shares = []
    sizes = []
    for sample, overall in ((a, ess_a), (b, ess_b)):
        # Counting ties as half keeps a parameter that never moved from looking like any spread-out one.
        below = ((sample < cuts).astype(float) + (sample <= cuts)) / 2
        shares.append(below.mean(axis=(1, 2)))
        # A chain that has not yet been to a tail shows no autocorrelation there; the bulk sets a ceiling.
        sizes.append(np.minimum(np.nan_to_num(ess(below), nan=overall), min(2 * overall, sample.size)))
    share = np.array(shares)
    size = np.array(sizes)
    edge = 0.5 / size.max(axis=0)
    clipped = np.clip(share, edge, 1 - edge)
    normal = special.ndtri(clipped)
    variance = clipped * (1 - clipped) / size * 2 * np.pi * np.exp(normal**2)
    # Each of these two tests is too bold in one tail of a small count, so the more cautious one is used.
    common = np.clip((share * size).sum(axis=0) / size.sum(axis=0), edge, 1 - edge)
    score = np.abs(share[0] - share[1]) / np.sqrt(common * (1 - common))
    angle = 2 * np.abs(np.arcsin(np.sqrt(share[0])) - np.arcsin(np.sqrt(share[1])))
    statistic = np.minimum(score, angle) / np.sqrt((1 / size).sum(axis=0))
    df = np.maximum(size.min(axis=0) / 4, 1)
    return Differences(normal[1] - normal[0], np.sqrt(variance.sum(axis=0)), statistic, df)


def _correlations(x: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlations of normal scores, and their variances from consecutive stretches of the draws."""
    p = len(x)
    length = x[0].size // _STRETCHES
    scores = np.empty((p, x[0].size), dtype=np.float32)
    for part in batches(p, x[0].size):
        z = normal_scores(x[part]).reshape(-1, x[0].size)
        scores[part] = (z - z.mean(axis=1, keepdims=True)) / z.std(axis=1, keepdims=True)
    r = np.clip(scores @ scores.T / x[0].size, -1, 1).astype(float)
    total = np.zeros((p, p))
    squares = np.zeros((p, p))
    for start in range(0, _STRETCHES * length, length):
        stretch = scores[:, start : start + length]
        moments = stretch @ stretch.T / length
        influence = moments - r * (moments.diagonal()[:, None] + moments.diagonal()) / 2
        total += influence
        squares += influence**2
    measured = (squares - total**2 / _STRETCHES) / (_STRETCHES * (_STRETCHES - 1))
    # Stretches shorter than the chain's memory understate the error; normal theory gives a floor.
    return r, np.maximum(measured, (1 - r**2) ** 2 / (2 * np.maximum.outer(sizes, sizes)))


def correlation_differences(a: np.ndarray, b: np.ndarray, ess_a: np.ndarray, ess_b: np.ndarray) -> Differences:
    """Matrices of the differences between the two samples' correlations. No parameter may be constant."""
    r_a, variance_a = _correlations(a, ess_a)
    r_b, variance_b = _correlations(b, ess_b)
    error = np.sqrt(variance_a + variance_b + 1e-8)  # functions of each other correlate to within rounding
    least = np.minimum(ess_a, ess_b)
    df = np.clip(np.minimum.outer(least, least) / 10, 1, _STRETCHES - 1)
    return Differences(r_a - r_b, error, np.abs(r_a - r_b) / error, df)
