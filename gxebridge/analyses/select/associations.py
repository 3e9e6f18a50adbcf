"""How the traits go together: in genetic values, in BLUPs and in individual heritabilities."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from gxebridge.analyses.select.pool import Pool


def trait_correlations(pool: Pool, heritabilities: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each two traits with genetic variance. `heritabilities` is the graphical analysis's table."""
    blups = pd.DataFrame({trait: pool.goal.sign(trait) * pool.values[trait] for trait in pool.values})
    of_blups = blups.corr()
    genetic = _genetic(pool)
    individual = pd.DataFrame()
    if heritabilities is not None:
        individual = heritabilities.pivot(index="genotype", columns="trait", values="h2")
    rows = []
    for x, y in combinations(blups, 2):
        row = {"x": x, "y": y, "genetic": genetic.loc[x, y], "blup": of_blups.loc[x, y]}
        if x in individual and y in individual:
            test = stats.pearsonr(individual[x], individual[y])
            row |= {"heritability": test.statistic, "heritability_p": test.pvalue}
        rows.append(row)
    return pd.DataFrame(rows, columns=["x", "y", "genetic", "blup", "heritability", "heritability_p"])


def _genetic(pool: Pool) -> pd.DataFrame:
    """From the covariances of the genotypes' means, less the part that plot errors explain.

    In a balanced trial that is the estimate from mean squares and products. Like it, it can lie beyond ±1.
    """
    means = pd.DataFrame({trait: pool.traits[trait].blups["mean"] for trait in pool.values}).loc[pool.values.index]
    errors = pd.DataFrame({trait: _errors_of_means(pool, trait) for trait in pool.values})
    covariance = means.cov() - errors.cov(ddof=0)
    variances = np.diag(covariance)
    sd = np.sqrt(np.where(variances > 0, variances, np.nan))
    return covariance / np.outer(sd, sd)


def _errors_of_means(pool: Pool, trait: str) -> pd.Series:
    """The plots' residuals, scaled so that their variance is that of the error in a genotype's mean."""
    residuals, df = pool.plot_residuals(trait)
    share_of_a_plot = (1 / residuals.groupby("genotype").size()).mean()
    return residuals * np.sqrt(share_of_a_plot * len(residuals) / df if df else np.nan)
