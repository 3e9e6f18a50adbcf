"""The genotypes to choose from, and how a strategy's values become a ranking."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.blup.genetics import Genetics
from gxebridge.analyses.select.goal import Goal
from gxebridge.errors import InputError, listing
from gxebridge.numerics.indices import best_first
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes


class NotApplicable(InputError):
    """A strategy is not meant for such a trial, which is no fault of the data."""


@dataclass(frozen=True, eq=False)
class Pool:
    """The genotypes with values of every trait.

    Attributes
    ----------
    fitted
        Every trait, with those that only have a limit.
    values
        BLUPs of the traits to select on that have genetic variance, signed so that higher is better.
    candidates
        Which genotypes are not checks.
    meets_limits
        Which genotypes are not culled.
    count
        How many to select.
    """

    fitted: Mapping[str, Genetics]
    goal: Goal
    blocked: bool
    values: pd.DataFrame
    candidates: pd.Series
    meets_limits: pd.Series
    count: int

    @property
    def traits(self) -> dict[str, Genetics]:
        """Those to select on."""
        return {trait: each for trait, each in self.fitted.items() if trait in self.goal.traits}

    @property
    def genetic_values(self) -> pd.DataFrame:
        """Of every trait, in its own units and direction."""
        return pd.DataFrame({trait: each.blups["value"] for trait, each in self.fitted.items()}).loc[self.values.index]

    def ranking(self, value: pd.Series, merit: pd.Series, eligible: pd.Series | None = None) -> pd.DataFrame:
        """The genotypes from the highest merit down. Checks and the culled are ranked, but never selected."""
        order = merit.index[best_first(merit.to_numpy(), self.values.loc[merit.index].to_numpy())]
        allowed = self.candidates[order] & self.meets_limits[order] & (True if eligible is None else eligible[order])
        columns = {
            "rank": pd.Series(range(1, len(order) + 1), order),
            "value": value[order],
            "selected": allowed & (allowed.cumsum() <= self.count),
            "check": ~self.candidates[order],
            "merit": merit[order],
        }
        return pd.DataFrame(columns).rename_axis("genotype")

    def residuals(self, cells: pd.Series) -> tuple[pd.Series, int]:
        """What genotypes and replicates leave of values indexed by both, and its degrees of freedom."""
        genotype = pd.factorize(cells.index.get_level_values("genotype"))[0]
        replicate = pd.factorize(cells.index.get_level_values("replicate"))[0] * self.blocked
        fit = two_way(cells.to_numpy(), genotype, replicate)
        rest = cells - fit.column_effects[replicate]
        return rest - rest.groupby(genotype).transform("mean"), len(cells) - fit.rank

    def plot_residuals(self, trait: str) -> tuple[pd.Series, int]:
        return self.residuals(cell_means(self.fitted[trait].plots, "adjusted"))


def cell_means(plots: pd.DataFrame, column: str) -> pd.Series:
    """Each plot's mean over harvests or, in the model of sites, each genotype's mean at a site."""
    # Each trait has its own levels, and only as text do they line up.
    return plots[column].groupby([plots[name].astype(str) for name in ("genotype", "replicate")]).mean()


def pool_of(traits: Mapping[str, Genetics], goal: Goal, blocked: bool, notes: Notes) -> Pool:
    needed = [*goal.prices, *goal.desired, *(limit.trait for limit in goal.limits)]
    if failed := [trait for trait in dict.fromkeys(needed) if trait not in traits]:
        raise InputError(f"{listing(failed)} could not be fitted, and its price, desired gain or limit needs that.")
    if not traits.keys() & set(goal.traits):
        raise InputError("None of the traits to select on could be fitted.")
    values = pd.DataFrame({trait: goal.sign(trait) * each.blups["blup"] for trait, each in traits.items()})
    lacking = values.isna()
    values = values.reindex(next(iter(traits.values())).blups.index).dropna()
    candidates = pd.Series(~values.index.isin(goal.check), values.index)
    short = (
        f"Values of {listing(lacking.columns[lacking.any()])} are lacking for "
        f"{listing(lacking.index[lacking.any(axis=1)])}"
    )
    if candidates.sum() < 2 or len(values) < 3:
        raise InputError(
            "Selection needs three genotypes with values of every trait, two of them not checks. "
            + (f"{short}: leave those traits out." if lacking.any(axis=None) else "This trial has fewer.")
        )
    if lacking.any(axis=None):
        notes.warn(
            f"{short}, so no strategy ranks them or compares with them. To include them, leave those traits out."
        )
    values = values.loc[:, values.columns.isin(goal.traits)]
    flat = np.ptp(values.to_numpy(), axis=0) == 0
    if flat.any():
        notes.warn(
            f"With no genetic variance, {listing(values.columns[flat])} can gain nothing, and will count in the Z "
            "index only."
        )
    count = max(math.floor(goal.fraction * candidates.sum() + 0.5 + 1e-9), 1)
    return Pool(traits, goal, blocked, values.loc[:, ~flat], candidates, pd.Series(True, values.index), count)
