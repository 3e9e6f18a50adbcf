"""How likely is each genotype to be one that an index would select, if the true genetic values were known?"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gxebridge.analyses.select.blup_indices import Index
from gxebridge.analyses.select.culling import Draws, meets_limits
from gxebridge.analyses.select.pool import Pool
from gxebridge.numerics.factors import correlations
from gxebridge.numerics.indices import best_first
from gxebridge.support.console import progress


def error_correlations(pool: Pool, traits: Sequence[str]) -> np.ndarray:
    """The correlations between a genotype's prediction errors in different traits, each signed so that more is better.

    Independent errors would cancel in an index of correlated traits, and make the selection look too sure. A BLUP
    errs by (1 − h²)·g − h²·ē. The covariance of ē comes from the plots' residuals, and that of g + ē from the BLUPs.
    """
    h2 = np.array([pool.fitted[trait].parameters["h2"] for trait in traits])
    of_means = (pool.genetic_values[traits] * [pool.goal.sign(trait) for trait in traits]).corr().to_numpy()
    residuals = {trait: pool.goal.sign(trait) * pool.plot_residuals(trait)[0] for trait in traits}
    of_plots = pd.DataFrame(residuals).corr().to_numpy()
    noise = np.where(np.isnan(of_plots), of_means, of_plots) * np.sqrt(np.outer(1 - h2, 1 - h2))
    covariance = np.outer(1 - h2, 1 - h2) * (of_means - noise) + np.outer(h2, h2) * noise
    # Estimated in pieces, the matrix can have negative eigenvalues.
    values, vectors = np.linalg.eigh(correlations(covariance, observed=False))
    return correlations((vectors * (values.clip(0) + 1e-9)) @ vectors.T, observed=False)


def genetic_draws(pool: Pool) -> Draws:
    """Of the true values, given the estimated variances. The traits' errors are mixed so that they correlate."""
    values = pool.genetic_values
    sd, standard = {}, []
    for trait in (trait for trait in values if np.ptp(values[trait])):
        genetics = pool.fitted[trait]
        rows = genetics.model.genotypes.get_indexer(values.index)
        sd[trait] = np.sqrt(genetics.prediction.error_variances[rows, None])
        standard.append(genetics.prediction.error_draws[rows] / sd[trait])
    draws = {trait: values[[trait]].to_numpy() for trait in values}
    if sd:
        mixed = np.tensordot(np.linalg.cholesky(error_correlations(pool, list(sd))), standard, axes=1)
        for trait, errors in zip(sd, mixed, strict=True):
            errors *= pool.goal.sign(trait) * sd[trait]
            errors += draws[trait]
            draws[trait] = errors
    return draws


def probabilities(pool: Pool, indices: Mapping[str, Index], draws: Draws) -> pd.DataFrame:
    """The share of draws in which each index selects each candidate. Weights and the number of factors stay fixed."""
    signs = np.array([pool.goal.sign(trait) for trait in pool.values])
    genotypes, count = draws[pool.values.columns[0]].shape
    allowed = np.broadcast_to(pool.candidates.to_numpy()[:, None] & meets_limits(pool, draws), (genotypes, count))
    times = np.zeros((genotypes, len(indices)))
    with progress("Selection probabilities") as update:
        for draw in range(count):
            values = signs * np.column_stack([draws[trait][:, draw] for trait in pool.values])
            for column, index in enumerate(indices.values()):
                order = best_first(index.sign * index.of(values), values)
                times[order[allowed[order, draw]][: pool.count], column] += 1
            update(draw / count)
    return pd.DataFrame(times / count, pool.values.index, list(indices))[pool.candidates]


def chance_of_a_place(pool: Pool, merit: np.ndarray, draws: Draws) -> pd.Series:
    """The same for an index whose own draws (genotypes, draws) are at hand."""
    allowed = pool.candidates.to_numpy()[:, None] & meets_limits(pool, draws)
    places = np.where(allowed, -merit, np.inf).argsort(axis=0).argsort(axis=0)
    return pd.Series((allowed & (places < pool.count)).mean(axis=1), pool.values.index)[pool.candidates]
