"""Expected responses from an MCMCglmm fit."""

from dataclasses import dataclass, replace
from types import EllipsisType

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.r.dialects.mcmcglmm_syntax import parse_terms
from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.mirrors.mcmcglmm.genetics import matrices_of
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import new_rows
from gxebridge.models.mixed.families.base import Normal
from gxebridge.models.mixed.layout import columns_of_term, layout_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term, find_term
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates


@dataclass(frozen=True, eq=False)
class Posterior:
    """The parts of a fit, each as (parameters, draws), chain after chain."""

    effects: np.ndarray
    variances: np.ndarray
    cutpoints: np.ndarray
    chains: int


def predictions(
    model: MixedModel,
    posterior: Posterior,
    newdata: pd.DataFrame | None,
    marginal: str | EllipsisType | None,
    *,
    on_latent_scale: bool,
) -> pd.DataFrame:
    transformed = not (on_latent_scale or model.is_gaussian)
    _check_families(model, transformed=transformed)
    averaged = _averaged_terms(model, marginal)
    kept = [term for term in model.terms if term not in averaged]
    if kept and len(posterior.effects) == model.estimable.sum():
        raise InputError("To predict with the random effects, the fit must keep them: fit it with pr=True.")
    spread_over = [*averaged, *model.residual] if transformed else []
    frame = model.frame if newdata is None else _new_frame(model, newdata, kept, spread_over)
    evaluator = model.evaluator if newdata is None else Evaluator(model.stacked(frame), model.evaluator.frame)
    design = _design(model, evaluator, kept)
    if design.shape[1] > len(posterior.effects):
        raise InputError(f"This fit was saved without the effects of {kept[-1].label}. Name that term in marginal.")
    effects = np.ascontiguousarray(posterior.effects[: design.shape[1]])
    scale = _ResponseScale(model, posterior, frame, evaluator, spread_over) if transformed else None

    summaries = []
    for trait in range(len(model.traits)):
        for part in batches(len(frame), effects.shape[1]):
            rows = np.arange(len(frame))[part]
            values = design[trait * len(frame) + rows] @ effects
            values = scale.expected(trait, rows, values) if scale else values
            summaries.append(estimates(values.reshape(len(rows), posterior.chains, -1)))
    index = frame.index
    if len(model.traits) > 1:
        index = pd.MultiIndex.from_product([model.traits, index.to_flat_index()], names=["trait", index.name])
    return pd.DataFrame(np.concatenate(summaries), index, list(ESTIMATE))


def _check_families(model: MixedModel, *, transformed: bool) -> None:
    pairs = zip(model.families, model.latent_responses, strict=True)
    unknown = [family.name for family, latent in pairs if latent is None and not family.is_gaussian]
    if not model.has_plain_traits or (transformed and unknown):
        raise UnsupportedError(f"predict does not cover the family {listing(unknown)}. Use R's, after fit.r_script().")


def _averaged_terms(model: MixedModel, marginal: str | EllipsisType | None) -> list[Term]:
    if marginal is ...:
        return list(model.terms)
    named = () if marginal is None else parse_terms(marginal, "marginal")
    return [find_term(term.label, model.terms) for term in named]


def _new_frame(model: MixedModel, newdata: pd.DataFrame, kept: list[Term], spread_over: list[Term]) -> pd.DataFrame:
    needed = columns_of(model.fixed.right, *(term.tree for term in kept))
    if "units" in needed and "units" in model.reserved:
        raise InputError("New rows have no effect of `units` to keep. Name that term in marginal.")
    needed += columns_of(*(term.columns for term in spread_over if term.columns is not None))
    if spread_over:  # successes and failures give the number of trials
        needed += columns_of(*(column for own in model.responses if len(own) > 1 for column in own))
    return new_rows(newdata, [name for name in dict.fromkeys(needed) if name not in model.reserved])


def _design(model: MixedModel, evaluator: Evaluator, kept: list[Term]) -> sparse.csr_array:
    """For the leading columns of Sol."""
    parts = [sparse.csr_array(design_matrix(model.fixed, evaluator).values[:, model.estimable])]
    for term in model.terms[: model.terms.index(kept[-1]) + 1] if kept else ():
        if term.r_only:
            raise UnsupportedError(f"predict can't keep random effects in a model with the term {term.label}.")
        fitted = model.layouts[term]
        if term in kept:
            wanted = layout_of(replace(term, related_by=None), evaluator)
            parts.append(wanted.in_effects_of(fitted, f"Average that term out with marginal='~{term.label}'."))
        else:
            parts.append(sparse.csr_array((len(evaluator.frame), len(fitted.keys))))
    return sparse.hstack(parts, "csr")


class _ResponseScale:
    """The mean of a response depends on the variance of its latent value too, from the terms that are averaged out."""

    def __init__(
        self, model: MixedModel, posterior: Posterior, frame: pd.DataFrame, evaluator: Evaluator, terms: list[Term]
    ) -> None:
        self._model = model
        self._unstacked = Evaluator(frame)
        matrices = matrices_of(model, posterior.variances.T)
        self._terms = [(columns_of_term(term, evaluator).values, matrices[term]) for term in terms]
        counts = [len(family.start.cutpoints) if family else 0 for family in model.latent_responses]
        self._cutpoints = np.split(posterior.cutpoints, np.cumsum(counts)[:-1])

    def expected(self, trait: int, rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        family = self._model.latent_responses[trait]
        if family is None:
            return means
        count = len(self._unstacked.frame)
        variance = np.zeros(means.shape)
        for columns, matrix in self._terms:
            own = columns[trait * count + rows]
            variance += np.einsum("ri,dij,rj->rd", own, matrix, own, optimize=True)
        trials = np.broadcast_to(family.trials(self._model.responses[trait], self._unstacked), count)
        return trials[rows, None] * family.expected(Normal(means, variance), self._cutpoints[trait])
