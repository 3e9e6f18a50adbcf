"""The Gaussian `stan_glm`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.backends.pymc import regression, runtime
from gxebridge.errors import UnsupportedError
from gxebridge.models.glm import Glm
from gxebridge.models.stan_priors import gaussian_priors
from gxebridge.results.sampled import Sampled

Prior = Mapping[str, Any] | None
_NUTS_THINNING = 3


def prepared(model: Glm) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    """The design as rstanarm centres it, the centres, and the priors as numbers."""
    if not model.is_linear:
        raise UnsupportedError(
            f"The PyMC backend fits only the gaussian family with the identity link, not {model.family['name']} "
            f"with the {model.family['link']} link. Use backend='r'."
        )
    x, intercept = model.design.values, model.formula.intercept
    centres = np.r_[0, x[:, 1:].mean(axis=0)] if intercept else np.zeros(x.shape[1])
    return x - centres, centres, gaussian_priors(model.priors, model.response, x[:, intercept:], intercept)


def sample(model: Glm, control: Mapping[str, Any]) -> Sampled:
    x, centres, priors = prepared(model)
    chains, draws = control["chains"], math.ceil((control["iter"] - control["warmup"]) / control["thin"])
    warnings = remarks(model, control, uses_nuts=has_heavy_tails(priors))
    if has_heavy_tails(priors):
        sampler = "PyMC's NUTS"
        values, trouble = runtime.nuts(
            build(model),
            ["beta", "sigma"],
            chains=chains,
            draws=draws,
            thin=_NUTS_THINNING,
            target_accept=control["adapt_delta"] or 0.95,
            seed=control["seed"],
        )
        warnings += trouble
    else:
        sampler = regression.SAMPLER
        values = _posterior(model, x, priors).draw(chains * draws, np.random.default_rng(control["seed"]))
        values[0] -= centres @ values[:-1]
    names = [*model.design.names, "sigma"]
    return Sampled(values.reshape(-1, chains, draws), names, sampler, runtime.versions(), warnings, {"priors": priors})


def has_heavy_tails(priors: Mapping[str, Prior]) -> bool:
    return any("df" in (priors[name] or {}) for name in ("prior", "prior_intercept"))


def remarks(model: Glm, control: Mapping[str, Any], *, uses_nuts: bool) -> list[str]:
    found = []
    if dropped := [name for name in model.full_design.names if name not in model.design.names]:
        found.append(f"Dropped empty interaction levels: {', '.join(dropped)}")
    if control["adapt_delta"] is not None and not uses_nuts:
        found.append("adapt_delta has no effect here: the PyMC backend draws this posterior without NUTS.")
    return found


def normal_priors(model: Glm, priors: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The location and scale of each coefficient of the centred design. An infinite scale is flat."""
    count, first = len(model.design.names), int(model.formula.intercept)
    location, scale = np.zeros(count), np.full(count, np.inf)
    for prior, place in ((priors["prior_intercept"], slice(first)), (priors["prior"], slice(first, None))):
        if prior is not None:
            location[place], scale[place] = prior["location"], prior["scale"]
    return location, scale


def _posterior(model: Glm, x: np.ndarray, priors: dict[str, Any]) -> regression.CollapsedRegression:
    location, scale = normal_priors(model, priors)
    aux = priors["prior_aux"]
    return regression.CollapsedRegression(
        x,
        model.response - model.offset,
        location,
        scale,
        lambda excess: aux_log_density(aux, excess),
        model.weights,
        aux["location"][0] if aux else 0.0,
    )


def aux_log_density(prior: Prior, excess: np.ndarray) -> np.ndarray:
    """rstanarm's σ is the prior's location plus a half-normal, half-t or exponential excess."""
    if prior is None:
        return np.zeros_like(excess)
    z = excess / prior["scale"][0]
    if "df" in prior:
        return -(prior["df"][0] + 1) / 2 * np.log1p(z**2 / prior["df"][0])
    return -z if prior["distribution"] == "exponential" else -(z**2) / 2


def _t_quantile(z: Any, df: np.ndarray) -> Any:
    """Student's t from a normal deviate: Abramowitz & Stegun (1964), 26.7.5."""
    return (
        z
        + (z**3 + z) / (4 * df)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        + (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / (92160 * df**4)
    )


def _coefficient_variables(priors: Mapping[str, Prior], intercept: bool, slopes: int, mean: float) -> Any:
    """In the open model: the centred intercept, if any, and the slopes, as one vector."""
    import pymc as pm

    parts = []
    if intercept:
        prior, start = priors["prior_intercept"], np.array([mean])
        if prior is None:
            parts.append(pm.Flat("centred_intercept", shape=1, initval=start))
        else:
            where = {"mu": np.array(prior["location"]), "sigma": np.array(prior["scale"]), "shape": 1}
            if "df" in prior:
                parts.append(pm.StudentT("centred_intercept", nu=prior["df"][0], **where))
            else:
                parts.append(pm.Normal("centred_intercept", **where))
    if slopes:
        prior = priors["prior"]
        if prior is None:
            parts.append(pm.Flat("slopes", shape=slopes))
        else:
            z = pm.Normal("standard_slopes", shape=slopes)
            z = _t_quantile(z, np.array(prior["df"])) if "df" in prior else z
            parts.append(np.array(prior["location"]) + np.array(prior["scale"]) * z)
    return pm.math.concatenate(parts)


def _sigma_variable(prior: Prior, start: float) -> Any:
    import pymc as pm

    if prior is None:
        return pm.HalfFlat("sigma", initval=start)
    if "df" in prior:
        excess = pm.HalfStudentT("standard_sigma", nu=prior["df"][0], sigma=1)
    else:
        excess = (pm.Exponential if prior["distribution"] == "exponential" else pm.HalfNormal)("standard_sigma", 1)
    return pm.Deterministic("sigma", prior["location"][0] + prior["scale"][0] * excess)


def fixed_part(model: Glm, x: np.ndarray, centres: np.ndarray, priors: dict[str, Any]) -> tuple[Any, Any]:
    """In the open model: `beta` and `sigma`. Returns Xβ and σ."""
    import pymc as pm

    y = model.response - model.offset
    centred = _coefficient_variables(priors, model.formula.intercept, len(model.slope_names), y.mean())
    first = np.arange(x.shape[1]) == 0
    pm.Deterministic("beta", centred - first * pm.math.dot(centres, centred), dims="coefficient")
    return pm.math.dot(x, centred), _sigma_variable(priors["prior_aux"], y.std() or 1.0)


def build(model: Glm) -> Any:
    """The posterior as a `pm.Model`, with the variables `beta` and `sigma`."""
    import pymc as pm

    with pm.Model(coords={"coefficient": model.design.names}) as built:
        mean, sigma = fixed_part(model, *prepared(model))
        mean += model.offset
        if model.weights is None:
            pm.Normal("y", mean, sigma, observed=model.response)
        else:
            pm.Potential("y", model.weights * pm.logp(pm.Normal.dist(mean, sigma), model.response))
    return built
