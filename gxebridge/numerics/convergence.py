"""The classical convergence diagnostics, to coda's conventions. Draws are labelled 1..n."""

import math

import numpy as np
from scipy import linalg, special

from gxebridge.numerics.mixing import autocovariance

_FLAT = 1.5e-8


def spectrum0(x: np.ndarray) -> np.ndarray:
    """Spectral density at zero along the last axis, from the Yule-Walker autoregression of least AIC.

    S₀ = v_k · n/(n−k−1) / (1−Σφ)², and 0 for a series that is a straight line.
    """
    n = x.shape[-1]
    rows = x.reshape(-1, n)
    time = np.arange(n) - (n - 1) / 2
    centred = rows - rows.mean(axis=1, keepdims=True)
    off_trend = centred - np.outer(centred @ time / (time @ time), time)
    moving = off_trend.std(axis=1, ddof=1) > _FLAT
    orders = min(n - 1, math.floor(10 * math.log10(n)))
    gamma = autocovariance(rows[moving])[:, : orders + 1]
    variance = gamma[:, 0]
    phi = np.zeros((len(gamma), 0))
    best_aic = n * np.log(variance)
    best = variance * n / (n - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        for k in range(1, orders + 1):  # the Levinson-Durbin recursion
            partial = (gamma[:, k] - (phi * gamma[:, k - 1 : 0 : -1]).sum(axis=1)) / variance
            phi = np.column_stack([phi - partial[:, None] * phi[:, ::-1], partial])
            variance = variance * (1 - partial**2)
            aic = n * np.log(variance) + 2 * k
            best = np.where(aic < best_aic, variance * n / (n - k - 1) / (1 - phi.sum(axis=1)) ** 2, best)
            best_aic = np.fmin(aic, best_aic)
    density = np.zeros(len(rows))
    density[moving] = best
    return density.reshape(x.shape[:-1])


def effective_size(x: np.ndarray) -> np.ndarray:
    """n·s²/S₀ along the last axis."""
    density = spectrum0(x)
    return x.shape[-1] * x.var(axis=-1, ddof=1) / np.where(density > 0, density, np.inf)


def geweke(x: np.ndarray, first: float = 0.1, last: float = 0.5) -> np.ndarray:
    """Geweke's (1992) z for the difference between the means of a chain's start and its end."""
    n = x.shape[-1]
    a = x[..., : math.ceil(1 + first * (n - 1))]
    b = x[..., math.floor(n - last * (n - 1)) - 1 :]
    with np.errstate(divide="ignore", invalid="ignore"):
        error = np.sqrt(spectrum0(a) / a.shape[-1] + spectrum0(b) / b.shape[-1])
        return (a.mean(axis=-1) - b.mean(axis=-1)) / error


def _label_from(start: float) -> int:
    """The first label at or after `start`. R counts times within a relative 1e-5 as equal."""
    nearest = math.floor(start + 0.5)
    return nearest if abs(nearest - start) <= 1e-5 * start else math.ceil(start)


def heidel_starts(n: int) -> list[int]:
    return [_label_from(1 + j * (n / 10)) for j in range(5) if 1 + j * (n / 10) <= n / 2]


def heidel_statistics(x: np.ndarray) -> np.ndarray:
    """The Cramér-von Mises statistic of Heidelberger & Welch (1983), for each start on a new last axis."""
    n = x.shape[-1]
    density = spectrum0(x[..., _label_from(n / 2) - 1 :])
    statistics = []
    for start in heidel_starts(n):
        kept = x[..., start - 1 :]
        bridge = np.cumsum(kept - kept.mean(axis=-1, keepdims=True), axis=-1)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistics.append((bridge**2).sum(axis=-1) / (kept.shape[-1] ** 2 * density))
    return np.stack(statistics, axis=-1)


def cramer_cdf(q: np.ndarray) -> np.ndarray:
    """Four terms of Anderson & Darling's (1952) series. Like coda's, it falls again for large q."""
    total = np.zeros(np.shape(q))
    with np.errstate(divide="ignore", invalid="ignore"):
        for k in range(4):
            u = (4 * k + 1) ** 2 / (16 * q)
            weight = math.gamma(k + 0.5) * math.sqrt(4 * k + 1) / (math.factorial(k) * math.pi**1.5)
            total += np.where(u > math.log(1e5), 0, weight / np.sqrt(q) * np.exp(-u) * special.kv(0.25, u))
    return total


def stationary(statistics: np.ndarray, pvalue: float) -> np.ndarray:
    """Whether any start passes, with the series held at its peak so that gross drift can't pass."""
    return np.asarray((cramer_cdf(np.minimum(statistics, 2.5)) < 1 - pvalue).any(axis=-1))


def heidel(x: np.ndarray, statistics: np.ndarray, eps: float, pvalue: float) -> list[float]:
    """coda's verdict on one series: stationary, start, p, half-width passed, mean, half-width."""
    for start, level in zip(heidel_starts(len(x)), cramer_cdf(statistics), strict=True):
        if level < 1 - pvalue:
            kept = x[start - 1 :]
            halfwidth = 1.96 * math.sqrt(spectrum0(kept) / len(kept))
            return [1, start, 1 - level, halfwidth <= eps * abs(kept.mean()), kept.mean(), halfwidth]
    return [0, np.nan, 1 - level, np.nan, np.nan, np.nan]


def raftery_minimum(q: float, r: float, s: float) -> int:
    """The independent draws that estimate the q quantile within ±r with probability s."""
    return math.ceil(q * (1 - q) * special.ndtri((1 + s) / 2) ** 2 / r**2)


def raftery(x: np.ndarray, q: float, r: float, s: float, converge_eps: float) -> list[float]:
    """Raftery & Lewis's (1992) burn-in M, run length N, minimum Nmin and dependence factor I."""
    minimum = raftery_minimum(q, r, s)
    below = (x <= np.quantile(x, q)).astype(int)
    if below.all():
        return [np.nan, np.nan, minimum, np.nan]
    for step in range(1, len(x) // 3):
        series = below[::step]
        triples = np.bincount(4 * series[:-2] + 2 * series[1:-1] + series[2:], minlength=8).reshape(2, 2, 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            first_order = triples.sum(2)[:, :, None] * triples.sum(0) / triples.sum((0, 2))[:, None]
            deviance = 2 * np.nansum(special.xlogy(triples, triples / first_order))
        if deviance < 2 * math.log(len(series) - 2):
            break
    moves = np.bincount(2 * series[:-1] + series[1:], minlength=4).reshape(2, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        up, down = moves[0, 1] / moves[0].sum(), moves[1, 0] / moves[1].sum()
        burn = np.ceil(np.log(converge_eps * (up + down) / max(up, down)) / np.log(abs(1 - up - down)))
        keep = np.ceil((2 - up - down) * up * down * special.ndtri((1 + s) / 2) ** 2 / (up + down) ** 3 / r**2)
    total = step * (burn + keep)
    return [step * burn, total, minimum, float(f"{total / minimum:.3g}")]


def gelman_window(x: np.ndarray, *, autoburnin: bool, transform: bool) -> np.ndarray:
    """The second halves of (parameters, chains, draws), on a log or logit scale where that applies."""
    if autoburnin and x.shape[-1] > 2:
        x = x[..., _label_from(x.shape[-1] / 2 + 1) - 1 :]
    if transform:
        x = np.stack([v if v.min() <= 0 else special.logit(v) if v.max() < 1 else np.log(v) for v in x])
    return x


def gelman(x: np.ndarray, confidence: float) -> np.ndarray:
    """The scale reduction factor of Brooks & Gelman (1998) and its upper limit, a row per parameter."""
    m, n = x.shape[1:]
    means = x.mean(axis=2)
    variances = x.var(axis=2, ddof=1)
    within = variances.mean(axis=1)
    between = n * means.var(axis=1, ddof=1)
    c = 1 + 1 / m
    spread = variances.var(axis=1, ddof=1)
    squares = (means - means.mean(axis=1, keepdims=True)) ** 2
    covariance = ((variances - within[:, None]) * squares).sum(axis=1) / (m - 1)
    pooled = ((n - 1) * within + c * between) / n
    pooled_variance = (
        (n - 1) ** 2 * spread / m + 2 * (c * between) ** 2 / (m - 1) + 2 * (n - 1) * c * n / m * covariance
    ) / n**2
    with np.errstate(divide="ignore", invalid="ignore"):
        df = 2 * pooled**2 / pooled_variance
        level = (1 + confidence) / 2
        within_df = 2 * m * within**2 / spread
        # R's qf takes the chi-square limit above 4e5 degrees of freedom.
        limit = special.chdtri(m - 1, 1 - level) / (m - 1)
        f = np.where(within_df > 4e5, limit, special.fdtri(m - 1, within_df, level))
        ratio = np.column_stack([np.ones_like(f), f]) * (c * between / (n * within))[:, None]
        return np.sqrt(((df + 3) / (df + 1))[:, None] * ((n - 1) / n + ratio))


def gelman_multivariate(x: np.ndarray) -> float:
    """√(1 − 1/n + (1 + 1/p)·λmax(W⁻¹B)/n); NaN where the parameters are linearly dependent."""
    p, m, n = x.shape
    within = sum(np.cov(x[:, chain]) for chain in range(m)) / m
    try:
        largest = linalg.eigh(n * np.cov(x.mean(axis=2)), within, eigvals_only=True)[-1]
    except linalg.LinAlgError:
        return np.nan
    return math.sqrt(1 - 1 / n + (1 + 1 / p) * largest / n)
