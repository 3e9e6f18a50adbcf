"""A mixed model as a `pm.Model`, with every effect explicit. It shares no algebra with the fast samplers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gxebridge.backends.pymc.mixed.nuts import glm as graph_glm
from gxebridge.backends.pymc.mixed.nuts.likelihood import Likelihood
from gxebridge.models.mixed.covariances.base import Tensor
from gxebridge.models.mixed.priors import CentredPrior, StanPrior
from gxebridge.models.mixed.system import Glm, RandomEffects, System


@dataclass(frozen=True, eq=False)
class Graph:
    """A model, and the names of its variables."""

    model: Any
    effects: list[str]  # the fixed ones on the centred design, and then each random term's
    values: list[str]  # of each covariance
    latents: list[str] = field(default_factory=list)  # of each outcome
    cutpoints: list[str] = field(default_factory=list)  # of each outcome
    auxiliary: list[str] = field(default_factory=list)  # of a family that has no residual, if it has one


def build(system: System, fixed_name: str = "fixed", fixed_labels: dict[str, list[str]] | None = None) -> Graph:
    """`fixed_labels` gives the fixed effects a dimension and its coordinates."""
    import pymc as pm

    if system.glm:
        return _build_glm(system, system.glm, fixed_name, fixed_labels)
    random_names = [f"G{number}" for number in range(1, len(system.random) + 1)]
    residual_names = [f"R{number}" for number in range(1, len(system.residuals) + 1)]
    effect_names = [f"u{number}" for number in range(1, len(system.random) + 1)]
    observed = system.among(~system.hidden)
    with pm.Model(coords=fixed_labels) as model:
        mean = pm.math.dot(observed.fixed.design, _fixed_effects(system, fixed_name, tuple(fixed_labels or ()) or None))
        residuals = [
            pm.Deterministic(name, term.covariance.variable(name, None))
            for name, term in zip(residual_names, system.residuals, strict=True)
        ]
        dispersion = pm.math.sqrt(residuals[-1].ravel()[0])
        for name, effect_name, term in zip(random_names, effect_names, observed.random, strict=True):
            value = pm.Deterministic(name, term.covariance.variable(name, dispersion))
            mean += _contribution(effect_name, term, value)
        likelihood = Likelihood(observed, mean)
        for number, (residual, value) in enumerate(zip(observed.residuals, residuals, strict=True), start=1):
            likelihood.observe("y" if len(residuals) == 1 else f"y{number}", residual, value)
        latent_names = likelihood.name_the_latents()
    values = random_names + residual_names
    return Graph(model, [fixed_name, *effect_names], values, latent_names, likelihood.cutpoint_names)


def _build_glm(system: System, glm: Glm, fixed_name: str, fixed_labels: dict[str, list[str]] | None) -> Graph:
    import pymc as pm

    prior, sign = system.fixed.prior, glm.observations.sign
    assert isinstance(prior, CentredPrior)
    random_names = [f"G{number}" for number in range(1, len(system.random) + 1)]
    effect_names = [f"u{number}" for number in range(1, len(system.random) + 1)]
    start = system.least_squares.copy()
    if sign:
        start[0] = sign * np.median(np.abs(system.y + glm.offset))
    with pm.Model(coords=fixed_labels) as model:
        coefficients = _centred_coefficients(prior, start, sign)
        aux = graph_glm.auxiliary(glm)
        eta = pm.math.dot(system.fixed.design, coefficients) + glm.offset
        for name, effect_name, term in zip(random_names, effect_names, system.random, strict=True):
            eta += _contribution(effect_name, term, pm.Deterministic(name, term.covariance.variable(name, aux)))
        if sign:
            shift = graph_glm.bounded_shift(glm, eta, coefficients[0])
            eta += shift
            coefficients = coefficients[0].inc(shift)
        pm.Deterministic(fixed_name, coefficients, dims=tuple(fixed_labels or ()) or None)
        graph_glm.observe(glm, eta, aux)
    auxiliary = [glm.observations.auxiliary] if glm.observations.auxiliary else []
    return Graph(model, [fixed_name, *effect_names], random_names, auxiliary=auxiliary)


def _fixed_effects(system: System, name: str, dims: tuple[str, ...] | None) -> Tensor:
    import pymc as pm

    fixed, start = system.fixed, system.least_squares
    if isinstance(fixed.prior, CentredPrior):
        return pm.Deterministic(name, _centred_coefficients(fixed.prior, start), dims=dims)
    if np.triu(fixed.precision, 1).any():
        return pm.MvNormal(name, fixed.mean, tau=fixed.precision, dims=dims, initval=start)
    return pm.Normal(name, fixed.mean, tau=fixed.precision.diagonal(), dims=dims, initval=start)


def _centred_coefficients(prior: CentredPrior, start: np.ndarray, sign: int = 0) -> Tensor:
    import pymc as pm

    first_slope = int(prior.has_intercept)
    parts = []
    if prior.has_intercept:
        parts.append(_intercept(prior.intercept, start[:1], sign))
    if count := len(start) - first_slope:
        numbers = prior.slopes
        if numbers is None:
            parts.append(pm.Flat("slopes", shape=count, initval=start[first_slope:]))
        else:
            z = pm.Normal("standard_slopes", shape=count)
            z = t_quantile(z, np.array(numbers["df"])) if "df" in numbers else z
            parts.append(np.array(numbers["location"]) + np.array(numbers["scale"]) * z)
    return pm.math.concatenate(parts)


def _intercept(numbers: StanPrior, start: np.ndarray, sign: int) -> Tensor:
    """A `sign` other than 0 keeps it on that side of 0."""
    import pymc as pm

    common: dict[str, Any] = {"shape": 1, "initval": start}
    if sign:
        bounds = (0, None) if sign > 0 else (None, 0)
        common["default_transform"] = pm.distributions.transforms.Interval(*bounds)
    if numbers is None:
        return pm.Flat("centred_intercept", **common)
    common |= {"mu": np.array(numbers["location"]), "sigma": np.array(numbers["scale"])}
    if "df" in numbers:
        return pm.StudentT("centred_intercept", nu=numbers["df"][0], **common)
    return pm.Normal("centred_intercept", **common)


def t_quantile(z: Tensor, df: np.ndarray | float) -> Tensor:
    """Student's t from a normal deviate, as rstanarm approximates it: Abramowitz & Stegun (1964), 26.7.5."""
    return (
        z
        + (z**3 + z) / (4 * df)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        + (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / (92160 * df**4)
    )


def _contribution(name: str, term: RandomEffects, value: Tensor) -> Tensor:
    """What the term adds to each row."""
    import pymc as pm
    import pytensor.tensor as pt

    effects = pm.Normal(f"{name}_standard", shape=term.count)
    if term.kinship is not None:
        levels = len(term.kinship.levels)
        effects = (effects.reshape((term.count // levels, levels)) @ term.kinship.root.T).ravel()
    if term.covariance.correlated:
        size = term.covariance.size
        effects = (pt.linalg.cholesky(value) @ effects.reshape((size, term.count // size))).ravel()
    else:
        effects = pt.sqrt(value)[term.variance] * effects
    effects = pm.Deterministic(name, effects)
    if (np.diff(term.design.indptr) == 1).all():
        return term.design.data * effects[term.design.indices]
    entries = term.design.tocoo()
    return pt.zeros(entries.shape[0])[entries.row].inc(entries.data * effects[entries.col])
