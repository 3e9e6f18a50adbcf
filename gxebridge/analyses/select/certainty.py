"""How likely is each genotype to be one that an index would select, if the true genetic values were known?"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from gxebridge.analyses.select.blup_indices import Index
from gxebridge.analyses.select.pool import Pool
from gxebridge.numerics.factors import correlations
from gxebridge.numerics.indices import best_first
from gxebridge.support.console import progress


def error_correlations(pool: Pool) -> np.ndarray:
    """The correlations between a genotype's prediction errors in different traits.

    Independent errors would cancel in an index of correlated traits, and make the selection look too sure. A BLUP
    errs by (1 − h²)·g − h²·ē. The covariance of ē comes from the plots' residuals, and that of g + ē from the BLUPs.
    """
    h2 = np.array([pool.traits[trait].parameters["h2"] for trait in pool.values])
    of_means = pool.values.corr().to_numpy()
    residuals = {trait: pool.goal.sign(trait) * pool.plot_residuals(trait)[0] for trait in pool.values}
    of_plots = pd.DataFrame(residuals).corr().to_numpy()
    noise = np.where(np.isnan(of_plots), of_means, of_plots) * np.sqrt(np.outer(1 - h2, 1 - h2))
    covariance = np.outer(1 - h2, 1 - h2) * (of_means - noise) + np.outer(h2, h2) * noise
    # Estimated in pieces, the matrix can have negative eigenvalues.
    values, vectors = np.linalg.eigh(correlations(covariance, observed=False))
    return correlations((vectors * (values.clip(0) + 1e-9)) @ vectors.T, observed=False)


def genetic_values(pool: Pool, draws: int, seed: int) -> Iterator[np.ndarray]:
    """Draws like `pool.values`, given the estimated variances."""
    rng = np.random.default_rng(seed)
    root = np.linalg.cholesky(error_correlations(pool))
    own = []
    shared = []
    for trait in pool.values:
        genetics = pool.traits[trait]
        rows = genetics.blups.index.get_indexer(pool.values.index)
        own.append(genetics.prediction.own[rows])
        shared.append(genetics.prediction.shared[rows])
    centre = pool.values.to_numpy()
    spread = np.sqrt(np.column_stack(own))
    for _ in range(draws):
        common = np.column_stack([part @ rng.standard_normal(part.shape[1]) for part in shared])
        yield centre + spread * (rng.standard_normal(centre.shape) @ root.T) + common


def probabilities(pool: Pool, indices: Mapping[str, Index], draws: int, seed: int) -> pd.DataFrame:
    """The share of draws in which each index selects each candidate. Weights and the number of factors stay fixed."""
    candidates = pool.candidates.to_numpy()
    times = np.zeros((len(candidates), len(indices)))
    with progress("Selection probabilities") as update:
        for done, values in enumerate(genetic_values(pool, draws, seed)):
            for column, index in enumerate(indices.values()):
                order = best_first(index.sign * index.of(values), values)
                times[order[candidates[order]][: pool.count], column] += 1
            update(done / draws)
    return pd.DataFrame(times / draws, pool.values.index, list(indices))[candidates]
