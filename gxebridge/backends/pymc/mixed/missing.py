"""The values of missing responses, drawn after the sampling, given everything else."""

from collections.abc import Sequence

import numpy as np

from gxebridge.backends.pymc.mixed.problem import Draws
from gxebridge.models.mixed.system import System, Values
from gxebridge.numerics.estimates import batches


def completed_errors(
    system: System, values: Values, effects: np.ndarray, latents: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """(rows, draws), from each outcome's latent values. The empty places of a field stay NaN."""
    errors = system.errors(values, effects)
    for outcome, latent in zip(system.outcomes, latents, strict=True):
        errors[outcome.rows] += latent - system.y[outcome.rows, None]
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        if term.covariance.span > 1 or not system.hidden.any():
            continue
        matrices = term.covariance.matrices(value)
        for units in term.patterns:
            kinds = np.hstack([system.hidden[units.places], units.variance])
            for kind in np.unique(kinds[system.hidden[units.places].any(axis=1)], axis=0):
                is_lost, columns = np.split(kind, 2)
                rows = units.places[(kinds == kind).all(axis=1)]
                _fill_in(errors, rows, is_lost.astype(bool), matrices[:, columns[:, None], columns], rng)
    return errors


def _fill_in(
    errors: np.ndarray, rows: np.ndarray, lost: np.ndarray, covariance: np.ndarray, rng: np.random.Generator
) -> None:
    """In some units (units, columns) that have all `lost` the same columns."""
    across = covariance[:, ~lost][:, :, lost]
    slopes = np.linalg.solve(covariance[:, ~lost][:, :, ~lost], across)
    root = np.linalg.cholesky(covariance[:, lost][:, :, lost] - across.swapaxes(1, 2) @ slopes)
    seen = np.moveaxis(errors[rows[:, ~lost]], 2, 0)
    noise = rng.standard_normal((len(covariance), len(rows), lost.sum()))
    errors[rows[:, lost]] = np.moveaxis(seen @ slopes + noise @ root.swapaxes(1, 2), 0, 2)


def latent_values(system: System, draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """(rows, draws), from draws that have all effects and latent values. A Gaussian response is its own."""
    filled = np.repeat(system.y[:, None], draws.effects.shape[1], axis=1)
    for part in batches(filled.shape[1], len(filled)):
        values, effects = [value[part] for value in draws.values], draws.effects[:, part]
        errors = completed_errors(system, values, effects, [own[:, part] for own in draws.latents], rng)
        fitted = system.design.times(system.loadings(values), effects)
        filled[system.unseen, part] = (fitted + errors)[system.unseen]
    return filled
