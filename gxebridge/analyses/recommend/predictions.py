"""Every genotype's value in every environment, and the genetic correlations between those."""

from itertools import combinations

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.model import IN_EACH_ENVIRONMENT
from gxebridge.numerics.estimates import batches, hpd
from gxebridge.results.draws import estimate_table


def tables(effects: Effects, chains: int, rng: np.random.Generator) -> Tables:
    if len(effects.model.environments) == 1 and not effects.model.by_markers:
        return {}
    correlated = IN_EACH_ENVIRONMENT in effects.model.terms
    correlations = {"genetic_correlations": _correlations(effects, chains)} if correlated else {}
    return {"predictions": _predictions(effects, rng), **correlations}


def _predictions(effects: Effects, rng: np.random.Generator) -> pd.DataFrame:
    model = effects.model
    summaries = []
    for genotypes in batches(len(model.genotypes), effects.environments.size):
        cells = effects.cells(genotypes, slice(None), rng, with_errors=False) + effects.environments
        if effects.model.confounds_interaction and effects.model.described.is_gaussian:
            cells += np.sqrt(effects.error_variance) * rng.standard_normal(cells.shape)
        cells = effects.on_own_scale(cells, variance=0).reshape(-1, cells.shape[2])
        summaries.append(np.column_stack([cells.mean(axis=1), cells.std(axis=1, ddof=1), hpd(cells)]))
    keys = pd.MultiIndex.from_product([model.genotypes, model.environments], names=["genotype", "environment"])
    table = pd.DataFrame(np.vstack(summaries), keys, ["mean", "sd", "lower", "upper"])
    grown = pd.MultiIndex.from_frame(model.plots[["genotype", "environment"]].astype(str))
    return table.assign(predicted=~keys.isin(grown)).reset_index()


def _correlations(effects: Effects, chains: int) -> pd.DataFrame:
    names = effects.model.environments
    matrix = effects.draws.covariance(effects.model.terms[IN_EACH_ENVIRONMENT])
    pairs = list(combinations(range(len(names)), 2))
    draws = np.array([matrix[i, j] / np.sqrt(matrix[i, i] * matrix[j, j]) for i, j in pairs])
    table = pd.DataFrame([(names[i], names[j]) for i, j in pairs], columns=["environment", "other"])
    estimates = estimate_table(draws.reshape(len(pairs), chains, -1), list(map(str, pairs)))
    return table.join(estimates.reset_index(drop=True))
