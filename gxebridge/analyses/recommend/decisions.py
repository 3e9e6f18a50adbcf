"""The table of decisions, the pairwise probabilities, and what they say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import (
    ADVANCE,
    BY_ZONE,
    DROP,
    LIKELY,
    NO_ADVICE,
    NOT_CURRENT,
    RELEASE,
    RETEST,
    Entry,
    Rule,
)
from gxebridge.analyses.recommend.standing import Standing
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance, counted, number
from gxebridge.errors import listing
from gxebridge.numerics.estimates import hpd

MOST_PAIRED = 60
_MOST_NAMED = 4
_PERCENT = ["percent", "percent_lower", "percent_upper"]


@dataclass(frozen=True, eq=False)
class Judge:
    """Applies the rule to the main fit or a refit.

    `limits` has, by zone and genotype, the least probability `p_meets` of meeting a threshold, and that one's `words`.
    """

    rule: Rule
    standing: Standing
    genotypes: pd.Index
    limits: pd.DataFrame | None = None

    @cached_property
    def _comparisons(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sets of genotypes, each with the places of the checks that trials link it with. The untested get all."""
        checks, part = self.genotypes.get_indexer(self.rule.checks), self.standing.part
        by_part = [(part == number, checks[part[checks] == number]) for number in np.unique(part[checks])]
        return [*by_part, (part < 0, checks)] if by_part else []

    @cached_property
    def linked(self) -> np.ndarray:
        """Those that can be compared with a check, or all if there is none."""
        members = [members for members, _ in self._comparisons]
        return np.any(members, axis=0) if members else np.ones(len(self.genotypes), dtype=bool)

    @property
    def rivals(self) -> np.ndarray:
        """Those that vie for the top."""
        return self.standing.current & self.linked

    def __call__(self, effects: Effects) -> pd.DataFrame:
        tables = {zone: self._in_zone(zone, values) for zone, values in effects.values.items()}
        _limit_to_zones(tables[ALL], [own for zone, own in tables.items() if zone != ALL])
        return pd.concat(tables.values(), ignore_index=True)

    def p_beats_check(self, values: np.ndarray) -> np.ndarray:
        chances = np.full(len(values), np.nan)
        for members, checks in self._comparisons:
            chances[members] = self.rule.p_beats_the_best(values[members], values[checks])
        return chances

    def _p_among_the_best(self, values: np.ndarray, rivals: np.ndarray, count: int) -> np.ndarray:
        return np.where(self.linked, self.rule.p_among_the_best(values, rivals, count), np.nan)

    def _in_zone(self, zone: str, values: np.ndarray) -> pd.DataFrame:
        rule, standing, genotypes = self.rule, self.standing, self.genotypes
        merit = pd.Series(rule.sign * values.mean(axis=1))
        table = pd.DataFrame({"zone": zone, "genotype": genotypes, "environments": standing.environments[zone]})
        table["p_top"] = self._p_among_the_best(values, self.rivals, rule.top)
        table["p_beats_check"] = self.p_beats_check(values)
        table["rank"] = np.argsort(np.lexsort([-merit, ~self.linked])) + 1
        limits = None if self.limits is None else self.limits.loc[zone].loc[genotypes]
        table["p_thresholds"] = np.nan if limits is None else limits["p_meets"].to_numpy()
        eligible = self.rivals & ~genotypes.isin(rule.checks) & ~(table["p_thresholds"] < LIKELY).to_numpy()
        table["p_keep"] = self._p_among_the_best(values, eligible, rule.keep or 0)
        entries = table.assign(
            years=np.nan if standing.years is None else standing.years,
            trials=standing.trials,
            linked=self.linked,
            retired_in=np.where(standing.retired, standing.last_year, ""),
            weakest_threshold="" if limits is None else limits["words"].to_numpy(),
            place=merit.where(eligible).rank(method="first", ascending=False),
        )
        rows = entries[list(Entry._fields)].itertuples(index=False)
        table[["decision", "reason"]] = [rule.decide(Entry(*row)) for row in rows]
        table["years"] = pd.array([None] * len(table) if standing.years is None else standing.years, dtype="Int64")
        table["predicted"] = table["environments"] == 0
        return table

    def against_checks(self, effects: Effects, rng: np.random.Generator) -> pd.DataFrame:
        """The chance in a new trial, and the value as a percentage of the checks' mean, in the rows of the table."""
        parts = []
        in_a_new_trial = effects.values_in_a_new_trial(rng) if self.rule.checks else None
        for zone, values in effects.values.items():
            table = pd.DataFrame(np.nan, range(len(values)), ["p_beats_check_new_site", *_PERCENT])
            if in_a_new_trial is not None:
                table["p_beats_check_new_site"] = self.p_beats_check(in_a_new_trial[zone])
            for members, checks in self._comparisons:
                base = values[checks].mean(axis=0)
                if members.any() and base.mean() > 3 * base.std():  # a percentage of what may be zero says nothing
                    percent = 100 * values[members] / base
                    table.loc[members, _PERCENT] = np.column_stack([np.median(percent, axis=1), hpd(percent)])
            parts.append(table)
        return pd.concat(parts, ignore_index=True)


def _limit_to_zones(overall: pd.DataFrame, zones: list[pd.DataFrame]) -> None:
    """No genotype is released overall while it is dropped in a zone."""
    for place in overall.index[overall["decision"] == RELEASE]:
        dropped, released = (
            listing([own["zone"][place] for own in zones if own["decision"][place] == decision], quote=False)
            for decision in (DROP, RELEASE)
        )
        if dropped:
            reason = f"It is dropped in {dropped}, and released in {released or 'no zone yet'}."
            overall.loc[place, ["decision", "reason"]] = BY_ZONE if released else RETEST, reason


def pairwise(effects: Effects, rule: Rule, standing: Standing) -> pd.DataFrame:
    """The probability that one genotype is better than another: among the leaders, the current ones, and the checks."""
    genotypes, parts = effects.model.genotypes, []
    for zone, values in effects.values.items():
        order = np.argsort(-rule.sign * values.mean(axis=1), kind="stable")
        leading = (np.cumsum(~standing.retired[order]) <= MOST_PAIRED) & ~standing.retired[order]
        kept = order[(np.arange(len(order)) < MOST_PAIRED) | leading | genotypes[order].isin(rule.checks)]
        merit = rule.sign * values[kept]
        better = np.array([(row > merit).mean(axis=1) for row in merit])
        part = standing.part[kept]
        are_linked = (part[:, None] == part) | (part[:, None] < 0) | (part < 0)
        first, second = np.nonzero(are_linked & ~np.eye(len(kept), dtype=bool))
        pairs = {"genotype": genotypes[kept[first]], "other": genotypes[kept[second]]}
        parts.append(pd.DataFrame({"zone": zone, **pairs, "p_better": better[first, second]}))
    return pd.concat(parts, ignore_index=True)


def findings(trait: str, table: pd.DataFrame, rule: Rule, standing: Standing) -> list[str]:
    lines = []
    for zone, own in table.groupby("zone", sort=False):
        place = "Overall" if zone == ALL else f"In {zone}"
        advised = rule.checks or rule.keep is not None
        lines.append(
            f"{place}, for {trait}: {_advice(own, rule, _where(table) if zone == ALL else {})}"
            if advised
            else f"{place}, {_leaders(own, rule, trait)}"
        )
    words = rule.in_words(len(standing.series))
    if table.loc[table["decision"].isin([RELEASE, ADVANCE]), "percent"].notna().any():
        words += " Brackets give a genotype's value as a share of the checks' mean."
    return [*lines, words]


def _name(genotype: str, *, predicted: bool) -> str:
    return f"{genotype} (predicted)" if predicted else genotype


def _leaders(table: pd.DataFrame, rule: Rule, trait: str) -> str:
    leaders = table[table["decision"] != NOT_CURRENT].nlargest(rule.top, "p_top").itertuples()
    names = (
        f"{row.genotype} ({'predicted: ' * row.predicted}{number(row.median)}; {chance(row.p_top)})" for row in leaders
    )
    return f"most likely in the top {rule.top} for {trait}: {listing(names, 6, quote=False)}."


def _where(table: pd.DataFrame) -> dict[str, str]:
    """By genotype, the releases that hold in some zones only."""
    decisions = table.pivot(index="genotype", columns="zone", values="decision")
    zones = decisions.drop(columns=ALL)
    is_local = (decisions[ALL] != RELEASE) & (zones == RELEASE).any(axis=1)
    texts = {}
    for genotype in table.loc[table["zone"] == ALL, "genotype"]:
        if is_local[genotype]:
            released, dropped = (
                listing(zones.columns[zones.loc[genotype] == own], quote=False) for own in (RELEASE, DROP)
            )
            texts[genotype] = f"{genotype} in {released} only" + f" (dropped in {dropped})" * bool(dropped)
    return texts


def _advice(table: pd.DataFrame, rule: Rule, local: dict[str, str]) -> str:
    table = table[~table["genotype"].isin(list(local))]

    def names(decision: str, *, with_percent: bool = False) -> str:
        texts = [
            _name(row.genotype, predicted=row.predicted)
            + (f" ({row.percent:.0f}%)" if with_percent and not np.isnan(row.percent) else "")
            for row in table[table["decision"] == decision].itertuples()
        ]
        return listing(texts, 4, quote=False) or "none"

    counts = table["decision"].value_counts()
    if rule.keep is None:
        everywhere = names(RELEASE, with_percent=True)
        parts = [f"{everywhere} overall"] * (RELEASE in counts) + list(local.values())[:_MOST_NAMED]
        parts += [f"and {len(local) - _MOST_NAMED} more in some zones"] * (len(local) > _MOST_NAMED)
        releases = "; ".join(parts) if local else everywhere
        advice = f"release {releases}. Retest {names(RETEST)}."
    else:
        advice = f"advance {names(ADVANCE, with_percent=True)}."
    retired = ""
    if NOT_CURRENT in counts:
        retired = f" No decision is needed on {counted(counts[NOT_CURRENT], 'genotype')} that left the trials earlier."
    unjudged = table.loc[(table["decision"] == NO_ADVICE) & ~table["predicted"], "genotype"]
    unlinked = f" No advice on {listing(unjudged, 4, quote=False)}, which never met a check." if len(unjudged) else ""
    dropped = names(DROP) if counts.get(DROP, 0) <= _MOST_NAMED else f"the other {counts[DROP]} genotypes"
    return f"{advice} Drop {dropped}.{retired}{unlinked}"
