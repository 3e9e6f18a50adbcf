"""rstanarm's fitting functions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._memory import check_draws
from gxebridge._seeds import choose_seed
from gxebridge.backends.r import rstanarm as r_rstanarm
from gxebridge.errors import InputError, check_between, check_count, listing, missing_column
from gxebridge.fitting.choice import choose_backend
from gxebridge.models.formula import Formula, columns_of, parse_formula
from gxebridge.models.frame import as_table, drop_unused_levels, model_frame
from gxebridge.models.glm import Glm, parse_family
from gxebridge.models.grouping import GroupTerm, parse_grouped
from gxebridge.models.rsyntax import deparse
from gxebridge.models.stan_priors import stated_priors
from gxebridge.results.draws import draws_table
from gxebridge.results.fit import Fit
from gxebridge.results.provenance import Notes, provenance
from gxebridge.rstanarm._fit import GlmFit, pymc_engine


def stan_glm(
    formula: str,
    *,
    data: pd.DataFrame,
    family: str = "gaussian",
    prior: Any = ...,
    prior_intercept: Any = ...,
    prior_aux: Any = ...,
    weights: Any = None,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    adapt_delta: float | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Fit:
    """Fit a Bayesian generalised linear model, as `rstanarm::stan_glm` does.

    Parameters
    ----------
    formula
        An R formula, such as "yield ~ nitrogen * variety". It is parsed, never evaluated.
    family
        As R writes it: "poisson", "binomial(link = 'probit')". PyMC fits "gaussian" only.
    prior, prior_intercept, prior_aux
        For the slopes, the intercept at the predictors' means, and σ. None is flat. The Gaussian defaults are
        N(0, 2.5·sd(y)/sd(x)), N(mean(y), 2.5·sd(y)) and Exponential(1/sd(y)).
    weights
        A column's name, or a number per row. Each multiplies its row's log-likelihood, like a count of rows.
    iter, warmup, thin
        `iter` includes the warm-up, which defaults to half. On PyMC they fix only the number of kept draws.
    backend
        "r", "pymc", or "auto" for R where it is installed.
    """
    table = as_table(data)
    priors = {"prior": prior, "prior_intercept": prior_intercept, "prior_aux": prior_aux}
    control = _control(chains, iter, warmup, thin, adapt_delta, seed)
    return _fit(parse_formula(formula, list(table.columns)), (), table, family, priors, weights, control, backend)


def stan_lmer(
    formula: str,
    *,
    data: pd.DataFrame,
    prior: Any = ...,
    prior_intercept: Any = ...,
    prior_aux: Any = ...,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    adapt_delta: float | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Fit:
    """Fit a Bayesian linear mixed model, as `rstanarm::stan_lmer` does. The arguments are those of `stan_glm`.

    The formula has group terms such as "(1 | genotype) + (1 | site/block)", under rstanarm's default `decov()`
    prior. PyMC fits random intercepts; R fits random slopes too.
    """
    table = as_table(data)
    fixed, groups = parse_grouped(formula, list(table.columns))
    if not groups:
        raise InputError(f"The formula {formula!r} has no group term such as (1 | genotype). Add one, or use stan_glm.")
    priors = {"prior": prior, "prior_intercept": prior_intercept, "prior_aux": prior_aux}
    control = _control(chains, iter, warmup, thin, adapt_delta, seed)
    return _fit(fixed, groups, table, "gaussian", priors, None, control, backend)


def _fit(
    formula: Formula,
    groups: tuple[GroupTerm, ...],
    table: pd.DataFrame,
    family: str,
    priors: dict[str, Any],
    weights: Any,
    control: dict[str, Any],
    backend: str,
) -> Fit:
    notes = Notes()
    frame, weights = _complete_rows(table, columns_of(formula.tree, *(group.tree for group in groups)), weights, notes)
    model = Glm(formula, frame, parse_family(family), weights, {}, groups)
    model = replace(model, priors=stated_priors(model.slope_names, **priors))
    model.check()
    effects = sum(len(frame[columns_of(*group.factors)].drop_duplicates()) for group in groups)
    kept = control["chains"] * (control["iter"] - control["warmup"]) / control["thin"]
    check_draws(kept, len(model.design.names) + effects + 1, "Lower iter or chains, or raise thin.")
    _warn_of_idle_priors(model, notes)
    if weights is not None and model.family["name"] == "gaussian":
        notes.add("The weights count here. Plain rstanarm 2.32 drops Gaussian weights, so its results differ.")
    backend = choose_backend(backend)
    sampled = (r_rstanarm if backend == "r" else pymc_engine(model)).sample(model, control)
    for text in sampled.warnings:
        notes.warn(text)
    made = provenance(
        backend=backend, versions=sampled.versions, priors=sampled.details["priors"], seed=control["seed"], data=frame
    )
    call = {
        "formula": deparse(model.tree),
        "family": model.family,
        "priors": model.priors,
        "weights": None if weights is None else weights.tolist(),
        "control": control,
    }
    draws = draws_table(sampled.values, sampled.names)
    return GlmFit(draws, frame, made | {"sampler": sampled.sampler}, tuple(notes), call)


def _control(
    chains: int, iterations: int, warmup: int | None, thin: int, adapt_delta: float | None, seed: int | None
) -> dict[str, Any]:
    iterations = check_count("iter", iterations, least=2)
    warmup = iterations // 2 if warmup is None else check_count("warmup", warmup, least=0)
    if iterations - warmup <= check_count("thin", thin):
        raise InputError(f"iter ({iterations}) includes warmup ({warmup}), and must leave two draws or more.")
    return {
        "chains": check_count("chains", chains),
        "iter": iterations,
        "warmup": warmup,
        "thin": int(thin),
        "adapt_delta": None if adapt_delta is None else check_between("adapt_delta", adapt_delta, 0, 1),
        "seed": choose_seed(seed),
    }


def _complete_rows(
    table: pd.DataFrame, columns: list[str], weights: Any, notes: Notes
) -> tuple[pd.DataFrame, np.ndarray | None]:
    frame = model_frame(table, columns)
    complete = frame.notna().to_numpy().all(axis=1)
    if weights is not None:
        weights = _weights(table, weights)
        complete &= ~np.isnan(weights)
        weights = weights[complete]
    if not complete.any():
        raise InputError(f"No row has a value in all of {listing(columns)}.")
    if not complete.all():
        rows = listing(frame.index[~complete], quote=False)
        notes.warn(f"{(~complete).sum()} of {len(frame)} rows have missing values and are left out: {rows}.")
    return drop_unused_levels(frame[complete]), weights


def _weights(table: pd.DataFrame, weights: Any) -> np.ndarray:
    if isinstance(weights, str):
        if weights not in table.columns:
            raise missing_column(weights, "the weights", table.columns)
        weights = table[weights]
    if isinstance(weights, pd.Series) and not weights.index.equals(table.index):
        raise InputError("weights is a Series whose index is not the data's. Align it, or pass an array.")
    try:
        values = pd.Series(weights).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers: {error}") from error
    if len(values) != len(table):
        raise InputError(f"There are {len(values)} weights for {len(table)} rows.")
    if (wrong := (values < 0) | np.isinf(values)).any() or not np.nansum(values):
        rows = f" See rows {listing(table.index[wrong], quote=False)}." if wrong.any() else ""
        raise InputError(f"weights must be finite, not negative, and not all zero.{rows}")
    return values


def _warn_of_idle_priors(model: Glm, notes: Notes) -> None:
    idle = {
        "prior": not model.slope_names,
        "prior_intercept": not model.formula.intercept,
        "prior_aux": model.family["name"] in ("binomial", "poisson"),
    }
    for name, stated in model.priors.items():
        if stated is not None and idle[name]:
            notes.warn(f"{name} has no effect: this model has no such parameter.")
