"""coda's diagnostics without R. Draws are (parameters, chains, draws)."""

import numpy as np

from gxebridge.numerics import convergence, estimates, mixing


def geweke(x: np.ndarray, frac1: float, frac2: float) -> np.ndarray:
    return convergence.geweke(x, frac1, frac2)[..., None]


def heidel(x: np.ndarray, eps: float, pvalue: float) -> tuple[np.ndarray, np.ndarray]:
    statistics = convergence.heidel_statistics(x)
    rows = [convergence.heidel(x[at], statistics[at], eps, pvalue) for at in np.ndindex(x.shape[:2])]
    return np.reshape(rows, (*x.shape[:2], -1)), statistics


def raftery(x: np.ndarray, q: float, r: float, s: float, converge_eps: float) -> np.ndarray:
    return np.apply_along_axis(convergence.raftery, -1, x, q, r, s, converge_eps)


def gelman(
    x: np.ndarray, confidence: float, transform: bool, autoburnin: bool, multivariate: bool
) -> tuple[np.ndarray, float]:
    x = convergence.gelman_window(x, autoburnin=autoburnin, transform=transform)
    return convergence.gelman(x, confidence), convergence.gelman_multivariate(x) if multivariate else np.nan


def effective_size(x: np.ndarray) -> np.ndarray:
    return convergence.effective_size(x).sum(axis=1)


def hpd(x: np.ndarray, prob: float) -> np.ndarray:
    return estimates.hpd(x.reshape(len(x), -1), prob)


def autocorrelation(x: np.ndarray, lags: np.ndarray) -> np.ndarray:
    covariance = mixing.autocovariance(x)
    with np.errstate(invalid="ignore"):
        return (covariance[..., lags] / covariance[..., :1]).mean(axis=1)


def summary(x: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    flat = x.reshape(len(x), -1)
    sd, root_n = flat.std(axis=1, ddof=1), np.sqrt(flat.shape[1])
    series_error = np.sqrt(convergence.spectrum0(x).mean(axis=1)) / root_n
    return np.column_stack([flat.mean(axis=1), sd, sd / root_n, series_error, *np.quantile(flat, quantiles, 1)])
