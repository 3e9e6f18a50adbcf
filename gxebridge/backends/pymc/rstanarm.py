"""A mixed model's draws and `pm.Model`, in rstanarm's order and under its names."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.pymc.mixed import plan
from gxebridge.backends.pymc.mixed.nuts.sampler import NUTS
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.mixed.assembly import assemble
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import CentredPrior
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled

if TYPE_CHECKING:
    import pymc as pm


def sample(model: MixedModel, run: Run) -> Sampled:
    system = assemble(model)
    draws, chosen = plan.sample(Problem(system, run, wants_dic=False))
    coefficients = draws.effects[: system.fixed.count]
    coefficients[0] -= system.fixed.centres @ coefficients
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

    system = assemble(model)
    effects = [lme4_names.effects(layout) for layout in model.layouts.values()]
    built = graph.build(system, graph.Labels("centred beta", {"coefficient": model.design.names}, effects))
    with built.model as opened:
        centred = opened["centred beta"]
        is_first = np.arange(system.fixed.count) == 0
        pm.Deterministic("beta", centred - is_first * pm.math.dot(system.fixed.centres, centred), dims="coefficient")
        cells: dict[str, Any] = {}
        for term in lme4_names.in_order(model):
            cells |= lme4_names.lower_triangle(model, term, opened[built.values[model.terms.index(term)]][None])
        if cells:
            opened.add_coord("group", list(cells))
            pm.Deterministic("Sigma", pm.math.concatenate(list(cells.values())), dims="group")
    return built.model
