"""From draws of the genotypes' values to probabilities, and from those to a decision and its reason."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gxebridge.analyses.wording import chance, counted
from gxebridge.errors import listing

RELEASE, RETEST, DROP, ADVANCE = "release", "retest", "drop", "advance"
BY_ZONE = "by zone"  # released in some zones, and dropped in others
CHECK, NOT_CURRENT, NO_ADVICE = "check", "not current", "no advice"
LIKELY = 0.5  # the least probability of meeting a threshold, with which a line can advance


class Entry(NamedTuple):
    """What is known of a genotype in a zone."""

    genotype: str
    environments: int
    years: float  # NaN where the data name none
    trials: int
    linked: bool  # with a check, by shared trials
    retired_in: str  # its last year, unless that is the series' own
    p_beats_check: float
    p_thresholds: float
    weakest_threshold: str  # in words
    place: float  # among those that can advance, or NaN


@dataclass(frozen=True, eq=False)
class Rule:
    top: int = 3
    checks: list[str] = field(default_factory=list)
    margin: float = 0  # percent of the best check
    release_at: float = 0.8
    drop_below: float = 0.2
    min_years: int = 2
    keep: int | None = None
    sign: int = 1  # −1 where less is better
    thresholds: list[str] = field(default_factory=list)  # in words

    def p_among_the_best(self, values: np.ndarray, rivals: np.ndarray, count: int) -> np.ndarray:
        """A genotype that is not among the `rivals` is measured against them, and takes no place from them."""
        merit, count = self.sign * values, min(count, int(rivals.sum()))
        if not count:
            return np.full(len(values), np.nan)
        return (merit >= np.partition(merit[rivals], -count, axis=0)[-count]).mean(axis=1)

    def p_beats_the_best(self, values: np.ndarray, of_checks: np.ndarray) -> np.ndarray:
        """The best check is found anew in each draw."""
        best = (self.sign * of_checks).max(axis=0)
        return (self.sign * values > best + np.abs(best) * self.margin / 100).mean(axis=1)

    def decide(self, entry: Entry) -> tuple[str, str]:
        """The decision, and its reason."""
        if entry.genotype in self.checks:
            return CHECK, "A check."
        if entry.retired_in:
            return NOT_CURRENT, f"Last grown in {entry.retired_in}."
        if not entry.linked:
            return NO_ADVICE, "No chain of shared trials links it with a check."
        if self.keep is not None:
            return self._advance_or_drop(entry, self.keep)
        if not self.checks:
            return NO_ADVICE, "No check to compare it with."
        return self._release_or_drop(entry)

    def _advance_or_drop(self, entry: Entry, keep: int) -> tuple[str, str]:
        if entry.p_thresholds < LIKELY:
            return DROP, f"The chance that {entry.weakest_threshold} is {chance(entry.p_thresholds, [LIKELY])}."
        if np.isnan(entry.place):
            return NO_ADVICE, "Predicted, not grown."
        among = "those within the limits" if self.thresholds else "the entries"
        return ADVANCE if entry.place <= keep else DROP, f"Place {entry.place:.0f} among {among}; {keep} advance."

    def _release_or_drop(self, entry: Entry) -> tuple[str, str]:
        p, claim = entry.p_beats_check, f"it {self._claim('the best check' if len(self.checks) > 1 else 'the check')}"
        if entry.p_thresholds < p:
            p, claim = entry.p_thresholds, entry.weakest_threshold
        evidence = f"The chance that {claim} is {chance(p, [self.drop_below, self.release_at])}"
        if not entry.environments:
            return DROP if p < self.drop_below else RETEST, f"Predicted, not grown here. {evidence}."
        if p < self.drop_below:
            return DROP, f"{evidence}."
        if p < self.release_at:
            return RETEST, f"{evidence}; release needs {_percent(self.release_at)}."
        if entry.years < self.min_years:
            return RETEST, f"{evidence}, but it has {counted(entry.years, 'year')} of the {self.min_years} needed."
        if entry.trials < self.min_years:
            needed = f"release needs {self.min_years} years"
            return RETEST, f"{evidence}, but it has {counted(entry.trials, 'trial')}, and {needed}."
        return RELEASE, f"{evidence}."

    def _claim(self, rival: str) -> str:
        by_a_margin = f" by {self.margin:g}% or more" if self.margin else ""
        return f"{'beats' if self.sign > 0 else 'is lower than'} {rival}{by_a_margin}"

    def in_words(self, named_years: int) -> str:
        retired = " Entries absent from the last year are not current." if named_years > 1 else ""
        if self.keep is not None:
            limits = " and ".join(self.thresholds)
            within = f", of those for which it is more likely than not that {limits}" if limits else ""
            return f"The rule: advance the {self.keep} entries with the best values{within}. Drop the rest.{retired}"
        if not self.checks:
            return "No checks were named, so the genotypes are ranked, but no release can be advised."
        names = listing(self.checks, quote=False)
        claim = self._claim(f"the check {names}" if len(self.checks) == 1 else f"the best of {names}")
        claim += "".join(f", and that {text}" for text in self.thresholds)
        enough = f"for {self.min_years} years" if named_years else f"in {self.min_years} trials"
        years = f", and it was grown {enough} or more" if self.min_years > 1 else ""
        if 0 < named_years < self.min_years:
            retired += f" The data have {counted(named_years, 'year')}: to release on that, lower the years needed."
        return (
            f"The rule: release a genotype where it was tested if the probability is at least "
            f"{_percent(self.release_at)} that it {claim}{years}. Drop it if "
            f"{'any such' if self.thresholds else 'that'} probability is under {_percent(self.drop_below)}. "
            f"Otherwise retest it.{retired}"
        )


def _percent(limit: float) -> str:
    return f"{100 * limit:g}%"
