"""Gibbs sweeps for two covariance matrices, G and R, from sums of squares and products.

The data are independent vectors sᵢ·aᵢ + eᵢ, with aᵢ ~ N(0, G) and eᵢ ~ N(0, R), and further vectors that are error
alone. A sweep never sees the plots, so it costs the same however many there are.
"""

from typing import NamedTuple

import numpy as np

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.small_matrices import cholesky_kernel, cross_product_kernel, lower_inverse_kernel


class Sums(NamedTuple):
    replication: np.ndarray  # each sᵢ², with equal ones side by side
    totals: np.ndarray  # each vector times its sᵢ
    squares: np.ndarray  # of all the vectors


class Wishart(NamedTuple):
    """A covariance's prior scale matrix, and its degrees of freedom with those of the data.

    Under expansion the scale is diagonal, and is multiplied by α², where each α is normal about 0.
    """

    scale: np.ndarray
    df: float
    nu: float  # the prior's own degrees of freedom
    alpha_variance: np.ndarray  # empty without expansion


@compiled
def _precision(squares: np.ndarray, df: float, rng: np.random.Generator) -> np.ndarray:
    """The inverse of a covariance matrix, given its sums of squares with the prior's, by Bartlett's decomposition."""
    size = len(squares)
    inverse_root = lower_inverse_kernel(cholesky_kernel(squares.reshape(1, size, size)))[0]
    root = np.zeros((1, size, size))
    for i in range(size):
        for k in range(i, size):
            deviate = np.sqrt(2 * rng.standard_gamma((df - i) / 2)) if k == i else rng.standard_normal()
            for j in range(k + 1):
                root[0, i, j] += deviate * inverse_root[k, j]
    return cross_product_kernel(root)[0]


@compiled
def _redraw_effects(
    effects: np.ndarray, sums: Sums, of_effects: np.ndarray, of_errors: np.ndarray, rng: np.random.Generator
) -> None:
    """Each aᵢ has the precision G⁻¹ + sᵢ²·R⁻¹."""
    size = len(of_effects)
    pull, whitened, inverse_root = np.empty(size), np.empty(size), np.empty((size, size))
    for i in range(len(effects)):
        if i == 0 or sums.replication[i] != sums.replication[i - 1]:
            precision = of_effects + sums.replication[i] * of_errors
            inverse_root = lower_inverse_kernel(cholesky_kernel(precision.reshape(1, size, size)))[0]
        for j in range(size):
            pull[j] = 0.0
            for k in range(size):
                pull[j] += of_errors[j, k] * sums.totals[i, k]
            whitened[j] = rng.standard_normal()
            for k in range(j + 1):
                whitened[j] += inverse_root[j, k] * pull[k]
        for j in range(size):
            effects[i, j] = 0.0
            for k in range(j, size):
                effects[i, j] += inverse_root[k, j] * whitened[k]


@compiled
def _moments(effects: np.ndarray, sums: Sums) -> np.ndarray:
    """Σ aᵢaᵢᵀ, Σ sᵢ²·aᵢaᵢᵀ, and Σ aᵢ·totalᵢᵀ."""
    size = effects.shape[1]
    moments = np.zeros((3, size, size))
    for j in range(size):
        for k in range(size):
            plain, weighted, across = 0.0, 0.0, 0.0
            for i in range(len(effects)):
                product = effects[i, j] * effects[i, k]
                plain += product
                weighted += sums.replication[i] * product
                across += effects[i, j] * sums.totals[i, k]
            moments[0, j, k], moments[1, j, k], moments[2, j, k] = plain, weighted, across
    return moments


@compiled
def _factors(moments: np.ndarray, of_errors: np.ndarray, ridge: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By which each trait's effects grow together with its α. They are slopes of a regression, so jointly normal."""
    size = len(ridge)
    precision, pull = np.empty((1, size, size)), np.zeros(size)
    for j in range(size):
        for k in range(size):
            precision[0, j, k] = of_errors[j, k] * moments[1, j, k]
            pull[j] += of_errors[j, k] * moments[2, j, k]
        precision[0, j, j] += ridge[j]
    inverse_root = lower_inverse_kernel(cholesky_kernel(precision))[0]
    factors = np.zeros(size)
    for j in range(size):
        whitened = rng.standard_normal()
        for k in range(j + 1):
            whitened += inverse_root[j, k] * pull[k]
        for k in range(j + 1):
            factors[k] += inverse_root[j, k] * whitened
    return factors


@compiled
def _expanded_precision(
    effects: np.ndarray,
    moments: np.ndarray,
    of_effects: np.ndarray,
    of_errors: np.ndarray,
    prior: Wishart,
    rng: np.random.Generator,
) -> np.ndarray:
    """α given G, then G⁻¹, and then α again, by which the effects and their moments are scaled in place."""
    size = len(of_effects)
    squares, ridge = moments[0].copy(), np.empty(size)
    for j in range(size):
        rate = prior.scale[j, j] * of_effects[j, j] + 1 / prior.alpha_variance[j]
        alpha_squared = 2 * rng.standard_gamma((prior.nu + 1) / 2) / rate
        squares[j, j] += prior.scale[j, j] * alpha_squared
        ridge[j] = alpha_squared / prior.alpha_variance[j]
    precision = _precision(squares, prior.df, rng)
    factors = _factors(moments, of_errors, ridge, rng)
    for j in range(size):
        for i in range(len(effects)):
            effects[i, j] *= factors[j]
        for k in range(size):
            precision[j, k] /= factors[j] * factors[k]
            moments[1, j, k] *= factors[j] * factors[k]
            moments[2, j, k] *= factors[j]
    return precision


@compiled
def sweep(
    precisions: np.ndarray, sums: Sums, priors: tuple[Wishart, Wishart], draws: int, thin: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Go on from G⁻¹ and R⁻¹. Gives the draws of those two, of the aᵢ, and of tr(R⁻¹·EᵀE)."""
    size = precisions.shape[1]
    kept = np.empty((draws, 2, size, size))
    effects = np.empty((draws, len(sums.totals), size))
    distances = np.empty(draws)
    error_squares = np.empty((size, size))
    of_effects, of_errors = precisions[0], precisions[1]
    for draw in range(draws):
        for _ in range(thin):
            _redraw_effects(effects[draw], sums, of_effects, of_errors, rng)
            moments = _moments(effects[draw], sums)
            if len(priors[0].alpha_variance):
                of_effects = _expanded_precision(effects[draw], moments, of_effects, of_errors, priors[0], rng)
            else:
                of_effects = _precision(moments[0] + priors[0].scale, priors[0].df, rng)
            for j in range(size):
                for k in range(size):
                    error_squares[j, k] = sums.squares[j, k] + moments[1, j, k] - moments[2, j, k] - moments[2, k, j]
            of_errors = _precision(error_squares + priors[1].scale, priors[1].df, rng)
        distances[draw] = 0.0
        for j in range(size):
            for k in range(size):
                kept[draw, 0, j, k] = of_effects[j, k]
                kept[draw, 1, j, k] = of_errors[j, k]
                distances[draw] += of_errors[j, k] * error_squares[j, k]
    return kept, effects, distances
