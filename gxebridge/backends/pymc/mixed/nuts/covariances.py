"""Each kind of covariance as variables of the open `pm.Model`. The result is shaped like one draw's value."""

from functools import singledispatch
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.covariances import pooled
from gxebridge.models.mixed.covariances.base import LARGEST, Covariance
from gxebridge.models.mixed.covariances.correlation import CorrelationMatrix
from gxebridge.models.mixed.covariances.decov import Decov, DecovMatrix
from gxebridge.models.mixed.covariances.loadings import PooledLoadings
from gxebridge.models.mixed.covariances.product import Product
from gxebridge.models.mixed.covariances.regressions import Regressions
from gxebridge.models.mixed.covariances.residual_sd import ResidualSd
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.covariances.wishart import WishartCovariance
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.priors import AuxiliaryPrior

Tensor = Any  # a variable in a PyMC model


def as_name(label: str) -> str:
    """netCDF would take a slash for a folder, and nutpie splits names at commas."""
    return label.replace("/", "|").replace(",", ";")


@singledispatch
def variable(covariance: Covariance, name: str, dispersion: Tensor) -> Tensor:
    raise UnsupportedError(f"There is no pm.Model, and so no NUTS, for the prior of {covariance.label}.")


def _alpha(covariance: WishartCovariance, name: str, start: np.ndarray) -> Tensor:
    """|α|. Only α² matters, and NUTS could not cross from one sign to the other."""
    alpha = pm.HalfNormal(f"{name} alpha", np.sqrt(covariance.alpha_variance), initval=start)
    if covariance.tilted:
        tilt = alpha * covariance.alpha_mean / covariance.alpha_variance
        pm.Potential(f"{name} tilt", pm.math.logaddexp(tilt, -tilt).sum())
    return alpha


@variable.register
def _variances(covariance: Variances, name: str, dispersion: Tensor) -> Tensor:
    v, nu, free = covariance.v.diagonal(), covariance.nu, covariance.free
    scale = covariance.scale[:free]
    if not free:
        return pm.math.constant(v)
    if covariance.expanded and not covariance.tilted and not covariance.improper:
        width = np.sqrt(v * covariance.alpha_variance)
        return pm.HalfStudentT(f"{name} sd", nu=nu, sigma=width, initval=np.sqrt(scale) / 3) ** 2
    if covariance.improper:
        limits = np.log(covariance.floor), np.log(LARGEST * scale)
        variances = pm.math.exp(pm.Uniform(f"{name} log variance", *limits, shape=free, initval=np.log(scale / 8)))
        if nu:
            pm.Potential(f"{name} prior", -nu / 2 * pt.log(variances).sum())
    else:
        variances = pm.InverseGamma(f"{name} free variance", nu / 2, nu * v[:free] / 2, initval=scale / 4)
        if covariance.expanded:
            variances *= _alpha(covariance, name, start=np.ones(free)) ** 2
    return pm.math.concatenate([variances, v[free:]])


@variable.register
def _wishart_matrix(covariance: WishartMatrix, name: str, dispersion: Tensor) -> Tensor:
    """Σ = UUᵀ with U upper triangular, so that a fixed last block of Σ is a fixed last block of U."""
    v, nu, free, size = covariance.v, covariance.nu, covariance.free, covariance.size
    sd = np.sqrt(covariance.scale)
    if not free:
        return pm.math.constant(v)
    held = np.zeros((size, size))
    held[free:, free:] = np.linalg.cholesky(v[free:, free:][::-1, ::-1])[::-1, ::-1]
    limits = np.log(covariance.floor) / 2, np.log(LARGEST * covariance.scale[:free]) / 2
    log_diagonal = pm.Uniform(f"{name} log root", *limits, shape=free, initval=np.log(sd[:free]) - 1)
    rows, columns = np.nonzero(np.triu(np.ones((free, size)), 1))
    root = pt.as_tensor(held)[np.arange(free), np.arange(free)].set(pt.exp(log_diagonal))
    root = root[rows, columns].set(sd[rows] * pm.Flat(f"{name} root", shape=len(rows)))
    precision_root = pt.linalg.solve_triangular(root, np.eye(size), lower=False)
    powers = np.arange(free) + 2 - (nu + size + 1)  # the Jacobian's, less the determinant's
    prior_root = np.linalg.cholesky(v)
    if covariance.expanded:
        # α is drawn from its prior, and Σ given α is inverse Wishart (nu, nu·AVA).
        alpha = _alpha(covariance, name, start=sd / np.sqrt(v.diagonal()) / 3)
        pm.Potential(f"{name} expansion", nu * pt.log(alpha).sum())
        prior_root = alpha[:, None] * prior_root
    exponent = -max(nu, 0) / 2 * ((precision_root @ prior_root) ** 2).sum()
    pm.Potential(f"{name} prior", pt.dot(powers, log_diagonal) + exponent)
    return root @ root.T


@variable.register
def _regressions(covariance: Regressions, name: str, dispersion: Tensor) -> Tensor:
    scale, size = covariance.innovation_scale, covariance.size
    if covariance.improper:
        limits = np.log(covariance.floor), np.log(LARGEST * scale)
        innovations = pt.exp(pm.Uniform(f"{name} log innovations", *limits, initval=np.log(scale / 8)))
    else:
        shape, rate = covariance.nu / 2, covariance.prior_squares / 2
        innovations = pm.InverseGamma(f"{name} innovations", shape, rate, initval=scale / 4)
    slopes = pm.MvNormal(f"{name} slopes", covariance.slope_mean, tau=covariance.slope_precision)
    triangle = pt.eye(size)[covariance.later, covariance.earlier].set(-pt.dot(covariance.slope_of, slopes))
    sd = pt.sqrt(pt.dot(covariance.innovation_of, innovations))
    root = pt.linalg.solve_triangular(triangle, pt.diag(sd), lower=True)
    return root @ root.T


@variable.register
def _correlation_matrix(covariance: CorrelationMatrix, name: str, dispersion: Tensor) -> Tensor:
    size, nu = covariance.size, covariance.nu
    rows, columns = np.tril_indices(size, -1)
    partials = pm.Uniform(f"{name} partial correlations", -np.tanh(5), np.tanh(5), shape=len(rows))
    matrix = pt.zeros((size, size))[rows, columns].set(partials)
    log_unexplained = pt.log(1 - matrix**2)
    root = (matrix + np.eye(size)) * pt.exp((log_unexplained.cumsum(axis=1) - log_unexplained) / 2)
    precisions = (pt.linalg.solve_triangular(root, np.eye(size), lower=True) ** 2).sum(axis=0)
    powers = (size - columns - 2) - (nu + size + 1)  # the Jacobian's, less the determinant's
    pm.Potential(f"{name} prior", (powers @ log_unexplained[rows, columns] - nu * pt.log(precisions).sum()) / 2)
    return (root @ root.T) * covariance.products_of_sds


@variable.register
def _decov(covariance: Decov, name: str, dispersion: Tensor) -> Tensor:
    prior = covariance.prior
    return (dispersion * pm.Gamma(f"{name} tau", prior.shape, 1 / prior.scale, shape=1)) ** 2


@variable.register
def _decov_matrix(covariance: DecovMatrix, name: str, dispersion: Tensor) -> Tensor:
    """L comes from its partial correlations, which are independent and beta (Lewandowski et al. 2009)."""
    size, prior = covariance.size, covariance.prior
    shares = pm.Dirichlet(f"{name} shares", np.full(size, prior.concentration))
    spreads = pt.sqrt(size * _decov(covariance, name, dispersion) * shares)
    rows, columns = np.tril_indices(size, -1)
    shapes = prior.regularization + (size - 2 - columns) / 2
    betas = pm.Beta(f"{name} partial correlations", shapes, shapes)
    partials = pt.zeros((size, size))[rows, columns].set(2 * betas - 1)
    log_left = pt.log1p(-(partials**2)) @ np.triu(np.ones((size, size)), 1)
    root = (partials + np.eye(size)) * pt.exp(log_left / 2) * spreads[covariance.spread_of_cell]
    return root @ root.T


def auxiliary_variable(name: str, prior: AuxiliaryPrior, start: float) -> Tensor:
    numbers = prior.numbers
    if numbers is None:
        return pm.HalfFlat(name, initval=start)
    if "df" in numbers:
        excess = pm.HalfStudentT(f"standard {name}", nu=numbers["df"][0], sigma=1)
    elif numbers["distribution"] == "exponential":
        excess = pm.Exponential(f"standard {name}", 1)
    else:
        excess = pm.HalfNormal(f"standard {name}", 1)
    return pm.Deterministic(name, prior.location + numbers["scale"][0] * excess)


@variable.register
def _residual_sd(covariance: ResidualSd, name: str, dispersion: Tensor) -> Tensor:
    return auxiliary_variable("sigma", covariance.prior, start=np.sqrt(covariance.scale[0]))[None] ** 2


@variable.register
def _pooled_loadings(covariance: PooledLoadings, name: str, dispersion: Tensor) -> Tensor:
    means = pm.Normal(f"{name} mean loadings", shape=covariance.rank)
    spread = pm.HalfNormal(f"{name} spread of loadings", shape=1)
    deviates = pm.Normal(f"{name} standard loadings", shape=(covariance.rank, covariance.size))
    loadings = (means[:, None] + spread[0] * deviates) * np.sqrt(covariance.scale)
    return pt.concatenate([loadings.ravel(), means, spread])


@variable.register
def _pooled_variances(covariance: pooled.PooledVariances, name: str, dispersion: Tensor) -> Tensor:
    typical = pm.HalfNormal(f"{name} typical sd", shape=1) ** 2
    ratios = pm.InverseGamma(f"{name} ratios", pooled.NU / 2, pooled.NU / 2, shape=covariance.size)
    return pt.concatenate([typical[0] * ratios * covariance.scale, typical])


@variable.register
def _product(covariance: Product, name: str, dispersion: Tensor) -> Tensor:
    parameters = [
        pm.Uniform(as_name(f"{name} {own.name} of {factor.structure.factor}"), own.lowest, own.highest)
        for factor in covariance.factors
        for own in factor.parameters
    ]
    return pt.concatenate([variable(covariance.inner, name, dispersion).ravel(), pt.stack(parameters)])


def taken_apart(covariance: Covariance, value: Tensor) -> tuple[Covariance, Tensor, list[Tensor]]:
    """The covariance between columns with its value, and the Cholesky root of each correlated factor's precision."""
    if not isinstance(covariance, Product):
        return covariance, value, []
    place = int(np.prod(covariance.inner.shape))
    inner = value[:place].reshape(covariance.inner.shape)
    roots = []
    for factor in covariance.factors:
        parameters = [value[place + number] for number in range(len(factor.parameters))]
        place += len(parameters)
        coefficients = factor.structure.coefficients(factor.size, *parameters)
        parts = zip(coefficients, factor.structure.patterns(factor.size), strict=True)
        roots.append(pt.linalg.cholesky(sum(coefficient * pattern.toarray() for coefficient, pattern in parts)))
    return covariance.inner, inner, roots


def along_axes(matrices: list[Tensor], sizes: list[int], values: Tensor, count: int) -> Tensor:
    """Multiply a vector of `count` values by the Kronecker product of an identity and these matrices."""
    inner = 1
    for matrix, size in reversed(list(zip(matrices, sizes, strict=True))):
        outer = count // (size * inner)
        by_axis = values.reshape((outer, size, inner)).dimshuffle(1, 0, 2).reshape((size, outer * inner))
        values = (matrix @ by_axis).reshape((size, outer, inner)).dimshuffle(1, 0, 2).ravel()
        inner *= size
    return values
