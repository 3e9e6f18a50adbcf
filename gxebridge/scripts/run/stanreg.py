"""All that rstanarm's object needs of PyMC's fit. `r/run/stanreg.R` puts it in."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.errors import UnsupportedError
from gxebridge.mirrors.rstanarm.fit import GlmFit, stan_fit
from gxebridge.mirrors.rstanarm.linear import linear_predictor, new_effects
from gxebridge.results.fit import Fit
from gxebridge.scripts.run.labels import check_same


def r_spellings(fit: Fit, r_labels: Collection[str]) -> dict[str, str]:
    """R's label for each of ours that differs: rstanarm writes underscores for the spaces in a group's levels."""
    known = set(r_labels)
    return {label: _underscored(label) for label in fit.draws.columns if label not in known}


def _underscored(label: str) -> str:
    """`b[(Intercept) site:Grand Rapids]` has one space of its own."""
    effect, space, level = label.partition(" ")
    return effect + space + level.replace(" ", "_")


def contents(sampled: Fit, shape: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The draws under R's labels, and the linear predictor at their medians."""
    fit = stan_fit(sampled, "run")
    rng = np.random.default_rng([fit.provenance["seed"], 1])
    labels = list(shape["labels"])
    spellings = r_spellings(fit, labels)
    extras = _of_new_groups(fit, rng) | {"log-posterior": np.full(len(fit.draws), np.nan)}  # which is Stan's own
    if "mean_PPD" in labels:
        extras["mean_PPD"] = _predictive_means(fit, rng)
    draws = fit.draws.rename(columns=spellings).assign(**extras)
    check_same(list(draws.columns), labels)
    ours = {theirs: label for label, theirs in spellings.items()}
    _check_the_model(fit, pd.Series(shape["coefficients"]).rename(ours), shape)
    return {"draws": draws[labels].to_numpy(), "eta": _eta(fit, fit.draws.median())}


def _of_new_groups(fit: GlmFit, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """rstanarm predicts for a group that it has not seen from one more group in each term, which has no data."""
    model = fit._model
    effects: dict[str, np.ndarray] = {}
    for term in model.terms:
        factor = lme4_names.group_label(term)
        names = [f"b[{column} {factor}:_NEW_{factor}]" for column in model.columns(term).names]
        effects |= dict(zip(names, new_effects(model, term, fit.draws, 1, rng), strict=True))
    return effects


def _predictive_means(fit: GlmFit, rng: np.random.Generator) -> np.ndarray:
    family, auxiliary = fit._model.observations, fit._auxiliary(fit.draws)
    totals = np.zeros(len(fit.draws))
    for rows, eta in linear_predictor(fit._model, fit.draws).parts():
        totals += family.simulate(family.link.mean(eta), auxiliary, family.trials[rows, None], rng).sum(axis=0)
    return totals / len(fit.data)


def _eta(fit: GlmFit, coefficients: pd.Series) -> np.ndarray:
    return np.concatenate([eta for _, eta in linear_predictor(fit._model, coefficients.to_frame().T).parts()]).ravel()


def _check_the_model(fit: GlmFit, coefficients: pd.Series, shape: Mapping[str, Any]) -> None:
    """Equal names don't show equal columns: R has other contrasts, and works out scale() before it drops rows."""
    family = fit._model.observations
    with np.errstate(invalid="ignore"):
        pairs = {
            "predictors": (_eta(fit, coefficients), shape["eta"]),
            "response": (family.y / family.trials, shape["response"]),
        }
    for part, (ours, theirs) in pairs.items():
        tolerance = 1e-8 * np.nanmax(np.abs(theirs))
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True):
            raise UnsupportedError(
                f"The PyMC backend builds another model from this call: R has other values in its {part}."
            )
