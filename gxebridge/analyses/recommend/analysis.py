"""From a trial to a release decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses import common, mixed
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.limits import Limits, limits_of
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.recommend import inputs, scope, thresholds
from gxebridge.analyses.recommend.choice import choose
from gxebridge.analyses.recommend.one_trait import analyse
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.trial_model.options import RELATIVES, Options
from gxebridge.analyses.trial_model.patterns import COVARIATES, INTERACTIONS
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.analyses.trial_model.scales import SCALES
from gxebridge.backends import scripts
from gxebridge.errors import InputError, check_between, check_choice, check_count
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.trials.trial import Trial


@Reads(
    columns=("at_least", "at_most", "total", "adjust_for", "standard_error"),
    traits=("lower",),
    files=(*RELATIVES, "covariates"),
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
    min_years: int = 2,
    keep: int | None = None,
    at_least: Limits | None = None,
    at_most: Limits | None = None,
    lower: str | Sequence[str] | None = None,
    family: str = "gaussian",
    total: str | int | None = None,
    residual: str = "auto",
    interaction: str = "auto",
    covariates: pd.DataFrame | PathLike | None = None,
    adjust_for: str | Sequence[str] | None = None,
    field: str = "auto",
    standard_error: str | None = None,
    zone_weights: Mapping[str, float] | None = None,
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    markers: pd.DataFrame | PathLike | None = None,
    sensitivity: bool = True,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Decide which genotypes to release, retest or drop, or which to advance, in each zone and overall.

    Environments are fixed. The genotypes are random, and so are their interactions with zone, site, year and
    environment, the blocks and the field trend, as far as the trial has those. A genotype's value in a zone is the mean
    of that zone's environments, plus its own effect and its interaction with the zone. Probabilities are shares of
    draws.

    Parameters
    ----------
    trial
        One field, or a series of them.
    traits
        The traits to decide on, each on its own.
    top
        The size of the group in "the probability of being in the top" and "among the most stable".
    check, margin
        The cultivars to beat, and by how many percent of the best of them. By default, those that the file marks
        as checks. Without checks or `keep` there is only a ranking.
    release_at, drop_below
        Release needs this probability of beating the best check and of meeting each threshold. Under `drop_below`
        for any of them, a genotype is dropped.
    min_years
        How many years of trials a release needs. Where the data name no years, each trial may be one.
    keep
        For an early stage: advance so many entries, in place of the rule for release.
    at_least, at_most
        Thresholds on other traits: {"protein": 11.5}, or relative to the checks' mean, "95%" or "checks+2".
    lower
        Those of `traits` in which less is better.
    family, total
        How `traits` are distributed: "gaussian"; "poisson" for counts; "binomial" for counts out of `total`, a column
        or a number; "ordinal" for scores; "proportion" for shares or percentages that were not counted.
    residual
        For a Gaussian trait, "environment" gives each environment its own error variance, and "pooled" gives all one.
        "auto" takes the first, unless the interaction can't be told from error, as in a table of means.
    interaction
        "simple" takes the interaction for noise. Part of it follows the environment's mean under "slopes", a few pooled
        factors under "factors", and the covariates under "covariates". "auto" leaves "simple" only for a model that
        clearly predicts hidden cells better.
    covariates
        A table or file with a row for each environment: the trial's columns that name it, and numbers. Environments
        that have no plots are predicted, about the mean of those that have.
    adjust_for
        Columns of the plots, such as weeds or stand, on which the traits are regressed within each environment.
    field
        The trend along rows and columns: "spline", "ar1" for AR1 × AR1 with a nugget, or "none". "auto" is "spline".
    standard_error
        For a table of means of one Gaussian trait, the column that holds each mean's.
    zone_weights
        Each zone's weight in the overall value, such as its area. By default they weigh alike.
    pedigree, kinship, markers
        A table of individual, dam and sire; a relationship matrix; or marker calls, as `gxebridge.kinship` takes them.
        Each may be a file. Genotypes that are there but not in the trial are predicted. Markers relate the
        interactions too, and so predict each line where it was not grown.
    sensitivity
        Fit again with the other residual model, with another prior, and without each year, site or environment.
    sampling
        How precisely to sample.
    seed
        For repeatable draws.
    backend
        "pymc", "r", or "both" to crosscheck them. "auto" is PyMC.

    Returns
    -------
    Result
        Its table `decisions` has each genotype's value, probabilities, decision and the reason for it.

    Examples
    --------
    >>> result = gx.recommend(gx.examples.barley(), "yield", check="Manchuria", residual="pooled", backend="pymc")
    >>> result.tables["decisions"].set_index("genotype").loc["Manchuria", "decision"]
    'check'
    """
    of_the_model = Options(
        adjust_for=adjust_for,
        field=field,
        residual=residual,
        pedigree=pedigree,
        kinship=kinship,
        markers=markers,
        standard_error=standard_error,
        family=family,
        total=total,
    )
    check_choice("interaction", interaction, ("auto", *INTERACTIONS))
    if (interaction == COVARIATES) and covariates is None:
        raise InputError("The interaction 'covariates' needs their table: give it with --covariates.")
    if standard_error is not None and (family != "gaussian" or len(common.as_list(traits)) > 1):
        raise InputError("Standard errors are for one Gaussian trait at a time.")
    if sampling is not None and getattr(sampling, "protocol", None):
        raise InputError("recommend follows no paper, so it has no protocol. Leave that out.")
    limits = limits_of(at_least, at_most)
    rule = Rule(
        top=check_count("top", top),
        margin=margin and check_between("margin", margin, -100, np.inf),
        release_at=check_between("release_at", release_at, 0, 1),
        drop_below=drop_below and check_between("drop_below", drop_below, 0, release_at),
        min_years=check_count("min_years", min_years),
        keep=None if keep is None else check_count("keep", keep),
        thresholds=[str(limit) for limit in limits],
    )
    notes = Notes()
    of_environments, places = (None, None) if covariates is None else inputs.environment_covariates(trial, covariates)
    weights = inputs.weights_of_zones(trial, zone_weights)
    prepared = trial_models(trial, traits, of_the_model, notes, limited=[limit.trait for limit in limits])
    models = {
        trait: replace(
            model,
            may_covary_freely=True,
            covariates=None if of_environments is None else inputs.for_these_plots(of_environments, model.plots),
            places=places,
            zone_weights=weights,
        )
        for trait, model in prepared.by_trait.items()
    }
    for trait, model in models.items():
        scope.warn_of_environments(model, trait, notes)
    lowered = common.known_names(lower, [*prepared.analysed, *prepared.failed], "is to be lowered", "traits analysed")
    with_every_trait = set.intersection(*(set(models[trait].plots["genotype"]) for trait in prepared.analysed))
    check = common.checks_of(trial, check, with_every_trait, notes)
    rules = {trait: _for_a_trait(rule, check, trait, models[trait], trait in lowered) for trait in prepared.analysed}
    checks = next(iter(rules.values())).checks
    scope.warn_of_years(trial, notes)

    job = Job(sampling, seed, backend, notes)
    chances = thresholds.chances(limits, models, checks, job)
    of_limits = chances.findings

    def decide(trait: str, own: Rule) -> Findings:
        choice = choose(models[trait], interaction, residual, job.backend, trait, notes)
        return analyse(trial, trait, choice, own, chances, job, refit=bool(sensitivity))

    findings, failed = common.each_trait(rules, decide, notes)
    only_the_table = Findings({name: table for name, table in of_limits.tables.items() if name == "thresholds"})
    for position, own in enumerate(findings.values()):
        own.include(only_the_table if position else of_limits)
    options = {name: getattr(rule, name) for name in ("top", "margin", "release_at", "drop_below", "min_years", "keep")}
    options |= {"check": checks, "lower": lowered, "family": family, **prepared.options}
    options |= {"thresholds": [[limit.trait, limit.sign, limit.relative_to or limit.amount] for limit in limits]}
    options |= {"interaction": interaction, "covariates": None if of_environments is None else list(of_environments)}
    options |= {"standard_error": standard_error, "zone_weights": weights, "sensitivity": bool(sensitivity)}
    priors = mixed.PRIORS if SCALES[family].in_mcmcglmm == "gaussian" else mixed.LATENT_PRIORS
    return job.result(
        "recommend",
        trial,
        findings,
        preamble=scripts.MIXED_PREAMBLE,
        priors=priors,
        options=options,
        failed=failed | prepared.failed,
    )


def _for_a_trait(rule: Rule, check: Sequence[str], trait: str, model: TrialModel, lowered: bool) -> Rule:
    known = list(model.plots["genotype"].cat.categories)
    checks = common.known_names(check, known, "is named as a check", f"genotypes with values of {trait!r}")
    if rule.top >= len(known):
        raise InputError(f"All {len(known)} genotypes would be in the top {rule.top}. Lower --top.")
    if rule.keep is not None and rule.keep > len(known) - len(checks):
        raise InputError(f"There are {len(known) - len(checks)} entries, so {rule.keep} can't advance. Lower --keep.")
    if not checks and rule.margin:
        raise InputError("The margin is over the best check, and none was named. Add --check.")
    return replace(rule, checks=checks, sign=-1 if lowered else 1)
