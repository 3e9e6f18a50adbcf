"""Stability regressions without R."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gxebridge._console import progress
from gxebridge.backends.pymc import regression, runtime
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.results.sampled import Sampled


def _draws(model: StabilityModel, run: Run) -> np.ndarray:
    scaled = model.in_units()
    prior = scaled.prior

    def log_prior(sigma: np.ndarray) -> np.ndarray:
        return -(2 * prior.shape + 1) * np.log(sigma) - prior.rate / sigma**2

    posterior = regression.CollapsedRegression(
        scaled.x, scaled.y, np.array(prior.location), np.array(prior.scale), log_prior
    )
    values = posterior.draw(run.chains * run.draws, np.random.default_rng(run.seed))
    values[-1] **= 2
    values *= model.to_trait_units[:, None]
    return values.reshape(-1, run.chains, run.draws)


def sample(models: Sequence[StabilityModel], runs: Sequence[Run], label: str) -> list[Sampled]:
    """Each model's draws of its coefficients and σ²."""
    found = []
    with progress(label) as update:
        for model, run in zip(models, runs, strict=True):
            found.append(Sampled(_draws(model, run), [], regression.SAMPLER, runtime.versions()))
            update(len(found) / len(models))
    return found


def build(models: dict[str, StabilityModel]) -> Any:
    """All genotypes in one `pm.Model`, with the variables `b0`, `b1`, `b2` and `sigma2`."""
    import pymc as pm

    priors = [model.prior for model in models.values()]
    x = np.concatenate([model.x for model in models.values()])
    y = np.concatenate([model.y for model in models.values()])
    genotype = np.repeat(np.arange(len(models)), [len(model.y) for model in models.values()])
    start = np.array([np.linalg.lstsq(model.x, model.y)[0] for model in models.values()])
    location, scale = np.array([p.location for p in priors]), np.array([p.scale for p in priors])
    with pm.Model(coords={"genotype": list(models)}) as built:
        mean = sum(
            pm.Normal(f"b{k}", location[:, k], scale[:, k], dims="genotype", initval=start[:, k])[genotype] * x[:, k]
            for k in range(x.shape[1])
        )
        shape, rate = np.array([(p.shape, p.rate) for p in priors]).T
        variance = pm.InverseGamma("sigma2", shape, rate, dims="genotype", initval=np.full(len(models), y.var()))
        pm.Normal("y", mean, pm.math.sqrt(variance)[genotype], observed=y)
    return built
