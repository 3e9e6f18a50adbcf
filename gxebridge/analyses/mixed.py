"""The analyses' mixed models, under priors that are proper and free of units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.backends.dialects.mcmcglmm_names import distinct_names
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.mirrors.mcmcglmm.labelled import LabelledDraws
from gxebridge.models.formula import Formula, expand
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.priors import NormalPrior, PooledPrior, TermPrior, WishartPrior, half_cauchy
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.mixed.structures.factor_analytic import ReducedRank, Specific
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
    terms = [Term(*([term] if isinstance(term, str) else term)).tree for term in fixed]
    parts: list[Node] = (terms or [1.0]) if intercept else [0.0, *terms]
    response = Name(responses[0]) if len(responses) == 1 else Call("cbind", tuple(map(Name, responses)))
    return expand(response, reduce(lambda left, right: Call("+", (left, right)), parts))


def residuals_by(factor: str) -> Term:
    """A residual variance for each level."""
    return Term(Diagonal(factor), "units")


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
    needed = [*fixed.columns, *(name for term in (*terms, residual) for name in (*term.variables, *term.factors))]
    frame = frame[[name for name in dict.fromkeys(needed) if name in frame]]
    traits = len(responses_of(fixed)) if family == "gaussian" else 1
    model = MixedModel(frame, fixed, tuple(terms), (residual,), (Distribution.of(family),) * traits)
    return with_default_priors(model, inverse_gamma=inverse_gamma)


def with_default_priors(model: MixedModel, *, inverse_gamma: bool = False) -> MixedModel:
    has_scores = model.distributions[0].name == "threshold"
    # Beside a correlated field, a residual may well vanish, and an inverse gamma would then trap it.
    has_a_field = any(term.correlations for term in model.terms)
    by_trait = np.nanvar(model.response.reshape(len(model.traits), -1), axis=1, ddof=1)
    of_rows = np.repeat(by_trait if model.is_gaussian else 1.0, len(model.frame))

    def prior_of(term: Term) -> TermPrior:
        if isinstance(term.variance, ReducedRank | Specific):
            return PooledPrior()
        variances = _variances_of_traits(model, term, of_rows)
        size, is_residual = len(variances), term in model.residual
        if is_residual and not model.is_gaussian:
            return WishartPrior(np.eye(1), fix=1) if has_scores else _OVERDISPERSION
        if has_scores and not inverse_gamma:
            return replace(half_cauchy(np.full(size, _VARIANCE_OF_SCORES)), nu=size - 1 + _NU_OF_SCORES)
        if term.variance.couples_columns:  # either prior is uniform on each correlation
            if is_residual or inverse_gamma:
                return WishartPrior(np.diag(variances) / (size + 1), nu=size + 1)
            return replace(half_cauchy(variances), nu=size + 1)
        if inverse_gamma or (is_residual and not has_a_field):
            return WishartPrior(np.diag(variances), RESIDUAL_NU)
        return half_cauchy(variances)

    terms, residual = (
        tuple(term if term.prior else term.changed(prior=prior_of(term)) for term in own)
        for own in (model.terms, model.residual)
    )
    of_fixed = _FLAT * float(np.nanmean(model.response**2)) if model.is_gaussian else _LATENT_FIXED
    return replace(model, terms=terms, residual=residual, fixed_prior=NormalPrior(variance=of_fixed))


def _variances_of_traits(model: MixedModel, term: Term, of_rows: np.ndarray) -> np.ndarray:
    """For each of the term's variances, the value at which it would explain all of the traits on which it acts."""
    columns = model.columns(term).values
    variance = term.variance.variance_of(columns.shape[1])
    acts = np.column_stack([columns[:, variance == own].any(axis=1) for own in range(variance.max() + 1)])
    return of_rows @ acts / np.bincount(variance, (columns**2).sum(axis=0))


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
