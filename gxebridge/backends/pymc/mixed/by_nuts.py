"""NUTS on a mixed model's `pm.Model`. It takes every model."""

import numpy as np

from gxebridge.backends.pymc import nuts
from gxebridge.backends.pymc.mixed import graph
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.metropolis import Report


def _sample(problem: Problem, report: Report) -> Draws:
    from gxebridge.backends.pymc.mixed.record import Record  # numba is slow to import

    system = problem.system
    built = graph.build(system)
    trace = nuts.sample(built.model, built.effects + built.values, problem.run, report)
    count = problem.run.chains * problem.run.draws
    effects = np.hstack([trace.variables[name].reshape(count, -1) for name in built.effects]).T
    values = [trace.variables[name].reshape(count, *trace.variables[name].shape[2:]) for name in built.values]
    record = Record(problem)
    for part in batches(count, len(system.y)):
        errors = system.y[:, None] - system.design @ effects[:, part]
        some_values = [value[part] for value in values]
        _fill_in(system, some_values, errors, problem.tuning_generator)
        record.add(np.arange(count)[part], some_values, effects[:, part], errors)
    draws = record.draws()
    draws.warnings += trace.warnings
    draws.libraries = nuts.libraries()
    draws.method = nuts.method()
    return draws


def _fill_in(system: System, values: Values, errors: np.ndarray, rng: np.random.Generator) -> None:
    """Draw the errors of missing responses, which the model integrates out and the deviance needs."""
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        if not term.covariance.correlated:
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
