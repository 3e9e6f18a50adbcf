"""Expected responses from an MCMCglmm fit."""

from dataclasses import dataclass
from itertools import pairwise
from types import EllipsisType

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_names import variances_of
from gxebridge.backends.dialects.mcmcglmm_syntax import summands
from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.mirrors.mcmcglmm.genetics import matrices_of
from gxebridge.mirrors.mcmcglmm.labelled import TermDraws
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import new_rows
from gxebridge.models.mixed.families.base import Normal
from gxebridge.models.mixed.families.binomial import Binomial
from gxebridge.models.mixed.layout import columns_of_term, layout_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term, find_parts
from gxebridge.models.rsyntax import deparse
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
    if linked := [term.label for term in spread_over if term.link]:
        raise UnsupportedError(f"predict can't average {listing(linked)} out of this family. Keep it, with pr=True.")
    frame = model.frame if newdata is None else _new_frame(model, newdata, kept, spread_over)
    evaluator = model.evaluator if newdata is None else Evaluator(model.stacked(frame), model.evaluator.frame)
    predictor = _Predictor(model, posterior, evaluator, kept)
    scale = _ResponseScale(model, posterior, frame, evaluator, spread_over) if transformed else None

    summaries = []
    for trait in range(len(model.traits)):
        for part in batches(len(frame), posterior.effects.shape[1]):
            rows = np.arange(len(frame))[part]
            values = predictor.at(trait * len(frame) + rows)
            values = scale.expected(trait, rows, values) if scale else values
            summaries.append(estimates(values.reshape(len(rows), posterior.chains, -1)))
    index = frame.index
    if len(model.traits) > 1:
        index = pd.MultiIndex.from_product([model.traits, index.to_flat_index()], names=["trait", index.name])
    return pd.DataFrame(np.concatenate(summaries), index, list(ESTIMATE))


def _check_families(model: MixedModel, *, transformed: bool) -> None:
    if not model.has_known_traits:
        names = listing(distribution.name for distribution in model.distributions if distribution.family is None)
        raise UnsupportedError(f"predict does not cover the family {names}. Use R's, after fit.r_script().")
    several = [
        first.distribution.name for first, second in pairwise(model.sources) if first.responses is second.responses
    ]
    if transformed and several:
        raise UnsupportedError(
            f"The family {several[0]!r} has several latent values to a row, so predict needs type='terms'."
        )


def _averaged_terms(model: MixedModel, marginal: str | EllipsisType | None) -> list[Term]:
    if marginal is ...:
        return list(model.terms)
    named = () if marginal is None else summands(marginal, "marginal")
    return [part for node in named for part in find_parts(deparse(node), model.terms)]


def _new_frame(model: MixedModel, newdata: pd.DataFrame, kept: list[Term], spread_over: list[Term]) -> pd.DataFrame:
    needed = [*columns_of(model.fixed.right), *(name for term in kept for name in term.variables)]
    if "units" in needed and "units" in model.reserved:
        raise InputError("New rows have no effect of `units` to keep. Name that term in marginal.")
    needed += columns_of(*(term.columns for term in spread_over if term.columns is not None))
    if spread_over:  # successes and failures give the number of trials
        counted = [
            own.responses for own in model.sources if isinstance(own.family, Binomial) and len(own.responses) > 1
        ]
        needed += columns_of(*(column for responses in counted for column in responses))
    return new_rows(newdata, [name for name in dict.fromkeys(needed) if name not in model.reserved])


class _Predictor:
    """The fixed effects and those of the `kept` terms, in any rows."""

    def __init__(self, model: MixedModel, posterior: Posterior, evaluator: Evaluator, kept: list[Term]) -> None:
        self._fixed = design_matrix(model.fixed, evaluator).values[:, model.estimable]
        self._of_fixed = posterior.effects[: self._fixed.shape[1]]
        self._terms = []
        first_effect, first_variance = self._fixed.shape[1], 0
        for term in model.terms[: model.terms.index(kept[-1]) + 1] if kept else ():
            if term.foreign:
                raise UnsupportedError(f"predict can't keep random effects in a model with the term {term.label}.")
            fitted = model.layouts[term]
            effects = np.ascontiguousarray(posterior.effects[first_effect : first_effect + fitted.count])
            numbers = posterior.variances[first_variance : first_variance + len(variances_of(model, term))]
            first_effect += fitted.count
            first_variance += len(numbers)
            if len(effects) < fitted.count:
                raise InputError(
                    f"This fit was saved without the effects of {kept[-1].label}. Name that term in marginal."
                )
            if term in kept:
                remedy = f"Average that term out with marginal='~{term.whole or term.label}'."
                design = layout_of(term, evaluator).in_effects_of(fitted, remedy)
                self._terms.append((design, TermDraws(model, term, effects, numbers)))

    def at(self, rows: np.ndarray) -> np.ndarray:
        return sum((draws.combined(design[rows]) for design, draws in self._terms), self._fixed[rows] @ self._of_fixed)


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
        trials = np.broadcast_to(family.trials_in(self._model.sources[trait].responses, self._unstacked), count)
        return trials[rows, None] * family.expected(Normal(means, variance), self._cutpoints[trait])
