"""A model from the arguments of rstanarm's functions, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.models.formula import Formula
from gxebridge.models.mixed.covariances.residual_sd import ResidualSd
from gxebridge.models.mixed.family import Family
from gxebridge.models.mixed.lme4_syntax import parse_grouped, whole_formula
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import AuxiliaryPrior, CentredPrior, StanPrior
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run
from gxebridge.models.stan_priors import gaussian_priors


def stan_model(
    frame: pd.DataFrame, fixed: Formula, terms: Sequence[Term], family: Family, weights: np.ndarray | None
) -> MixedModel:
    """Still without its priors, which need the design."""
    return MixedModel(frame, fixed, tuple(terms), (), (family,), package="rstanarm", weights=weights)


def with_priors(model: MixedModel, stated: Mapping[str, StanPrior]) -> MixedModel:
    """`stated` leaves out the priors that keep their defaults."""
    has_intercept = model.fixed.intercept
    if not model.is_gaussian:
        return replace(model, fixed_prior=CentredPrior(stated, has_intercept))
    numbers = gaussian_priors(stated, model.response, model.design.values[:, int(has_intercept) :], has_intercept)
    fixed_prior = CentredPrior(stated, has_intercept, numbers["prior_intercept"], numbers["prior"])
    residual = Term.of("units", covariance=ResidualSd, prior=AuxiliaryPrior(numbers["prior_aux"]))
    return replace(model, fixed_prior=fixed_prior, residual=(residual,))


def stated_priors_of(model: MixedModel) -> Mapping[str, StanPrior]:
    assert isinstance(model.fixed_prior, CentredPrior)
    return model.fixed_prior.stated


def function_of(model: MixedModel) -> str:
    return "stan_lmer" if model.terms else "stan_glm"


def to_plain(model: MixedModel) -> dict[str, Any]:
    (family,) = model.families
    return {
        "formula": deparse(whole_formula(model.fixed, model.terms)),
        "family": {"name": family.name, "link": family.link},
        "priors": dict(stated_priors_of(model)),
        "weights": None if model.weights is None else model.weights.tolist(),
    }


def from_plain(stored: Mapping[str, Any], frame: pd.DataFrame) -> MixedModel:
    fixed, terms = parse_grouped(stored["formula"], list(frame.columns))
    weights = None if stored["weights"] is None else np.array(stored["weights"])
    return with_priors(stan_model(frame, fixed, terms, Family(**stored["family"]), weights), stored["priors"])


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
