"""Compare mixed models with and without each interaction."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.analyses import common, mixed
from gxebridge.analyses.interactions import design
from gxebridge.analyses.interactions.means import Means
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.wording import interval
from gxebridge.backends import scripts
from gxebridge.errors import listing
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.run import Run
from gxebridge.results.draws import draws_array, draws_table, estimate_table, is_established
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial

PAPER = Run(chains=1, draws=100_000, warmup=500_000, thin=5, seed=0)
SIGNIFICANT, HIGHLY = 5, 10  # gaps in DIC
_DIC_ERROR = 1.0  # the Monte Carlo error aimed for, as far as eight times the asked ESS allows
_SWEEPS = 18  # of MCMCglmm, for each effective draw of a small variance


def interactions(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Ask by DIC which interactions the data need, as Zeffa et al. (2020), Front Plant Sci 11:1168, do.

    Environment × treatment is fixed; genotype and block are random. That is the model `additive`.
    `gen_treatment` adds genotype × treatment, `gen_environment` adds genotype × environment, and `full` adds both
    and the three-way interaction. Without a treatment, `gen_environment` is compared with `additive`.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        With the tables `dic`, `variances`, `treatment_means` and `genotype_means` and, given a treatment,
        `treatment_differences` and `genotype_differences`.

    Examples
    --------
    >>> bean = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial
    >>> result = gx.interactions(bean, "yield", sampling=gx.Sampling(ess=200), seed=1, backend="pymc")
    >>> result.tables["dic"]["model"].tolist()
    ['full', 'gen_treatment', 'gen_environment', 'additive']
    """
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    plots, unfit = common.each_trait(by_trait, lambda trait, rows: design.prepared(rows, trait, notes), notes)
    models, unmodelled = common.each_trait(plots, lambda trait, rows: design.models(rows, trait, notes), notes)
    plots = {trait: plots[trait] for trait in models}
    job = Job(sampling, seed, backend, notes)
    findings, failed = common.each_trait(plots, lambda trait, own: _analyse(trait, own, models[trait], job), notes)
    failed |= unfit | unmodelled
    return job.result(
        "interactions", trial, findings, preamble=scripts.MIXED_PREAMBLE, priors=mixed.PRIORS, options={}, failed=failed
    )


def _analyse(trait: str, plots: pd.DataFrame, models: dict[str, list[Term]], job: Job) -> Findings:
    means = Means(plots, next(iter(models.values())))
    findings = Findings(scripts=[scripts.mixed_data_section(means.model)])
    dics = []
    variances = []
    for key, (name, terms) in enumerate(models.items()):
        drawn = _model(findings, f"{trait}: {name}", mixed.model_of(plots, design.FIXED, terms), job, key)
        dic = drawn.derived
        dics.append({"model": name, "dic": dic["value"], "pd": dic["pd"], "mcse": dic["mcse"]})
        variances.append(drawn.estimates.reset_index(names="component").assign(model=name))
    table = pd.DataFrame(dics).assign(delta=lambda t: t["dic"] - t["dic"].min())
    findings.tables["dic"] = table.assign(gap=table["delta"].map(_gap))
    table = pd.concat(variances, ignore_index=True)
    findings.tables["variances"] = table[["model", *table.columns.drop("model")]]
    _means(findings, f"{trait}: means", means, job, len(models))
    if {"environment", "treatment"} <= set(plots):
        incomplete = plots["environment"].cat.categories.difference(design.complete_environments(plots))
        if len(incomplete):
            job.notes.add(
                f"{trait}: the means leave out the environments that lack a treatment: {listing(incomplete)}."
            )
    findings.lines += [f"{trait}: {_verdict(findings.tables, models)}", *_differences(findings)]
    return findings


def _effect_count(model: MixedModel) -> int:
    return len(model.design.names) + sum(layout.count for layout in model.layouts.values())


def _model(findings: Findings, name: str, model: MixedModel, job: Job, key: int) -> Drawn:
    components = [*(term.label for term in model.terms), "residual"]
    # The deviance has a variance of at most about twice the number of effects, and DIC's error is 2·SD/√ESS.
    for_dic = min(8 * _effect_count(model) / _DIC_ERROR**2, 8 * job.sampling.ess)

    def run(attempt: Attempt, backend: str) -> Run:
        sweeps = max(_SWEEPS * attempt.ess, 3 * for_dic) if backend == "r" else max(1.6 * attempt.ess, for_dic)
        quantities = len(model.design.names) + len(components)
        return attempt.run(sweeps, PAPER, quantities, key, most_thin=3 if backend == "r" else 1)

    def draw(attempt: Attempt) -> Drawn:
        fitted = mixed.fit(model, run(attempt, attempt.backend), attempt.backend)
        variances = fitted.fit.VCV.set_axis(components, axis=1)
        section = scripts.mixed_section(model, run(attempt, "r"), name)
        return Drawn(fitted.fit, estimate_table(*draws_array(variances)), fitted.fit, variances, section, fitted.dic)

    return job.posterior(findings, name, draw, len(components))


def _means(findings: Findings, name: str, means: Means, job: Job, key: int) -> None:
    """The effects come from a run of their own: they mix fast, and a long run's would not fit in memory."""

    def run(attempt: Attempt, backend: str) -> Run:
        sweeps, most_thin = (2 * attempt.ess, 1000) if backend == "r" else (1.4 * attempt.ess, 1)
        lengths = attempt.run(sweeps, None, _effect_count(means.model), key, most_thin=most_thin)
        return replace(lengths, keep_effects=True)

    def draw(attempt: Attempt) -> Drawn:
        fitted = mixed.fit(means.model, run(attempt, attempt.backend), attempt.backend)
        values = means.draws(fitted.draws, np.random.default_rng(job.seed)).reshape(
            -1, *fitted.fit.draws.index.levshape
        )
        names = list(means.rows.index)
        section = scripts.mixed_section(means.model, run(attempt, "r"), name)
        return Drawn(fitted.fit, estimate_table(values, names), draws_table(values, names), None, section)

    estimates = means.rows.join(job.posterior(findings, name, draw, len(means.rows)).estimates)
    for label in (name, f"{name} (pymc)"):  # thousands of effects would swell the saved result
        findings.fits.pop(label, None)
    for table, own in estimates.groupby("table", sort=False):
        own = own.drop(columns=["table"] if table.startswith("genotype") else ["table", "genotype"])
        if table.endswith("differences"):
            own = own.rename(columns={"treatment": "contrast"}).assign(established=is_established(own))
        findings.tables[table] = own.reset_index(drop=True)


def _gap(delta: float) -> str:
    if delta < SIGNIFICANT:
        return "not significant" if delta else "best"
    return "significant" if delta <= HIGHLY else "highly significant"


def _verdict(tables: common.Tables, models: dict[str, list[Term]]) -> str:
    """Of the models within the threshold of the best, the simplest is all that the data call for."""
    rows = tables["dic"].set_index("model")
    best = rows["dic"].idxmin()
    near = rows.index[rows["delta"] < SIGNIFICANT]
    chosen = min(near, key=lambda name: (len(models[name]), rows["dic"][name]))
    interactions = [term.label for term in models[chosen] if len(term.factors) > 1]
    needed = [label.replace(":", " × ") for label in interactions]
    text = f"DIC favours the model {chosen} ({', '.join(needed) or 'no interaction'})"
    if chosen == best:
        second = rows.drop(best).sort_values("dic").iloc[0]
        text += f", which is {second['delta']:.1f} below {second.name}: {second['gap']}."
    else:
        text += f": the larger {best} is lower by only {rows['delta'][chosen]:.1f}, which is not significant."
    # DIC is generous to random terms, so a term that it favours may still be absent.
    own = tables["variances"].query("model == @chosen").set_index("component")
    faint = [term for term in interactions if own["lower"][term] < 0.01 * own["upper"][term]]
    if faint:
        text += f" The variance of {listing(faint, quote=False).replace(':', ' × ')} may be close to zero."
    simpler = [name for name in rows.index if len(models[name]) < len(models[best])]
    for name in simpler:
        if abs(rows["delta"][name] - SIGNIFICANT) < 2 * math.hypot(rows["mcse"][name], rows["mcse"][best]):
            return f"{text} The gap to {name} is within Monte Carlo error of the threshold, {SIGNIFICANT}: raise --ess."
    return text


def _differences(findings: Findings) -> list[str]:
    table = findings.tables.get("treatment_differences", pd.DataFrame()).head(6)
    return [f"Treatments, {row['contrast']}: {interval(row, ',.3g')}." for _, row in table.iterrows()]
