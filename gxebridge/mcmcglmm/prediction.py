"""Expected responses from an MCMCglmm fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, UnsupportedError
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import new_rows
from gxebridge.models.mixed.layout import layout_of
from gxebridge.models.mixed.mcmcglmm_syntax import parse_terms
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import find_term
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates


def predictions(model: MixedModel, effects: np.ndarray, names: list[str], newdata: Any, marginal: Any) -> pd.DataFrame:
    """`effects` is Sol as (chains, draws, effects)."""
    if not model.is_gaussian:
        raise UnsupportedError("predict covers the gaussian family. For others, use R's predict after fit.r_script().")
    averaged = model.terms if marginal is ... else () if marginal is None else parse_terms(marginal, "marginal")
    averaged = tuple(find_term(term.label, model.terms) for term in averaged)
    kept = [term for term in model.terms if term not in averaged]
    if kept and len(names) == model.estimable.sum():
        raise InputError("To predict with the random effects, the fit must keep them: fit it with pr=True.")
    odd = [term for term in model.terms if term.r_only]
    if kept and odd:
        raise UnsupportedError(f"predict can't keep random effects in a model with the term {odd[0].label}.")
    frame, evaluator = model.frame, model.evaluator
    if newdata is not None:
        needed = columns_of(model.fixed.right, *(term.tree for term in kept))
        if "units" in needed and "units" in model.reserved:
            raise InputError("New rows have no effect of `units` to keep. Name that term in marginal.")
        frame = new_rows(newdata, [name for name in needed if name not in model.reserved])
        evaluator = Evaluator(model.stacked(frame), model.evaluator.frame)
    parts = [sparse.csr_array(design_matrix(model.fixed, evaluator).values[:, model.estimable])]
    for term in model.terms if kept else ():
        fitted = model.layouts[term]
        if term not in kept:
            parts.append(sparse.csr_array((len(evaluator.frame), len(fitted.keys))))
            continue
        wanted = layout_of(replace(term, related_by=None), evaluator)
        parts.append(wanted.in_effects_of(fitted, f"Average that term out with marginal='~{term.label}'."))
    design, flat = sparse.hstack(parts, "csr"), effects.reshape(-1, effects.shape[-1])
    if kept and design.shape[1] != len(names):
        raise UnsupportedError("predict can't match this fit's random effects to its terms. Work from fit.Sol.")
    flat = np.ascontiguousarray(flat[:, : design.shape[1]].T)
    values = [
        estimates((design[rows] @ flat).reshape(-1, *effects.shape[:2]))
        for rows in batches(design.shape[0], flat.shape[1])
    ]
    index = frame.index
    if len(model.traits) > 1:
        index = pd.MultiIndex.from_product([model.traits, index.to_flat_index()], names=["trait", index.name])
    return pd.DataFrame(np.concatenate(values), index, list(ESTIMATE))
