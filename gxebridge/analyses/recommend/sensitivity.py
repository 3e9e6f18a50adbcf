"""Does the decision hold under another error model, another prior, and without each environment?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gxebridge._console import progress
from gxebridge._cores import cores, threads
from gxebridge._seeds import derived_seed
from gxebridge.analyses import mixed
from gxebridge.analyses.common import Tables
from gxebridge.analyses.job import Job
from gxebridge.analyses.recommend.model import Effects, Model
from gxebridge.analyses.recommend.rule import RELEASE, Rule
from gxebridge.analyses.units import ALL
from gxebridge.errors import listing
from gxebridge.models.run import Run

_COLUMNS = ["kind", "scenario", "zone", "genotype", "selection", "change", "place", "p_main", "p_scenario", "clear"]
_MANY = 30  # environments, beyond which each matters little and gets a shorter run


def _scenarios(model: Model, ess: int) -> Iterator[tuple[str, str, Callable[[], Model], int]]:
    """Kind, name, a maker of the model, and draws. Hundreds of models at once would not fit in memory."""
    environments = model.plots["environment"].cat.categories
    residuals = "residuals per environment" if model.pooled else "pooled residuals"
    yield "residual model", residuals, partial(replace, model, pooled=not model.pooled), max(4 * ess, 400)
    yield "prior", "inverse-gamma priors", partial(replace, model, inverse_gamma=True), max(4 * ess, 400)
    draws = max(ess if len(environments) <= _MANY else 0, 400)
    for name in environments if len(environments) > 2 else ():
        yield "environment", f"without {name}", partial(model.without, name), draws


def _leaders(table: pd.DataFrame, top: int) -> pd.Index:
    tested = table.sort_values(["p_top", "rank"], ascending=[False, True])
    return tested.index[:top]


def _changes(main: pd.DataFrame, other: pd.DataFrame, rule: Rule, draws: int) -> Iterator[tuple[object, ...]]:
    """A change is clear if it exceeds twice the refit's Monte Carlo error, with half its draws taken as effective."""
    before, after, p = _leaders(main, rule.top), _leaders(other, rule.top), other["p_top"]
    enter, leave = after.difference(before, sort=False), before.difference(after, sort=False)
    for change, names, rivals, order in (("enters", enter, leave, after), ("leaves", leave, enter, before)):
        for name in names:
            clear = ((p[name] - p[rivals]).abs() > 2 * np.sqrt((p[name] + p[rivals]) * 2 / draws)).any()
            yield name, "top", change, order.get_loc(name) + 1, main["p_top"][name], p[name], clear
    error, p = math.sqrt(rule.release_at * (1 - rule.release_at) * 2 / draws), other["p_beats_check"]
    for name in main.index[(main["decision"] == RELEASE) != (other["decision"] == RELEASE)]:
        change = "leaves" if main["decision"][name] == RELEASE else "enters"
        yield (
            name,
            RELEASE,
            change,
            np.nan,
            main["p_beats_check"][name],
            p[name],
            abs(p[name] - rule.release_at) > 2 * error,
        )


def refit(model: Model, main: pd.DataFrame, judge: Callable[[Effects], pd.DataFrame], rule: Rule, job: Job) -> Tables:
    """`judge` gives a table like `main`, with the probabilities and decisions in each zone."""
    backend, changes, selections = "r" if job.backend == "both" else job.backend, [], []
    tested = main.loc[(main["zone"] == ALL) & (main["environments"] > 0), "genotype"]
    zones = {zone: own.set_index("genotype").loc[tested] for zone, own in main.groupby("zone", sort=False)}
    total = 2 + model.plots["environment"].nunique()

    def fit(
        key: int, kind: str, name: str, variant: Callable[[], Model], draws: int
    ) -> tuple[str, str, int, pd.DataFrame]:
        seed, changed = derived_seed(job.seed, 1, key), variant()
        run = Run(2, draws // 2, 300, 1, seed, job.sampling.sampler, keep_effects=True, rough=True)
        effects = Effects(changed, mixed.sample(changed.described, run, backend), np.random.default_rng(seed))
        return kind, name, draws, judge(effects)

    scenarios = enumerate(_scenarios(model, min(job.sampling.ess, 1000)))
    # R's chains already use the cores.
    with progress("Sensitivity") as update, threads(1 if backend == "r" else cores()) as run_all:
        for key, (kind, name, draws, table) in enumerate(run_all(partial(fit, i, *own) for i, own in scenarios)):
            for zone, own in table.groupby("zone", sort=False):
                own = own.set_index("genotype").loc[tested]
                changes += [(kind, name, zone, *row) for row in _changes(zones[zone], own, rule, draws)]
                selections += [
                    (kind, name, zone, g, i + 1, own["p_top"][g]) for i, g in enumerate(_leaders(own, rule.top))
                ]
            update((key + 1) / total)
    kinds = {"place": float, "p_main": float, "p_scenario": float, "clear": bool}
    return {
        "sensitivity": pd.DataFrame(changes, columns=_COLUMNS).astype(kinds),
        "scenarios": pd.DataFrame(selections, columns=["kind", "scenario", "zone", "genotype", "place", "p_top"]),
    }


def findings(tables: Tables, rule: Rule) -> list[str]:
    clear = tables["sensitivity"].query("clear")
    refits = tables["scenarios"]["scenario"].nunique()
    if clear.empty:
        return [f"The selection holds, to within Monte Carlo error, in all {refits} refits under other assumptions."]
    sentences = []
    overall = clear[(clear["zone"] == ALL) & (clear["selection"] == "top")]
    for (kind, scenario), own in overall[overall["kind"] != "environment"].groupby(["kind", "scenario"], sort=False):
        enter, leave = own[own["change"] == "enters"], own[own["change"] == "leaves"]
        places = listing(leave["place"].astype(int), quote=False)
        swap = f"{listing(enter['genotype'], quote=False)} replaces {listing(leave['genotype'], quote=False)}"
        sentences.append(f"Overall, place {places} depends on the {kind}: with {scenario}, {swap}.")
    if len(lost := clear[(clear["selection"] == RELEASE) & (clear["change"] == "leaves")]):
        names = listing(lost["genotype"].unique(), 5, quote=False)
        sentences.append(f"In some refit and zone, {names} would no longer be released.")
    changed = overall["scenario"].nunique()
    opening = f"The overall top {rule.top} clearly changes in {changed or 'none'} of {refits} other fits."
    return [" ".join([opening, *sentences])]
