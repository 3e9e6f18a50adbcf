"""What a network of trials reveals and gains (Comstock & Moll 1963; Talbot 1984), and what it costs.

For L sites, the same in each of Y years, with R replicates, the error variance of a genotype's mean is

    V = σ²gl/L + σ²gy/Y + σ²gly/(LY) + σ²e/(LYR)

Then H² = σ²g/(σ²g + V), a difference has the standard error √(2V), and selection gains i·√H²·σg.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.numerics.estimates import hpd

SIZES = ["sites", "years", "replicates"]
_MOST_SITES, _MOST_YEARS, _MOST_REPLICATES = 12, 4, 4


@dataclass(frozen=True, eq=False)
class Components:
    """Draws of the variances."""

    genotype: np.ndarray
    with_site: np.ndarray
    with_year: np.ndarray
    with_trial: np.ndarray
    error: np.ndarray

    def of_a_mean(self, networks: pd.DataFrame) -> np.ndarray:
        """V (networks, draws)."""
        sites, years, replicates = networks[SIZES].to_numpy().T[:, :, None]
        trials = sites * years
        return self.with_site / sites + self.with_year / years + (self.with_trial + self.error / replicates) / trials

    def heritability(self, networks: pd.DataFrame) -> np.ndarray:
        return self.genotype / (self.genotype + self.of_a_mean(networks))

    def lsd(self, networks: pd.DataFrame) -> np.ndarray:
        """At 5%."""
        return special.ndtri(0.975) * np.sqrt(2 * self.of_a_mean(networks))

    def gain(self, networks: pd.DataFrame, fraction: float) -> np.ndarray:
        intensity = np.exp(-(special.ndtri(fraction) ** 2) / 2) / np.sqrt(2 * np.pi) / fraction
        return intensity * np.sqrt(self.heritability(networks) * self.genotype)


@dataclass(frozen=True)
class Costs:
    """Of one plot, of one site in one year beside its plots, and of one year beside its sites."""

    plot: float = 0.0
    site: float = 0.0
    year: float = 0.0

    def of(self, networks: pd.DataFrame, entries: int) -> pd.Series:
        of_a_trial = self.site + networks["replicates"] * entries * self.plot
        return networks["years"] * (self.year + networks["sites"] * of_a_trial)


def grid(present_sites: int, present_replicates: int | None) -> pd.DataFrame:
    """It reaches past the present network. Where the replicates are not known, a trial counts as one."""
    sites = range(1, max(_MOST_SITES, present_sites + 1) + 1)
    most_replicates = 1 if present_replicates is None else max(_MOST_REPLICATES, present_replicates)
    return pd.DataFrame(product(sites, range(1, _MOST_YEARS + 1), range(1, most_replicates + 1)), columns=SIZES)


def summary(networks: pd.DataFrame, name: str, draws: np.ndarray) -> pd.DataFrame:
    """With the mean of a quantity's draws (networks, draws), and their 95% interval."""
    lower, upper = hpd(draws).T
    return networks.assign(**{name: draws.mean(axis=1), f"{name}_lower": lower, f"{name}_upper": upper})


def best_within(networks: pd.DataFrame, gains: np.ndarray, budget: float) -> pd.DataFrame:
    """For each number of years, the affordable network that gains most, and the chance that it truly does."""
    rows = []
    for _, rivals in networks[networks["cost"] <= budget].groupby("years"):
        best = rivals["gain"].idxmax()
        p_best = (rivals.index[gains[rivals.index].argmax(axis=0)] == best).mean()
        rows.append(networks.loc[[best]].assign(p_best=p_best))
    return pd.concat(rows, ignore_index=True)
