"""The one list to act on, with each genotype's value in every trait."""

import pandas as pd

from gxebridge.analyses.select.pool import Pool

WEIGHTED = "mulamba_mock"  # the only strategy that takes the breeder's weights
_WITHOUT_GENETIC_VARIANCE = "z_index"


def shortlist(pool: Pool, ranking: pd.DataFrame) -> pd.DataFrame:
    """A row for each recommended genotype and trait, from the best genotype down."""
    method = WEIGHTED if (ranking["method"] == WEIGHTED).any() else _WITHOUT_GENETIC_VARIANCE
    kept = ranking.loc[(ranking["method"] == method) & ranking["selected"], ["method", "genotype", "p_selected"]]
    kept.insert(1, "place", range(1, len(kept) + 1))
    values = pd.concat([_values(pool, trait) for trait in pool.traits])
    return kept.merge(values, on="genotype", how="left")


def _values(pool: Pool, trait: str) -> pd.DataFrame:
    value = pool.traits[trait].blups.loc[pool.values.index, "value"]
    columns = {
        "genotype": pool.values.index,
        "trait": trait,
        "value": value.to_numpy(),
        "candidates_value": value[pool.candidates].mean(),
        "checks_value": value[~pool.candidates].mean(),
    }
    return pd.DataFrame(columns)
