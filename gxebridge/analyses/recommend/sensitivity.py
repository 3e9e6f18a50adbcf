"""Does the decision hold under another error model, under another prior, and without each part of the trial?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.common import Tables
from gxebridge.analyses.job import Job
from gxebridge.analyses.recommend.decisions import Judge
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import ADVANCE, RELEASE, Rule
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.trial_model.patterns import FACTORS, Pattern
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import counted
from gxebridge.errors import listing
from gxebridge.models.run import Run
from gxebridge.support.console import progress
from gxebridge.support.cores import cores, threads
from gxebridge.support.seeds import derived_seed

_MANY = 15  # parts, beyond which each matters little and gets a shorter run
_FEWEST_DRAWS = 400
_LARGE = 10_000  # plots or genotypes, from which a refit's draws are dear
_R_WARMUP = 300


@dataclass(frozen=True)
class _Scenario:
    kind: str
    name: str
    model: Callable[[], TrialModel]  # hundreds of models at once would not fit in memory
    draws: int


class _Change(NamedTuple):
    genotype: str
    selection: str
    change: str
    place: float
    p_main: float
    p_scenario: float
    clear: bool


def _parts(model: TrialModel) -> list[tuple[str, str]]:
    """The roles and levels to leave out in turn: years and sites in a series, and otherwise the environments."""
    plots = model.plots
    roles = ["environment"]
    if "year" in plots and plots["year"].nunique() > 1:
        roles = [role for role in ("year", "site") if role in plots]
    return [
        (role, level)
        for role in roles
        for level in plots[role].cat.categories
        if plots.loc[plots[role] != level, "environment"].nunique() > 1
    ]


def _scenarios(model: TrialModel, ess: int) -> list[_Scenario]:
    is_large = max(len(model.plots), len(model.genotypes)) >= _LARGE
    draws = max(ess if is_large else 4 * ess, _FEWEST_DRAWS)
    scenarios = []
    if model.is_gaussian and len(model.environments) > 1:
        residuals = "residuals per environment" if model.pooled else "pooled residuals"
        scenarios.append(
            _Scenario("residual model", residuals, partial(replace, model, pooled=not model.pooled), draws)
        )
    scenarios.append(_Scenario("prior", "inverse-gamma priors", partial(replace, model, inverse_gamma=True), draws))
    parts = _parts(model)
    few = len(parts) <= (_MANY if is_large else 2 * _MANY)
    draws = max(ess if few else 0, _FEWEST_DRAWS)
    return scenarios + [
        _Scenario(role, f"without {level}", partial(model.without, role, level), draws) for role, level in parts
    ]


def _leaders(table: pd.DataFrame, top: int) -> pd.Index:
    return table.sort_values(["p_top", "rank"], ascending=[False, True]).index[:top]


def _changes_in_the_top(main: pd.DataFrame, other: pd.DataFrame, top: int, draws: int) -> Iterator[_Change]:
    """A change is clear if it exceeds twice the refit's Monte Carlo error, with half its draws taken as effective."""
    before, after, p = _leaders(main, top), _leaders(other, top), other["p_top"]
    entering, leaving = after.difference(before, sort=False), before.difference(after, sort=False)
    for change, names, rivals, order in (("enters", entering, leaving, after), ("leaves", leaving, entering, before)):
        for name in names:
            errors = np.sqrt((p[name] + p[rivals]) * 2 / draws)
            clear = ((p[name] - p[rivals]).abs() > 2 * errors).any()
            yield _Change(name, "top", change, order.get_loc(name) + 1, main["p_top"][name], p[name], clear)


def _changes_in_the_decision(main: pd.DataFrame, other: pd.DataFrame, rule: Rule, draws: int) -> Iterator[_Change]:
    chosen, column = (RELEASE, "p_beats_check") if rule.keep is None else (ADVANCE, "p_keep")
    before, after, p = main["decision"] == chosen, other["decision"] == chosen, other[column]
    edge = rule.release_at if rule.keep is None else (p[after].min() + p[~after & before].max()) / 2
    error = math.sqrt(edge * (1 - edge) * 2 / draws)
    for name in main.index[before != after]:
        change = "leaves" if before[name] else "enters"
        yield _Change(name, chosen, change, np.nan, main[column][name], p[name], abs(p[name] - edge) > 2 * error)


def _with_its_loadings(effects: Effects) -> TrialModel:
    """A refit keeps the factors' loadings as they were estimated, since finding them again would take far longer."""
    model = effects.model
    if not model.has_factors or effects.pattern is None:
        return model
    loadings = pd.DataFrame(effects.pattern.loadings.mean(axis=2).T, model.environments).add_prefix("loading")
    return replace(model, pattern=Pattern(FACTORS, loadings))


def refit(effects: Effects, main: pd.DataFrame, judge: Judge, job: Job) -> Tables:
    """`main` is the judge's table for the main fit."""
    model = _with_its_loadings(effects)
    backend, rule = "r" if job.backend == "both" else job.backend, judge.rule
    rivals = model.genotypes[judge.rivals]
    zones = {zone: own.set_index("genotype").loc[rivals] for zone, own in main.groupby("zone", sort=False)}
    scenarios = _scenarios(model, min(job.sampling.ess, 1000))

    def fit(number: int, scenario: _Scenario) -> pd.DataFrame:
        seed, changed = derived_seed(job.seed, 1, number), scenario.model()
        run = Run(2, scenario.draws // 2, _R_WARMUP, 1, seed, job.sampling.sampler, keep_effects=True, rough=True)
        table = judge(Effects(changed, mixed.sample(changed.described, run, backend), np.random.default_rng(seed)))
        return table.assign(has_plots=table["genotype"].isin(changed.plots["genotype"]))

    changes, leaders = [], []
    # R's chains already use the cores.
    with progress("Sensitivity") as update, threads(1 if backend == "r" else cores()) as run_all:
        tables = run_all(partial(fit, number, scenario) for number, scenario in enumerate(scenarios))
        for done, (scenario, table) in enumerate(zip(scenarios, tables, strict=True), start=1):
            for zone, rows in table.groupby("zone", sort=False):
                own, key = rows.set_index("genotype").loc[rivals], (scenario.kind, scenario.name, zone)
                # Of a genotype that lost all its plots, the refit knows nothing: that is no change of mind.
                before, after = zones[zone][own["has_plots"]], own[own["has_plots"]]
                changes += [(*key, *row) for row in _changes_in_the_top(before, after, rule.top, scenario.draws)]
                changes += [(*key, *row) for row in _changes_in_the_decision(before, after, rule, scenario.draws)]
                places = enumerate(_leaders(own, rule.top), start=1)
                leaders += [(*key, name, place, own["p_top"][name]) for place, name in places]
            update(done / len(scenarios))
    keys = ["kind", "scenario", "zone"]
    kinds = {"place": float, "p_main": float, "p_scenario": float, "clear": bool}
    return {
        "sensitivity": pd.DataFrame(changes, columns=[*keys, *_Change._fields]).astype(kinds),
        "scenarios": pd.DataFrame(leaders, columns=[*keys, "genotype", "place", "p_top"]),
    }


def findings(tables: Tables, rule: Rule) -> list[str]:
    clear = tables["sensitivity"].query("clear")
    refits = tables["scenarios"]["scenario"].nunique()
    if clear.empty:
        where = "the refit" if refits == 1 else f"all {refits} refits"
        return [f"The selection holds, to within Monte Carlo error, in {where} under other assumptions."]
    overall = clear[(clear["zone"] == ALL) & (clear["selection"] == "top")]
    changed = overall["scenario"].nunique()
    sentences = [
        f"The overall top {rule.top} clearly changes in {changed or 'none'} of {counted(refits, 'other fit')}."
    ]
    of_assumptions = overall[overall["kind"].isin(["residual model", "prior"])]
    for (kind, scenario), own in of_assumptions.groupby(["kind", "scenario"], sort=False):
        entering, leaving = own[own["change"] == "enters"], own[own["change"] == "leaves"]
        places = listing(leaving["place"].astype(int), quote=False)
        swap = f"{listing(entering['genotype'], quote=False)} replaces {listing(leaving['genotype'], quote=False)}"
        sentences.append(f"Overall, place {places} depends on the {kind}: with {scenario}, {swap}.")
    lost = clear[(clear["selection"] != "top") & (clear["change"] == "leaves")]
    if len(lost):
        names = listing(lost["genotype"].unique(), 5, quote=False)
        fate = "advance" if rule.keep else "be released"
        sentences.append(f"In some refit and zone, {names} would no longer {fate}.")
    return [" ".join(sentences)]
