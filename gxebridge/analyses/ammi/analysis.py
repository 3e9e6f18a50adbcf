"""Bayesian AMMI, with the classical table beside it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gxebridge.analyses import anova, common, own_fit
from gxebridge.analyses.ammi import tables
from gxebridge.analyses.ammi.design import checked_model
from gxebridge.analyses.ammi.evidence import interaction_test
from gxebridge.analyses.ammi.fit import KINDS, AmmiFit
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.wording import p_text
from gxebridge.backends import dispatch, scripts
from gxebridge.errors import InputError, check_between, check_count, listing
from gxebridge.models.ammi import AmmiModel
from gxebridge.models.run import Run
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial

PAPER = Run(chains=1, draws=180_000, warmup=100_000, thin=5, seed=0)
PRIORS = (
    "Flat on the mean and on the effects of genotypes, environments and blocks, which sum to zero. Flat on the "
    "singular values, which are positive and ordered. Uniform on the singular vectors. p(σ²) ∝ 1/σ²."
)
_SWEEPS = 10  # for each effective draw of the smallest singular value


def ammi(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    axes: int | None = None,
    error_variance: float | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Describe the interaction by a few axes: y = μ + τᵢ + δⱼ + block + Σ λₖ·αᵢₖ·γⱼₖ + ε.

    The model is that of Crossa et al. (2011), Crop Sci 51:1458, as used by Zeffa et al. (2020), Front Plant Sci
    11:1168. Scores are √λ·α and √λ·γ. A genotype is stable if its intervals cover zero on the first two axes.
    A treatment multiplies the environments.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    axes
        By default all there are, which is one less than the genotypes or environments, but at most 8. In a table
        of means with no `error_variance`, as many as stand out from noise.
    error_variance
        For a table of means: the error variance of one mean. Without it, the axes left out serve as the error.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        With the tables `axes`, `effects`, `scores`, `stability`, `adaptations`, `variances` and `classical`, and those
        of `anova`.

    Examples
    --------
    >>> bean = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial
    >>> result = gx.ammi(bean, "yield", axes=2, seed=1, backend="pymc")
    >>> genotypes = result.tables["stability"].query("kind == 'genotype'")
    >>> genotypes[["level", "effect", "stable"]].shape
    (12, 3)
    """
    axes = None if axes is None else check_count("axes", axes)
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    if error_variance is not None:
        error_variance = check_between("error_variance", error_variance, 0, np.inf)
        if len(by_trait) > 1:
            raise InputError("error_variance is for one trait. Analyse the traits one at a time.")
    if "subblock" in trial.roles:
        notes.add("AMMI allows for the blocks but not the sub-blocks, whose differences count as error.")

    def prepared(trait: str, plots: pd.DataFrame) -> tuple[pd.DataFrame, AmmiModel]:
        plots = common.across_environments(plots, trait, notes).drop(columns="subblock", errors="ignore")
        return plots, checked_model(plots, trait, axes, error_variance, notes)

    subjects, unfit = common.each_trait(by_trait, prepared, notes)
    job = Job(sampling, seed, backend, notes)
    findings, failed = common.each_trait(subjects, lambda trait, own: _analyse(trait, *own, job), notes)
    preamble = own_fit.preamble_of(AmmiFit)
    options = {"axes": axes, "error_variance": error_variance}
    return job.result("ammi", trial, findings, preamble=preamble, priors=PRIORS, options=options, failed=unfit | failed)


def _analyse(trait: str, plots: pd.DataFrame, model: AmmiModel, job: Job) -> Findings:
    classical, versions = anova.analyse(plots, trait, job.backend, job.notes)
    findings = Findings({name: classical.pop(name) for name in ["crosscheck"] if name in classical}, versions=versions)
    names = model.names(*(list(plots[kind].cat.categories) for kind in KINDS))

    def draw(attempt: Attempt) -> Drawn:
        run = attempt.run(_SWEEPS * attempt.ess * (1 if model.counts.all() else 2), PAPER, model.size)
        sampled = dispatch.sample_own(model, run, attempt.backend, f"{trait} on {attempt.backend}")
        call = {"title": f"AMMI of {trait}", "section": scripts.ammi_section(model, plots, run)}
        settings = {"axes": model.axes, "error_variance": model.error_variance}
        made = {"backend": attempt.backend, "priors": PRIORS, "seed": job.seed}
        fit = own_fit.fit_of(AmmiFit, sampled, names, plots, call | settings, made)
        watched = ["mean", *([] if model.error_variance else ["sigma2"]), *names[model.parts["singular_value"]]]
        compared = fit.draws
        if job.backend == "both" and model.axes > 1:
            compared = compared.assign(**{name: own.ravel() for name, own in tables.shares(fit).items()})
        section = own_fit.kept_in_script(trait, call["section"])
        return Drawn(fit, tables.all_estimates(fit), compared, fit.draws[watched], section)

    drawn = job.posterior(findings, trait, draw, model.size)
    assert isinstance(drawn.fit, AmmiFit)
    p, interacts = interaction_test(model, classical["anova"])
    if not interacts:
        job.notes.warn(
            f"{trait}: no genotype × environment interaction was detected ({p_text(p)}), so the axes may "
            "describe only noise. Choose among the genotypes by their main effects."
        )
    findings.tables |= tables.tables_of(drawn.fit, drawn.estimates, interacts=interacts)
    findings.tables |= {"classical": tables.classical(model, classical["anova"])} | classical
    _remark_on_the_reading(trait, model, findings.tables, job.notes)
    verdict = f"The interaction {'stands' if interacts else 'does not clearly stand'} out from noise ({p_text(p)})."
    findings.lines += [f"{trait}: {anova.findings(classical, verdict)}", *tables.findings(findings.tables)]
    return findings


def _remark_on_the_reading(trait: str, model: AmmiModel, reported: common.Tables, notes: Notes) -> None:
    if model.axes < min(model.shape) - 1:
        held = reported["classical"]["share"].dropna().iloc[: model.axes].sum()
        notes.add(
            f"{trait}: shares are of the fitted axes, which by least squares hold {held:.0%} of the interaction. "
            "The rest counts as error."
        )
    genotypes = reported["stability"].query("kind == 'genotype'")
    doubtful = genotypes.loc[genotypes["stable"] & (genotypes["clear_interactions"] > 0), "level"]
    if len(doubtful):
        notes.add(
            f"{trait}: {listing(doubtful)} pass the rule for stability, yet clearly interact with some environment. "
            "The rule sees two axes only, and passes too many where axes are of similar size. See 'adaptations'."
        )
