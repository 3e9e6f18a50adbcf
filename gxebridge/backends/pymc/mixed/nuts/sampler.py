"""NUTS on a mixed model's `pm.Model`. It takes every model that has one."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.mixed.missing import completed_errors
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.models.mixed.families.base import Latent
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.metropolis import Report

if TYPE_CHECKING:
    from gxebridge.backends.pymc.mixed.nuts.graph import Graph


def _sample(problem: Problem, report: Report) -> Draws:
    from gxebridge.backends.pymc.mixed.nuts import graph  # PyMC is slow to import

    built = graph.build(problem.system, graph.Labels())
    names = built.effects + built.values + built.latents + built.cutpoints + built.auxiliary
    trace = nuts.sample(built.model, names, problem.run, report)
    flat = {name: draws.reshape(-1, *draws.shape[2:]) for name, draws in trace.variables.items()}
    effects = np.hstack([flat[name] for name in built.effects]).T
    if problem.system.glm:
        auxiliary = flat[built.auxiliary[0]] if built.auxiliary else None
        draws = Draws(effects, [flat[name] for name in built.values], auxiliary=auxiliary)
    else:
        draws = _with_deviance(problem, built, flat, effects)
    draws.warnings += trace.warnings
    draws.libraries = nuts.libraries()
    draws.method = nuts.method()
    return draws


def _with_deviance(problem: Problem, built: "Graph", flat: dict[str, np.ndarray], effects: np.ndarray) -> Draws:
    system, count = problem.system, effects.shape[1]
    pairs = zip(built.latents, built.cutpoints, strict=True)
    latents = [Latent(flat[name].T, flat[cutpoints].T[1:]) for name, cutpoints in pairs]
    record = Record(problem)
    for part in batches(count, len(system.y)):
        some_values = [flat[name][part] for name in built.values]
        some_latents = [latent.of_draws(part) for latent in latents]
        seen = [latent.values for latent in some_latents]
        errors = completed_errors(system, some_values, effects[:, part], seen, problem.tuning_generator)
        record.add(np.arange(count)[part], some_values, effects[:, part], errors, some_latents)
    return record.draws()


NUTS = Sampler(
    name="nuts",
    method="NUTS",
    merit="No faster sampler takes this model.",
    libraries=(),
    obstacle=lambda problem: None,
    sample=_sample,
)
