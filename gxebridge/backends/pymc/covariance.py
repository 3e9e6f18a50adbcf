"""The covariance matrix behind the Bayesian PCA, without R."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.covariation import MEAN_VARIANCE, WISHART_SCALE, CovarianceModel
from gxebridge.models.run import Run
from gxebridge.numerics import metropolis
from gxebridge.numerics.streams import chain_generators
from gxebridge.results.sampled import Sampled

if TYPE_CHECKING:
    import pymc as pm

SAMPLER = "independence Metropolis on Σ with μ integrated out, then μ given Σ"
_BURN_IN = 100


def _inverse_wishart(df: int, scale: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By Bartlett's decomposition. Importing SciPy's would take longer than the whole analysis."""
    p = len(scale)
    lower = np.tril(rng.standard_normal((count, p, p)), -1)
    lower[:, np.arange(p), np.arange(p)] = np.sqrt(rng.chisquare(df - np.arange(p), (count, p)))
    root = np.linalg.solve(lower, np.linalg.cholesky(scale).T)
    return root.swapaxes(1, 2) @ root


def _chain(model: CovarianceModel, run: Run, rng: np.random.Generator) -> np.ndarray:
    """Under a flat μ, Σ would be inverse Wishart. That is the proposal, and N(0 | 0, Σ/n + 1000·I) its weight."""
    n, p = model.rows.shape
    scale = model.rows.T @ model.rows + WISHART_SCALE * np.eye(p)
    start = _inverse_wishart(p + 2, scale / n, 1, rng)  # as if from two rows, so far wider than the posterior
    offered = np.vstack([start, _inverse_wishart(n - 1 + p, scale, _BURN_IN + run.draws, rng)])
    values, vectors = np.linalg.eigh(offered)
    kept = metropolis.accepted(-np.log(values / n + MEAN_VARIANCE).sum(axis=1) / 2, rng)[_BURN_IN:]
    noise = rng.standard_normal((len(kept), p)) / np.sqrt(n / values[kept] + 1 / MEAN_VARIANCE)
    return np.hstack([np.einsum("dij,dj->di", vectors[kept], noise), offered[kept].reshape(len(kept), -1)]).T


def sample(model: CovarianceModel, run: Run, label: str) -> Sampled:
    if run.sampler == "nuts":
        trace = nuts.sample(build(model), ["mu", "Sigma"], run)
        return trace.as_sampled(trace.stacked(["mu", "Sigma"]))
    chains = [_chain(model, run, generator) for generator in chain_generators(run.seed, run.chains)]
    return Sampled(np.stack(chains, axis=1), [], SAMPLER, versions())


def build(model: CovarianceModel) -> "pm.Model":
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
