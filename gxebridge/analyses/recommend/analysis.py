"""From a trial to a release decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.analyses import anova, common, mixed
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.recommend import decisions, design, posterior, thresholds
from gxebridge.analyses.recommend import sensitivity as refits
from gxebridge.analyses.recommend.kinship import kinship_of
from gxebridge.analyses.recommend.model import Model
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.units import ALL
from gxebridge.analyses.wording import number
from gxebridge.errors import InputError, check_between, check_choice, check_count, listing
from gxebridge.fitting import scripts
from gxebridge.numerics.estimates import ESTIMATE
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial


@Reads(
    columns=("at_least", "at_most"),
    traits=("lower",),
    files=("pedigree", "kinship"),
    unnamed_columns=design.year_columns,
)
def recommend(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    top: int = 3,
    check: str | Sequence[str] | None = None,
    margin: float = 0,
    release_at: float = 0.8,
    drop_below: float = 0.2,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    lower: str | Sequence[str] | None = None,
    residual: str = "environment",
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    sensitivity: bool = True,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Decide which genotypes to release, retest or drop, in each zone and overall.

    Environments are fixed. Genotype, genotype × zone, genotype × environment, block and sub-block are random. A
    genotype's value in a zone is the mean of that zone's environment effects, plus its own effect and its
    interaction with the zone. Probabilities are shares of draws.

    Parameters
    ----------
    top
        The size of the group in "the probability of being in the top" and "among the most stable".
    check, margin
        The cultivars to beat, and by how many percent of the best of them. By default, those that the file marks
        as checks. Without checks there is only a ranking.
    release_at, drop_below
        Release needs this probability of beating the best check and of meeting each threshold. Under `drop_below`
        for any of them, a genotype is dropped.
    at_least, at_most
        Thresholds on other traits, such as {"protein": 11.5}.
    lower
        Those of `traits` in which less is better.
    residual
        "environment" gives each environment its own error variance; "pooled" gives all one.
    pedigree, kinship
        A table of individual, dam and sire, or a relationship matrix labelled by genotype; or the file of either.
        Genotypes that are there but not in the trial are predicted.
    sensitivity
        Fit again with the other residual model, with another prior, and without each environment in turn.
    """
    check_choice("residual", residual, ("environment", "pooled"))
    notes, limits = Notes(), thresholds.limits_of(at_least, at_most)
    if sampling is not None and getattr(sampling, "protocol", None):
        raise InputError("recommend follows no paper, so it has no protocol. Leave that out.")
    by_trait = common.plots_by_trait(trial, traits, notes)
    others = [name for name in dict.fromkeys(name for name, *_ in limits) if name not in by_trait]
    every = by_trait | (common.plots_by_trait(trial, others, notes) if others else {})
    design.check_zones(trial)
    limited = {name: design.prepared(every[name], name, notes) for name, *_ in limits}  # every decision needs these
    ready, unfit = common.each_trait(by_trait, lambda trait, plots: design.prepared(plots, trait, notes), notes)
    every = ready | limited
    tested = pd.Index(dict.fromkeys(name for plots in every.values() for name in plots["genotype"].cat.categories))
    related = kinship_of(pedigree, kinship, list(tested), notes)
    genotypes = tested.append(pd.Index(related.levels).difference(tested, sort=False)) if related else tested
    models = {trait: Model(plots, genotypes, residual == "pooled", related) for trait, plots in every.items()}
    lowered = common.known_names(lower, list(by_trait), "is to be lowered", "traits analysed")
    rule = Rule(
        check_count("top", top),
        [],
        margin and check_between("margin", margin, -100, np.inf),
        check_between("release_at", release_at, 0, 1),
        drop_below and check_between("drop_below", drop_below, 0, release_at),
        1,
        [f"its {name} is at {'least' if sign > 0 else 'most'} {number(limit)}" for name, sign, limit in limits],
    )
    with_every_trait = set(tested).intersection(*(plots["genotype"].cat.categories for plots in ready.values()))
    check = common.checks_of(trial, check, with_every_trait, notes)
    rules = {trait: _rule(rule, check, trait, every[trait], trait in lowered) for trait in ready}
    design.warn_of_one_year(trial, notes)
    job = Job(sampling, seed, backend, notes)
    shared, meets = thresholds.chances(limits, models, job)

    def analyse(trait: str, own: Rule) -> Findings:
        return _analyse(trial, trait, models[trait], own, meets, job, bool(sensitivity))

    found, failed = common.each_trait(rules, analyse, notes)
    failed |= unfit
    for position, own in enumerate(found.values()):
        own.include(
            shared if position == 0 else Findings({k: v for k, v in shared.tables.items() if k == "thresholds"})
        )
    options = {"top": rule.top, "check": next(iter(rules.values())).checks, "margin": rule.margin, "lower": lowered}
    options |= {"release_at": rule.release_at, "drop_below": rule.drop_below, "thresholds": [list(x) for x in limits]}
    source = "pedigree" if pedigree is not None else "matrix" if related else None
    options |= {"residual": residual, "kinship": source, "sensitivity": bool(sensitivity)}
    return job.result(
        "recommend", trial, found, preamble=scripts.MIXED_PREAMBLE, priors=mixed.PRIORS, options=options, failed=failed
    )


def _rule(rule: Rule, check: Any, trait: str, plots: pd.DataFrame, lowered: bool) -> Rule:
    known = list(plots["genotype"].cat.categories)
    checks = common.known_names(check, known, "is named as a check", f"genotypes with values of {trait!r}")
    if rule.top >= len(known):
        raise InputError(f"All {len(known)} genotypes would be in the top {rule.top}. Lower --top.")
    if not checks and rule.margin:
        raise InputError("The margin is over the best check, and none was named. Add --check.")
    return replace(rule, checks=checks, sign=-1 if lowered else 1)


def _analyse(
    trial: Trial, trait: str, model: Model, rule: Rule, meets: pd.Series | None, job: Job, refit: bool
) -> Findings:
    plots, rng = model.plots, np.random.default_rng([job.seed, 1])
    # The ANOVA's warning of unequal errors is none for a model that allows for them.
    classical, versions = anova.analyse(
        plots.drop(columns="zone", errors="ignore"), trait, job.backend, job.notes if model.pooled else Unheard()
    )
    found = Findings({name: classical.pop(name) for name in ["crosscheck"] if name in classical}, versions=versions)
    sampled = posterior.sample(found, trait, model, job, rule)
    effects, seen = sampled.effects, sampled.views
    assert seen is not None
    tested = decisions.environments_tested(model)
    judge = partial(decisions.probabilities, rule=rule, tested=tested, meets=meets)
    main = judge(effects)
    table = pd.concat([main, sampled.values, decisions.against_checks(effects, rule, rng)], axis=1)
    for zone, p in seen.p_stable.items():
        table.loc[(table["zone"] == zone) & table["genotype"].isin(model.genotypes[tested[ALL] > 0]), "p_stable"] = p
    table = table.join(design.raw_means(plots).rename("raw_mean"), on=["zone", "genotype"])
    first = ["zone", "genotype", *ESTIMATE, "p_top", "p_beats_check", "decision", "rank"]
    ranked = pd.concat([own.sort_values("rank") for _, own in table.groupby("zone", sort=False)], ignore_index=True)
    tables = {"decisions": ranked[[*first, *table.columns.drop(first)]], "pairwise": decisions.pairwise(effects, rule)}
    tables |= seen.tables | {"variances": sampled.variances}
    found.lines += decisions.findings(trait, tables["decisions"], rule)
    if (untested := model.genotypes[tested[ALL] == 0]).size:
        job.notes.add(f"{trait}: {listing(untested)} have no plots. They are predicted, and never released.")
    if (filled := tested[ALL].sum() / (tested[ALL] > 0).sum() / len(effects.environments)) < 0.5:
        job.notes.warn(f"{trait}: only {filled:.0%} of the cells were tested, so the measures of stability say little.")
    if refit:
        tables |= refits.refit(model, main, judge, rule, job)
        found.lines += refits.findings(tables, rule)
    found.tables = tables | classical | {"environments": design.validity(trial, plots, classical)} | found.tables
    return found
