"""Which covariate of the environments explains the interaction, by factorial regression (Denis 1988).

The best of many always explains something. So the search is repeated on shuffled environments.
"""

import numpy as np
import pandas as pd

from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.errors import listing
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.linear import two_way

_SHUFFLES = 999
_LEVEL = 0.05


def covariate_shares(survey: Survey, covariates: pd.DataFrame) -> pd.DataFrame:
    """`share` of the interaction's sum of squares, that of the best among `shuffled` ones, and `p` against those."""
    cells = survey.cells
    genotypes, environments = (cells[role].cat.codes.to_numpy() for role in ("genotype", "environment"))
    left = cells["y"] - two_way(cells["y"].to_numpy(), genotypes, environments).column_effects[environments]
    grown, interaction = np.zeros((2, genotypes.max() + 1, environments.max() + 1))
    grown[genotypes, environments] = 1
    interaction[genotypes, environments] = left - left.groupby(genotypes).transform("mean")
    values = covariates.loc[cells["environment"].cat.categories]
    values = values.loc[:, values.std() > 0]
    standard = ((values - values.mean()) / values.std()).to_numpy()

    def shares(z: np.ndarray) -> np.ndarray:
        spreads = grown @ z**2 - (grown @ z) ** 2 / grown.sum(axis=1, keepdims=True)
        return ((interaction @ z) ** 2 / np.maximum(spreads, 1e-9)).sum(axis=-2) / (interaction**2).sum()

    rng = np.random.default_rng(0)
    shuffled = np.array([rng.permutation(standard) for _ in range(_SHUFFLES)])
    parts = batches(_SHUFFLES, len(grown) * standard.shape[1])
    best = np.concatenate([shares(shuffled[part]).max(axis=1) for part in parts])
    seen = shares(standard)
    p = ((best >= seen[:, None]).sum(axis=1) + 1) / (_SHUFFLES + 1)
    table = pd.DataFrame({"covariate": values.columns, "share": seen, "shuffled": best.mean(), "p": p})
    return table.sort_values("share", ascending=False, ignore_index=True)


def findings(shares: pd.DataFrame) -> str:
    chance = f"{shares['shuffled'].iloc[0]:.0%}"
    real = shares[shares["p"] <= _LEVEL]
    if real.empty:
        best = shares.iloc[0]
        return (
            f"No covariate explains the interaction beyond chance: the best, {best['covariate']}, explains "
            f"{best['share']:.0%}, and with the environments shuffled the best explains {chance}."
        )
    names = listing((f"{row.covariate} ({row.share:.0%})" for row in real.itertuples()), 4, quote=False)
    return (
        f"These covariates each explain part of the interaction: {names}. By chance, the best would explain {chance}."
    )
