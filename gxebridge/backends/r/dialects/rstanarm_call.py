"""A model from the arguments of rstanarm's functions, and back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.r.dialects.lme4_syntax import parse_grouped, whole_formula
from gxebridge.models.formula import Formula
from gxebridge.models.mixed.covariances.residual_sd import ResidualSd
from gxebridge.models.mixed.family import Family
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import AuxiliaryPrior, CentredPrior, DecovPrior, StanPrior
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run
from gxebridge.models.stan_priors import Units, described_priors, in_data_units


def stan_model(
    frame: pd.DataFrame, fixed: Formula, terms: Sequence[Term], family: Family, weights: np.ndarray | None
) -> MixedModel:
    """Still without its priors, which need the design."""
    return MixedModel(frame, fixed, tuple(terms), (), (family,), package="rstanarm", weights=weights)


def with_priors(model: MixedModel, stated: Mapping[str, StanPrior]) -> MixedModel:
    """`stated` leaves out the priors that keep their defaults."""
    numbers = {name: in_data_units(prior) for name, prior in described_priors(stated, units_of(model)).items()}
    auxiliary = numbers["prior_aux"]
    fixed_prior = CentredPrior(stated, model.fixed.intercept, numbers["prior_intercept"], numbers["prior"], auxiliary)
    terms = tuple(replace(term, prior=decov_of(stated)) for term in model.terms)
    residual = (Term.of("units", covariance=ResidualSd, prior=AuxiliaryPrior(auxiliary)),) if model.is_gaussian else ()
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


def stated_priors_of(model: MixedModel) -> Mapping[str, StanPrior]:
    assert isinstance(model.fixed_prior, CentredPrior)
    return model.fixed_prior.stated


def function_of(model: MixedModel) -> str:
    if not model.terms:
        return "stan_glm"
    return "stan_lmer" if model.is_gaussian else "stan_glmer"


def to_plain(model: MixedModel) -> dict[str, Any]:
    (family,) = model.families
    return {
        "formula": deparse(whole_formula(model.fixed, model.terms)),
        "family": {"name": family.name, "link": family.link},
        "priors": dict(stated_priors_of(model)),
        "weights": None if model.weights is None else model.weights.tolist(),
    }


def from_plain(stored: Mapping[str, Any], frame: pd.DataFrame, parameters: Collection[str] = ()) -> MixedModel:
    """The fit's `parameters` show whether it kept aliased columns beside group terms, as some saved fits did."""
    fixed, terms = parse_grouped(stored["formula"], list(frame.columns))
    weights = None if stored["weights"] is None else np.array(stored["weights"])
    model = stan_model(frame, fixed, terms, Family(**stored["family"]), weights)
    if any(name in parameters for name in compress(model.full_design.names, ~model.estimable)):
        model = replace(model, keep_aliased=True)
    return with_priors(model, stored["priors"])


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
