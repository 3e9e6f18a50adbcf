"""Stability regressions without R."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc import nuts, regression
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.numerics.streams import chain_generators
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress

if TYPE_CHECKING:
    import pymc as pm


def _draws(model: StabilityModel, run: Run) -> np.ndarray:
    scaled = model.in_units()
    prior = scaled.prior

    def log_prior(sigma: np.ndarray) -> np.ndarray:
        return -(2 * prior.shape + 1) * np.log(sigma) - prior.rate / sigma**2

    posterior = regression.CollapsedRegression(
        scaled.x, scaled.y, np.array(prior.location), np.array(prior.scale), log_prior
    )
    values = np.hstack([posterior.draw(run.draws, rng) for rng in chain_generators(run.seed, run.chains)])
    values[-1] **= 2
    values *= model.to_trait_units[:, None]
    return values.reshape(-1, run.chains, run.draws)


def sample(models: Sequence[StabilityModel], runs: Sequence[Run], label: str) -> list[Sampled]:
    """Each model's draws of its coefficients and σ²."""
    if runs[0].sampler == "nuts":
        return _by_nuts(models, runs[0])
    sampled = []
    with progress(label) as update:
        for model, run in zip(models, runs, strict=True):
            sampled.append(Sampled(_draws(model, run), [], regression.SAMPLER, versions()))
            update(len(sampled) / len(models))
    return sampled


def _by_nuts(models: Sequence[StabilityModel], run: Run) -> list[Sampled]:
    """The genotypes share one model, which is compiled once, and so its divergences are told with the first."""
    names = [*(f"b{k}" for k in range(models[0].x.shape[1])), "sigma2"]
    trace = nuts.sample(build({str(place): model for place, model in enumerate(models)}), names, run)
    values = trace.stacked(names).reshape(len(names), len(models), run.chains, run.draws)
    first, *others = (trace.as_sampled(values[:, place]) for place in range(len(models)))
    return [first, *(replace(other, warnings=[]) for other in others)]


def build(models: dict[str, StabilityModel]) -> "pm.Model":
    """All genotypes in one `pm.Model`, with the variables `b0`, `b1`, `b2` and `sigma2`.

    With few environments, σ and the coefficients make a funnel. So the free variables are each coefficient's distance
    from where it would be given σ if the predictors were uncorrelated, in its SDs there.
    """
    import pymc as pm
    import pytensor.tensor as pt

    lines = list(models.values())
    x = np.concatenate([line.x for line in lines])
    y = np.concatenate([line.y for line in lines])
    genotype = np.repeat(np.arange(len(lines)), [len(line.y) for line in lines])
    least_squares = np.array([np.linalg.lstsq(line.x, line.y)[0] for line in lines])
    information = np.array([1 / np.linalg.inv(line.x.T @ line.x).diagonal() for line in lines])
    location = np.array([line.prior.location for line in lines])
    scale = np.array([line.prior.scale for line in lines])
    shape, rate = np.array([(line.prior.shape, line.prior.rate) for line in lines]).T
    with pm.Model(coords={"genotype": list(models)}) as built:
        start = np.full(len(lines), y.var() / 10)
        variance = pm.InverseGamma("sigma2", shape, rate, dims="genotype", initval=start)
        from_data = information / variance[:, None]
        precision = from_data + scale**-2.0
        centre = (from_data * least_squares + location * scale**-2.0) / precision
        coefficients = centre + pm.Flat("standardised", shape=location.shape) / pt.sqrt(precision)
        prior = pm.logp(pm.Normal.dist(location, scale), coefficients)
        pm.Potential("coefficients", (prior - pt.log(precision) / 2).sum())  # with the Jacobian
        for k in range(x.shape[1]):
            pm.Deterministic(f"b{k}", coefficients[:, k], dims="genotype")
        pm.Normal("y", (coefficients[genotype] * x).sum(axis=1), pt.sqrt(variance)[genotype], observed=y)
    return built
