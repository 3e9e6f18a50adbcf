"""MCMCglmm's deviance, which is conditional on the random effects, on latent values and on imputed responses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gxebridge.backends.pymc.mixed.equations import Equations
from gxebridge.backends.pymc.mixed.gibbs.latent import Conditionals
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import System, Values


def has_deviance(system: System) -> bool:
    """Several thresholds with correlated residuals would need a multivariate normal integral. R gives none either.

    Nor does it define one for the residuals of a field.
    """
    if system.has_linked_groups:
        return False
    thresholds = sum(outcome.family.decisive for outcome in system.outcomes)
    return thresholds < 2 or not any(term.links_rows for term in system.residuals)


class _Marginal:
    """The normal density of some rows' errors, with the other rows integrated out."""

    def __init__(self, system: System, rows: np.ndarray) -> None:
        self._rows = slice(None) if rows.all() else rows
        self._precision = Precision.of_residuals(replace(system, random=(), outcomes=()).among(rows))
        self._known = 0.0 if system.relative_variances is None else np.log(system.relative_variances[rows]).sum()

    def deviance(self, values: Values, errors: np.ndarray) -> np.ndarray:
        return self._precision.deviance(values, errors[self._rows]) + self._known


class Deviance:
    """Collects the deviance of each draw, and the means at which DIC's other half is evaluated.

    Gaussian responses count given the unseen rows, but for a threshold's. That counts given all the others.
    """

    def __init__(self, system: System, count: int) -> None:
        self._system = system
        counted = np.ones(len(system.y), dtype=bool)
        for outcome in system.outcomes:
            counted[outcome.rows] = not outcome.family.decisive
        self._is_seen = ~system.unseen if system.stand_ins is None else ~(system.unseen | system.stand_ins)
        given = counted & ~self._is_seen
        self._of_counted = _Marginal(system, counted) if self._is_seen.any() else None
        self._of_given = _Marginal(system, given) if self._of_counted and given.any() else None
        if system.outcomes:
            self._of_all = Precision.of_residuals(system)
            self._conditionals = [Conditionals(outcome.rows, self._of_all) for outcome in system.outcomes]
        self.draws = np.empty(count)
        self._mean_errors = np.zeros((len(system.y), 1))
        self._mean_latents = [np.zeros((len(outcome.rows), 1)) for outcome in system.outcomes]

    def add(self, places: np.ndarray, values: Values, errors: np.ndarray, latents: Sequence[Latent]) -> None:
        """`errors` has a column for each draw."""
        self._mean_errors += errors.sum(axis=1, keepdims=True) / len(self.draws)
        for mean, latent in zip(self._mean_latents, latents, strict=True):
            mean += latent.values.sum(axis=1, keepdims=True) / len(self.draws)
        self.draws[places] = self._at(values, errors, latents)

    def at_the_means(self, values: Values, cutpoints: Sequence[np.ndarray]) -> float:
        means = [value.mean(axis=0, keepdims=True) for value in values]
        pairs = zip(self._mean_latents, cutpoints, strict=True)
        latents = [Latent(mean, own.mean(axis=1, keepdims=True)) for mean, own in pairs]
        return self._at(means, self._mean_errors, latents).item()

    def _at(self, values: Values, errors: np.ndarray, latents: Sequence[Latent]) -> np.ndarray:
        system = self._system
        values = values[len(system.random) :]
        deviance = np.full(errors.shape[1], self._is_seen.sum() * np.log(2 * np.pi))
        if self._of_counted is not None:
            deviance += self._of_counted.deviance(values, errors)
        if self._of_given is not None:
            deviance -= self._of_given.deviance(values, errors)
        if system.outcomes:
            coefficients, _ = self._of_all.coefficients(values, errors.shape[1])
            for place, (outcome, latent) in enumerate(zip(system.outcomes, latents, strict=True)):
                prior = self._conditionals[place].latent_values(latent, coefficients, errors)
                deviance -= 2 * outcome.family.given(latents, place).log_likelihood(latent, prior)
        return deviance


def at_one_point(system: System, values: Values, effects: np.ndarray) -> float:
    """The deviance of Gaussian responses, none of which is missing."""
    deviance = Deviance(system, count=1)
    one_draw = [value[None] for value in values]
    deviance.add(np.zeros(1, dtype=int), one_draw, system.errors(one_draw, effects[:, None]), latents=())
    return deviance.draws.item()


def log_likelihoods(system: System, effects: np.ndarray, values: Values, seed: int) -> np.ndarray:
    """(draws, units): of each observation, or of each group that shares a residual covariance.

    Effects that were not kept are drawn anew, given the variances.
    """
    if system.outcomes or system.has_linked_groups or system.stand_ins is not None:
        raise UnsupportedError("The pointwise likelihood covers only Gaussian responses in independent groups.")
    system = system.among(~system.hidden)
    if len(effects) < system.design.shape[1]:
        drawn = Equations(system).solved(values, np.random.default_rng(seed))
        effects = np.hstack([batch.effects for batch in drawn])
    relative = np.ones(len(system.y)) if system.relative_variances is None else system.relative_variances
    errors = system.errors(values, effects) / np.sqrt(relative)[:, None]
    deviances, first_rows = [], []
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        for units in term.patterns:
            vectors = np.moveaxis(errors[units.places], 2, 0)
            if term.links_rows:
                covariance = value[:, units.variance[0][:, None], units.variance[0]]
                distances = ((vectors @ np.linalg.inv(covariance)) * vectors).sum(axis=2)
                deviance = distances + np.linalg.slogdet(2 * np.pi * covariance)[1][:, None]
            else:
                variances = value[:, units.variance[:, 0]]
                deviance = vectors[:, :, 0] ** 2 / variances + np.log(2 * np.pi * variances)
            deviances.append(deviance + np.log(relative[units.places]).sum(axis=1))
            first_rows.append(units.places[:, 0])
    return -np.hstack(deviances)[:, np.argsort(np.concatenate(first_rows))] / 2
