"""A mixed model's draws and `pm.Model`, in MCMCglmm's order and under its names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc.mixed import plan
from gxebridge.backends.pymc.mixed.nuts import graph
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled, dic_details

if TYPE_CHECKING:
    import pymc as pm


def _variance_names(model: MixedModel) -> list[str]:
    def of(terms: Sequence[Term]) -> list[str]:
        return [name for term in terms for name in model.variance_names(term)]

    known = [] if model.error_variances is None else ["sqrt(mev):sqrt(mev).meta"]
    return [*of(model.terms), *known, *of(model.residual)]


def _effect_names(model: MixedModel) -> list[str]:
    names = [name for layout in model.layouts.values() for name in layout.names]
    if model.error_variances is not None:
        names += [f"sqrt(mev).meta.{row}" for row in np.flatnonzero(model.error_variances) + 1]
    return names


def sample(model: MixedModel, run: Run) -> Sampled:
    draws, chosen = plan.sample(Problem(assemble(model), run, wants_dic=not run.rough))
    effects = list(model.design.names)
    if run.keep_effects:
        effects += _effect_names(model)
    variances = _variance_names(model)
    values = np.vstack([draws.effects, *(value.reshape(len(value), -1).T for value in draws.values), *draws.cutpoints])
    dic = None
    if draws.deviance is not None:
        dic = dic_details(2 * draws.deviance.mean() - draws.deviance_at_means, draws.deviance)
    cutpoints = model.cutpoint_names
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

    built = graph.build(assemble(model), "Sol", {"effect": model.design.names})
    with built.model as opened:
        opened.add_coord("component", _variance_names(model))
        pm.Deterministic("VCV", pm.math.concatenate([opened[name].ravel() for name in built.values]), dims="component")
        if model.cutpoint_names:
            opened.add_coord("cutpoint", model.cutpoint_names)
            pm.Deterministic("CP", pm.math.concatenate([opened[name][1:] for name in built.cutpoints]), dims="cutpoint")
    return built.model


def log_likelihoods(model: MixedModel, effects: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """Pointwise (draws, units), from Sol and VCV as (parameters, draws)."""
    from gxebridge.backends.pymc.mixed import deviance  # numba is slow to import

    system = assemble(model)
    shapes = [(each.size, each.size) if each.correlated else (each.size,) for each in system.covariances]
    parts = np.split(variances, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    values = [part.T.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]
    return deviance.log_likelihoods(system, effects, values, seed)
