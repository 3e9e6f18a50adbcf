"""From draws of the genotypes' values to probabilities, and from those to a decision."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import listing

RELEASE, RETEST, DROP, CHECK, NO_ADVICE = "release", "retest", "drop", "check", "no advice"


@dataclass(frozen=True, eq=False)
class Rule:
    top: int
    checks: list[str]
    margin: float  # percent of the best check
    release_at: float
    drop_below: float
    sign: int  # −1 where less is better
    thresholds: list[str]  # in words

    def p_top(self, values: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """An untested genotype is measured against the tested ones, and takes no place from them."""
        merit = self.sign * values
        return (merit >= np.partition(merit[tested], -self.top, axis=0)[-self.top]).mean(axis=1)

    def p_beats_check(self, values: np.ndarray, genotypes: pd.Index) -> np.ndarray:
        """The best check is found anew in each draw."""
        if not self.checks:
            return np.full(len(values), np.nan)
        best = (self.sign * values[genotypes.get_indexer(self.checks)]).max(axis=0)
        return (self.sign * values > best + np.abs(best) * self.margin / 100).mean(axis=1)

    def decide(self, table: pd.DataFrame) -> np.ndarray:
        """From the columns genotype, environments, p_beats_check and p_thresholds."""
        if not self.checks:
            return np.full(len(table), NO_ADVICE)
        weakest = table[["p_beats_check", "p_thresholds"]].min(axis=1)
        proven = (weakest >= self.release_at) & (table["environments"] > 0)
        return np.select(
            [table["genotype"].isin(self.checks), proven, weakest < self.drop_below], [CHECK, RELEASE, DROP], RETEST
        )

    def __str__(self) -> str:
        if not self.checks:
            return "No checks were named, so the genotypes are ranked, but no release can be advised. Use --check."
        rival = (
            f"the check {self.checks[0]}"
            if len(self.checks) == 1
            else f"the best of {listing(self.checks, quote=False)}"
        )
        claim = f"{'beats' if self.sign > 0 else 'is lower than'} {rival}"
        claim += f" by {self.margin:g}% or more" if self.margin else ""
        claim += "".join(f", and that {text}" for text in self.thresholds)
        return (
            f"The rule: release a genotype where it was tested if the probability is at least {self.release_at:.0%} "
            f"that it {claim}. Drop it if {'any such' if self.thresholds else 'that'} probability is under "
            f"{self.drop_below:.0%}. Otherwise retest it."
        )
