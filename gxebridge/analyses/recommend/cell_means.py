"""What was seen in each cell, on the model's scale and freed of its environment, blocks and field trend."""

import numpy as np
from scipy import sparse

from gxebridge.analyses.recommend.effects import Effects
from gxebridge.models.mixed.families.base import Normal


class CellMeans:
    """They are not shrunk. `genotype` counts the tested genotypes, and `environment` the environments."""

    def __init__(self, effects: Effects) -> None:
        model = effects.model
        self._effects = effects
        by_cell = model.plots.groupby(["genotype", "environment"], observed=True)
        cell_of_plot = by_cell.ngroup().to_numpy()
        first_plots = model.plots.iloc[np.unique(cell_of_plot, return_index=True)[1]]
        places = model.genotypes.get_indexer(first_plots["genotype"].astype(str))
        self.genotype = np.unique(places, return_inverse=True)[1]
        self.environment = first_plots["environment"].cat.codes.to_numpy(dtype=int)

        seen = self._plots_on_the_models_scale()
        self._precision = np.bincount(cell_of_plot, 1 / seen.variance)
        shares = 1 / seen.variance / self._precision[cell_of_plot]
        averaging = sparse.csr_array((shares, (cell_of_plot, np.arange(len(shares)))))
        self._means = averaging @ seen.mean
        self._layout = [(averaging @ design, of_part) for design, of_part in effects.layout]
        self.is_replicated = len(self._means) < len(shares) or model.has_known_errors

    def _plots_on_the_models_scale(self) -> Normal:
        """The variances of Gaussian plots are in units of their environment's error variance, unless known."""
        effects = self._effects
        described = effects.model.described
        (family,) = described.latent_responses
        if described.error_variances is not None:
            return Normal(described.response, described.error_variances)
        if family is None:
            return Normal(described.response, np.ones(len(described.response)))
        fitted = Normal((described.response - effects.mean_errors)[:, None], effects.error_variance[:1].mean(axis=1))
        seen = family.as_normal(fitted, effects.draws.cutpoints.mean(axis=1, keepdims=True))
        return Normal(seen.mean[:, 0], seen.variance[:, 0])

    def at(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means (cells, draws), and their errors' variances. Without replicates, error counts as interaction."""
        effects = self._effects
        means = self._means[:, None] - effects.fixed[:, draws][self.environment]
        for design, of_term in self._layout:
            means -= design @ of_term[:, draws]
        errors = np.full(means.shape, self.is_replicated) / self._precision[:, None]
        if effects.model.described.is_gaussian and not effects.model.has_known_errors:
            errors *= effects.error_variance[:, draws][self.environment]
        return means, errors
