"""Turn the arguments of rstanarm's functions into a checked model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.backends.dialects.rstanarm_call import stan_model, with_priors
from gxebridge.errors import InputError, listing
from gxebridge.mirrors.rstanarm.rows import ByRow, fitted_rows
from gxebridge.models.design import Columns
from gxebridge.models.formula import Formula, columns_of, is_call
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse, walk
from gxebridge.models.stan_priors import SWITCHES, stated_priors
from gxebridge.results.provenance import Notes


def describe(
    fixed: Formula,
    terms: Sequence[Term],
    table: pd.DataFrame,
    *,
    family: Distribution,
    priors: Mapping[str, Any],
    by_row: ByRow,
    notes: Notes,
) -> MixedModel:
    formula = whole_formula(fixed, terms)
    if any(is_call(node, "at.level", "at.set") for node in walk(formula)):
        raise InputError("at.level and at.set belong to MCMCglmm. For rstanarm, make a 0/1 column instead.")
    frame, weights = fitted_rows(table, columns_of(formula), by_row, notes)
    if len(frame) < 2:
        raise InputError(f"Only {len(frame)} row has all of {listing(fixed.columns)}.")
    model = stan_model(frame, fixed, terms, family, weights)
    _check_response(model)
    _check_variables(model)
    _check_groups(model)
    stated = _stated(model, priors)
    check_design(model, stated)
    for text in (*model.observations.warnings, *_dropped_columns(model), *_idle_priors(model, stated)):
        notes.warn(text)
    if len(frame) < len(table) and any(is_call(node, "scale", "poly") for node in walk(formula)):
        notes.warn("scale() and poly() use only the fitted rows here. Plain R uses all, so its coefficients differ.")
    if weights is not None and family.name == "gaussian":
        notes.add("The weights count here. Plain rstanarm 2.32 drops Gaussian weights, so its results differ.")
    return with_priors(model, stated)


def _stated(model: MixedModel, priors: Mapping[str, Any]) -> dict[str, Any]:
    slopes = model.design.names[int(model.fixed.intercept) :]
    stated: dict[str, Any] = stated_priors(slopes, **{name: priors[name] for name in priors if name not in SWITCHES})
    for name in SWITCHES:
        is_on = priors.get(name, False)
        if not isinstance(is_on, bool | np.bool_):
            raise InputError(f"{name} must be True or False, not {is_on!r}.")
        if is_on:
            stated[name] = True
    flat = [name for name, prior in stated.items() if prior is None and not _is_idle(model, name)]
    if flat and "prior_PD" in stated:
        raise InputError(f"With prior_PD, {flat[0]} can't be None: a flat prior has no draws. Give it a distribution.")
    return stated


def _check_response(model: MixedModel) -> None:
    family = model.observations
    if family.name != "binomial" and np.ptp(family.y) == 0:
        label = deparse(model.fixed.response)
        raise InputError(f"The response {label} is {family.y[0]:g} in every row: nothing to model.")
    if family.sign and family.link.name != "sqrt" and family.has_sampler and not model.fixed.intercept:
        raise InputError(f"With the {family.link.name} link, the family {family.name!r} needs an intercept.")


def _check_variables(model: MixedModel) -> None:
    _ = model.offset  # refuses an undefined one before R can drop its rows
    if model.terms:
        return
    for node in dict.fromkeys([*(node for term in model.fixed.terms for node in term), *model.fixed.offsets]):
        variable = model.evaluator.variable(node)
        values = variable.values if isinstance(variable, Columns) else variable.cat.codes.to_numpy()
        if np.ptp(values) == 0 and not (values == 1).all():
            remedy = "Give it as the argument offset" if is_call(node, "offset") else "Remove it from the formula"
            raise InputError(f"The column {deparse(node)!r} is constant, which stan_glm refuses. {remedy}.")


def _check_groups(model: MixedModel) -> None:
    for term in model.terms:
        if len(model.frame[list(term.factors)].drop_duplicates()) < 2:
            raise InputError(f"{lme4_names.group_label(term)} has only one group, and needs two or more.")
    uses = Counter((lme4_names.group_label(term), name) for term in model.terms for name in model.columns(term).names)
    for (factor, column), count in uses.items():
        if count > 1:
            raise InputError(
                f"The formula has two group terms for the same factor, {factor}, that both hold {column}. Join them "
                f"in one, or write the later as in (0 + x | {factor})."
            )


def check_design(model: MixedModel, stated: Mapping[str, Any]) -> None:
    x = model.design.values
    auxiliary = model.observations.auxiliary
    if not x.shape[1]:
        raise InputError("The formula leaves no coefficient to estimate.")
    if auxiliary in model.design.names:
        raise InputError(f"A coefficient would be named {auxiliary!r}, like the family's own. Rename that column.")
    slopes = x[:, 1:] - x[:, 1:].mean(axis=0) if model.fixed.intercept else x
    if "QR" in stated and slopes.shape[1] < 2:
        raise InputError("QR needs two predictors or more. Leave it out.")
    if ("QR" in stated or stated.get("prior", ...) is None) and slopes.size:
        norms = np.linalg.norm(slopes, axis=0)
        if not norms.all() or np.linalg.matrix_rank(slopes / norms) < slopes.shape[1]:
            if "QR" in stated:
                raise InputError("Some predictors are combinations of others, which QR can't take. Remove them.")
            raise InputError(
                "Some predictors are combinations of others, so with prior=None the posterior is improper. "
                "Remove them, or give the coefficients a prior."
            )


def _dropped_columns(model: MixedModel) -> list[str]:
    dropped = list(compress(model.full_design.names, ~model.estimable))
    if not dropped:
        return []
    if model.terms:
        return [f"These fixed effects are not estimable and were dropped, as lme4 drops them: {listing(dropped)}."]
    return [f"Dropped empty interaction levels: {', '.join(dropped)}"]


def _is_idle(model: MixedModel, prior: str) -> bool:
    idle = {
        "prior": len(model.design.names) == int(model.fixed.intercept),
        "prior_intercept": not model.fixed.intercept,
        "prior_aux": model.observations.auxiliary is None,
    }
    return idle.get(prior, False)


def _idle_priors(model: MixedModel, stated: Mapping[str, Any]) -> list[str]:
    names = [name for name, prior in stated.items() if prior is not None and _is_idle(model, name)]
    return [f"{name} has no effect: this model has no such parameter." for name in names]
