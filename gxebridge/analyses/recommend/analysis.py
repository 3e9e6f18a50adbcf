"""From a trial to a release decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses import common, mixed
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.recommend import design, thresholds
from gxebridge.analyses.recommend.model import Model
from gxebridge.analyses.recommend.one_trait import analyse
from gxebridge.analyses.recommend.rule import Rule
from gxebridge.analyses.recommend.scales import SCALES
from gxebridge.analyses.recommend.thresholds import Limits
from gxebridge.analyses.relatives import relatives_of
from gxebridge.analyses.sampling import Sampling
from gxebridge.backends import scripts
from gxebridge.errors import InputError, check_between, check_choice, check_count
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.trials.trial import Trial


@Reads(
    columns=("at_least", "at_most", "total"),
    traits=("lower",),
    files=("pedigree", "kinship", "markers"),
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
    check_choice("residual", residual, ("auto", "environment", "pooled"))
    check_choice("family", family, tuple(SCALES))
    if sampling is not None and getattr(sampling, "protocol", None):
        raise InputError("recommend follows no paper, so it has no protocol. Leave that out.")
    limits = thresholds.limits_of(at_least, at_most)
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
    prepared = design.prepare(trial, traits, [limit.trait for limit in limits], family, total, notes)
    relatives = relatives_of(prepared.genotypes, notes, pedigree=pedigree, matrix=kinship, markers=markers)
    models = {
        trait: Model(
            own.plots,
            relatives.genotypes,
            pooled=residual == "pooled",
            kinship=relatives.kinship,
            by_markers=markers is not None,
            scale=own.scale,
        )
        for trait, own in prepared.traits.items()
    }
    if residual == "auto":
        # With the interaction in the error, environments that disagree with the majority would pass for noisy ones.
        models = {trait: replace(own, pooled=own.confounds_interaction) for trait, own in models.items()}
    lowered = common.known_names(lower, [*prepared.to_decide, *prepared.failed], "is to be lowered", "traits analysed")
    check = common.checks_of(trial, check, prepared.with_every_trait, notes)
    rules = {trait: _for_a_trait(rule, check, trait, models[trait], trait in lowered) for trait in prepared.to_decide}
    checks = next(iter(rules.values())).checks
    design.warn_of_years(trial, notes)

    job = Job(sampling, seed, backend, notes)
    chances = thresholds.chances(limits, models, checks, job)
    of_limits = chances.findings

    def decide(trait: str, own: Rule) -> Findings:
        return analyse(trial, trait, models[trait], own, chances, job, refit=bool(sensitivity))

    findings, failed = common.each_trait(rules, decide, notes)
    only_the_table = Findings({name: table for name, table in of_limits.tables.items() if name == "thresholds"})
    for position, own in enumerate(findings.values()):
        own.include(only_the_table if position else of_limits)
    options = {name: getattr(rule, name) for name in ("top", "margin", "release_at", "drop_below", "min_years", "keep")}
    options |= {"check": checks, "lower": lowered, "family": family, "residual": residual}
    options |= {"thresholds": [[limit.trait, limit.sign, limit.relative_to or limit.amount] for limit in limits]}
    options |= {"kinship": relatives.source, "sensitivity": bool(sensitivity)}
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


def _for_a_trait(rule: Rule, check: Sequence[str], trait: str, model: Model, lowered: bool) -> Rule:
    known = list(model.plots["genotype"].cat.categories)
    checks = common.known_names(check, known, "is named as a check", f"genotypes with values of {trait!r}")
    if rule.top >= len(known):
        raise InputError(f"All {len(known)} genotypes would be in the top {rule.top}. Lower --top.")
    if rule.keep is not None and rule.keep > len(known) - len(checks):
        raise InputError(f"There are {len(known) - len(checks)} entries, so {rule.keep} can't advance. Lower --keep.")
    if not checks and rule.margin:
        raise InputError("The margin is over the best check, and none was named. Add --check.")
    return replace(rule, checks=checks, sign=-1 if lowered else 1)
