"""Turn the arguments of rstanarm's functions into a checked model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, missing_column
from gxebridge.models.design import Evaluator, offset
from gxebridge.models.formula import Formula, columns_of, is_call
from gxebridge.models.frame import drop_unused_levels, model_frame
from gxebridge.models.mixed import lme4_names
from gxebridge.models.mixed.family import Family
from gxebridge.models.mixed.lme4_syntax import whole_formula
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.rstanarm_call import stan_model, with_priors
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse, walk
from gxebridge.models.stan_priors import stated_priors
from gxebridge.results.provenance import Notes


def describe(
    fixed: Formula,
    terms: Sequence[Term],
    table: pd.DataFrame,
    *,
    family: Family,
    priors: Mapping[str, Any],
    weights: Any,
    notes: Notes,
) -> MixedModel:
    frame, weights = _complete_rows(table, columns_of(whole_formula(fixed, terms)), weights, notes)
    model = stan_model(frame, fixed, terms, family, weights)
    stated = stated_priors(model.design.names[int(fixed.intercept) :], **priors)
    _check_data(model)
    _check_design(model, flat_slopes=stated.get("prior", ...) is None)
    _warn_of_idle_priors(model, stated, notes)
    if weights is not None and family.name == "gaussian":
        notes.add("The weights count here. Plain rstanarm 2.32 drops Gaussian weights, so its results differ.")
    return with_priors(model, stated)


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
    wrong = (values < 0) | np.isinf(values)
    if wrong.any() or not np.nansum(values):
        rows = f" See rows {listing(table.index[wrong], quote=False)}." if wrong.any() else ""
        raise InputError(f"weights must be finite, not negative, and not all zero.{rows}")
    return values


def _check_data(model: MixedModel) -> None:
    frame, label = model.frame, deparse(model.fixed.response)
    if len(frame) < 2:
        raise InputError(f"Only {len(frame)} row has all of {listing(model.fixed.columns)}.")
    if any(is_call(node, "at.level", "at.set") for node in walk(whole_formula(model.fixed, model.terms))):
        raise InputError("at.level and at.set belong to MCMCglmm. For rstanarm, make a 0/1 column instead.")
    if model.families[0].name != "binomial":
        if is_call(model.fixed.response, "cbind"):
            raise InputError(f"The response {label} has several columns, which only the binomial family takes.")
        if np.ptp(model.response) == 0:
            raise InputError(f"The response {label} is {model.response[0]:g} in every row: nothing to model.")
    for name, column in frame.items():
        if column.nunique() == 1 and column.iloc[0] != 1:
            raise InputError(f"The column {name!r} is constant. Remove it from the formula.")
    for term in model.terms:
        count = len(frame[list(term.factors)].drop_duplicates())
        if not 1 < count < len(frame):
            raise InputError(
                f"{lme4_names.group_label(term)} has {count} groups in {len(frame)} rows; "
                "it needs two or more, and fewer than the rows."
            )
    offset(model.fixed, Evaluator(frame))  # refuses an undefined one before R can drop its rows


def _check_design(model: MixedModel, *, flat_slopes: bool) -> None:
    x = model.design.values
    if not x.shape[1]:
        raise InputError("The formula leaves no coefficient to estimate.")
    if "sigma" in model.design.names:
        raise InputError("A coefficient would be named 'sigma', like the residual SD. Rename that column.")
    slopes = x[:, 1:] - x[:, 1:].mean(axis=0) if model.fixed.intercept else x
    if flat_slopes and slopes.size:
        norms = np.linalg.norm(slopes, axis=0)
        if not norms.all() or np.linalg.matrix_rank(slopes / norms) < slopes.shape[1]:
            raise InputError(
                "Some predictors are combinations of others, so with prior=None the posterior is improper. "
                "Remove them, or give the coefficients a prior."
            )


def _warn_of_idle_priors(model: MixedModel, stated: Mapping[str, Any], notes: Notes) -> None:
    idle = {
        "prior": len(model.design.names) == int(model.fixed.intercept),
        "prior_intercept": not model.fixed.intercept,
        "prior_aux": model.families[0].name in ("binomial", "poisson"),
    }
    for name, prior in stated.items():
        if prior is not None and idle[name]:
            notes.warn(f"{name} has no effect: this model has no such parameter.")
