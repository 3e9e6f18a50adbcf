"""What either backend gives for a call of lmer."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Peak:
    """A mixed model at its likelihood's maximum, under lme4's names.

    Attributes
    ----------
    vcov
        Of the `fixed` effects.
    covariances, effects
        For each group term in lme4's order: the matrix between its columns, and its levels × its columns.
    """

    log_likelihood: float
    sigma: float
    fixed: pd.Series
    vcov: pd.DataFrame
    covariances: list[pd.DataFrame]
    effects: list[pd.DataFrame]
    versions: dict[str, str]
    warnings: list[str]
