"""The Gaussian MCMCglmm."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.backends.pymc import runtime
from gxebridge.backends.pymc.mixed import graph, posterior
from gxebridge.backends.pymc.mixed.variances import Variance
from gxebridge.models.mixed.assembly import assemble, unsupported
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.system import System
from gxebridge.results.sampled import Sampled, dic_details


def _variances(model: MixedModel, system: System) -> list[Variance]:
    priors = [*model.prior.get("G", [None] * len(model.random)), *model.prior.get("R", [None] * len(model.residual))]
    if len(priors) != len(system.structures):
        raise unsupported("covu, a covariance between random effects and residuals")
    return list(map(Variance, system.structures, priors))


def sample(model: MixedModel, control: Mapping[str, Any], r_only: Mapping[str, Any]) -> Sampled:
    if r_only:
        raise unsupported(f"the argument {next(iter(r_only))}")
    system = assemble(model)
    variances = _variances(model, system)
    chains, kept = control["chains"], math.ceil((control["nitt"] - control["burnin"]) / control["thin"])
    draws = posterior.sample(
        system,
        variances,
        lambda values: np.sum([v.log_prior(value) for v, value in zip(variances, values, strict=True)], axis=0),
        chains * kept,
        random_effects=control["pr"],
        seed=control["seed"],
        thinned=not control.get("rough"),
    )
    effects = system.effect_names[: len(draws.effects)]
    counts = {"fixed": len(system.fixed_names), "Sol": len(effects), "VCV": len(draws.variances), "CP": 0}
    dic = 2 * draws.deviance.mean() - draws.deviance_at_means
    return Sampled(
        np.vstack([draws.effects, draws.variances]).reshape(-1, chains, kept),
        [*effects, *system.variance_names],
        draws.sampler,
        runtime.versions(),
        details={"counts": counts, "dic": dic_details(dic, draws.deviance[None])},
    )


def build(model: MixedModel) -> Any:
    """The posterior as a `pm.Model`, with the variables `Sol` (the fixed effects) and `VCV`."""
    import pymc as pm

    system = assemble(model)
    names = [f"G{i + 1}" for i in range(len(system.random))] + [f"R{i + 1}" for i in range(len(system.residuals))]
    with pm.Model(coords={"effect": system.fixed_names, "component": system.variance_names}) as built:
        start, precision = np.linalg.lstsq(system.x, system.y)[0], system.fixed_precision
        if np.triu(precision, 1).any():
            fixed = pm.MvNormal("Sol", system.fixed_mean, tau=precision, dims="effect", initval=start)
        else:
            fixed = pm.Normal("Sol", system.fixed_mean, tau=precision.diagonal(), dims="effect", initval=start)
        values = list(map(graph.structure_variable, names, _variances(model, system)))
        pm.Deterministic("VCV", pm.math.concatenate([value.ravel() for value in values]), dims="component")
        graph.observe(system, pm.math.dot(system.x, fixed), values)
    return built
