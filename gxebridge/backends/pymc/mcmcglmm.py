"""A mixed model's draws and `pm.Model`, in MCMCglmm's order and under its names."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.dialects import mcmcglmm_names as names
from gxebridge.backends.dialects.mcmcglmm_call import as_mcmcglmm_reads
from gxebridge.backends.pymc.mixed import deviance, missing, plan
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.mixed.assembly import assemble, assemble_every_row
from gxebridge.models.mixed.covariances.base import kept_numbers, split_values
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled, dic_details

if TYPE_CHECKING:
    import pymc as pm


def sample(model: MixedModel, run: Run) -> Sampled:
    model = as_mcmcglmm_reads(model)
    with_effects = replace(run, keep_effects=run.keep_effects or run.keep_latents)
    problem = Problem(assemble(model), with_effects, wants_dic=not run.rough)
    draws, chosen = plan.sample(problem)
    effects = list(model.design.names)
    if run.keep_effects:
        effects += names.effects(model)
    variances = names.variances(model)
    parts = [draws.effects[: len(effects)], kept_numbers(draws.values, problem.system.covariances).T, *draws.cutpoints]
    latents = names.latent_values(model) if run.keep_latents else []
    if latents:
        parts.append(missing.latent_values(assemble_every_row(model), draws, problem.tuning_generator)[: len(latents)])
    dic = None
    if draws.deviance is not None:
        dic = dic_details(2 * draws.deviance.mean() - draws.deviance_at_means, draws.deviance)
    cutpoints = names.cutpoints(model)
    counts = {"fixed": len(model.design.names), "Sol": len(effects), "VCV": len(variances), "CP": len(cutpoints)}
    return Sampled(
        np.vstack(parts).reshape(-1, run.chains, run.draws),
        [*effects, *variances, *cutpoints, *latents],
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

    system, effects = assemble(as_mcmcglmm_reads(model)), names.effects(model)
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
