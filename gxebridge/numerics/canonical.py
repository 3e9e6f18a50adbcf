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
    """A covariance's prior scale matrix, and its degrees of freedom with those of the data."""

    scale: np.ndarray
    df: float


@compiled
def _precision(squares: np.ndarray, prior: Wishart, rng: np.random.Generator) -> np.ndarray:
    """The inverse of a covariance matrix, given its sums of squares, by Bartlett's decomposition."""
    size = len(squares)
    inverse_root = lower_inverse_kernel(cholesky_kernel((squares + prior.scale).reshape(1, size, size)))[0]
    root = np.zeros((1, size, size))
    for i in range(size):
        for k in range(i, size):
            deviate = np.sqrt(2 * rng.standard_gamma((prior.df - i) / 2)) if k == i else rng.standard_normal()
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
def _squares(effects: np.ndarray, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Of the effects, and of the errors."""
    size = effects.shape[1]
    of_effects, of_errors = np.zeros((size, size)), sums.squares.copy()
    for i in range(len(effects)):
        for j in range(size):
            for k in range(size):
                product = effects[i, j] * effects[i, k]
                of_effects[j, k] += product
                of_errors[j, k] += sums.replication[i] * product
                of_errors[j, k] -= effects[i, j] * sums.totals[i, k] + sums.totals[i, j] * effects[i, k]
    return of_effects, of_errors


@compiled
def sweep(
    precisions: np.ndarray, sums: Sums, priors: tuple[Wishart, Wishart], draws: int, thin: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Go on from G⁻¹ and R⁻¹. Gives the draws of those two, of the aᵢ, and of tr(R⁻¹·EᵀE)."""
    size = precisions.shape[1]
    kept = np.empty((draws, 2, size, size))
    effects = np.empty((draws, len(sums.totals), size))
    distances = np.empty(draws)
    of_effects, of_errors = precisions[0], precisions[1]
    for draw in range(draws):
        for _ in range(thin):
            _redraw_effects(effects[draw], sums, of_effects, of_errors, rng)
            effect_squares, error_squares = _squares(effects[draw], sums)
            of_effects = _precision(effect_squares, priors[0], rng)
            of_errors = _precision(error_squares, priors[1], rng)
        distances[draw] = 0.0
        for j in range(size):
            for k in range(size):
                kept[draw, 0, j, k] = of_effects[j, k]
                kept[draw, 1, j, k] = of_errors[j, k]
                distances[draw] += of_errors[j, k] * error_squares[j, k]
    return kept, effects, distances
