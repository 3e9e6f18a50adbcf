"""The decision on one trait, and the tables behind it."""

import numpy as np
import pandas as pd

from gxebridge.analyses import anova
from gxebridge.analyses.common import Tables
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.recommend import (
    decisions,
    explanation,
    group_leaders,
    posterior,
    predictions,
    records,
    scale_doubts,
    sensitivity,
)
from gxebridge.analyses.recommend.choice import Choice
from gxebridge.analyses.recommend.decisions import Judge
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.recommend.rule import NO_ADVICE, Rule
from gxebridge.analyses.recommend.site_groups import site_groups
from gxebridge.analyses.recommend.standing import Standing
from gxebridge.analyses.recommend.thresholds import Chances
from gxebridge.analyses.recommend.validity import validity
from gxebridge.analyses.recommend.winners import winners
from gxebridge.analyses.trial_model import structure
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.errors import listing
from gxebridge.numerics.estimates import ESTIMATE
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.trials.trial import Trial

_COLUMNS = [
    *("zone", "genotype", *ESTIMATE, "p_top", "p_beats_check", "decision", "rank", "environments", "p_thresholds"),
    *("p_beats_check_new_site", "percent", "percent_lower", "percent_upper", "p_stable", "raw_mean"),
    *("years", "p_keep", "predicted", "reason"),
]


def analyse(
    trial: Trial, trait: str, choice: Choice, rule: Rule, limits: Chances, job: Job, *, refit: bool
) -> Findings:
    model = choice.model
    plots, rng = model.plots, np.random.default_rng([job.seed, 1])
    judge = Judge(rule, Standing.of(model), model.genotypes, limits.weakest)
    _remark_on_the_model(model, judge, trait, job.notes)
    # The ANOVA's warning of unequal errors is none for a model that allows for them.
    classical, versions = anova.analyse(
        plots.filter(["genotype", "environment", "block", "subblock", "y"]),
        trait,
        job.backend,
        job.notes if model.pooled and model.is_gaussian else Unheard(),
    )
    findings = Findings({name: classical.pop(name) for name in ["crosscheck"] if name in classical}, versions=versions)
    sampled = posterior.sample(findings, trait, model, job, rule)
    findings.shortfall = findings.shortfall or limits.findings.shortfall
    effects = sampled.effects
    if not model.has_one_residual:
        scale_doubts.warn_of_a_silenced_environment(plots, sampled.variances, classical, trait, job.notes)

    main = judge(effects)
    if findings.shortfall:
        main = main.assign(decision=NO_ADVICE, reason="The chains did not converge.")
    chains = findings.fits[trait].draws.index.levshape[0]
    means = records.adjusted_means(effects)
    tables = {
        "decisions": _decisions(main, sampled, judge, rng),
        "pairwise": decisions.pairwise(effects, rule, judge.standing),
        **(sampled.stability.tables if sampled.stability else {}),
        **({"winners": winners(effects, judge.standing.tested, rule.sign, rng)} if sampled.stability else {}),
        "variances": sampled.variances,
        "adjusted_means": means,
        **records.by_year_and_site(means, plots, rule.checks),
        **records.field_table(effects),
        **records.adjustments(effects, chains),
        **predictions.tables(effects, chains, rng),
        **_of_the_interaction(choice, effects, judge, rng),
    }
    findings.lines += decisions.findings(trait, tables["decisions"], rule, judge.standing)
    if "group_leaders" in tables:
        findings.lines[-1:-1] = group_leaders.findings(
            tables["site_groups"], tables["group_leaders"], main, rule.drop_below
        )
    findings.lines += choice.findings
    if "covariate_shares" in tables:
        findings.lines.append(explanation.findings(tables["covariate_shares"]))
    if refit and not findings.shortfall:
        tables |= sensitivity.refit(effects, main, judge, job)
        findings.lines += sensitivity.findings(tables, rule)
    findings.tables = tables | classical | {"environments": validity(trial, model, classical)} | findings.tables
    return findings


def _of_the_interaction(choice: Choice, effects: Effects, judge: Judge, rng: np.random.Generator) -> Tables:
    tables = {} if choice.comparison is None else {"interaction_models": choice.comparison.table}
    if choice.survey is None:
        return tables
    if choice.model.covariates is not None:
        tables["covariate_shares"] = explanation.covariate_shares(choice.survey, choice.model.covariates)
    if (groups := site_groups(choice.survey)) is not None:
        tables["site_groups"] = groups
        if groups["group"].nunique() > 1:
            tables["group_leaders"] = group_leaders.leaders(effects, groups, judge, rng)
    return tables


def _decisions(
    main: pd.DataFrame, sampled: posterior.Posterior, judge: Judge, rng: np.random.Generator
) -> pd.DataFrame:
    model = sampled.effects.model
    table = pd.concat([main, sampled.values, judge.against_checks(sampled.effects, rng)], axis=1)
    table["p_stable"] = np.nan
    tested = table["genotype"].isin(model.genotypes[judge.standing.tested])
    for zone, p in sampled.stability.p_stable.items() if sampled.stability else ():
        table.loc[tested & (table["zone"] == zone), "p_stable"] = p
    table = table.join(records.raw_means(model.plots).rename("raw_mean"), on=["zone", "genotype"])
    zones = [own.sort_values("rank") for _, own in table.groupby("zone", sort=False)]
    return pd.concat(zones, ignore_index=True)[_COLUMNS]


def _remark_on_the_model(model: TrialModel, judge: Judge, trait: str, notes: Notes) -> None:
    plots, standing = model.plots, judge.standing
    for role in ("site", "year"):
        if role in plots and role not in model.interacting and len(standing.series) > 1 and plots[role].nunique() > 1:
            other = structure.confounder(plots, role, [own for own in model.interacting if own != "environment"])
            notes.add(f"{trait}: this design can't tell genotype × {role} from {other}, which stands for both.")
    if model.is_gaussian:
        scale_doubts.warn_of_the_family(plots["y"], trait, notes)
    else:
        notes.add(
            f"{trait} is modelled on {model.scale.words}, with one residual variance. Variances, stability and the "
            "field trend are on that scale, and all else is on the trait's own."
        )
    unlinked = model.genotypes[~judge.linked]
    if len(unlinked):
        notes.warn(f"{trait}: no chain of shared trials links {listing(unlinked)} with a check, so they get no advice.")
    if len(model.new_environments):
        notes.add(
            f"{trait}: {listing(model.new_environments)} have no plots. Their predictions compare the genotypes: their "
            "own means are unknown, and taken as the average environment's."
        )
    if not standing.tested.all():
        untested = listing(model.genotypes[~standing.tested])
        notes.add(f"{trait}: {untested} have no plots. They are predicted, and never released.")
    retired_checks = model.genotypes[standing.retired].intersection(judge.rule.checks)
    if len(retired_checks):
        notes.warn(f"{trait}: these checks were not grown in the last year: {listing(retired_checks)}.")
