"""Robust Bayesian correlations between traits, and between treatments."""

import zlib
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from gxebridge.analyses import common, own_fit, units
from gxebridge.analyses.correlations import pairs
from gxebridge.analyses.correlations.fit import CorrelationFit
from gxebridge.analyses.job import Attempt, Drawn, Findings, Job
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.wording import interval, number
from gxebridge.backends import dispatch, scripts
from gxebridge.errors import InputError, check_choice, listing
from gxebridge.models.covariation import CORRELATION_PARAMETERS, CorrelationModel
from gxebridge.models.run import Run
from gxebridge.numerics.estimates import ESTIMATE
from gxebridge.results.draws import estimate_table, is_established
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial

PAPER = Run(chains=1, draws=9000, warmup=10_000, thin=10, seed=0)
PRIORS = (
    "Those of BayesianFirstAid. ρ is uniform, and ν − 1 is exponential with mean 29. With m₋ and m₊ the smaller and "
    "larger median absolute deviation, each σ is uniform from m₋/1000 to 1000·m₊, and each μ is normal about the "
    "trimmed mean with SD 1000·m₊."
)


class _Wanted(NamedTuple):
    """One correlation: the table it goes in, its fit's name, its row's keys, and its two columns of values."""

    table: str
    name: str
    keys: dict[str, str]
    values: pd.DataFrame


def correlations(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    unit: str = "plot",
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """Correlate each pair of traits under each treatment, and the treatments within each environment.

    The model is the bivariate Student t of Bååth's BayesianFirstAid, which outliers sway little, as used by Zeffa
    et al. (2020), Front Plant Sci 11:1168. Each correlation uses its complete pairs.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    unit
        "plot" correlates plots, as the paper seems to; "genotype" correlates genotype means.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        With the table `correlations` and, given a treatment, `between_treatments`. If plots of several environments are
        correlated, `genotype_correlations` has the same for genotype means, which are what a breeder selects on.

    Examples
    --------
    >>> coffee = gx.examples.simulate_coffee().trial
    >>> result = gx.correlations(coffee, ["productivity", "vigour"], seed=1, backend="pymc")
    >>> result.tables["genotype_correlations"][["x", "y", "n", "established"]].to_numpy().tolist()
    [['productivity', 'vigour', 30, True]]
    """
    check_choice("unit", unit, units.UNITS)
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    wanted = (
        _between_traits("correlations", units.side_by_side(trial, by_trait, unit, notes)) if len(by_trait) > 1 else []
    )
    if wanted and unit == "plot" and units.spans_environments(by_trait):
        try:
            means = units.side_by_side(trial, by_trait, "genotype", notes)
            wanted += _between_traits("genotype_correlations", means, " (genotype means)")
        except InputError as error:
            notes.warn(f"There are no correlations of genotype means. {error}")
    for trait, plots in by_trait.items():
        for environment, x, y, table in pairs.between_treatments(plots, unit) if "treatment" in plots else ():
            keys = {"trait": trait, "environment": environment, "x": x, "y": y}
            wanted.append(_Wanted("between_treatments", f"{trait} in {environment}, {x} with {y}", keys, table))
    if not wanted:
        raise InputError("A correlation needs two traits, or two treatments in one environment. Add a --trait.")
    reasons = {name: pairs.obstacle(table.dropna().to_numpy()) for _, name, _, table in wanted}
    obstacles = {name: why for name, why in reasons.items() if why}
    if len(obstacles) == len(wanted):
        raise InputError("No correlation can be estimated. For {}, {}.".format(*next(iter(obstacles.items()))))
    for name, why in obstacles.items():
        notes.warn(f"The correlation of {name} is left out: {why}.")
    job = Job(sampling, seed, backend, notes)
    findings = Findings()
    for kind, name, keys, table in wanted:
        if name not in obstacles:
            data = table.dropna().set_axis(["x", "y"], axis=1).sort_values(["x", "y"]).reset_index(drop=True)
            row = pd.DataFrame([keys | _correlation(findings, name, data, job) | {"n": len(data)}])
            findings.append(kind, row.assign(established=is_established(row)))
    findings.lines += _findings(findings.tables)
    preamble = own_fit.preamble_of(CorrelationFit)
    return job.result(
        "correlations", trial, findings, preamble=preamble, priors=PRIORS, options={"unit": unit}, traits=list(by_trait)
    )


def _between_traits(table: str, by_treatment: dict[str, pd.DataFrame], suffix: str = "") -> list[_Wanted]:
    wanted = []
    for level, values in by_treatment.items():
        for x, y in combinations(values, 2):
            name = f"{x} with {y}" + ("" if level == units.ALL else f", {level}") + suffix
            wanted.append(_Wanted(table, name, {"treatment": level, "x": x, "y": y}, values[[x, y]]))
    return wanted


def _correlation(findings: Findings, name: str, data: pd.DataFrame, job: Job) -> dict[str, float]:
    model = CorrelationModel(data.to_numpy())
    names = list(CORRELATION_PARAMETERS)
    r = pairs.exact(model.pairs)
    if r is not None:
        job.notes.add(f"{name}: one is a linear function of the other, so the correlation is exactly {r:g}.")
        return dict(zip(ESTIMATE, (r, 0.0, r, r, r, np.nan, np.nan), strict=True))
    key = zlib.crc32(name.encode())  # a pair's draws don't depend on which other traits were asked for

    def draw(attempt: Attempt) -> Drawn:
        runs = {
            on: attempt.run(sweeps * attempt.ess, PAPER, len(names), key) for on, sweeps in (("r", 2.5), ("pymc", 1.6))
        }
        sampled = dispatch.sample_own(model, runs[attempt.backend], attempt.backend, name)
        call = {"title": f"Correlation of {name}", "section": scripts.covariation_section(model, names, runs["r"])}
        made = {"backend": attempt.backend, "priors": PRIORS, "seed": job.seed}
        fit = own_fit.fit_of(CorrelationFit, sampled, names, data, call, made)
        rho = fit.draws[["rho"]]
        section = own_fit.kept_in_script(name, call["section"])
        return Drawn(fit, estimate_table(sampled.values[:1], ["rho"]), rho, rho, section)

    return job.posterior(findings, name, draw, 1).estimates.iloc[0].to_dict()


def _trait_findings(table: pd.DataFrame) -> list[str]:
    lines = []
    for level, own in table.groupby("treatment", sort=False):
        clear = own[own["established"]].sort_values("median", key=np.abs, ascending=False)
        strongest = [f"{row.x} with {row.y} ({number(row.median, '.2f')})" for row in clear.itertuples()]
        text = f"{len(clear)} of {len(own)} correlations between traits have an interval that leaves out zero"
        text += f". From the strongest: {listing(strongest, 4, quote=False)}." if strongest else "."
        if len(own) == 1:
            row = own.iloc[0]
            text = f"{row['x']} correlates with {row['y']} at {interval(row, '.2f')}."
        lines.append(text if level == units.ALL else f"Under {level}, {text}")
    return lines


def _findings(tables: common.Tables) -> list[str]:
    lines = []
    if "genotype_correlations" in tables:
        lines.append("Between genotype means, which are what a breeder selects on:")
        lines += _trait_findings(tables["genotype_correlations"])
        if "correlations" in tables:
            lines.append("Between plots, where differences between environments count too. Do not select on these:")
    if "correlations" in tables:
        lines += _trait_findings(tables["correlations"])
    for trait, own in (
        tables["between_treatments"].groupby("trait", sort=False) if "between_treatments" in tables else ()
    ):
        low, high = (number(value, ".2f") for value in (own["median"].min(), own["median"].max()))
        lines.append(
            f"{trait}: within an environment, the treatments correlate from {low} to {high}; "
            f"{own['established'].sum()} of {len(own)} intervals leave out zero."
        )
    return lines
