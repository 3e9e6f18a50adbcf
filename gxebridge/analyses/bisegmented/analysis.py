"""Which genotypes suit good environments, poor ones or all, and how predictably?"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from gxebridge.analyses import anova, common
from gxebridge.analyses.bisegmented import classes, comparison, posterior, priors, script
from gxebridge.analyses.bisegmented.fit import StabilityFit, section_of
from gxebridge.analyses.bisegmented.means import SEGMENTS, Means, means_of
from gxebridge.analyses.bisegmented.tables import tables_of
from gxebridge.analyses.common import Tables
from gxebridge.analyses.sampling import Sampling, checked, no_conclusion, on_both, shortfall
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.errors import InputError, check_between, check_choice, listing
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes, provenance
from gxebridge.results.result import Result
from gxebridge.support.seeds import choose_seed
from gxebridge.trials.trial import Trial
from gxebridge.validation.crosscheck import crosscheck


def bisegmented(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    prior: str = "scaled",
    earlier: Trial | Result | pd.DataFrame | None = None,
    compare_priors: bool = False,
    model: str = "bisegmented",
    error_variance: float | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Regress each genotype's environment means on the environmental index I, with two slopes.

    Y = b0 + b1·I + b2·T(I) + e (Cruz, Torres & Vencovsky 1989), in the Bayesian form of Scientific Reports 12
    (2022), doi:10.1038/s41598-022-15190-x. b1 is the response to poor environments and b1 + b2 to good ones.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    prior
        "scaled": the paper's vague prior, made free of units. "paper": that prior literally, which suits values
        near 100. "frequentist": centred on the least-squares lines of `earlier`.
    earlier
        An earlier Trial, a Result of this analysis, or a table like its table "ols".
    compare_priors
        Add the table "priors", with DIC and ten-fold cross-validation. The other tables still use `prior`.
    model
        "eberhart_russell" fits one slope, and needs only three environments.
    error_variance
        For a table of means: the error variance of one mean (MSR/r), without which there is no σ²d.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        With the tables `classes`, `coefficients`, `ols`, `cell_means` and `geweke`, and those of `anova`.

    Examples
    --------
    >>> result = gx.bisegmented(gx.examples.barley(), "yield", seed=1, backend="pymc")
    >>> result.tables["classes"].set_index("genotype").loc["Manchuria", "class"]
    'widely adapted'
    """
    check_choice("prior", prior, priors.PRIORS)
    check_choice("model", model, SEGMENTS)
    sampling = checked(sampling)
    notes = Notes()
    if earlier is not None and prior != "frequentist" and not compare_priors:
        raise InputError("An earlier trial serves the frequentist prior: add --prior frequentist or --compare-priors.")
    if sampling.protocol and sampling.chains != posterior.PAPER.chains:
        raise InputError(f"The paper's protocol has {posterior.PAPER.chains} chains, not {sampling.chains}.")

    def prepared(trait: str, plots: pd.DataFrame) -> _Subject:
        plots = common.across_environments(plots, trait, notes)
        means = means_of(plots, SEGMENTS[model], trait)
        table = None if earlier is None else priors.earlier_table(earlier, trait, means)
        return _Subject(trait, plots, means, table)

    subjects, unfit = common.each_trait(common.plots_by_trait(trial, traits, notes), prepared, notes)
    if error_variance is not None:
        error_variance = check_between("error_variance", error_variance, 0, np.inf)
        if len(subjects) + len(unfit) > 1 or next(iter(subjects.values())).means.cells["plots"].max() > 1:
            raise InputError("error_variance is for one trait in a table of means, with one row per cell.")
    job = _Job(
        prior,
        compare_priors,
        error_variance,
        sampling,
        choose_seed(seed),
        backend_of_analysis(backend, follows_paper=bool(sampling.protocol), sampler=sampling.sampler, r_has_nuts=True),
    )
    analysed, failed = common.each_trait(subjects, lambda _, subject: _analyse(subject, job, notes), notes)
    return _result(trial, analysed, job, model, unfit | failed, notes)


@dataclass(frozen=True, eq=False)
class _Subject:
    trait: str
    plots: pd.DataFrame
    means: Means
    earlier: pd.DataFrame | None


@dataclass(frozen=True)
class _Job:
    prior: str
    compare_priors: bool
    error_variance: float | None
    sampling: Sampling
    seed: int
    backend: str


@dataclass(frozen=True, eq=False)
class _Analysed:
    tables: Tables
    fits: dict[str, StabilityFit]
    lines: list[str]  # of the conclusion
    converged: bool = True


def _result(
    trial: Trial, analysed: dict[str, _Analysed], job: _Job, model: str, failed: common.Failures, notes: Notes
) -> Result:
    tables = common.stacked({trait: own.tables for trait, own in analysed.items()})
    fits: dict[str, Fit] = {name: fit for own in analysed.values() for name, fit in own.fits.items()}
    options = {
        "model": model,
        "prior": job.prior,
        "compare_priors": bool(job.compare_priors),
        "error_variance": job.error_variance,
    }
    record = common.describe(
        trial,
        list(analysed),
        backend=job.backend,
        versions={name: version for fit in fits.values() for name, version in fit.provenance["versions"].items()},
        priors=fits[next(iter(analysed))].provenance["priors"],
        seed=job.seed,
        options=options | asdict(job.sampling),
        failed=failed,
    )
    record |= common.samplers_of(fits)
    record["unconverged"] = [trait for trait, part in analysed.items() if not part.converged]
    lines = [line for own in analysed.values() for line in own.lines]
    conclusion = "\n".join(lines + common.crosscheck_sentence(tables))
    r_script = script.whole([section_of(own.fits[trait]) for trait, own in analysed.items()])
    return Result("bisegmented", conclusion, tables, fits, tuple(notes), record, r_script)


def _analyse(subject: _Subject, job: _Job, notes: Notes) -> _Analysed:
    trait = subject.trait
    means = subject.means
    backend = "r" if job.backend == "both" else job.backend
    classical, _ = anova.analyse(subject.plots, trait, job.backend, notes)
    error_ms = job.error_variance or anova.residual_mean_square(classical["anova"])
    _warn_of_design(subject, error_ms, notes)
    priors.warn_of_trouble(means, job.prior, subject.earlier, trait, notes)
    models = priors.models(means, job.prior, subject.earlier)

    def sample(on: str, ess: int) -> posterior.Posterior:
        return posterior.sample(means, models, error_ms, on, job.sampling, ess, job.seed, trait)

    def fit(sampled: posterior.Posterior, on: str) -> StabilityFit:
        origin = ", from the earlier trial" if job.prior == "frequentist" and subject.earlier is not None else ""
        stated = f"{job.prior}: {priors.PRIORS[job.prior]}{origin}"
        made = provenance(backend=on, versions=sampled.versions, priors=stated, seed=job.seed, data=subject.plots)
        runs = sampled.runs if on == "r" else posterior.first_runs(means, "r", job.sampling, job.sampling.ess, job.seed)
        call = {"trait": trait, "segments": means.segments, "settings": script.settings(models, runs)}
        for text in sampled.warnings:
            notes.warn(f"{trait}: {text}")
        return StabilityFit(
            sampled.draws, subject.plots, made | {"sampler": sampled.sampler}, tuple(sampled.warnings), call
        )

    if job.backend == "both":
        count = len(models) * (means.segments + 2)
        sampled, native, check = on_both(
            sample, lambda a, b: crosscheck(a.draws, b.draws), count, job.sampling, notes, trait
        )
        classical["crosscheck"] = pd.concat([check, classical["crosscheck"]])
        fits = {trait: fit(sampled, "r"), f"{trait} (pymc)": fit(native, "pymc")}
    else:
        sampled = sample(backend, job.sampling.ess)
        fits = {trait: fit(sampled, backend)}
    classical["environments"].insert(4, "index", means.index.to_numpy())
    tables = tables_of(means, sampled, error_ms) | classical
    if too_short := shortfall(sampled.estimates):
        verdict = no_conclusion(trait, too_short, backend)
        notes.warn(verdict)
        return _Analysed(tables, fits, [verdict], converged=False)
    lines = [f"{trait}: {anova.findings(tables)}", *classes.findings(tables["classes"], means.grand_mean)]
    if job.compare_priors:
        tables["priors"] = comparison.compare(
            subject.plots,
            means,
            subject.earlier,
            error_ms,
            used=job.prior,
            backend=backend,
            sampling=job.sampling,
            seed=job.seed,
            trait=trait,
            notes=notes,
        )
        lines.append(comparison.findings(tables["priors"], job.prior))
    return _Analysed(tables, fits, lines)


def _warn_of_design(subject: _Subject, error_ms: float, notes: Notes) -> None:
    trait = subject.trait
    means = subject.means
    if means.unfit:
        offer = " The one-slope model may fit them: --model eberhart_russell." if means.segments == 2 else ""
        notes.warn(
            f"{trait}: {listing(means.unfit)} can't be fitted and are left out; see the table 'left_out'.{offer}"
        )
    thin = [genotype for genotype, line in means.lines.items() if line.ols.df <= 2]
    if thin:
        who = "every genotype" if len(thin) == len(means.lines) else listing(thin)
        notes.warn(
            f"{trait}: so few environments leave {who} only one or two residual degrees of freedom. Posterior "
            "means, SDs and DIC then reflect the prior: read the medians."
        )
    if np.isnan(error_ms):
        notes.add(
            f"{trait}: with no replicates there is no σ²d, and stability rests on σ² and R². "
            "If you know the error variance of a mean, give it with --error-variance."
        )
    empty = means.cells["genotype"].nunique() * len(means.index) - len(means.cells)
    if empty:
        notes.add(f"{trait}: {empty} cells are empty, so the index comes from least-squares environment effects.")
