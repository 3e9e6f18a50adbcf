"""MCMCglmm's deviance, which is conditional on the random effects and on any imputed responses."""

import numpy as np

from gxebridge.backends.pymc.mixed.equations import Equations
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System, Values


class Deviance:
    """Collects the deviance of each draw, and the means at which DIC's other half is evaluated."""

    def __init__(self, system: System, count: int) -> None:
        self._system = system
        self._of_all = Precision.of_residuals(system.residuals, len(system.y))
        self._of_hidden = None
        if system.hidden.any():
            hidden = [term.among(system.hidden) for term in system.residuals]
            self._of_hidden = Precision.of_residuals(hidden, int(system.hidden.sum()))
        self.draws = np.empty(count)
        self._total_errors = np.zeros(len(system.y))

    def add(self, places: np.ndarray, values: Values, errors: np.ndarray) -> None:
        """`errors` has a column for each draw."""
        self._total_errors += errors.sum(axis=1)
        self.draws[places] = self._at(values, errors)

    def at_the_means(self, values: Values) -> float:
        means = [value.mean(axis=0, keepdims=True) for value in values]
        return self._at(means, self._total_errors[:, None] / len(self.draws)).item()

    def _at(self, values: Values, errors: np.ndarray) -> np.ndarray:
        hidden, values = self._system.hidden, values[len(self._system.random) :]
        deviance = self._of_all.deviance(values, errors) + (~hidden).sum() * np.log(2 * np.pi)
        return deviance if self._of_hidden is None else deviance - self._of_hidden.deviance(values, errors[hidden])


def log_likelihoods(system: System, effects: np.ndarray, values: Values, seed: int) -> np.ndarray:
    """(draws, units): of each observation, or of each group that shares a residual covariance.

    Effects that were not kept are drawn anew, given the variances.
    """
    system = system.among(~system.hidden)
    if len(effects) < system.design.shape[1]:
        drawn = Equations(system).solved(values, np.random.default_rng(seed))
        effects = np.hstack([batch.effects for batch in drawn])
    errors = system.y[:, None] - system.design @ effects
    deviances, first_rows = [], []
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        if term.covariance.correlated:
            for columns, rows in term.patterns:
                covariance = value[:, columns[:, None], columns]
                vectors = np.moveaxis(errors[rows], 2, 0)
                distances = ((vectors @ np.linalg.inv(covariance)) * vectors).sum(axis=2)
                deviances.append(distances + np.linalg.slogdet(2 * np.pi * covariance)[1][:, None])
                first_rows.append(rows[:, 0])
        else:
            groups, columns = np.nonzero(term.rows >= 0)
            rows, variances = term.rows[groups, columns], value[:, term.variance[columns]]
            deviances.append(errors[rows].T ** 2 / variances + np.log(2 * np.pi * variances))
            first_rows.append(rows)
    return -np.hstack(deviances)[:, np.argsort(np.concatenate(first_rows))] / 2
