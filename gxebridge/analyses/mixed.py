"""The analyses' mixed models, under priors that are proper and free of units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.models.formula import Formula, columns_of, expand
from gxebridge.models.mixed.covariances.diagonal import Diagonal
from gxebridge.models.mixed.family import Family
from gxebridge.models.mixed.labelled import LabelledDraws, distinct_names
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.priors import NormalPrior, WishartPrior, half_cauchy
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.rsyntax import Call, Name, Node
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled
from gxebridge.trials.factors import combined

PRIORS = (
    "Flat on the fixed effects. Half-Cauchy, with the trait's SD as its scale, on the SD of each random term. "
    "Inverse gamma (V = the trait's variance, nu = 0.002) on residual variances."
)
LATENT_PRIORS = (
    "On the latent scale: normal with SD 10 on the fixed effects. For scores, half-t with 30 degrees of freedom and "
    "scale 3 on the SD of each random term, and a residual variance of 1. Otherwise half-Cauchy with scale 1 on those "
    "SDs, and inverse gamma (V = 0.1, nu = 1) on the residual variance."
)
RESIDUAL_NU = 0.002
_LATENT_FIXED = 100.0  # proper, since an environment may have hardly any disease
_OVERDISPERSION = WishartPrior(0.1 * np.eye(1), nu=1)
# Where genotypes share no score, the flat cutpoints between them can part without limit. Only a prior with more degrees
# of freedom than there are cutpoints keeps the posterior proper.
_NU_OF_SCORES = 30
_VARIANCE_OF_SCORES = 9.0
_FLAT = 1e10  # times the mean square; MCMCglmm's own 1e10 is not flat for a trait in the hundred thousands


def formula(responses: Sequence[str], *fixed: str | tuple[str, ...], intercept: bool = False) -> Formula:
    """Each of the fixed terms is a column, or a tuple of columns that interact."""
    terms = [Term((term,) if isinstance(term, str) else term).tree for term in fixed]
    parts: list[Node] = (terms or [1.0]) if intercept else [0.0, *terms]
    response = Name(responses[0]) if len(responses) == 1 else Call("cbind", tuple(map(Name, responses)))
    return expand(response, reduce(lambda left, right: Call("+", (left, right)), parts))


def residuals_by(factor: str) -> Term:
    """A residual variance for each level."""
    return Term.of("units", covariance=Diagonal, columns=Name(factor))


def model_of(
    data: pd.DataFrame,
    fixed: Formula,
    terms: Sequence[Term] = (),
    residual: Term = UNITS,
    *,
    family: str = "gaussian",
    inverse_gamma: bool = False,
) -> MixedModel:
    """A term that has no prior gets the default, or an inverse gamma. The model keeps only the columns that it needs.

    `family` is MCMCglmm's.
    """
    aliases = {term.alias: combined([data[name] for name in term.factors]) for term in terms if term.alias}
    frame = pd.DataFrame(dict(data.items()) | aliases)
    for term in terms:
        if term.related_by is not None:
            frame[term.groups[0]] = frame[term.groups[0]].cat.set_categories(term.related_by.levels)
    needed = columns_of(fixed.tree, *(term.tree for term in (*terms, residual)))
    needed += [name for term in terms for name in term.factors]
    frame = frame[[name for name in dict.fromkeys(needed) if name in frame]]
    traits = len(responses_of(fixed)) if family == "gaussian" else 1
    model = MixedModel(frame, fixed, tuple(terms), (residual,), (Family.of_mcmcglmm(family),) * traits)

    variance = float(np.nanvar(model.response, ddof=1)) if model.is_gaussian else 1.0

    def prior_of(term: Term) -> WishartPrior:
        size = model.size(term) or 1
        if term is residual and not model.is_gaussian:
            return WishartPrior(np.eye(1), fix=1) if family == "threshold" else _OVERDISPERSION
        if family == "threshold" and not inverse_gamma:
            return replace(half_cauchy(np.full(size, _VARIANCE_OF_SCORES)), nu=size - 1 + _NU_OF_SCORES)
        if term.covariance.correlated:  # either prior is uniform on each correlation
            if inverse_gamma:
                return WishartPrior(variance * np.eye(size) / (size + 1), nu=size + 1)
            return replace(half_cauchy(np.full(size, variance)), nu=size + 1)
        if term is residual or inverse_gamma:
            return WishartPrior(variance * np.eye(size), RESIDUAL_NU)
        return half_cauchy(np.full(size, variance))

    *terms, residual = (term if term.prior else replace(term, prior=prior_of(term)) for term in (*terms, residual))
    of_fixed = _FLAT * float(np.nanmean(model.response**2)) if model.is_gaussian else _LATENT_FIXED
    return replace(model, terms=tuple(terms), residual=(residual,), fixed_prior=NormalPrior(variance=of_fixed))


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: MixedFit
    draws: LabelledDraws
    dic: dict[str, float]


def _labelled(model: MixedModel, run: Run, sampled: Sampled) -> LabelledDraws:
    flat = sampled.values.reshape(len(sampled.values), -1)
    return LabelledDraws(model, flat, distinct_names(sampled.names), with_effects=run.keep_effects)


def sample(model: MixedModel, run: Run, backend: str) -> LabelledDraws:
    return _labelled(model, run, dispatch.sample_mixed(model, run, backend))


def fit(model: MixedModel, run: Run, backend: str) -> Fitted:
    sampled = dispatch.sample_mixed(model, run, backend)
    return Fitted(
        as_fit(model, run, backend, sampled, sampled.warnings), _labelled(model, run, sampled), sampled.details["dic"]
    )
