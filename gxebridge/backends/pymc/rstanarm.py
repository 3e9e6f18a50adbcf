"""A mixed model's draws and `pm.Model`, in rstanarm's order and under its names."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.dialects.rstanarm_call import stated_priors_of
from gxebridge.backends.pymc.mixed import plan
from gxebridge.backends.pymc.mixed.nuts.sampler import NUTS
from gxebridge.backends.pymc.mixed.prior_alone import PRIOR_ALONE
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.versions import versions
from gxebridge.errors import not_on_pymc
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import CentredPrior
from gxebridge.models.mixed.system import System
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled

if TYPE_CHECKING:
    import pymc as pm


def _system(model: MixedModel) -> tuple[System, np.ndarray]:
    """The system to sample, and the matrix that turns its fixed effects into the model's coefficients."""
    system, stated = assemble(model), stated_priors_of(model)
    fixed = system.fixed
    to_coefficients = np.eye(fixed.count)
    to_coefficients[0] -= fixed.centres
    if stated.get("QR"):
        slopes = slice(int(model.fixed.intercept), None)
        q, r = np.linalg.qr(fixed.design[:, slopes])
        # As rstanarm's help says: the columns get an SD of 1, or else the last slope keeps its meaning.
        is_autoscaled = (stated.get("prior", {"autoscale": True}) or {}).get("autoscale")
        length = np.sqrt(len(q) - 1) if is_autoscaled else r[-1, -1]
        design = fixed.design.copy()
        design[:, slopes] = length * q
        to_coefficients[:, slopes] = length * to_coefficients[:, slopes] @ np.linalg.inv(r)
        system = replace(system, fixed=replace(fixed, design=design))
    return _without_likelihood(system) if stated.get("prior_PD") else system, to_coefficients


def _without_likelihood(system: System) -> System:
    weights = np.zeros(len(system.y))
    if system.glm is None:
        return replace(system, weights=weights)
    if system.glm.observations.sign:  # rstanarm's draws then ignore the link's bound, and are not its model's prior
        raise not_on_pymc(f"prior_PD with the {system.glm.observations.link.name} link in this family")
    observations = copy.copy(system.glm.observations)
    observations.weights = weights
    return replace(system, glm=replace(system.glm, observations=observations))


def sample(model: MixedModel, run: Run) -> Sampled:
    system, to_coefficients = _system(model)
    problem = Problem(system, run, wants_dic=False)
    if stated_priors_of(model).get("prior_PD") and run.sampler == "auto":
        draws, chosen = PRIOR_ALONE.sample(problem, lambda share: None), plan.Plan(PRIOR_ALONE, PRIOR_ALONE.merit)
    else:
        draws, chosen = plan.sample(problem)
    coefficients = to_coefficients @ draws.effects[: system.fixed.count]
    parts = dict(zip(model.design.names, coefficients, strict=True))
    terms = lme4_names.in_order(model)
    for term in terms:
        layout = model.layouts[term]
        effects = draws.effects[system.places[model.terms.index(term)]]
        names = lme4_names.effects(layout)
        parts |= {names[place]: effects[place] for place in lme4_names.effect_order(layout)}
    auxiliary = np.sqrt(draws.values[-1][:, 0]) if model.is_gaussian else draws.auxiliary
    if model.observations.auxiliary:
        parts[model.observations.auxiliary] = auxiliary
    for term in terms:
        parts |= lme4_names.lower_triangle(model, term, draws.values[model.terms.index(term)])
    warnings = list(draws.warnings)
    if run.adapt_delta is not None and chosen.sampler is not NUTS:
        warnings.append("adapt_delta has no effect here: the PyMC backend draws this posterior without NUTS.")
    return Sampled(
        np.reshape(list(parts.values()), (-1, run.chains, run.draws)),
        list(parts),
        draws.method or chosen.sampler.method,
        versions(*chosen.sampler.libraries, *draws.libraries),
        warnings,
        details={"priors": _priors_used(model)},
        plan=chosen.reason,
    )


def _priors_used(model: MixedModel) -> dict[str, Any]:
    prior = model.fixed_prior
    assert isinstance(prior, CentredPrior)
    return {"prior": prior.slopes, "prior_intercept": prior.intercept, "prior_aux": prior.auxiliary}


def build(model: MixedModel) -> "pm.Model":
    """The posterior as a `pm.Model`, with `beta`, any auxiliary parameter such as `sigma`, and any `Sigma`."""
    import pymc as pm

    from gxebridge.backends.pymc.mixed.nuts import graph

    system, to_coefficients = _system(model)
    effects = [lme4_names.effects(layout) for layout in model.layouts.values()]
    built = graph.build(system, graph.Labels("centred beta", {"coefficient": model.design.names}, effects))
    with built.model as opened:
        pm.Deterministic("beta", pm.math.dot(to_coefficients, opened["centred beta"]), dims="coefficient")
        cells: dict[str, Any] = {}
        for term in lme4_names.in_order(model):
            cells |= lme4_names.lower_triangle(model, term, opened[built.values[model.terms.index(term)]][None])
        if cells:
            opened.add_coord("group", list(cells))
            pm.Deterministic("Sigma", pm.math.concatenate(list(cells.values())), dims="group")
    return built.model
