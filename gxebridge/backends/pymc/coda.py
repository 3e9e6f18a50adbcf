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
    sd = flat.std(axis=1, ddof=1)
    root_n = np.sqrt(flat.shape[1])
    series_error = np.sqrt(convergence.spectrum0(x).mean(axis=1)) / root_n
    return np.column_stack([flat.mean(axis=1), sd, sd / root_n, series_error, *np.quantile(flat, quantiles, 1)])


def lagged_correlations(x: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """As (lags, the later parameter, the earlier one, chains)."""
    length = x.shape[-1]
    centred = (x - x.mean(axis=-1, keepdims=True)).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):
        unit = centred / np.linalg.norm(centred, axis=-1, keepdims=True)
    products = [unit[..., lag:] @ unit[..., : length - lag].swapaxes(1, 2) for lag in lags]
    return np.moveaxis(np.array(products), 1, -1)


def correlations(x: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.atleast_2d(np.corrcoef(x.reshape(len(x), -1)))
    np.fill_diagonal(matrix, 1)
    return matrix


def batch_error(x: np.ndarray, size: int) -> np.ndarray:
    """The draws after a chain's last whole batch are in no mean, but count among the draws."""
    parameters, chains, length = x.shape
    means = x[..., : length - length % size].reshape(parameters, -1, size).mean(axis=-1)
    return np.sqrt(size * means.var(axis=1, ddof=1) / (chains * length))
