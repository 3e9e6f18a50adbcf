"""REML and BLUP without R."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.backends.pymc.runtime import versions
from gxebridge.errors import BackendError
from gxebridge.models.prediction import Prediction
from gxebridge.numerics.reml import Likelihood


def predict(plots: pd.DataFrame, terms: Sequence[str]) -> Prediction:
    """Fit fixed blocks, random genotypes, and the other `terms`: plot or interaction, and subblock."""
    y = plots["y"].to_numpy()
    block, genotype = (plots[name].cat.codes.to_numpy(dtype=int) for name in ("block", "genotype"))
    cells = plots.groupby(["genotype", "replicate"], observed=True).ngroup().to_numpy()
    within = {term: cells for term in terms if term != "subblock"}
    crossed = {term: plots[term].cat.codes.to_numpy(dtype=int) for term in terms if term == "subblock"}
    random = within | {"genotype": genotype} | crossed
    full = Likelihood(y, block, [*within.values(), genotype], [*crossed.values()])
    null = Likelihood(y, block, [*within.values()], [*crossed.values()])
    try:
        ratios, null_ratios = full.maximise(), null.maximise()
    except np.linalg.LinAlgError as error:
        raise BackendError(f"REML found no maximum ({error}). Look for a gross outlier, or try R.") from error
    # As in r/reml.R, a negligible share of the variance that is not genetic is zero.
    ratios[ratios < 1e-8 * (1 + np.delete(ratios, len(within)).sum())] = 0
    found = full.solve(ratios)
    effects = dict(zip(random, found.effects, strict=True))
    adjusted = y - found.fixed[block] - sum(effects[term][codes] for term, codes in crossed.items())
    return Prediction(
        variances=dict(zip([*random, "residual"], found.error_variance * np.r_[ratios, 1], strict=True)),
        log_likelihood=full.log(ratios),
        null_log_likelihood=null.log(null_ratios),
        mean=found.fixed.mean(),
        effects=effects["genotype"],
        own=found.own,
        shared=found.shared,
        adjusted=adjusted,
        residuals=adjusted - sum(effects[term][random[term]] for term in [*within, "genotype"]),
        versions=versions(),
    )
