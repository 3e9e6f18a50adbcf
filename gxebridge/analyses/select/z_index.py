"""The sum of standardised plot values, with Scott-Knott groups."""

import numpy as np
import pandas as pd

from gxebridge.analyses.select.pool import Pool, cell_means
from gxebridge.numerics.scott_knott import scott_knott
from gxebridge.results.provenance import Notes


def z_index(pool: Pool, notes: Notes) -> pd.DataFrame:
    """A genotype's value is the sum of its traits' means, so a lost value costs it nothing in the other traits."""
    cells = pd.DataFrame({trait: pool.goal.sign(trait) * _standardised(pool, trait) for trait in pool.traits})
    by_genotype = cells.groupby("genotype")
    value = by_genotype.mean().sum(axis=1).reindex(pool.values.index)
    replicates = by_genotype.count().mean(axis=1).reindex(pool.values.index)
    ranking = pool.ranking(value, value)
    complete = cells.dropna().sum(axis=1)
    residuals, df = pool.residuals(complete) if len(complete) else (complete, 0)
    if df < 1:
        notes.warn("Too few plots have every trait to estimate the Z index's error, so it has no Scott-Knott groups.")
        return ranking
    groups = scott_knott(value.to_numpy(), (residuals**2).sum() / df / replicates.to_numpy(), df)
    return ranking.assign(group=pd.Series(groups, value.index))


def _standardised(pool: Pool, trait: str) -> pd.Series:
    plots = pool.traits[trait].plots
    blocks = plots.groupby("block", observed=True)
    z = (plots["adjusted"] - blocks["adjusted"].transform("mean")) / blocks["adjusted"].transform("std")
    return cell_means(plots.assign(z=np.where(blocks["y"].transform("nunique") > 1, z, 0)), "z")
