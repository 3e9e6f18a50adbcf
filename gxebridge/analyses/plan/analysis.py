"""From a past series to next year's network of trials."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd

from gxebridge.analyses import common, mixed
from gxebridge.analyses.job import Findings, Job
from gxebridge.analyses.plan import components, findings, networks, sites
from gxebridge.analyses.plan.networks import Costs
from gxebridge.analyses.plan.past import ONE_YEAR, Past, past_of
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.analyses.trial_model.cohorts import dated
from gxebridge.analyses.trial_model.options import RELATIVES, Options
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.backends import scripts
from gxebridge.errors import InputError, check_between, check_choice, check_count
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.trials.trial import Trial, book_of

_FIRST_COLUMNS = [*networks.SIZES, "heritability", "gain", "cost"]


@dataclass(frozen=True)
class _Brief:
    """Without `costs`, a network costs its number of plots."""

    costs: Costs | None
    budget: float | None
    entries: int | None
    fraction: float


@Reads(columns=("adjust_for",), files=RELATIVES)
def plan(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    costs: Mapping[str, float] | None = None,
    budget: float | None = None,
    entries: int | None = None,
    fraction: float = 0.1,
    adjust_for: str | Sequence[str] | None = None,
    field: str = "auto",
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    markers: pd.DataFrame | PathLike | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """What each number of sites, years and replicates would reveal and gain, judging by a past series.

    The variances are those of `recommend`'s model with one error variance, and their uncertainty is carried through.
    The genetic trend is taken out of them, as selection is among one year's entries.

    Parameters
    ----------
    trial
        A series of two years or more, at several sites.
    traits
        The column or columns to plan for, each on its own.
    costs
        Of a "plot", of a "site" in one year beside its plots, and of a "year" beside its sites. Any that is left out is
        0. By default a network costs its number of plots.
    budget
        The most that the testing of one cohort may cost, over all its years. The best networks within it are named.
    entries
        How many genotypes each trial will have. By default, as many as in the series' last year.
    fraction
        The share of the entries that selection keeps.
    adjust_for, field, pedigree, kinship, markers
        As in `recommend`.
    sampling
        How precisely to sample.
    seed
        For repeatable draws.
    backend
        "pymc", "r", or "both" to crosscheck them. "auto" is PyMC.

    Returns
    -------
    Result
        With the tables `networks`, `sites`, `variances` and, given a budget, `best`.

    Examples
    --------
    >>> result = gx.plan(gx.examples.barley(), "yield", sampling=gx.Sampling(ess=200), seed=1)
    >>> result.tables["networks"].query("sites == 6 and years == 2")["cost"].tolist()
    [120.0]
    """
    if checked(sampling).protocol:
        raise InputError("plan follows no paper, so it has no protocol. Leave that out.")
    brief = _Brief(
        _costs_of(costs),
        None if budget is None else check_between("budget", budget, 0, math.inf),
        None if entries is None else check_count("entries", entries, least=2),
        check_between("fraction", fraction, 0, 1),
    )
    options = Options(adjust_for=adjust_for, field=field, pedigree=pedigree, kinship=kinship, markers=markers)
    roles = book_of(trial).roles
    if "year" not in roles:
        raise InputError(f"The data name no year, so they count as one. {ONE_YEAR} Name the years with --year.")
    if "treatment" in roles:
        raise InputError("A network is planned for one treatment at a time. Split the trial by it, with --by.")
    notes = Notes()
    models = trial_models(trial, traits, options, notes)
    pasts, unfit = common.each_trait(models.by_trait, lambda trait, model: past_of(trait, model, notes), notes)
    job = Job(sampling, seed, backend, notes)
    found, failed = common.each_trait(pasts, lambda trait, past: _analyse(trait, past, brief, job), notes)
    return job.result(
        "plan",
        trial,
        found,
        preamble=scripts.MIXED_PREAMBLE,
        priors=mixed.PRIORS,
        options=asdict(brief) | models.options,
        failed=models.failed | unfit | failed,
    )


def _costs_of(costs: object) -> Costs | None:
    if costs is None:
        return None
    if not isinstance(costs, Mapping):
        raise InputError(f"costs must map items to amounts, as in {{'plot': 30, 'site': 2000}}, not {costs!r}.")
    amounts = {}
    for item, amount in costs.items():
        check_choice("An item of the costs", item, tuple(each.name for each in fields(Costs)))
        amounts[item] = amount and check_between(f"The cost of a {item}", amount, 0, math.inf)
    if not amounts.get("plot") and not amounts.get("site"):
        raise InputError("Give the cost of a plot or of a site. Without either, the largest network is the best.")
    return Costs(**amounts)


def _analyse(trait: str, past: Past, brief: _Brief, job: Job) -> Findings:
    table = networks.grid(len(past.sites), past.replicates)
    entries = brief.entries or past.entries
    table["cost"] = (brief.costs or Costs(plot=1.0)).of(table, entries).astype(float)
    if brief.budget is not None and brief.budget < table["cost"].min():
        raise InputError(
            f"The budget of {brief.budget:,.10g} does not cover one trial of {entries} entries, which costs "
            f"{table['cost'].min():,.10g}. Raise it, or give fewer --entries."
        )
    found = Findings()
    variances, estimates = components.sample(found, trait, components.within_cohorts(past.model), job)

    gains = variances.gain(table, brief.fraction)
    table = networks.summary(table, "heritability", variances.heritability(table))
    table = networks.summary(table, "gain", gains)
    table = networks.summary(table, "lsd", variances.lsd(table))
    y = past.model.plots["y"]
    table["gain_percent"] = 100 * table["gain"] / y.mean() if (y >= 0).all() else np.nan
    table["entries"] = entries
    table["present"] = (table["sites"] == len(past.sites)) & (table["replicates"] == (past.replicates or 1))
    table = table[[*_FIRST_COLUMNS, *table.columns.drop(_FIRST_COLUMNS)]]

    found.tables["networks"] = table
    found.lines += findings.of_the_present(trait, past, table, brief.fraction)
    if brief.budget is not None:
        found.tables["best"] = networks.best_within(table, gains, brief.budget)
        found.lines += findings.of_the_budget(found.tables["best"], brief.budget, in_plots=brief.costs is None)
    found.tables["sites"] = sites.table(dated(Survey.of(past.model).cells), past.sites)
    found.lines += findings.of_the_sites(found.tables["sites"])
    found.tables["variances"] = estimates
    return found
