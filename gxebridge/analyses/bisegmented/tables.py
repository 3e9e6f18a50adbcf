"""The tables of one trait's stability regression."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.bisegmented import classes, posterior
from gxebridge.analyses.bisegmented.means import Line, Means, ols_table
from gxebridge.analyses.common import Tables
from gxebridge.numerics.convergence import geweke


def tables_of(means: Means, sampled: posterior.Posterior, error_ms: float) -> Tables:
    classical = []
    classed = []
    for (genotype, line), values in zip(means.lines.items(), sampled.values, strict=True):
        draws = posterior.quantities(values, line, error_ms)
        least_squares = _least_squares(line, error_ms)
        classical += [least_squares[name] for name in draws]
        classed.append({"genotype": genotype} | classes.classify(draws, means.grand_mean))
    coefficients = sampled.estimates.join(pd.DataFrame(classical, columns=["ols", "ols_lower", "ols_upper"]))
    # coda takes a series of tiny numbers for a constant, so each is put on its own scale first.
    z = np.stack([geweke(values / values.std(axis=-1, keepdims=True)) for values in sampled.values])
    places = [sampled.genotypes, sampled.parameters, range(z.shape[-1])]
    index = pd.MultiIndex.from_product(places, names=["genotype", "parameter", "chain"])
    tables = {
        "coefficients": coefficients,
        "classes": pd.DataFrame(classed),
        "ols": ols_table(means),
        "cell_means": means.cells,
        "geweke": pd.DataFrame({"z": z.ravel()}, index).reset_index(),
    }
    if means.unfit:
        tables["left_out"] = pd.DataFrame(means.unfit.items(), columns=["genotype", "reason"])
    return tables


def _least_squares(line: Line, error_ms: float) -> dict[str, Any]:
    """Each quantity's least-squares estimate and 95% confidence limits."""
    ols = line.ols
    count = len(ols.coefficients)
    variance = ols.rss / ols.df
    contrasts = {f"b{k}": row for k, row in enumerate(np.eye(count))}
    if count == 3:
        contrasts["b1+b2"] = np.array([0.0, 1, 1])
    t = special.stdtrit(ols.df, [0.5, 0.025, 0.975])
    intervals = {name: c @ ols.coefficients + t * np.sqrt(c @ ols.covariance @ c) for name, c in contrasts.items()}
    intervals["sigma2"] = np.r_[variance, ols.rss / special.chdtri(ols.df, [0.025, 0.975])]
    intervals["sigma2_d"] = intervals["sigma2"] - error_ms / line.replicates
    return intervals | {"r2": [ols.r2, np.nan, np.nan]}
