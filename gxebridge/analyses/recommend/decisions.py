"""The table of decisions, the pairwise probabilities, and what they say."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import ADVANCE, DROP, LIKELY, NOT_CURRENT, RELEASE, RETEST, Entry, Rule
from gxebridge.analyses.recommend.standing import Standing
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import chance, number
from gxebridge.errors import listing
from gxebridge.numerics.estimates import hpd

MOST_PAIRED = 60
_PERCENT = ["percent", "percent_lower", "percent_upper"]


@dataclass(frozen=True, eq=False)
class Judge:
    """Applies the rule to the main fit or a refit.

    `limits` has, by zone and genotype, the least probability `p_meets` of meeting a threshold, and that one's `words`.
    """

    rule: Rule
    standing: Standing
    limits: pd.DataFrame | None = None

    def __call__(self, effects: Effects) -> pd.DataFrame:
        zones = [self._in_zone(zone, values, effects.model.genotypes) for zone, values in effects.values.items()]
        return pd.concat(zones, ignore_index=True)

    def _in_zone(self, zone: str, values: np.ndarray, genotypes: pd.Index) -> pd.DataFrame:
        rule, standing = self.rule, self.standing
        merit = pd.Series(rule.sign * values.mean(axis=1))
        table = pd.DataFrame({"zone": zone, "genotype": genotypes, "environments": standing.environments[zone]})
        table["p_top"] = rule.p_among_the_best(values, standing.current, rule.top)
        table["p_beats_check"] = rule.p_beats_check(values, genotypes)
        table["rank"] = merit.rank(method="first", ascending=False).astype(int)
        limits = None if self.limits is None else self.limits.loc[zone].loc[genotypes]
        table["p_thresholds"] = np.nan if limits is None else limits["p_meets"].to_numpy()
        eligible = standing.current & ~genotypes.isin(rule.checks) & ~(table["p_thresholds"] < LIKELY).to_numpy()
        table["p_keep"] = rule.p_among_the_best(values, eligible, rule.keep or 0)
        entries = table.assign(
            years=standing.years if len(standing.series) > 1 else np.nan,
            retired_in=np.where(standing.retired, standing.last_year, ""),
            weakest_threshold="" if limits is None else limits["words"].to_numpy(),
            place=merit.where(eligible).rank(method="first", ascending=False),
        )
        rows = entries[list(Entry._fields)].itertuples(index=False)
        table[["decision", "reason"]] = [rule.decide(Entry(*row)) for row in rows]
        table["years"] = pd.array([None] * len(table) if standing.years is None else standing.years, dtype="Int64")
        table["predicted"] = table["environments"] == 0
        return table


def against_checks(effects: Effects, rule: Rule, rng: np.random.Generator) -> pd.DataFrame:
    """The chance in a new trial, and the value as a percentage of the checks' mean, in the rows of a Judge's table."""
    genotypes, parts = effects.model.genotypes, []
    in_a_new_trial = effects.values_in_a_new_trial(rng) if rule.checks else None
    for zone, values in effects.values.items():
        table = pd.DataFrame(np.nan, range(len(values)), ["p_beats_check_new_site", *_PERCENT])
        if in_a_new_trial is not None:
            table["p_beats_check_new_site"] = rule.p_beats_check(in_a_new_trial[zone], genotypes)
        if rule.checks:
            base = values[genotypes.get_indexer(rule.checks)].mean(axis=0)
            if base.mean() > 3 * base.std():  # a percentage of what may be zero says nothing
                percent = 100 * values / base
                table[_PERCENT] = np.column_stack([np.median(percent, axis=1), hpd(percent)])
        parts.append(table)
    return pd.concat(parts, ignore_index=True)


def pairwise(effects: Effects, rule: Rule, standing: Standing) -> pd.DataFrame:
    """The probability that one genotype is better than another: among the leaders, the current ones, and the checks."""
    genotypes, parts = effects.model.genotypes, []
    for zone, values in effects.values.items():
        order = np.argsort(-rule.sign * values.mean(axis=1), kind="stable")
        leading = (np.cumsum(~standing.retired[order]) <= MOST_PAIRED) & ~standing.retired[order]
        kept = order[(np.arange(len(order)) < MOST_PAIRED) | leading | genotypes[order].isin(rule.checks)]
        merit = rule.sign * values[kept]
        better = np.array([(row > merit).mean(axis=1) for row in merit])
        first, second = np.nonzero(~np.eye(len(kept), dtype=bool))
        pairs = {"genotype": genotypes[kept[first]], "other": genotypes[kept[second]]}
        parts.append(pd.DataFrame({"zone": zone, **pairs, "p_better": better[first, second]}))
    return pd.concat(parts, ignore_index=True)


def findings(trait: str, table: pd.DataFrame, rule: Rule, standing: Standing) -> list[str]:
    lines = []
    for zone, own in table.groupby("zone", sort=False):
        place = "Overall" if zone == ALL else f"In {zone}"
        advised = rule.checks or rule.keep is not None
        lines.append(
            f"{place}, for {trait}: {_advice(own, rule)}" if advised else f"{place}, {_leaders(own, rule, trait)}"
        )
    words = rule.in_words(several_years=len(standing.series) > 1)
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


def _advice(table: pd.DataFrame, rule: Rule) -> str:
    def names(decision: str, *, with_percent: bool = False) -> str:
        texts = [
            _name(row.genotype, predicted=row.predicted)
            + (f" ({row.percent:.0f}%)" if with_percent and not np.isnan(row.percent) else "")
            for row in table[table["decision"] == decision].itertuples()
        ]
        return listing(texts, 4, quote=False) or "none"

    counts = table["decision"].value_counts()
    if rule.keep is None:
        advice = f"release {names(RELEASE, with_percent=True)}. Retest {names(RETEST)}."
    else:
        advice = f"advance {names(ADVANCE, with_percent=True)}."
    retired = f" Another {counts[NOT_CURRENT]} left before the last year." if NOT_CURRENT in counts else ""
    return f"{advice} Drop {counts.get(DROP, 'none')}.{retired}"
