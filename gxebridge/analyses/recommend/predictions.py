"""Every genotype's value in every environment, and the genetic correlations between those."""

import numpy as np
import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates, hpd

_MOST_NUMBERS = 60_000_000  # of all cells' draws. Beyond, the draws are thinned
_FEWEST_DRAWS = 500
_MOST_DIAGNOSED = 200  # pairs of environments, that get an ESS and an R-hat
MOST_CORRELATED = 300  # environments


def tables(effects: Effects, chains: int, rng: np.random.Generator) -> Tables:
    model = effects.model
    if len(model.environments) == 1:
        return {"predictions": _predictions(effects, rng)} if model.by_markers else {}
    predictions = pd.concat([_predictions(effects, rng), *_in_new_environments(effects, rng)], ignore_index=True)
    if len(model.environments) > MOST_CORRELATED:
        return {"predictions": predictions}
    return {"predictions": predictions, "genetic_correlations": _correlations(effects, chains)}


def thinned(effects: Effects, numbers: int) -> slice:
    """The draws to use, where each has so many numbers."""
    count = effects.environments.shape[1]
    return slice(None, None, max(min(count * numbers // _MOST_NUMBERS, count // _FEWEST_DRAWS), 1))


def _summaries(effects: Effects, cells: np.ndarray, part: slice) -> np.ndarray:
    cells = effects.on_own_scale(cells, variance=0, part=part).reshape(-1, cells.shape[2])
    return np.column_stack([cells.mean(axis=1), cells.std(axis=1, ddof=1), hpd(cells)])


def _table(summaries: list[np.ndarray], genotypes: pd.Index, environments: pd.Index) -> pd.DataFrame:
    keys = pd.MultiIndex.from_product([genotypes, environments], names=["genotype", "environment"])
    return pd.DataFrame(np.vstack(summaries), keys, ["mean", "sd", "lower", "upper"])


def _predictions(effects: Effects, rng: np.random.Generator) -> pd.DataFrame:
    model = effects.model
    part = thinned(effects, len(model.genotypes) * len(model.environments))
    summaries = []
    for genotypes in batches(len(model.genotypes), effects.environments[:, part].size):
        cells = effects.cells(genotypes, part, rng, with_errors=model.has_known_errors) + effects.environments[:, part]
        noise = 0.0
        if model.confounds_interaction and model.described.is_gaussian and not model.has_known_errors:
            noise = np.sqrt(effects.error_variance[:, part]) * rng.standard_normal(cells.shape)
        summaries.append(_summaries(effects, cells + noise, part))
    table = _table(summaries, model.genotypes, model.environments)
    grown = pd.MultiIndex.from_frame(model.plots[["genotype", "environment"]].astype(str))
    return table.assign(predicted=~table.index.isin(grown)).reset_index()


def _in_new_environments(effects: Effects, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Nothing tells such an environment's own mean, so it is taken to be the average one's."""
    model = effects.model
    tables = []
    for environment in model.new_environments:
        cells = effects.in_a_new_environment(environment, rng) + effects.environments.mean(axis=0)
        summaries = _summaries(effects, cells[:, None], slice(None))
        tables.append(
            _table([summaries], model.genotypes, pd.Index([environment])).assign(predicted=True).reset_index()
        )
    return tables


def _correlations(effects: Effects, chains: int) -> pd.DataFrame:
    names = effects.model.environments
    first, second = np.triu_indices(len(names), 1)
    is_diagnosed = len(first) <= _MOST_DIAGNOSED
    count = effects.environments.shape[1]
    matrix = effects.genetic_covariance(slice(None, None, 1 if is_diagnosed else max(count // _FEWEST_DRAWS, 1)))
    sd = np.sqrt(matrix.diagonal().T)
    draws = matrix[first, second] / sd[first] / sd[second]
    table = pd.DataFrame({"environment": names[first], "other": names[second]})
    if is_diagnosed:
        return table.join(pd.DataFrame(estimates(draws.reshape(len(first), chains, -1)), columns=list(ESTIMATE)))
    summaries = np.column_stack([draws.mean(axis=1), draws.std(axis=1, ddof=1), np.median(draws, axis=1), hpd(draws)])
    return table.join(pd.DataFrame(summaries, columns=list(ESTIMATE[:5])).reindex(columns=list(ESTIMATE)))
