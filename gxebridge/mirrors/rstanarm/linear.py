"""Draws of a fit's linear predictor, at the fitted rows or at new ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.dialects import lme4_names
from gxebridge.errors import InputError, listing
from gxebridge.mirrors.rstanarm.rows import RowValues, numbers_by_row
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import as_table, new_rows
from gxebridge.models.mixed.layout import Layout, layout_of
from gxebridge.models.mixed.model import OFFSET, MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.numerics.estimates import batches


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    rows: pd.Index
    design: sparse.csr_array
    effects: np.ndarray  # effects × draws
    offset: np.ndarray

    def parts(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows at a time, with their draws (rows, draws)."""
        for rows in batches(len(self.rows), self.effects.shape[1]):
            yield rows, self.design[rows] @ self.effects + self.offset[rows, None]


def linear_predictor(
    model: MixedModel,
    draws: pd.DataFrame,
    newdata: pd.DataFrame | None = None,
    *,
    offset: RowValues = None,
    terms: Sequence[Term] | None = None,
    rng: np.random.Generator | None = None,
) -> LinearPredictor:
    """`terms` are the group terms that count, by default all. Given `rng`, a new group's effects are drawn."""
    terms = model.terms if terms is None else terms
    frame = _frame(model, newdata, offset, terms)
    evaluator = Evaluator(frame, None if newdata is None else model.frame)
    designs = [sparse.csr_array(design_matrix(model.fixed, evaluator).values[:, model.estimable])]
    effects = [draws[model.design.names].to_numpy().T]
    for term in terms:
        layout = layout_of(term, evaluator, new_groups=rng is not None)
        designs.append(layout.design)
        effects.append(_group_effects(model, layout, draws, rng))
    design = sparse.hstack(designs, "csr")
    return LinearPredictor(frame.index, design, np.ascontiguousarray(np.vstack(effects)), model.offset_in(evaluator))


def _frame(model: MixedModel, newdata: pd.DataFrame | None, offset: RowValues, terms: Sequence[Term]) -> pd.DataFrame:
    if offset is not None and (newdata is None or OFFSET not in model.frame):
        raise InputError("offset is for newdata, and for a model that was fitted with the argument offset.")
    if newdata is None:
        return model.frame
    frame = new_rows(newdata, columns_of(model.fixed.right, *(term.tree for term in terms)))
    if OFFSET in model.frame:
        if offset is None:
            raise InputError("The model was fitted with the argument offset, so the new rows need that argument too.")
        frame[OFFSET] = numbers_by_row(as_table(newdata), offset, "offset")
        return new_rows(frame, list(frame.columns))
    return frame


def _group_effects(
    model: MixedModel, layout: Layout, draws: pd.DataFrame, rng: np.random.Generator | None
) -> np.ndarray:
    names = lme4_names.effects(layout)
    is_new = ~pd.Index(names).isin(draws.columns)
    effects = draws.reindex(columns=names).to_numpy(copy=True).T
    if is_new.any():
        if rng is None:
            raise InputError(f"The model was not fitted to the effects {listing(np.array(names)[is_new])}.")
        effects[is_new] = new_effects(model, layout.term, draws, len(np.unique(layout.group[is_new])), rng)
    return effects


def new_effects(
    model: MixedModel, term: Term, draws: pd.DataFrame, groups: int, rng: np.random.Generator
) -> np.ndarray:
    """(effects, draws), column by column, of groups that have no data."""
    variances, axes = np.linalg.eigh(covariance_draws(model, term, draws))
    roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
    return (roots @ rng.standard_normal((len(draws), roots.shape[1], groups))).reshape(len(draws), -1).T


def covariance_draws(model: MixedModel, term: Term, draws: pd.DataFrame) -> np.ndarray:
    """An array (draws, columns, columns), from the cells of the lower triangle."""
    size = len(model.columns(term).names)
    names = lme4_names.covariance_names(model, term)
    rows, columns = np.indices((size, size))
    stored = names[np.minimum(rows, columns), np.maximum(rows, columns)]
    return draws[list(stored.ravel())].to_numpy().reshape(-1, size, size)
