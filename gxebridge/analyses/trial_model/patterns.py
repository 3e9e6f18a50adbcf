"""Interaction that follows a rule: each genotype has a few scores, and each environment a loading on each.

| Model | The loadings are |
|---|---|
| slopes | 1, and the environment's mean (Finlay & Wilkinson 1963) |
| factors | estimated, under a prior that pools them (Piepho 1997) |
| covariates | the environment's covariates (Jarquín et al. 2014) |
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from gxebridge.models.mixed.priors import PooledPrior
from gxebridge.models.mixed.structures.diagonal import Identical
from gxebridge.models.mixed.structures.factor_analytic import ReducedRank
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node
from gxebridge.numerics.linear import two_way

SIMPLE, SLOPES, FACTORS, COVARIATES = INTERACTIONS = ("simple", "slopes", "factors", "covariates")
FEWEST_ENVIRONMENTS = {SIMPLE: 1, SLOPES: 3, FACTORS: 4, COVARIATES: 3}
_FOR_THREE_FACTORS = 8  # environments


def index_of(plots: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The loadings of slopes. An environment's mean is freed of the genotypes that it grew, and standardised."""
    genotypes, environments = (plots[role].cat.codes.to_numpy() for role in ("genotype", "environment"))
    fit = two_way(y, genotypes, environments)
    raw = pd.Series(y).groupby(environments).mean().to_numpy()
    means = fit.column_effects + pd.Series(raw).groupby(fit.column_parts).transform("mean").to_numpy()
    index = (means - means.mean()) / (means.std() or 1)
    return pd.DataFrame(
        {"level": 1.0, "index": index}, plots["environment"].cat.remove_unused_categories().cat.categories
    )


def axes_of(covariates: pd.DataFrame, grown: pd.Index) -> pd.DataFrame:
    """The loadings of covariates: the same kernel ZZᵀ/q, with no more columns than environments."""
    spreads = covariates.loc[grown].std()
    varying = covariates.loc[:, spreads > 0]
    standard = (varying - varying.loc[grown].mean()) / spreads[varying.columns] / np.sqrt(varying.shape[1])
    left, sizes, _ = np.linalg.svd(standard.to_numpy(), full_matrices=False)
    is_real = sizes > 1e-8 * sizes.max(initial=0)
    return pd.DataFrame((left * sizes)[:, is_real], covariates.index).add_prefix("axis")


@dataclass(frozen=True, eq=False)
class Pattern:
    """`loadings` has a row for each environment, where they are known."""

    name: str
    loadings: pd.DataFrame | None = None

    @property
    def holds_the_main_effect(self) -> bool:
        return self.name != COVARIATES

    def columns(self, environments: pd.Series) -> dict[str, np.ndarray]:
        """Those that its term needs, for rows in these environments."""
        if self.loadings is None:
            return {}
        by_row = self.loadings.loc[environments.astype(str)]
        return {name: by_row[name].to_numpy() for name in by_row}

    def term(self, genotypes: str | Known, environments: int) -> Term:
        if self.loadings is None:
            rank = 3 if environments >= _FOR_THREE_FACTORS else 2
            return Term(ReducedRank("environment", rank), genotypes, prior=PooledPrior())
        names: list[Node] = [Name(name) for name in self.loadings]
        variables = reduce(lambda left, right: Call("+", (left, right)), names)
        return Term((Unstructured if self.name == SLOPES else Identical)(variables), genotypes)


@dataclass(frozen=True, eq=False)
class PatternDraws:
    """The draws are on the last axis.

    Attributes
    ----------
    scores
        (genotypes, factors, draws).
    loadings
        (factors, environments, draws), where one draw may stand for all.
    roots
        (factors, factors, draws), of the scores' covariance.
    """

    scores: np.ndarray
    loadings: np.ndarray
    roots: np.ndarray

    def cells(self, genotypes: np.ndarray | slice, part: slice) -> np.ndarray:
        """(genotypes, environments, draws)."""
        scores = self.scores[genotypes, :, part]
        if self.loadings.shape[2] == 1:
            return self.loadings[:, :, 0].T @ scores
        return np.einsum("gkd,ked->ged", scores, self.loadings[:, :, part])

    @property
    def mean_cells(self) -> np.ndarray:
        """(genotypes, environments): the posterior mean of `cells`."""
        loadings = np.broadcast_to(self.loadings, (*self.loadings.shape[:2], self.scores.shape[2]))
        return np.tensordot(self.scores, loadings, axes=([1, 2], [0, 2])) / self.scores.shape[2]

    def at(self, environments: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(genotypes, draws): the mean over some environments, under these weights (environments, draws)."""
        return (self.scores * (self.loadings[:, environments] * weights).sum(axis=1)).sum(axis=1)

    @cached_property
    def standard_loadings(self) -> np.ndarray:
        """(factors, environments, draws), on scores that are independent and have the variance 1."""
        loadings = np.broadcast_to(self.loadings, (*self.loadings.shape[:2], self.roots.shape[2]))
        return np.einsum("kld,ked->led", self.roots, loadings)


def sampling_weights(places: pd.DataFrame, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(environments, draws), with which a mean over these environments varies as it would over other such ones.

    `places` has each one's site and year. Environments at one site are no independent sample, nor those of one year.
    """
    count = len(places)
    weights = np.full((count, draws), 1 / count)
    for role in places:
        codes, levels = pd.factorize(places[role])
        if len(levels) > 1:
            noise = rng.standard_normal((len(levels), draws))[codes] * np.sqrt(len(levels) / (len(levels) - 1))
            weights += (noise - noise.mean(axis=0)) / count
    return weights
