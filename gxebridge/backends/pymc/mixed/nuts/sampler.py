"""NUTS on a mixed model's `pm.Model`. It takes every model."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.models.mixed.covariances.base import MatrixCovariance
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import System, Values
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
        errors = system.errors(some_values, effects[:, part])
        some_latents = [latent.of_draws(part) for latent in latents]
        for outcome, latent in zip(system.outcomes, some_latents, strict=True):
            errors[outcome.rows] += latent.values - system.y[outcome.rows, None]
        _fill_in(system, some_values, errors, problem.tuning_generator)
        record.add(np.arange(count)[part], some_values, effects[:, part], errors, some_latents)
    return record.draws()


def _fill_in(system: System, values: Values, errors: np.ndarray, rng: np.random.Generator) -> None:
    """Draw the errors of missing responses, which the model integrates out and the deviance needs."""
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        if not isinstance(term.covariance, MatrixCovariance):
            continue
        hidden = system.hidden[term.rows]
        for lost in np.unique(hidden[hidden.any(axis=1)], axis=0):
            rows = term.rows[(hidden == lost).all(axis=1)]
            across = value[:, ~lost][:, :, lost]
            slopes = np.linalg.solve(value[:, ~lost][:, :, ~lost], across)
            root = np.linalg.cholesky(value[:, lost][:, :, lost] - across.swapaxes(1, 2) @ slopes)
            seen = np.moveaxis(errors[rows[:, ~lost]], 2, 0)
            noise = rng.standard_normal((len(value), len(rows), lost.sum()))
            errors[rows[:, lost]] = np.moveaxis(seen @ slopes + noise @ root.swapaxes(1, 2), 0, 2)


NUTS = Sampler(
    name="nuts",
    method="NUTS",
    merit="No faster sampler takes this model.",
    libraries=(),
    obstacle=lambda problem: None,
    sample=_sample,
)
