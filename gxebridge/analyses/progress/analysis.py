"""Genetic gain: from a series of trials, or from cultivars of known years of release."""

from collections.abc import Sequence

import pandas as pd

from gxebridge.analyses import common, mixed
from gxebridge.analyses.job import Job
from gxebridge.analyses.progress import by_release, in_a_series
from gxebridge.analyses.progress.years import release_years
from gxebridge.analyses.reads import Reads
from gxebridge.analyses.sampling import Sampling, checked
from gxebridge.analyses.trial_model.model import FILE_ROW
from gxebridge.analyses.trial_model.options import RELATIVES, Options
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.analyses.trial_model.survey import freed_of_the_field
from gxebridge.backends import scripts
from gxebridge.errors import InputError, listing
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.trials.roles import NONE
from gxebridge.trials.trial import Trial, book_of

_USUAL_COLUMN = "release_year"


@Reads(columns=("release_year", "adjust_for"), files=RELATIVES)
def progress(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    release_year: str = _USUAL_COLUMN,
    adjust_for: str | Sequence[str] | None = None,
    field: str = "auto",
    pedigree: pd.DataFrame | PathLike | None = None,
    kinship: pd.DataFrame | PathLike | None = None,
    markers: pd.DataFrame | PathLike | None = None,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """How much breeding gains in a year, in the trait's units and in percent.

    In a series of trials with years, each genotype's first year in it gives the genetic trend, and the trial's year the
    trend of husbandry and climate (Piepho et al. 2014, TAG 127:1009).

    With a column of release years, each genotype's mean is regressed on it under each treatment, as in Zeffa et al.
    (2020), Front Plant Sci 11:1168. The treatments are fitted together, as they share the genotypes.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    release_year
        The column that holds each genotype's year of release. With "none", or if the trial has no column of the
        default name, the trial is taken as a series.
    adjust_for, field
        As in `recommend`.
    pedigree, kinship, markers
        As in `recommend`, for a series.
    sampling
        How much to sample. By default, until every reported quantity has 1,000 effective draws.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC, or R for a protocol.

    Returns
    -------
    Result
        Of a series, the tables `trends`, `without_first_year`, `cohorts` and `years`. With release years, `slopes`,
        `intercepts`, `means`, `trend` and, given a treatment, `comparisons`.

    Examples
    --------
    >>> bean = gx.examples.simulate_bean(genotypes=12, environments=2, blocks=2).trial
    >>> result = gx.progress(bean, "yield", seed=1, backend="pymc")
    >>> result.tables["slopes"].query("parameter == 'slope'")["treatment"].tolist()
    ['high', 'low', 'difference']
    """
    options = Options(adjust_for=adjust_for, field=field, pedigree=pedigree, kinship=kinship, markers=markers)
    book = book_of(trial)
    if book.has(release_year) or release_year not in (_USUAL_COLUMN, NONE):
        return _by_release(trial, traits, release_year, options, sampling, seed, backend)
    if "year" not in book.roles:
        raise InputError(
            f"A trend needs years, and there is no column {_USUAL_COLUMN!r}. Name the trials' years with --year, or "
            f"the genotypes' with --release-year. The columns are {listing(book.data, 20)}."
        )
    return _in_a_series(trial, traits, options, sampling, seed, backend)


def _in_a_series(
    trial: Trial,
    traits: str | Sequence[str],
    options: Options,
    sampling: Sampling | None,
    seed: int | None,
    backend: str,
) -> Result:
    if checked(sampling).protocol:
        raise InputError("The paper's protocol is for years of release. Name their column, or leave the protocol out.")
    notes = Notes()
    models = trial_models(trial, traits, options, notes)
    series, unfit = common.each_trait(
        models.by_trait, lambda trait, model: in_a_series.series_of(trial, trait, model), notes
    )
    job = Job(sampling, seed, backend, notes)
    findings, failed = common.each_trait(series, lambda trait, own: in_a_series.analyse(trait, own, job), notes)
    return job.result(
        "progress",
        trial,
        findings,
        preamble=scripts.MIXED_PREAMBLE,
        priors=mixed.PRIORS,
        options={"release_year": None, **models.options},
        failed=models.failed | unfit | failed,
    )


def _by_release(
    trial: Trial,
    traits: str | Sequence[str],
    column: str,
    options: Options,
    sampling: Sampling | None,
    seed: int | None,
    backend: str,
) -> Result:
    if options.relatives:
        raise InputError(
            f"The regression on years of release takes the genotypes as unrelated, so leave out the "
            f"{options.relatives[0]}. The trend in a series, --release-year none, can use that."
        )
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    if str(column) in by_trait:
        raise InputError(f"The column {column!r} is the release year, so it can't be a trait too.")
    years = release_years(trial, column, notes)
    used: dict[str, object] = {"release_year": str(column)}
    if options.asked or (options.field != "none" and {"row", "column"} & set(trial.roles)):
        by_trait, of_the_field = _adjusted(trial, by_trait, options, notes)
        used |= of_the_field
    means, unfit = common.each_trait(
        by_trait, lambda trait, plots: by_release.dated_means(plots, years, trait, notes), notes
    )
    job = Job(sampling, seed, backend, notes)
    findings, failed = common.each_trait(
        means, lambda trait, own: by_release.analyse(trait, own, years[own.index], job), notes
    )
    return job.result(
        "progress",
        trial,
        findings,
        preamble=scripts.MIXED_PREAMBLE,
        priors=by_release.PRIORS,
        options=used,
        failed=failed | unfit,
    )


def _adjusted(
    trial: Trial, by_trait: dict[str, pd.DataFrame], options: Options, notes: Notes
) -> tuple[dict[str, pd.DataFrame], dict[str, object]]:
    """The plots less their blocks, field trend and covariates, and the options that were used."""
    models = trial_models(trial, list(by_trait), options, notes)
    adjusted = {}
    for trait, model in models.by_trait.items():
        y = book_of(trial).numbers(trait).reset_index(drop=True).dropna()
        y[model.plots[FILE_ROW]] = freed_of_the_field(model)
        adjusted[trait] = by_trait[trait].assign(y=y.to_numpy())
    return adjusted, models.options
