"""rstanarm's fitting functions."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gxebridge.backends.choice import choose_backend
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.rstanarm_call import parse_family, run_of
from gxebridge.errors import InputError, check_between, check_count
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.description import describe
from gxebridge.mirrors.rstanarm.fit import fitted
from gxebridge.mirrors.rstanarm.rows import ByRow, RowValues
from gxebridge.models.formula import Formula, parse_formula
from gxebridge.models.frame import as_table
from gxebridge.models.mixed.term import Term
from gxebridge.models.run import Run
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes
from gxebridge.support.console import progress_shown
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed


@mirror
def stan_glm(
    formula: str,
    *,
    data: pd.DataFrame,
    family: str = "gaussian",
    prior: Any = ...,
    prior_intercept: Any = ...,
    prior_aux: Any = ...,
    prior_PD: bool = False,
    QR: bool = False,
    weights: RowValues = None,
    subset: RowValues = None,
    offset: RowValues = None,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    adapt_delta: float | None = None,
    refresh: int | None = None,
    seed: int | None = None,
    backend: str = "auto",
    sampler: str = "auto",
) -> Fit:
    """Fit a Bayesian generalised linear model, as `rstanarm::stan_glm` does.

    Parameters
    ----------
    formula
        An R formula, such as "yield ~ nitrogen * variety". It is parsed, never evaluated.
    data
        A row for each observation, with the columns that the model names.
    family
        As R writes it: "poisson", "binomial(link = 'probit')". PyMC fits "binomial", "poisson", "neg_binomial_2" and
        "Gamma" with all their links, and "gaussian" with the identity.
    prior, prior_intercept, prior_aux
        For the slopes, the intercept at the predictors' means, and σ. None is flat. The Gaussian defaults are
        N(0, 2.5·sd(y)/sd(x)), N(mean(y), 2.5·sd(y)) and Exponential(1/sd(y)).
    prior_PD
        Draw from the prior alone, to see what it implies. The data still scale the default priors.
    QR
        Put `prior` on the slopes of orthogonal columns that span the predictors. The draws are the predictors' own.
    weights
        A column's name, or a number per row. Each multiplies its row's log-likelihood, like a count of rows. For
        a binomial response that is a proportion, they are the numbers of trials.
    subset
        The rows to fit: True or False for each, or the name of such a column.
    offset
        Added to the linear predictor: a column's name, or a number per row.
    chains
        The number of chains.
    iter, warmup, thin
        `iter` includes the warm-up, which defaults to half. On PyMC they fix only the number of kept draws.
    adapt_delta
        The acceptance rate that NUTS aims for. Raise it towards 1 if transitions diverge.
    refresh
        0 hides the progress bar.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "r", "pymc", or "auto" for R where it is installed.
    sampler
        "auto" for the fastest that takes the model, or "nuts" for `pm.sample` on the fit's `pymc_model`.

    Returns
    -------
    Fit
        Its draws are the coefficients and any auxiliary parameter, such as `sigma`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.rstanarm.stan_glm("yield ~ variety", data=oats, seed=1, backend="pymc")
    >>> list(fit.draws)
    ['(Intercept)', 'varietyMarvellous', 'varietyVictory', 'sigma']
    """
    table = as_table(data)
    priors = {
        "prior": prior,
        "prior_intercept": prior_intercept,
        "prior_aux": prior_aux,
        "prior_PD": prior_PD,
        "QR": QR,
    }
    run = _run(chains, iter, warmup, thin, adapt_delta, seed, sampler)
    fixed = parse_formula(formula, list(table.columns))
    return _fit(fixed, (), table, family, priors, ByRow(weights, offset, subset), run, backend, refresh)


@mirror
def stan_glmer(
    formula: str,
    *,
    data: pd.DataFrame,
    family: str = "gaussian",
    prior: Any = ...,
    prior_intercept: Any = ...,
    prior_aux: Any = ...,
    prior_covariance: Any = ...,
    prior_PD: bool = False,
    QR: bool = False,
    weights: RowValues = None,
    subset: RowValues = None,
    offset: RowValues = None,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    adapt_delta: float | None = None,
    refresh: int | None = None,
    seed: int | None = None,
    backend: str = "auto",
    sampler: str = "auto",
) -> Fit:
    """Fit a Bayesian generalised linear mixed model, as `rstanarm::stan_glmer` does.

    Parameters
    ----------
    formula
        With group terms such as "(1 | genotype)", "(1 | site/block)", "(dose | genotype)" for a slope that is
        correlated with the intercept, or "(dose || genotype)" for one that is not.
    data
        A row for each observation, with the columns that the model names.
    family
        As R writes it: "poisson", "binomial(link = 'probit')". PyMC fits "binomial", "poisson", "neg_binomial_2" and
        "Gamma" with all their links, and "gaussian" with the identity.
    prior, prior_intercept, prior_aux
        For the slopes, the intercept at the predictors' means, and σ. None is flat. The Gaussian defaults are N(0,
        2.5·sd(y)/sd(x)), N(mean(y), 2.5·sd(y)) and Exponential(1/sd(y)).
    prior_covariance
        From `decov`, for every group term. The default is `decov()`.
    prior_PD
        Draw from the prior alone, to see what it implies. The data still scale the default priors.
    QR
        Put `prior` on the slopes of orthogonal columns that span the predictors. The draws are the predictors' own.
    weights
        A column's name, or a number per row. Each multiplies its row's log-likelihood, like a count of rows. For a
        binomial response that is a proportion, they are the numbers of trials.
    subset
        The rows to fit: True or False for each, or the name of such a column.
    offset
        Added to the linear predictor: a column's name, or a number per row.
    chains
        The number of chains.
    iter, warmup, thin
        `iter` includes the warm-up, which defaults to half. On PyMC they fix only the number of kept draws.
    adapt_delta
        The acceptance rate that NUTS aims for. Raise it towards 1 if transitions diverge.
    refresh
        0 hides the progress bar.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "r", "pymc", or "auto" for R where it is installed.
    sampler
        "auto" for the fastest that takes the model, or "nuts" for `pm.sample` on the fit's `pymc_model`.

    Returns
    -------
    Fit
        Its draws are the coefficients, the group effects `b[…]`, any auxiliary parameter, and `Sigma[…]`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.rstanarm.stan_glmer("yield ~ (1 | block)", data=oats, family="gaussian", seed=1, backend="pymc")
    >>> fit.draws.columns[-1]
    'Sigma[block:(Intercept),(Intercept)]'
    """
    table = as_table(data)
    fixed, groups = parse_grouped(formula, list(table.columns))
    if not groups:
        raise InputError(f"The formula {formula!r} has no group term such as (1 | genotype). Add one, or use stan_glm.")
    priors = {
        "prior": prior,
        "prior_intercept": prior_intercept,
        "prior_aux": prior_aux,
        "prior_PD": prior_PD,
        "QR": QR,
    }
    priors["prior_covariance"] = prior_covariance
    run = _run(chains, iter, warmup, thin, adapt_delta, seed, sampler)
    return _fit(fixed, groups, table, family, priors, ByRow(weights, offset, subset), run, backend, refresh)


@mirror
def stan_lmer(
    formula: str,
    *,
    data: pd.DataFrame,
    prior: Any = ...,
    prior_intercept: Any = ...,
    prior_aux: Any = ...,
    prior_covariance: Any = ...,
    prior_PD: bool = False,
    QR: bool = False,
    weights: RowValues = None,
    subset: RowValues = None,
    offset: RowValues = None,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    adapt_delta: float | None = None,
    refresh: int | None = None,
    seed: int | None = None,
    backend: str = "auto",
    sampler: str = "auto",
) -> Fit:
    """Fit a Bayesian linear mixed model, as `rstanarm::stan_lmer` does: `stan_glmer` with the Gaussian family.

    Parameters
    ----------
    formula
        An R formula with group terms, such as "yield ~ dose + (1 | genotype)". `stan_glmer` lists the forms.
    data
        A row for each observation, with the columns that the model names.
    prior, prior_intercept, prior_aux
        For the slopes, the intercept at the predictors' means, and σ. None is flat. The Gaussian defaults are N(0,
        2.5·sd(y)/sd(x)), N(mean(y), 2.5·sd(y)) and Exponential(1/sd(y)).
    prior_covariance
        From `decov`, for every group term. The default is `decov()`.
    prior_PD
        Draw from the prior alone, to see what it implies. The data still scale the default priors.
    QR
        Put `prior` on the slopes of orthogonal columns that span the predictors. The draws are the predictors' own.
    weights
        A column's name, or a number per row. Each multiplies its row's log-likelihood, like a count of rows.
    subset
        The rows to fit: True or False for each, or the name of such a column.
    offset
        Added to the linear predictor: a column's name, or a number per row.
    chains
        The number of chains.
    iter, warmup, thin
        `iter` includes the warm-up, which defaults to half. On PyMC they fix only the number of kept draws.
    adapt_delta
        The acceptance rate that NUTS aims for. Raise it towards 1 if transitions diverge.
    refresh
        0 hides the progress bar.
    seed
        Makes the draws repeatable. Without it, one is chosen and kept in `provenance`.
    backend
        "r", "pymc", or "auto" for R where it is installed.
    sampler
        "auto" for the fastest that takes the model, or "nuts" for `pm.sample` on the fit's `pymc_model`.

    Returns
    -------
    Fit
        Its draws are the coefficients, the group effects `b[…]`, `sigma` and `Sigma[…]`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.rstanarm.stan_lmer("yield ~ variety + (1 | block)", data=oats, seed=1, backend="pymc")
    >>> fit.draws.filter(like="b[").shape
    (4000, 6)
    """
    return stan_glmer(
        formula,
        data=data,
        prior=prior,
        prior_intercept=prior_intercept,
        prior_aux=prior_aux,
        prior_covariance=prior_covariance,
        prior_PD=prior_PD,
        QR=QR,
        weights=weights,
        subset=subset,
        offset=offset,
        chains=chains,
        iter=iter,
        warmup=warmup,
        thin=thin,
        adapt_delta=adapt_delta,
        refresh=refresh,
        seed=seed,
        backend=backend,
        sampler=sampler,
    )


def _fit(
    fixed: Formula,
    terms: Sequence[Term],
    table: pd.DataFrame,
    family: str,
    priors: Mapping[str, Any],
    by_row: ByRow,
    run: Run,
    backend: str,
    refresh: int | None,
) -> Fit:
    notes = Notes()
    wants_progress = refresh is None or check_count("refresh", refresh, least=-1) > 0  # scripts use -1 for 0 too
    model = describe(fixed, terms, table, family=parse_family(family), priors=priors, by_row=by_row, notes=notes)
    effects = sum(layout.count for layout in model.layouts.values())
    check_draws(run.chains * run.draws, len(model.design.names) + effects + 1, "Lower iter or chains, or raise thin.")
    backend = choose_backend(backend, sampler=run.sampler, r_has_nuts=True)
    with progress_shown(wants_progress):
        return fitted(model, run, backend, notes)


def _run(
    chains: int,
    iterations: int,
    warmup: int | None,
    thin: int,
    adapt_delta: float | None,
    seed: int | None,
    sampler: str,
) -> Run:
    iterations = check_count("iter", iterations, least=2)
    warmup = iterations // 2 if warmup is None else check_count("warmup", warmup, least=0)
    if iterations - warmup <= check_count("thin", thin):
        raise InputError(f"iter ({iterations}) includes warmup ({warmup}), and must leave two draws or more.")
    control = {
        "chains": check_count("chains", chains),
        "iter": iterations,
        "warmup": warmup,
        "thin": int(thin),
        "adapt_delta": None if adapt_delta is None else check_between("adapt_delta", adapt_delta, 0, 1),
        "seed": choose_seed(seed),
    }
    return run_of(control, sampler)
