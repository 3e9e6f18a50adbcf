"""The likelihood in a mixed model's `pm.Model`."""

import numpy as np

from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.system import Residuals, System


class Likelihood:
    """Adds the responses to the open model, given each row's `mean`. The system has no missing ones."""

    def __init__(self, system: System, mean: Tensor) -> None:
        import pymc as pm

        self._system = system
        self._mean = mean
        self._latents = pm.math.zeros(len(system.y))
        self._outcome_of_row = np.full(len(system.y), -1)
        self._cutpoints = []
        self.cutpoint_names = [f"cutpoints{number}" for number in range(1, len(system.outcomes) + 1)]
        for index, (name, outcome) in enumerate(zip(self.cutpoint_names, system.outcomes, strict=True)):
            self._outcome_of_row[outcome.rows] = index
            cutpoints = outcome.family.cutpoint_variable(name)
            # With the first cutpoint, which is 0, the variable is never empty.
            pm.Deterministic(name, pm.math.concatenate([np.zeros(1), cutpoints]))
            self._cutpoints.append(cutpoints)

    def observe(self, name: str, residual: Residuals, value: Tensor) -> None:
        import pymc as pm

        if not residual.covariance.correlated:
            groups, columns = np.nonzero(residual.rows >= 0)
            rows = residual.rows[groups, columns]
            self._rows(name, rows, self._mean[rows], pm.math.sqrt(value)[residual.variance[columns]])
            return
        for columns, rows in residual.patterns:
            label = f"{name}_{'_'.join(map(str, columns + 1))}"
            if self._system.unseen[rows].any():
                order = np.argsort(self._system.unseen[rows].any(axis=0), kind="stable")
                self._column_by_column(label, rows[:, order], value[columns[order]][:, columns[order]])
            else:
                pm.MvNormal(label, self._mean[rows], cov=value[columns][:, columns], observed=self._system.y[rows])

    def _column_by_column(self, name: str, rows: np.ndarray, covariance: Tensor) -> None:
        """Each column's values given those before it. With the Gaussian ones first, no latent value is held tightly."""
        import pytensor.tensor as pt

        root = pt.linalg.cholesky(covariance)
        standard: list[Tensor] = []
        for column, own in enumerate(rows.T):
            mean = self._mean[own] + sum(root[column, earlier] * deviate for earlier, deviate in enumerate(standard))
            sd = root[column, column] * np.ones(len(own))
            standard.append((self._rows(f"{name}_{column + 1}", own, mean, sd) - mean) / sd)

    def _rows(self, name: str, rows: np.ndarray, mean: Tensor, sd: Tensor) -> Tensor:
        """Observe independent rows, and give their values, seen or latent."""
        import pymc as pm
        import pytensor.tensor as pt

        system = self._system
        values = pt.as_tensor(system.y[rows])
        for index in np.unique(self._outcome_of_row[rows]):
            own = np.flatnonzero(self._outcome_of_row[rows] == index)
            if index >= 0:
                outcome = system.outcomes[index]
                places = np.searchsorted(outcome.rows, rows[own])
                label = f"{name}_latent{index + 1}"
                latent = outcome.family.variable(label, mean[own], sd[own], places, self._cutpoints[index])
                values = values[own].set(latent)
                self._latents = self._latents[rows[own]].set(latent)
            elif system.weights is None:
                pm.Normal(name, mean[own], sd[own], observed=system.y[rows[own]])
            else:
                density = pm.logp(pm.Normal.dist(mean[own], sd[own]), system.y[rows[own]])
                pm.Potential(name, system.weights[rows[own]] * density)
        return values

    def name_the_latents(self) -> list[str]:
        """Once all is observed: make a variable of each outcome's latent values."""
        import pymc as pm

        names = [f"latent{number}" for number in range(1, len(self._system.outcomes) + 1)]
        for name, outcome in zip(names, self._system.outcomes, strict=True):
            pm.Deterministic(name, self._latents[outcome.rows])
        return names
