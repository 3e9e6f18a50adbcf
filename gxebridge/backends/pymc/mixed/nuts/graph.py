"""A mixed model as a `pm.Model`, with every effect explicit. It shares no algebra with the fast samplers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gxebridge.backends.pymc.mixed.nuts import covariances, families, horseshoe
from gxebridge.backends.pymc.mixed.nuts.covariances import Tensor, as_name
from gxebridge.backends.pymc.mixed.nuts.likelihood import Likelihood
from gxebridge.models.mixed.covariances.base import MatrixCovariance
from gxebridge.models.mixed.covariances.product import Product
from gxebridge.models.mixed.priors import CentredPrior, StanPrior, t_quantile
from gxebridge.models.mixed.system import Glm, RandomEffects, System
from gxebridge.numerics.linear_design import LinearDesign


@dataclass(frozen=True)
class Labels:
    """The name of the fixed effects, their dimension with its coordinates, and the coordinates of each term's."""

    name: str = "fixed effects"
    fixed: dict[str, list[str]] = field(default_factory=dict)
    random: Sequence[list[str]] = ()


@dataclass(frozen=True, eq=False)
class Graph:
    """A model, and the names of its variables."""

    model: Any
    effects: list[str]  # the fixed ones on the centred design, and then each random term's
    values: list[str]  # of each covariance
    latents: list[str] = field(default_factory=list)  # of each outcome
    cutpoints: list[str] = field(default_factory=list)  # of each outcome
    auxiliary: list[str] = field(default_factory=list)  # of a family that has no residual, if it has one


def build(system: System, labels: Labels) -> Graph:
    if system.glm:
        return _build_glm(system, system.glm, labels)
    # A missing response is integrated out, unless it holds a place in a field.
    is_kept = ~system.hidden
    for term in system.residuals:
        is_kept[term.units.places] |= term.covariance.span > 1
    observed = system.among(is_kept)
    names = [f"residual {as_name(term.covariance.label)}" for term in system.residuals]
    with pm.Model(coords=labels.fixed) as model:
        residuals = [
            pm.Deterministic(f"{name} covariance", covariances.variable(term.covariance, name, None))
            for name, term in zip(names, system.residuals, strict=True)
        ]
        sigma = pm.math.sqrt(residuals[-1].ravel()[0])
        coefficients = _fixed_effects(system, labels.name, tuple(labels.fixed) or None, sigma)
        mean = pm.math.dot(observed.fixed.design, coefficients)
        random, effect_names, value_names = _random_terms(observed, sigma, labels)
        likelihood = Likelihood(observed, mean + random)
        for name, residual, value in zip(names, observed.residuals, residuals, strict=True):
            likelihood.observe("y" if len(residuals) == 1 else f"y with {name}", residual, value)
        latent_names = likelihood.observe_the_outcomes()
    value_names += [residual.name for residual in residuals]
    return Graph(model, [labels.name, *effect_names], value_names, latent_names, likelihood.cutpoint_names)


def _build_glm(system: System, glm: Glm, labels: Labels) -> Graph:
    prior, family = system.fixed.prior, glm.observations
    assert isinstance(prior, CentredPrior)
    start = system.least_squares.copy()
    if family.sign:
        start[0] = family.sign * np.median(np.abs(system.y + glm.offset))
    with pm.Model(coords=labels.fixed) as model:
        coefficients = _centred_coefficients(prior, start, family.sign)
        aux = 1.0
        if family.auxiliary and glm.auxiliary_prior:
            aux = covariances.auxiliary_variable(family.auxiliary, glm.auxiliary_prior, start=1.0)
        random, effect_names, value_names = _random_terms(system, aux, labels)
        eta = pm.math.dot(system.fixed.design, coefficients) + glm.offset + random
        if family.sign:  # the intercept's prior is on the η that is nearest to the link's bound
            shift = coefficients[0] - family.sign * (family.sign * eta).min()
            eta += shift
            coefficients = coefficients[0].inc(shift)
        pm.Deterministic(labels.name, coefficients, dims=tuple(labels.fixed) or None)
        families.observe(family, "y", eta, aux)
    auxiliary = [family.auxiliary] if family.auxiliary else []
    return Graph(model, [labels.name, *effect_names], value_names, auxiliary=auxiliary)


def _fixed_effects(system: System, name: str, dims: tuple[str, ...] | None, sigma: Tensor) -> Tensor:
    fixed, start = system.fixed, system.least_squares
    if isinstance(fixed.prior, CentredPrior):
        return pm.Deterministic(name, _centred_coefficients(fixed.prior, start, sigma=sigma), dims=dims)
    if np.triu(fixed.precision, 1).any():
        return pm.MvNormal(name, fixed.mean, tau=fixed.precision, dims=dims, initval=start)
    return pm.Normal(name, fixed.mean, tau=fixed.precision.diagonal(), dims=dims, initval=start)


def _centred_coefficients(prior: CentredPrior, start: np.ndarray, sign: int = 0, sigma: Tensor = 1.0) -> Tensor:
    first_slope = int(prior.has_intercept)
    parts = []
    if prior.has_intercept:
        parts.append(_intercept(prior.intercept, start[:1], sign))
    if count := len(start) - first_slope:
        numbers = prior.slopes
        if numbers is None:
            parts.append(pm.Flat("slopes", shape=count, initval=start[first_slope:]))
        elif numbers["distribution"] == "hs":
            parts.append(horseshoe.slopes(numbers, sigma))
        else:
            z = pm.Normal("standard slopes", shape=count)
            z = t_quantile(z, np.array(numbers["df"])) if "df" in numbers else z
            parts.append(np.array(numbers["location"]) + np.array(numbers["scale"]) * z)
    return pm.math.concatenate(parts)


def _intercept(numbers: StanPrior, start: np.ndarray, sign: int) -> Tensor:
    """A `sign` other than 0 keeps it on that side of 0."""
    common: dict[str, Any] = {"shape": 1, "initval": start}
    if sign:
        bounds = (0, None) if sign > 0 else (None, 0)
        common["default_transform"] = pm.distributions.transforms.Interval(*bounds)
    if numbers is None:
        return pm.Flat("centred intercept", **common)
    common |= {"mu": np.array(numbers["location"]), "sigma": np.array(numbers["scale"])}
    if "df" in numbers:
        return pm.StudentT("centred intercept", nu=numbers["df"][0], **common)
    return pm.Normal("centred intercept", **common)


def _random_terms(system: System, dispersion: Tensor, labels: Labels) -> tuple[Tensor, list[str], list[str]]:
    """What the terms add to each row, and the names of their effects and of their values."""
    total, effect_names, value_names = 0.0, [], []
    for index, term in enumerate(system.random):
        name = as_name(term.covariance.label)
        value_names.append(f"{name} covariance")
        value = pm.Deterministic(value_names[-1], covariances.variable(term.covariance, name, dispersion))
        effect_names.append(f"{name} effects")
        dims = None
        if labels.random:
            dims = f"{name} effect"
            pm.modelcontext(None).add_coord(dims, labels.random[index])
        effects = pm.Deterministic(effect_names[-1], _effects(name, term, value), dims=dims)
        total += _at_rows(term.loaded, effects, value)
    return total, effect_names, value_names


def _effects(name: str, term: RandomEffects, value: Tensor) -> Tensor:
    covariance, value, precision_roots = covariances.taken_apart(term.covariance, value)
    sizes = [factor.size for factor in term.covariance.factors] if isinstance(term.covariance, Product) else []
    pairs = zip(precision_roots, sizes, strict=True)
    roots = [pt.linalg.solve_triangular(root.T, np.eye(size), lower=False) for root, size in pairs]
    if term.kinship is not None:
        roots.append(term.kinship.root)
        sizes.append(len(term.kinship.levels))
    effects = covariances.along_axes(roots, sizes, pm.Normal(f"{name} standard", shape=term.count), term.count)
    if term.loaded.loadings:
        return effects
    if isinstance(covariance, MatrixCovariance):
        return (pt.linalg.cholesky(value) @ effects.reshape((covariance.size, term.count // covariance.size))).ravel()
    return pt.sqrt(value)[term.variance] * effects


def _at_rows(design: LinearDesign, effects: Tensor, value: Tensor) -> Tensor:
    """A value starts with any loadings."""
    parts = design.weights * effects[design.columns]
    if design.loadings:
        parts *= value[design.terms]
    if np.array_equal(design.rows, np.arange(design.shape[0])):
        return parts
    return pt.zeros(design.shape[0])[design.rows].inc(parts)
