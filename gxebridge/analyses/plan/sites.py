"""What each present site adds to the network, and which other site repeats it.

The cells' means are fitted by REML, with a few factors for what lasts at the sites, and each site's own noise from year
to year. The goal of selection is the mean of what lasts at all present sites. A site adds little to it if it is noisy,
or if others rank the genotypes as it does.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses import mixed
from gxebridge.analyses.trial_model.cohorts import FIRST_YEAR
from gxebridge.analyses.trial_model.model import only
from gxebridge.backends.dispatch import Solution
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import PooledPrior
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.mixed.structures.factor_analytic import ReducedRank
from gxebridge.models.mixed.term import Term

_SITES_FOR_A_FURTHER_FACTOR = (4, 8)


@dataclass(frozen=True, eq=False)
class Covariances:
    """Between the sites: of what lasts in a genotype's performance, and of its means in one year."""

    lasting: np.ndarray
    in_one_year: np.ndarray

    def accuracy(self, sites: np.ndarray) -> float:
        """Of the best prediction of the goal from one year at these sites."""
        with_the_goal = self.lasting.mean(axis=1)
        weights = np.linalg.solve(self.in_one_year[np.ix_(sites, sites)], with_the_goal[sites])
        return float(np.sqrt(weights @ with_the_goal[sites] / with_the_goal.mean()))


def table(cells: pd.DataFrame, present: pd.Index) -> pd.DataFrame:
    """From dated cells. With no genetic variance, nothing can be said of any site."""
    cells = only(cells, cells["site"].isin(present))
    years = cells.groupby("site", observed=True)["year"].nunique()
    covariances = _covariances(cells, years)
    columns = ["accuracy", "gain_lost", "repeated_by", "correlation", "p"]
    sites = pd.DataFrame({"site": years.index.astype(str), "years": years.to_numpy()})
    if covariances.lasting.mean() <= 1e-6 * covariances.in_one_year.mean():
        return sites.reindex(columns=[*sites, *columns])
    every = np.arange(len(sites))
    sites["accuracy"] = [covariances.accuracy(every[[site]]) for site in every]
    without = np.array([covariances.accuracy(np.delete(every, site)) for site in every])
    sites["gain_lost"] = 100 * (1 - without / covariances.accuracy(every))
    if (years > 1).any():
        sd = np.sqrt(covariances.lasting.diagonal().clip(1e-9 * covariances.lasting.max()))
        correlations = covariances.lasting / np.outer(sd, sd)
        np.fill_diagonal(correlations, -np.inf)
        sites["repeated_by"] = sites["site"].to_numpy()[correlations.argmax(axis=1)]
        sites["correlation"] = correlations.max(axis=1)
        pairs = [frozenset(pair) for pair in zip(sites["site"], sites["repeated_by"], strict=True)]
        p = _p_of_being_alike(cells, set(pairs))
        sites["p"] = [p[pair] for pair in pairs]
    return sites.reindex(columns=["site", "years", *columns]).sort_values("gain_lost", ignore_index=True)


def _model(cells: pd.DataFrame, lasting: Sequence[Term]) -> MixedModel:
    of_the_year = [Term("genotype", "year")] if cells["year"].nunique() > 1 else []
    data = cells.assign(**{FIRST_YEAR: cells[FIRST_YEAR] - cells[FIRST_YEAR].mean()})
    fixed = mixed.formula(["y"], "environment", FIRST_YEAR)
    return MixedModel(data, fixed, (*lasting, *of_the_year), (mixed.residuals_by("site"),))


def _p_of_being_alike(cells: pd.DataFrame, pairs: Collection[frozenset[str]]) -> dict[frozenset[str], float]:
    """Does a pair share more than all sites do? Some pair always looks closest, so p allows for the number of pairs."""
    sites = cells["site"].nunique()
    if sites < 3:
        return dict.fromkeys(pairs, np.nan)
    unrelated = [Term("genotype"), Term("genotype", "site")]
    without = Solution.of(_model(cells, unrelated), rough=True).log_likelihood
    p = {}
    for pair in pairs:
        marked = cells.assign(in_the_pair=cells["site"].isin(pair).astype(float))
        shared = Solution.of(_model(marked, [*unrelated, Term(Diagonal("in_the_pair"), "genotype")]), rough=True)
        one_sided = special.chdtrc(1, max(2 * (shared.log_likelihood - without), 0)) / 2
        p[pair] = min(one_sided * math.comb(sites, 2), 1.0)
    return p


def _covariances(cells: pd.DataFrame, years: pd.Series) -> Covariances:
    """Only a site with several years can tell what lasts there from its noise."""
    rank = 1 + sum(len(years) >= count for count in _SITES_FOR_A_FURTHER_FACTOR)
    lasting = [Term("genotype")]
    if (years > 1).any():
        specific = Term(Diagonal("site"), "genotype") if (years > 1).all() else Term("genotype", "site")
        lasting = [Term(ReducedRank("site", rank), "genotype", prior=PooledPrior()), specific]
    model = _model(cells, lasting)
    solution = Solution.of(model, rough=True)

    def between_sites(term: Term) -> np.ndarray:
        if term.columns is not None:
            return solution.matrix(term)
        shape = np.eye(len(years)) if "site" in term.factors else np.ones((len(years), len(years)))
        return solution.parameters(term)[0] * shape

    of_what_lasts = np.sum([between_sites(term) for term in lasting], axis=0)
    passing = np.sum([between_sites(term) for term in (*model.terms[len(lasting) :], *model.residual)], axis=0)
    return Covariances(of_what_lasts, of_what_lasts + passing)
