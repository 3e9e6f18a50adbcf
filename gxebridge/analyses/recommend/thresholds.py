"""Limits that a genotype must meet in other traits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.recommend import posterior
from gxebridge.analyses.recommend.model import Model
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import number
from gxebridge.errors import InputError, check_between

Limits = Mapping[str, float | str]
_AMOUNT = r"\d+(?:\.\d+)?"
_SHARE = re.compile(rf"({_AMOUNT})%(?:of(?:the)?checks?)?")
_OFFSET = re.compile(rf"checks?([+-]{_AMOUNT})?")


@dataclass(frozen=True)
class Limit:
    """`share` times the checks' mean, plus `amount`. The `sign` is 1 for a least value, and −1 for a most."""

    trait: str
    sign: int
    amount: float
    share: float = 0.0

    @property
    def side(self) -> str:
        return "at least" if self.sign > 0 else "at most"

    @property
    def relative_to(self) -> str:
        if not self.share:
            return ""
        if self.share != 1:
            return f"{100 * self.share:g}% of the checks' mean"
        offset = f" {'plus' if self.amount > 0 else 'less'} {abs(self.amount):g}" if self.amount else ""
        return f"the checks' mean{offset}"

    def __str__(self) -> str:
        return f"its {self.trait} is {self.side} {self.relative_to or number(self.amount, ',.10g')}"


def limits_of(at_least: Limits | None, at_most: Limits | None) -> list[Limit]:
    limits = []
    for option, given, sign in (("at_least", at_least, 1), ("at_most", at_most, -1)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{option} must map traits to numbers, as in {{'protein': 11.5}}, not {given!r}.")
        limits += [_limit(option, str(trait), sign, value) for trait, value in (given or {}).items()]
    return limits


def _limit(option: str, trait: str, sign: int, value: float | str) -> Limit:
    if not isinstance(value, str):
        return Limit(trait, sign, check_between(f"{option}[{trait!r}]", value, -np.inf, np.inf))
    text = value.lower().replace(" ", "").replace("−", "-")
    share, offset = _SHARE.fullmatch(text), _OFFSET.fullmatch(text)
    if share:
        return Limit(trait, sign, amount=0, share=float(share[1]) / 100)
    if offset:
        return Limit(trait, sign, amount=float(offset[1] or 0), share=1)
    raise InputError(
        f"{option}[{trait!r}] must be a number, a percentage of the checks' mean such as '95%', or a difference from "
        f"it such as 'checks+2'. It is {value!r}."
    )


@dataclass(frozen=True, eq=False)
class Chances:
    findings: Findings  # of the other traits' fits
    weakest: pd.DataFrame | None = None  # by zone and genotype: the least `p_meets` of a threshold, with its `words`


def chances(limits: list[Limit], models: dict[str, Model], checks: list[str], job: Job) -> Chances:
    findings = Findings()
    if not limits:
        return Chances(findings)
    for limit in (limit for limit in limits if limit.share):
        if not checks:
            raise InputError(f"The limit on {limit.trait!r} is relative to the checks. Name them with --check.")
        measured = models[limit.trait].plots["genotype"].cat.categories
        common.known_names(checks, measured, "is named as a check", f"genotypes with values of {limit.trait!r}")
    tables = []
    for trait in dict.fromkeys(limit.trait for limit in limits):
        sampled = posterior.sample(findings, f"{trait} (threshold)", models[trait], job)
        tables += [_table(limit, sampled, checks) for limit in limits if limit.trait == trait]
    table = pd.concat(tables, ignore_index=True)
    findings.append("thresholds", table.drop(columns="words"))
    # In a zone where a trait was not measured, the genotype's overall value stands in.
    zones = dict.fromkeys(zone for model in models.values() for zone in model.zones)
    filled = pd.concat([table, *(table[table["zone"] == ALL].assign(zone=zone) for zone in zones)])
    filled = filled.drop_duplicates(["zone", "genotype", "other_trait", "side"])
    weakest = filled.sort_values("p_meets").drop_duplicates(["zone", "genotype"])
    return Chances(findings, weakest.set_index(["zone", "genotype"]).sort_index()[["p_meets", "words"]])


def _table(limit: Limit, sampled: posterior.Posterior, checks: list[str]) -> pd.DataFrame:
    genotypes, parts = sampled.effects.model.genotypes, []
    for zone, values in sampled.effects.values.items():
        of_checks = values[genotypes.get_indexer(checks)].mean(axis=0) if limit.share else np.zeros(1)
        threshold = limit.amount + limit.share * of_checks
        rule = {"other_trait": limit.trait, "side": limit.side, "threshold": threshold.mean()}
        p_meets = (limit.sign * values >= limit.sign * threshold).mean(axis=1)
        parts.append(pd.DataFrame({"zone": zone, "genotype": genotypes, **rule, "p_meets": p_meets}))
    table = pd.concat(parts, ignore_index=True)
    table = pd.concat([table.drop(columns="p_meets"), sampled.values, table["p_meets"]], axis=1)
    return table.assign(relative_to=limit.relative_to, words=str(limit))
