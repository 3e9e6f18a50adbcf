"""The indices that are functions of the genetic values alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.analyses.select.pool import NotApplicable, Pool
from gxebridge.errors import InputError, listing
from gxebridge.numerics import factors, indices
from gxebridge.results.provenance import Notes

_MOST_DISTANCES = 10**7  # between genotypes and ideotypes


@dataclass(frozen=True)
class Index:
    """`sign` is 1 if the highest value is the best, and −1 if the lowest."""

    of: Callable[[np.ndarray], np.ndarray]
    sign: int

    def ranking(self, pool: Pool) -> pd.DataFrame:
        value = pd.Series(self.of(pool.values.to_numpy()), pool.values.index)
        return pool.ranking(value, self.sign * value)


def index_for(method: str, pool: Pool) -> Index:
    traits = pool.values.columns
    if traits.empty:
        raise InputError("No trait has genetic variance.")
    if method == "mulamba_mock":
        return Index(partial(indices.mulamba_mock, weights=np.array([pool.goal.weights[t] for t in traits])), -1)
    if method == "mulamba_mock_cvg":
        weights = np.array([pool.traits[trait].parameters["cv_g"] for trait in traits])
        if np.isnan(weights).any():
            raise InputError(f"{listing(traits[np.isnan(weights)])}: with a mean of zero there is no CVg.")
        return Index(partial(indices.mulamba_mock, weights=weights), -1)
    if len(traits) < 2:
        raise NotApplicable("A factor analysis needs two or more traits with genetic variance.")
    count = indices.factor_count(pool.values.to_numpy())
    if method == "mgidi":
        return Index(partial(indices.mgidi, count=count), -1)
    if len(pool.values) * 2**count > _MOST_DISTANCES:
        raise InputError(f"{count} factors make {2**count:,} ideotypes, which is too many. Use fewer traits, or MGIDI.")
    return Index(partial(indices.fai_blup, count=count), 1)


def warn_of_redundancy(pool: Pool, rows: pd.DataFrame, notes: Notes) -> None:
    """`rows` are the traits as measured: there are enough of those to show a relation that few genotypes hide."""
    rows = rows[list(pool.traits)].dropna()
    r = rows.corr().to_numpy()
    if len(rows) <= len(r) or not np.isfinite(r).all():
        return
    tied = factors.dependent(r)
    if tied.any():
        notes.warn(
            f"The traits {listing(rows.columns[tied], 20)} are linearly dependent: one follows exactly from the "
            "others, so every index counts the same information twice. Leave one out."
        )
    genotypes, traits = pool.values.shape
    if traits >= genotypes:
        notes.warn(
            f"There are {'more traits than' if traits > genotypes else 'as many traits as'} genotypes ({traits} and "
            f"{genotypes}), so the traits' correlation matrix is singular. FAI-BLUP and MGIDI use its generalised "
            "inverse, and their factors are poorly determined."
        )
