"""The one list to act on, with each genotype's value in every trait."""

import pandas as pd

from gxebridge.analyses.select.linear_indices import DESIRED_GAINS, ECONOMIC
from gxebridge.analyses.select.pool import Pool

WEIGHTED = "mulamba_mock"  # the only strategy that takes the breeder's weights
_BY_PREFERENCE = (ECONOMIC, DESIRED_GAINS, WEIGHTED, "z_index")  # the last needs no genetic variance


def shortlist(pool: Pool, ranking: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """A row for each recommended genotype and trait, from the best genotype down."""
    method = next(method for method in _BY_PREFERENCE if (ranking["method"] == method).any())
    kept = ranking[(ranking["method"] == method) & ranking["selected"]]
    table = kept[["method", "genotype", "p_selected"]]
    table.insert(1, "place", range(1, len(kept) + 1))
    table = table.merge(pd.concat([_values(pool, values[trait]) for trait in values]), on="genotype", how="left")
    if method not in (ECONOMIC, DESIRED_GAINS):
        return table
    index = kept.set_index("genotype")[["value", "lower", "upper"]].rename(columns={"value": "index"})
    return table.join(index, on="genotype")


def _values(pool: Pool, value: pd.Series) -> pd.DataFrame:
    columns = {
        "genotype": pool.values.index,
        "trait": value.name,
        "value": value.to_numpy(),
        "candidates_value": value[pool.candidates].mean(),
        "checks_value": value[~pool.candidates].mean(),
    }
    return pd.DataFrame(columns)
