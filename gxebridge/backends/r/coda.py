"""coda's diagnostics, run in R. Draws are (parameters, chains, draws), as in `backends/pymc/coda.py`."""

from typing import Any

import numpy as np

from gxebridge.backends.r.client import call
from gxebridge.errors import warn
from gxebridge.numerics.convergence import heidel_starts


def _run(function: str, x: np.ndarray, **arguments: Any) -> Any:
    reply = call(function, {"draws": np.moveaxis(x, 0, 2), **arguments}, packages=["coda"])
    for text in reply.warnings:
        warn(f"R: {text}")
    return reply.value


def _per_chain(function: str, x: np.ndarray, **arguments: Any) -> np.ndarray:
    return np.stack(_run(function, x, **arguments), axis=1).astype(float)


def geweke(x: np.ndarray, frac1: float, frac2: float) -> np.ndarray:
    return _per_chain("gx_geweke", x, frac1=frac1, frac2=frac2)


def heidel(x: np.ndarray, eps: float, pvalue: float) -> tuple[np.ndarray, np.ndarray]:
    statistics = _per_chain("gx_heidel_statistics", x, starts=np.array(heidel_starts(x.shape[-1])))
    return _per_chain("gx_heidel", x, eps=eps, pvalue=pvalue), statistics


def raftery(x: np.ndarray, q: float, r: float, s: float, converge_eps: float) -> np.ndarray:
    return _per_chain("gx_raftery", x, q=q, r=r, s=s, converge_eps=converge_eps)


def gelman(
    x: np.ndarray, confidence: float, transform: bool, autoburnin: bool, multivariate: bool
) -> tuple[np.ndarray, float]:
    factors = _run(
        "gx_gelman",
        x,
        confidence=confidence,
        transform=transform,
        autoburnin=autoburnin,
        multivariate=multivariate,
    )
    return factors["psrf"], float(factors["mpsrf"][0])


def effective_size(x: np.ndarray) -> np.ndarray:
    return _run("gx_effective_size", x)


def hpd(x: np.ndarray, prob: float) -> np.ndarray:
    return _run("gx_hpd", x, prob=prob)


def autocorrelation(x: np.ndarray, lags: np.ndarray) -> np.ndarray:
    return _run("gx_autocorr", x, lags=lags)


def summary(x: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return _run("gx_summary", x, quantiles=quantiles)


def lagged_correlations(x: np.ndarray, lags: np.ndarray) -> np.ndarray:
    return np.stack(_run("gx_lagged_correlations", x, lags=lags), axis=-1)


def correlations(x: np.ndarray) -> np.ndarray:
    return _run("gx_crosscorr", x)


def batch_error(x: np.ndarray, size: int) -> np.ndarray:
    return _run("gx_batch_se", x, size=size)
