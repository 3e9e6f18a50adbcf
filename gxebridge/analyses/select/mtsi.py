"""The multi-trait stability index (Olivoto et al. 2019, Agron J 111:2961), as the R package metan computes it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gxebridge.analyses.select.pool import NotApplicable, Pool
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.waasb import published_interaction, waasb, waasby
from gxebridge.numerics import indices

_IDEAL = 100.0


def mtsi(pool: Pool, models: Mapping[str, TrialModel]) -> pd.DataFrame:
    """The MGIDI distance on the traits' WAASBY, to an ideotype with 100 in each."""
    if pool.values.shape[1] < 2:
        raise NotApplicable("A factor analysis needs two or more traits with genetic variance.")
    scores = pd.DataFrame({trait: _waasby(models[trait], pool.goal.sign(trait), trait) for trait in pool.values})
    scores = scores.loc[pool.values.index]
    values = scores.loc[:, scores.std() > 0].to_numpy()
    if values.shape[1] < 2:
        raise NotApplicable("Stability offsets performance exactly in too many traits.")
    distance = indices.mgidi(values, indices.factor_count(values), ideal=np.full(values.shape[1], _IDEAL))
    value = pd.Series(distance, pool.values.index)
    return pool.ranking(value, -value)


def _waasby(model: TrialModel, sign: int, trait: str) -> pd.Series:
    interaction = published_interaction(model)
    if interaction is None:
        raise NotApplicable(f"It needs replicated plots of every genotype in every environment, which {trait!r} lacks.")
    means = model.plots.groupby("genotype", observed=True)["y"].mean()
    return pd.Series(waasby(waasb(interaction), sign * means.to_numpy()), means.index.astype(str))
