"""The covariance matrix behind the Bayesian PCA, without R."""

from typing import Any

import numpy as np

from gxebridge.backends.pymc import runtime
from gxebridge.models.covariation import MEAN_VARIANCE, WISHART_SCALE, CovarianceModel
from gxebridge.models.run import Run
from gxebridge.numerics import metropolis
from gxebridge.results.sampled import Sampled

SAMPLER = "independence Metropolis on Σ with μ integrated out, then μ given Σ"


def _inverse_wishart(df: int, scale: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By Bartlett's decomposition. Importing SciPy's would take longer than the whole analysis."""
    p = len(scale)
    lower = np.tril(rng.standard_normal((count, p, p)), -1)
    lower[:, np.arange(p), np.arange(p)] = np.sqrt(rng.chisquare(df - np.arange(p), (count, p)))
    root = np.linalg.solve(lower, np.linalg.cholesky(scale).T)
    return root.swapaxes(1, 2) @ root


def sample(model: CovarianceModel, run: Run, label: str) -> Sampled:
    """Under a flat μ, Σ would be inverse Wishart. That is the proposal, and N(0 | 0, Σ/n + 1000·I) its weight."""
    (n, p), rng = model.rows.shape, np.random.default_rng(run.seed)
    scale = model.rows.T @ model.rows + WISHART_SCALE * np.eye(p)
    offered = _inverse_wishart(n - 1 + p, scale, run.warmup + run.chains * run.draws, rng)
    values, vectors = np.linalg.eigh(offered)
    kept = metropolis.accepted(-np.log(values / n + MEAN_VARIANCE).sum(axis=1) / 2, rng)[run.warmup - 1 :]
    noise = rng.standard_normal((len(kept), p)) / np.sqrt(n / values[kept] + 1 / MEAN_VARIANCE)
    draws = np.hstack([np.einsum("dij,dj->di", vectors[kept], noise), offered[kept].reshape(len(kept), -1)])
    return Sampled(draws.T.reshape(-1, run.chains, run.draws), [], SAMPLER, runtime.versions())


def build(model: CovarianceModel) -> Any:
    """Σ's inverse is built from Bartlett's decomposition of the Wishart."""
    import pymc as pm
    import pytensor.tensor as pt

    p = model.rows.shape[1]
    start = np.linalg.cholesky(np.linalg.inv(np.cov(model.rows.T) + WISHART_SCALE * np.eye(p)) * WISHART_SCALE)
    below = np.tril_indices(p, -1)
    with pm.Model() as built:
        mu = pm.Normal("mu", 0, MEAN_VARIANCE**0.5, shape=p)
        squares = pm.ChiSquared("diagonal", p - np.arange(p), initval=start.diagonal() ** 2)
        # Scaling the free values by the prior's factor leaves them of the data's size, which suits NUTS.
        free = pm.Normal(
            "below", 0, WISHART_SCALE**-0.5, shape=len(below[0]), initval=start[below] / WISHART_SCALE**0.5
        )
        root = pt.set_subtensor(pt.diag(pt.sqrt(squares / WISHART_SCALE))[below], free)
        pm.Deterministic("Sigma", pt.linalg.inv(root @ root.T))
        whitened = (model.rows - mu) @ root
        pm.Potential("rows", len(model.rows) * pt.log(squares).sum() / 2 - (whitened**2).sum() / 2)
    return built
