"""A model from the arguments of rstanarm's functions, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import Formula
from gxebridge.models.mixed.catalogue import families_by_name
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import AuxiliaryPrior, CentredPrior, DecovPrior, StanPrior
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, deparse, parse
from gxebridge.models.run import Run
from gxebridge.models.stan_priors import Units, described_priors, in_data_units
from gxebridge.numerics.linear import independent_columns

_FAMILIES = ("gaussian", "binomial", "poisson", "neg_binomial_2", "Gamma", "inverse.gaussian")


def parse_family(text: str) -> Distribution:
    """Read a family as rstanarm takes it: "poisson", or "binomial(link = 'probit')"."""
    tree = parse(text, "family")
    name = tree.function if isinstance(tree, Call) else deparse(tree)
    if name not in _FAMILIES:
        raise InputError(f"family must be one of {listing(_FAMILIES)}, not {text!r}.")
    links = list(families_by_name()[name].links)
    arguments = tree.named() if isinstance(tree, Call) else []
    key, link = arguments[0] if arguments else (None, links[0])
    link = link.text if isinstance(link, Name) else link
    if len(arguments) > 1 or key not in (None, "link") or link not in links:
        raise InputError(f"The family {name} takes one argument, link: one of {listing(links)}.")
    return Distribution(name, str(link))


def stan_model(
    frame: pd.DataFrame, fixed: Formula, terms: Sequence[Term], family: Distribution, weights: np.ndarray | None
) -> MixedModel:
    """Still without its priors, which need the design.

    stan_glm drops only constant columns, and leaves aliased ones to their priors. With group terms, lme4 has dropped
    those first.
    """
    design = design_matrix(fixed, Evaluator(frame))
    x = design.values
    is_mean = np.arange(x.shape[1]) == 0 if fixed.intercept else x[0] == 1
    is_kept = ((np.ptp(x, axis=0) > 0) | is_mean) & (independent_columns(x) if terms else True)
    left_out = tuple(compress(design.names, ~is_kept))
    return MixedModel(frame, fixed, tuple(terms), (), (family,), weights=weights, left_out=left_out)


def with_priors(model: MixedModel, stated: Mapping[str, Any]) -> MixedModel:
    """`stated` leaves out the priors that keep their defaults, and holds those of the `SWITCHES` that are on."""
    numbers = {name: in_data_units(prior) for name, prior in described_priors(stated, units_of(model)).items()}
    auxiliary = numbers["prior_aux"]
    fixed_prior = CentredPrior(stated, model.fixed.intercept, numbers["prior_intercept"], numbers["prior"], auxiliary)
    terms = tuple(term.changed(prior=decov_of(stated)) for term in model.terms)
    residual = (Term("units", prior=AuxiliaryPrior(auxiliary)),) if model.is_gaussian else ()
    return replace(model, fixed_prior=fixed_prior, terms=terms, residual=residual)


def units_of(model: MixedModel) -> Units:
    observations = model.observations
    return Units(
        centre=float(observations.y.mean()) if model.is_gaussian else 0.0,
        spread=float(observations.y.std(ddof=1)) if observations.name == "gaussian" else 1.0,
        link_factor=observations.link.prior_factor,
        slopes=model.design.values[:, int(model.fixed.intercept) :],
        has_intercept=model.fixed.intercept,
        has_auxiliary=observations.auxiliary is not None,
    )


def decov_of(stated: Mapping[str, StanPrior]) -> DecovPrior:
    given = stated.get("prior_covariance") or {}
    return DecovPrior(**{name: value for name, value in given.items() if name != "distribution"})


def stated_priors_of(model: MixedModel) -> Mapping[str, Any]:
    assert isinstance(model.fixed_prior, CentredPrior)
    return model.fixed_prior.stated


def function_of(model: MixedModel) -> str:
    if not model.terms:
        return "stan_glm"
    return "stan_lmer" if model.is_gaussian else "stan_glmer"


def control_of(run: Run) -> dict[str, Any]:
    lengths = {"chains": run.chains, "iter": run.iterations, "warmup": run.warmup, "thin": run.thin}
    return lengths | {"adapt_delta": run.adapt_delta, "seed": run.seed}


def run_of(control: Mapping[str, Any], sampler: str = "auto") -> Run:
    return Run(
        chains=control["chains"],
        draws=-(-(control["iter"] - control["warmup"]) // control["thin"]),
        warmup=control["warmup"],
        thin=control["thin"],
        seed=control["seed"],
        sampler=sampler,
        keep_effects=True,
        adapt_delta=control["adapt_delta"],
        exact_iterations=control["iter"],
    )
