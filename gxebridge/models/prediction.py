"""A mixed model whose purpose is the genotypes' values, and what either backend returns from its fit by REML."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term


@dataclass(frozen=True, eq=False)
class GeneticModel:
    """y = fixed effects + the terms of the field + the terms of the genotypes + error. Each term has one variance.

    Attributes
    ----------
    terms
        Those of `model`, by the names of their variances.
    averaged
        The terms that make up a genotype's value, each with the number of a genotype's effects that it averages.
        That is 1 for a main effect.
    genotypes
        All that get a value, with or without plots.
    """

    model: MixedModel
    terms: dict[str, Term]
    averaged: dict[str, int]
    genotypes: pd.Index

    @property
    def main_effects(self) -> list[str]:
        return [name for name, count in self.averaged.items() if count == 1]

    @property
    def of_the_field(self) -> list[str]:
        return [name for name, term in self.terms.items() if "genotype" not in term.factors]

    @property
    def is_tested(self) -> np.ndarray:
        return self.genotypes.isin(self.model.frame["genotype"].unique())

    def without(self, *names: str) -> "GeneticModel":
        terms = {name: term for name, term in self.terms.items() if name not in names}
        averaged = {name: count for name, count in self.averaged.items() if name in terms}
        return GeneticModel(replace(self.model, terms=tuple(terms.values())), terms, averaged, self.genotypes)

    def averaging(self, name: str) -> sparse.csr_array:
        """(genotypes, effects): a term's part in the values. A row sums to under 1 where an effect has no plots."""
        term = self.terms[name]
        layout = self.model.layouts[term]
        if term.kinship is None:
            plot_of_effect = layout.design.argmax(axis=0)
            owners = self.model.frame["genotype"].to_numpy()[plot_of_effect]
        else:
            owners = layout.levels["genotype"].to_numpy()
        places = (self.genotypes.get_indexer(owners), np.arange(len(owners)))
        shares = np.full(len(owners), 1 / self.averaged[name])
        return sparse.csr_array((shares, places), (len(self.genotypes), len(owners)))


@dataclass(frozen=True, eq=False)
class Prediction:
    """The fit of a `GeneticModel`.

    Attributes
    ----------
    variances
        By term, and `residual`. Any further parameters follow.
    null_log_likelihood
        That of the model without the genotypes' main effects.
    effects
        The BLUPs of the genotypes' values.
    error_variances, error_draws
        Of their prediction errors. The draws are (genotypes, draws).
    error_of_the_mean
        The variance of the error in the tested genotypes' mean value.
    adjusted, residuals
        By row: y less the fixed effects and those of the field, and less all effects.
    """

    variances: dict[str, float]
    log_likelihood: float
    null_log_likelihood: float
    effects: np.ndarray
    error_variances: np.ndarray
    error_draws: np.ndarray
    error_of_the_mean: float
    adjusted: np.ndarray
    residuals: np.ndarray
    versions: dict[str, str]
