"""The likelihood in a mixed model's `pm.Model`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gxebridge.backends.pymc.mixed.nuts import covariances, families
from gxebridge.backends.pymc.mixed.nuts.covariances import Tensor
from gxebridge.models.mixed.covariances.product import Product
from gxebridge.models.mixed.system import Residuals, System, Units


class Likelihood:
    """Adds the responses to the open model, given each row's `mean`. Only a field has missing ones."""

    def __init__(self, system: System, mean: Tensor) -> None:
        self._system = system
        self._mean = mean
        self._relative = np.ones(len(system.y)) if system.relative_variances is None else system.relative_variances
        self._latents = pm.math.zeros(len(system.y))
        self._outcome_of_row = np.full(len(system.y), -1)
        self._cutpoints = []
        self.cutpoint_names = [f"cutpoints of outcome {number}" for number in range(1, len(system.outcomes) + 1)]
        for index, (name, outcome) in enumerate(zip(self.cutpoint_names, system.outcomes, strict=True)):
            self._outcome_of_row[outcome.rows] = index
            cutpoints = families.cutpoints(outcome.family, name)
            # With the first cutpoint, which is 0, the variable is never empty.
            pm.Deterministic(name, pm.math.concatenate([np.zeros(1), cutpoints]))
            self._cutpoints.append(cutpoints)

    def observe(self, name: str, residual: Residuals, value: Tensor) -> None:
        if isinstance(residual.covariance, Product):
            self._field(name, residual.units, residual.covariance, value)
            return
        if not residual.links_rows:
            rows, variance = residual.units.places[:, 0], residual.units.variance[:, 0]
            self._rows(name, rows, self._mean[rows], pm.math.sqrt(value[variance] * self._relative[rows]))
            return
        y = self._system.y
        for units in residual.patterns:
            rows, columns = units.places, units.variance[0]
            label = f"{name} in columns {' '.join(map(str, columns + 1))}"
            if self._system.unseen[rows].any():
                order = np.argsort(self._system.unseen[rows].any(axis=0), kind="stable")
                self._column_by_column(label, rows[:, order], value[columns[order]][:, columns[order]])
            else:
                sd = np.sqrt(self._relative[rows])
                pm.MvNormal(label, self._mean[rows] / sd, cov=value[columns][:, columns], observed=y[rows] / sd)

    def _field(self, name: str, units: Units, covariance: Product, value: Tensor) -> None:
        """Residuals that are correlated between positions, whitened along each axis. Missing ones are unknowns."""
        rows = units.places.T.ravel()
        errors = (np.nan_to_num(self._system.y[rows]) - self._mean[rows]) / np.sqrt(self._relative[rows])
        if len(missing := np.flatnonzero(self._system.hidden[rows])):
            unknown = pm.Flat(f"{name} at empty places", shape=len(missing))
            errors = errors[missing].set(np.sqrt(covariance.scale.mean()) * unknown)
        _, inner, roots = covariances.taken_apart(covariance, value)
        sizes = [factor.size for factor in covariance.factors]
        errors = covariances.along_axes([root.T for root in roots], sizes, errors, len(rows))
        if covariance.width > 1:
            by_column = errors.reshape(units.places.T.shape)
            density = pm.logp(pm.MvNormal.dist(np.zeros(covariance.width), cov=inner), by_column.T)
        else:
            density = pm.logp(pm.Normal.dist(0, pt.sqrt(inner[units.variance[:, 0]])), errors)
        stretch = sum(len(rows) / size * pt.log(pt.diag(root)).sum() for root, size in zip(roots, sizes, strict=True))
        pm.Potential(name, density.sum() + stretch)

    def _column_by_column(self, name: str, rows: np.ndarray, covariance: Tensor) -> None:
        """Each column's values given those before it. With the Gaussian ones first, no latent value is held tightly."""
        root = pt.linalg.cholesky(covariance)
        standard: list[Tensor] = []
        for column, own in enumerate(rows.T):
            mean = self._mean[own] + sum(root[column, earlier] * deviate for earlier, deviate in enumerate(standard))
            sd = root[column, column] * np.ones(len(own))
            standard.append((self._rows(f"{name} step {column + 1}", own, mean, sd) - mean) / sd)

    def _rows(self, name: str, rows: np.ndarray, mean: Tensor, sd: Tensor) -> Tensor:
        """Observe independent rows, and give their values, seen or latent."""
        system = self._system
        values = pt.as_tensor(system.y[rows])
        for index in np.unique(self._outcome_of_row[rows]):
            own = np.flatnonzero(self._outcome_of_row[rows] == index)
            if index >= 0:
                outcome = system.outcomes[index]
                places = np.searchsorted(outcome.rows, rows[own])
                label = f"{name} outcome {index + 1}"
                latent = families.latent_values(
                    outcome.family, label, mean[own], sd[own], places, self._cutpoints[index]
                )
                values = values[own].set(latent)
                self._latents = self._latents[rows[own]].set(latent)
            elif system.weights is None:
                pm.Normal(name, mean[own], sd[own], observed=system.y[rows[own]])
            else:
                density = pm.logp(pm.Normal.dist(mean[own], sd[own]), system.y[rows[own]])
                pm.Potential(name, system.weights[rows[own]] * density)
        return values

    def observe_the_outcomes(self) -> list[str]:
        """Once all rows have their values: add what depends on the latent ones, and give their variables' names."""
        outcomes = self._system.outcomes
        names = [f"latent values of outcome {number}" for number in range(1, len(outcomes) + 1)]
        latents = [pm.Deterministic(name, self._latents[own.rows]) for name, own in zip(names, outcomes, strict=True)]
        for place, outcome in enumerate(outcomes):
            families.observe_given(outcome.family, f"outcome {place + 1}", latents[place:])
        return names
