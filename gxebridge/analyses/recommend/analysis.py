"""From a trial to a release decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.analyses import anova, common, mixed
from gxebridge.analyses.job import Drawn, Findings, Job, number
from gxebridge.analyses.recommend import decisions, design
from gxebridge.analyses.recommend import sensitivity as refits
from gxebridge.analyses.recommend.kinship import kinship_of
from gxebridge.analyses.recommend.model import Effects, Model
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.recommend.views import views
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.units import ALL
from gxebridge.errors import InputError, check_between, check_choice, check_count, listing
from gxebridge.numerics.estimates import ESTIMATE, estimates
from gxebridge.results.draws import draws_table, estimate_table
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial

_SWEEPS = 40  # of MCMCglmm, for each effective draw of a small variance
_MOST_COMPARED = 300  # genotypes, in a crosscheck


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
        The cultivars to beat, and by how many percent of the best of them. Without checks there is only a ranking.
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
    notes, limits = Notes(), _limits(at_least, at_most)
    if sampling is not None and getattr(sampling, "protocol", None):
        raise InputError("recommend follows no paper, so it has no protocol. Leave that out.")
    by_trait = common.plots_by_trait(trial, traits, notes)
    others = [name for name in dict.fromkeys(name for name, *_ in limits) if name not in by_trait]
    every = by_trait | (common.plots_by_trait(trial, others, notes) if others else {})
    design.check_zones(trial)
    every = {trait: design.prepared(plots, trait, notes) for trait, plots in every.items()}
    tested = pd.Index(dict.fromkeys(name for plots in every.values() for name in plots["genotype"].cat.categories))
    related = kinship_of(pedigree, kinship, list(tested), notes)
    genotypes = tested.append(pd.Index(related.levels).difference(tested, sort=False)) if related else tested
    models = {trait: Model(plots, genotypes, residual == "pooled", related) for trait, plots in every.items()}
    lowered = design.checked_names(lower, list(by_trait), "trait to be lowered", "the traits")
    rule = Rule(
        check_count("top", top),
        [],
        margin and check_between("margin", margin, -100, np.inf),
        check_between("release_at", release_at, 0, 1),
        drop_below and check_between("drop_below", drop_below, 0, release_at),
        1,
        [f"its {name} is at {'least' if sign > 0 else 'most'} {number(limit)}" for name, sign, limit in limits],
    )
    rules = {trait: _rule(rule, check, trait, every[trait], trait in lowered) for trait in by_trait}
    design.warn_of_one_year(trial, notes)
    job = Job(sampling, seed, backend, notes)
    shared, meets = _thresholds(limits, models, job)

    def analyse(trait: str, own: Rule) -> Findings:
        return _analyse(trial, trait, models[trait], own, meets, job, bool(sensitivity))

    found, failed = common.each_trait(rules, analyse, notes)
    for position, own in enumerate(found.values()):
        own.include(
            shared if position == 0 else Findings({k: v for k, v in shared.tables.items() if k == "thresholds"})
        )
    options = {"top": rule.top, "check": next(iter(rules.values())).checks, "margin": rule.margin, "lower": lowered}
    options |= {"release_at": rule.release_at, "drop_below": rule.drop_below, "thresholds": [list(x) for x in limits]}
    source = "pedigree" if pedigree is not None else "matrix" if related else None
    options |= {"residual": residual, "kinship": source, "sensitivity": bool(sensitivity)}
    return job.result(
        "recommend", trial, found, preamble=mixed.PREAMBLE, priors=mixed.PRIORS, options=options, failed=failed
    )


def _limits(at_least: Any, at_most: Any) -> list[tuple[str, int, float]]:
    """Each threshold's trait, sign and value."""
    found = []
    for name, given, sign in (("at_least", at_least, 1), ("at_most", at_most, -1)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{name} must map traits to numbers, as in {{'protein': 11.5}}, not {given!r}.")
        found += [(str(t), sign, check_between(f"{name}[{t!r}]", v, -np.inf, np.inf)) for t, v in (given or {}).items()]
    return found


def _rule(rule: Rule, check: Any, trait: str, plots: pd.DataFrame, lowered: bool) -> Rule:
    known = list(plots["genotype"].cat.categories)
    checks = design.checked_names(check, known, "check", f"the genotypes with values of {trait!r}")
    if rule.top >= len(known):
        raise InputError(f"All {len(known)} genotypes would be in the top {rule.top}. Lower --top.")
    if not checks and rule.margin:
        raise InputError("The margin is over the best check, and none was named. Add --check.")
    return replace(rule, checks=checks, sign=-1 if lowered else 1)


def _effects(model: Model, fit: Fit, job: Job) -> Effects:
    return Effects(model, fit.draws.to_numpy().T, np.random.default_rng(job.seed))


def _posterior(found: Findings, name: str, model: Model, job: Job) -> tuple[Effects, pd.DataFrame, pd.DataFrame]:
    """The effects, and estimates of the values and of the variances."""
    terms, size = [term.replace("_", ":") for term in model.call.random], sum(model.sizes.values())
    components = [
        *terms,
        *(["residual"] if model.pooled else [f"residual[{e}]" for e in model.plots["environment"].cat.categories]),
    ]
    names = [f"value[{zone!r}, {genotype!r}]" for zone in (ALL, *model.zones) for genotype in model.genotypes]
    compared = [
        *np.flatnonzero(np.arange(len(names)) % len(model.genotypes) < _MOST_COMPARED),
        *range(-len(components), 0),
    ]
    found.scripts.append(model.script_data())

    def draw(backend: str, ess: int) -> Drawn:
        runs = {
            on: job.run(sweeps * ess, None, size, most_thin=most)
            for on, sweeps, most in (("r", _SWEEPS, 1000), ("pymc", 2.5, 1))
        }
        fit = model.call.fit(runs[backend], backend)
        values = np.vstack([*_effects(model, fit, job).values.values(), fit.VCV.to_numpy().T])
        values = values.reshape(len(values), *fit.draws.index.levshape)
        draws, table = draws_table(values, names + components), estimate_table(values, names + components)
        return Drawn(fit, table, draws.iloc[:, compared], draws[terms], model.call.script(name, runs["r"]))

    drawn = job.posterior(found, name, draw, len(components))
    values, variances = drawn.estimates.iloc[: len(names)], drawn.estimates.iloc[len(names) :]
    return _effects(model, drawn.fit, job), values.reset_index(drop=True), variances.reset_index(names="component")


def _thresholds(
    limits: list[tuple[str, int, float]], models: dict[str, Model], job: Job
) -> tuple[Findings, pd.Series | None]:
    """The other traits' fits, and by zone and genotype the least probability of meeting a threshold."""
    found = Findings()
    for trait in dict.fromkeys(name for name, *_ in limits):
        effects, values, _ = _posterior(found, f"{trait} (threshold)", models[trait], job)
        draws = np.vstack(list(effects.values.values()))
        keys = pd.MultiIndex.from_product([effects.values, effects.model.genotypes], names=["zone", "genotype"])
        for _, sign, limit in (own for own in limits if own[0] == trait):
            rule = {"other_trait": trait, "side": "at least" if sign > 0 else "at most", "threshold": limit}
            table = keys.to_frame(index=False).assign(**rule).join(values)
            found.append("thresholds", table.assign(p_meets=(sign * draws >= sign * limit).mean(axis=1)))
    if not limits:
        return found, None
    overall = found.tables["thresholds"].query(f"zone == {ALL!r}")
    zones = list(dict.fromkeys(zone for model in models.values() for zone in (ALL, *model.zones)))
    # In a zone where a trait was not measured, the genotype's overall value stands in.
    filled = pd.concat([found.tables["thresholds"], *(overall.assign(zone=zone) for zone in zones)])
    filled = filled.drop_duplicates(["zone", "genotype", "other_trait", "side"])
    return found, filled.groupby(["zone", "genotype"])["p_meets"].min()


class _Remarks(Notes):
    """The ANOVA's warning of unequal errors is no warning for a model that allows for them."""

    def warn(self, text: str) -> None:
        self.add(text)


def _analyse(
    trial: Trial, trait: str, model: Model, rule: Rule, meets: pd.Series | None, job: Job, refit: bool
) -> Findings:
    plots, rng = model.plots, np.random.default_rng([job.seed, 1])
    classical, versions = anova.analyse(
        plots.drop(columns="zone", errors="ignore"), trait, job.backend, job.notes if model.pooled else _Remarks()
    )
    found = Findings({name: classical.pop(name) for name in ["crosscheck"] if name in classical}, versions=versions)
    effects, values, variances = _posterior(found, trait, model, job)
    tested = decisions.environments_tested(model)
    judge = partial(decisions.probabilities, rule=rule, tested=tested, meets=meets)
    main, seen = judge(effects), views(effects, rule, tested[ALL] > 0, rng)
    table = pd.concat([main, values, decisions.against_checks(effects, rule, rng)], axis=1)
    for zone, p in seen.p_stable.items():
        table.loc[(table["zone"] == zone) & table["genotype"].isin(model.genotypes[tested[ALL] > 0]), "p_stable"] = p
    table = table.join(design.raw_means(plots).rename("raw_mean"), on=["zone", "genotype"])
    first = ["zone", "genotype", *ESTIMATE, "p_top", "p_beats_check", "decision", "rank"]
    ranked = pd.concat([own.sort_values("rank") for _, own in table.groupby("zone", sort=False)], ignore_index=True)
    tables = {"decisions": ranked[[*first, *table.columns.drop(first)]], "pairwise": decisions.pairwise(effects, rule)}
    viewed = seen.keys.join(
        pd.DataFrame(estimates(seen.draws.reshape(-1, *found.fits[trait].draws.index.levshape)), columns=list(ESTIMATE))
    )
    classic = viewed["table"] == "stability"
    tables["stability"] = (
        viewed[classic].drop(columns="table").rename(columns={"level": "genotype"}).astype({"parameter": str})
    )
    gge = viewed[~classic].rename(columns={"table": "kind", "parameter": "axis"}).astype({"axis": int})
    tables["gge"] = gge.assign(axis_share=seen.shares[gge["axis"] - 1]).reset_index(drop=True)
    tables |= {"winners": seen.winners, "variances": variances}
    found.lines += decisions.findings(trait, tables["decisions"], rule)
    if (untested := model.genotypes[tested[ALL] == 0]).size:
        job.notes.add(f"{trait}: {listing(untested)} have no plots. They are predicted, and never released.")
    if refit:
        tables |= refits.refit(model, main, judge, rule, job)
        found.lines += refits.findings(tables, rule)
    found.tables = tables | classical | {"environments": design.validity(trial, plots, classical)} | found.tables
    return found
