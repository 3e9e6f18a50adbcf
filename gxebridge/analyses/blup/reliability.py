"""How much the genotypes' values vary, and how much of that the trial reveals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.prediction import GeneticModel, Prediction
from gxebridge.numerics.cholesky import Factor, Pattern
from gxebridge.numerics.linear_matrix import LinearMatrix


@dataclass(frozen=True, eq=False)
class Spread:
    """The variances of the values before any data: of each genotype's, and of the tested ones' mean."""

    of_each: np.ndarray
    of_the_mean: float
    is_tested: np.ndarray

    @property
    def variance(self) -> float:
        return float(self.of_each[self.is_tested].mean())

    @property
    def among_the_tested(self) -> float:
        """The variance that their values are expected to show about their own mean."""
        count = self.is_tested.sum()
        return (self.variance - self.of_the_mean) * count / (count - 1)

    def heritability(self, prediction: Prediction) -> float:
        """1 − the error variance of a difference over its variance, both averaged over pairs of tested genotypes.

        This is that of Cullis, Smith & Coombes (2006, JABES 11:381). In a balanced trial it is the usual ratio.
        """
        if not self.variance:
            return 0.0
        error = prediction.error_variances[self.is_tested].mean() - prediction.error_of_the_mean
        return max(1 - error / (self.variance - self.of_the_mean), 0.0)


def unit_spread(kinship: Kinship | None, genotypes: pd.Index, is_tested: np.ndarray) -> Spread:
    """Of effects with the variance 1."""
    if kinship is None:
        return Spread(np.ones(len(genotypes)), 1 / is_tested.sum(), is_tested)
    inverse = LinearMatrix.constant(kinship.inverse)
    factor = Factor(Pattern(inverse, inverse.size), np.ones(1))
    places = pd.Index(kinship.levels).get_indexer(genotypes)
    weights = np.zeros((inverse.size, 1))
    weights[places[is_tested]] = 1 / is_tested.sum()
    return Spread(factor.inverse_diagonal[places], (weights.T @ factor.solve(weights)).item(), is_tested)


def spread_of(genetic: GeneticModel, prediction: Prediction) -> Spread:
    is_tested = genetic.is_tested
    of_each, of_the_mean = np.zeros(len(is_tested)), 0.0
    for name, count in genetic.averaged.items():
        unit = unit_spread(genetic.terms[name].kinship, genetic.genotypes, is_tested)
        variance = prediction.variances[name] / count
        of_each += variance * unit.of_each
        of_the_mean += variance * unit.of_the_mean
    return Spread(of_each, of_the_mean, is_tested)
