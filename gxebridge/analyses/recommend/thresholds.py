"""The chance that a genotype meets its limits in other traits."""

from dataclasses import dataclass

import pandas as pd

from gxebridge.analyses import common
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.limits import Limit
from gxebridge.analyses.recommend import posterior
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.units import ALL
from gxebridge.errors import InputError


@dataclass(frozen=True, eq=False)
class Chances:
    findings: Findings  # of the other traits' fits
    weakest: pd.DataFrame | None = None  # by zone and genotype: the least `p_meets` of a threshold, with its `words`


def chances(limits: list[Limit], models: dict[str, TrialModel], checks: list[str], job: Job) -> Chances:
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
        threshold = limit.threshold(values, genotypes.get_indexer(checks))
        rule = {"other_trait": limit.trait, "side": limit.side, "threshold": threshold.mean()}
        p_meets = limit.is_met(values, genotypes.get_indexer(checks)).mean(axis=1)
        parts.append(pd.DataFrame({"zone": zone, "genotype": genotypes, **rule, "p_meets": p_meets}))
    table = pd.concat(parts, ignore_index=True)
    table = pd.concat([table.drop(columns="p_meets"), sampled.values, table["p_meets"]], axis=1)
    return table.assign(relative_to=limit.relative_to, words=str(limit))
