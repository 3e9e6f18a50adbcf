"""Turn the arguments of lmer or lm into a checked model."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.mirrors.rstanarm.rows import ByRow, fitted_rows
from gxebridge.models.formula import Formula, columns_of, is_call
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Node, deparse, walk
from gxebridge.results.provenance import Notes


def describe(fixed: Formula, terms: Sequence[Term], table: pd.DataFrame, by_row: ByRow, notes: Notes) -> MixedModel:
    formula = whole_formula(fixed, terms)
    if any(is_call(node, "at.level", "at.set") for node in walk(formula)):
        raise InputError("at.level and at.set belong to MCMCglmm. Make a 0/1 column instead.")
    if is_call(fixed.response, "cbind"):
        raise UnsupportedError("This call takes one response. For several, use gxebridge.reml.")
    frame, weights = fitted_rows(table, columns_of(formula), by_row, notes)
    if weights is not None and not weights.all():
        rows = listing(frame.index[weights == 0], quote=False)
        raise InputError(f"weights are 0 in rows {rows}, which gives no likelihood. Leave those rows out.")
    _check_scaling(formula, table, frame)
    model = MixedModel(frame, fixed, tuple(terms), relative_variances=None if weights is None else 1 / weights)
    if np.ptp(model.response - model.offset) == 0:
        raise InputError(f"The response {deparse(fixed.response)} is the same in every row: nothing to model.")
    for term in model.terms:
        _check_groups(model, term)
    if not model.estimable.all():
        dropped = listing(compress(model.full_design.names, ~model.estimable))
        notes.warn(f"These fixed effects are not estimable and were dropped, as R drops them: {dropped}.")
    return model


def _check_scaling(formula: Node, table: pd.DataFrame, frame: pd.DataFrame) -> None:
    """R centres and scales over the incomplete rows too, which a model here no longer has."""
    for node in walk(formula):
        if is_call(node, "scale", "poly") and table[columns_of(node)].notna().all(axis=1).sum() > len(frame):
            raise UnsupportedError(
                f"R would compute {deparse(node)} from the incomplete rows too, which are not fitted. Drop those rows "
                "first, or make that variable a column of the data."
            )


def _check_groups(model: MixedModel, term: Term) -> None:
    """lme4's own three refusals, and one of groups whose labels run together."""
    layout, label, rows = model.layouts[term], lme4_names.group_label(term), len(model.frame)
    groups = len(np.unique(layout.group))
    if groups < 2:
        raise InputError(f"{label} has only one level, and a grouping factor needs two or more. Remove {term.label}.")
    if groups >= rows:
        raise InputError(
            f"{label} has as many levels as there are rows ({rows}), so its variance is the residual's. "
            f"Remove {term.label}."
        )
    if len(layout.group) >= rows:
        raise InputError(
            f"{term.label} has {len(layout.group)} effects for {rows} rows, so its variances can't be told from the "
            "residual's. Give it fewer columns."
        )
    lme4_names.effects(layout)
