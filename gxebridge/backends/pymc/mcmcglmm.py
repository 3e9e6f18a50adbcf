"""A mixed model's draws and `pm.Model`, in MCMCglmm's order and under its names."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.dialects import mcmcglmm_names as names
from gxebridge.backends.pymc.mixed import deviance, plan
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.covariances.base import split_values
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled, dic_details

if TYPE_CHECKING:
    import pymc as pm


def sample(model: MixedModel, run: Run) -> Sampled:
    draws, chosen = plan.sample(Problem(assemble(model), run, wants_dic=not run.rough))
    effects = list(model.design.names)
    if run.keep_effects:
        effects += names.effects(model)
    variances = names.variances(model)
    values = np.vstack([draws.effects, *(value.reshape(len(value), -1).T for value in draws.values), *draws.cutpoints])
    dic = None
    if draws.deviance is not None:
        dic = dic_details(2 * draws.deviance.mean() - draws.deviance_at_means, draws.deviance)
    cutpoints = names.cutpoints(model)
    counts = {"fixed": len(model.design.names), "Sol": len(effects), "VCV": len(variances), "CP": len(cutpoints)}
    return Sampled(
        values.reshape(-1, run.chains, run.draws),
        [*effects, *variances, *cutpoints],
        draws.method or chosen.sampler.method,
        versions(*chosen.sampler.libraries, *draws.libraries),
        draws.warnings,
        details={"counts": counts, "dic": dic},
        plan=chosen.reason,
    )


def build(model: MixedModel) -> "pm.Model":
    """The posterior as a `pm.Model`, with the variables `Sol` (the fixed effects), `VCV` and any `CP`."""
    import pymc as pm

    from gxebridge.backends.pymc.mixed.nuts import graph

    system, effects = assemble(model), names.effects(model)
    by_term = [effects[own.start - system.fixed.count : own.stop - system.fixed.count] for own in system.places]
    built = graph.build(system, graph.Labels("Sol", {"effect": model.design.names}, by_term))
    with built.model as opened:
        opened.add_coord("component", names.variances(model))
        pm.Deterministic("VCV", pm.math.concatenate([opened[name].ravel() for name in built.values]), dims="component")
        if names.cutpoints(model):
            opened.add_coord("cutpoint", names.cutpoints(model))
            pm.Deterministic("CP", pm.math.concatenate([opened[name][1:] for name in built.cutpoints]), dims="cutpoint")
    return built.model


def log_likelihoods(model: MixedModel, effects: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """Pointwise (draws, units), from Sol and VCV as (parameters, draws)."""
    system = assemble(model)
    values = split_values(variances.T, system.covariances)
    return deviance.log_likelihoods(system, effects, values, seed)
