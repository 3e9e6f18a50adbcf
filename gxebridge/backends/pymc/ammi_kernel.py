"""The compiled sweeps of the AMMI sampler.

The additive effects are drawn together from the observed plots. The singular values move freely, with any sign and
in any order, since the posterior is symmetric in both; they are sorted as a draw is kept. A frame has a row per axis,
and a last, constant row that keeps the others summing to zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gxebridge.numerics.compiling import compiled


class Plots(NamedTuple):
    y: np.ndarray
    genotype: np.ndarray
    environment: np.ndarray
    block: np.ndarray
    lacking: np.ndarray  # environments × genotypes: how many plots each cell has fewer than the fullest
    most: float  # plots in the fullest cell


class Additive(NamedTuple):
    """Coordinates that diagonalise the additive model, one in each row."""

    information: np.ndarray
    loadings: np.ndarray  # on genotypes and blocks
    reported: np.ndarray  # the loadings on μ, τ and δ


class Prior(NamedTuple):
    effect_precision: float
    singular_precision: float
    shape: float
    rate: float
    variance_is_known: bool


class Towards(NamedTuple):
    """The least-squares axes, which each draw is turned to face."""

    genotypes: np.ndarray
    environments: np.ndarray


class State(NamedTuple):
    alpha: np.ndarray
    gamma: np.ndarray
    singular_values: np.ndarray
    variance: np.ndarray  # of length one, so that it can change in place


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def _add(to: np.ndarray, times: float, vector: np.ndarray) -> None:
    for i in range(len(to)):
        to[i] += times * vector[i]


@compiled
def _half_angle(concentration: float, dimension: int, rng: Generator) -> float:
    """tan(θ/2) for the angle θ of a von Mises-Fisher vector to its mean, by Ulrich's (1984) rejection."""
    m = dimension - 1.0
    b = m / (2 * concentration + math.hypot(2 * concentration, m))
    while True:
        x, y = rng.standard_gamma(m / 2), rng.standard_gamma(m / 2)
        gain = 2 * concentration * b * (y - x) / ((1 + b) * (y + b * x))
        if gain + m * math.log((1 + b) * (x + y) / (2 * (y + b * x))) + rng.standard_exponential() > 0:
            return math.sqrt(b * x / y)


@compiled
def _angle(cosine: float, sine: float, rng: Generator) -> float:
    away = 2 * math.atan(_half_angle(math.hypot(cosine, sine), 2, rng))
    return math.atan2(sine, cosine) + (away if rng.random() < 0.5 else -away)


@compiled
def _unit_outside(vector: np.ndarray, frame: np.ndarray, skipped: int) -> float:
    """Take the frame's other rows out of the vector, scale it to length 1, and return the length that it had."""
    for _ in range(2):
        for k in range(len(frame)):
            if k != skipped:
                _add(vector, -_dot(vector, frame[k]), frame[k])
    length = math.sqrt(_dot(vector, vector))
    for i in range(len(vector)):
        vector[i] /= length
    return length


@compiled
def _redraw(frame: np.ndarray, k: int, pull: np.ndarray, rng: Generator) -> None:
    """Row k given the others, with density exp(pull·row). `pull` is used up."""
    row = frame[k]
    room = frame.shape[1] - len(frame) + 1
    if room == 1:
        if 2 * _dot(pull, row) < rng.logistic():
            _add(row, -2.0, row)
        return
    concentration = _unit_outside(pull, frame, k)
    for i in range(len(row)):
        row[i] = pull[i] if concentration > 0 else row[i]
        pull[i] = rng.standard_normal()
    _unit_outside(pull, frame, len(frame))
    h = _half_angle(concentration, room, rng)
    for i in range(len(row)):
        row[i] = ((1 - h * h) * row[i] + 2 * h * pull[i]) / (1 + h * h)


@compiled
def _turn(rows: np.ndarray, k: int, m: int, angle: float) -> None:
    cosine, sine = math.cos(angle), math.sin(angle)
    for i in range(rows.shape[1]):
        rows[k, i], rows[m, i] = cosine * rows[k, i] + sine * rows[m, i], cosine * rows[m, i] - sine * rows[k, i]


@compiled
def _axes(z: np.ndarray, weight: float, shrink: float, state: State, rng: Generator) -> None:
    """Update α, γ and λ, given a table z (environments × genotypes) whose cells have the precision `weight`."""
    alpha = state.alpha
    gamma = state.gamma
    values = state.singular_values
    t = len(values)
    a, g = z.shape
    image = np.zeros((t, a))  # z·α
    for k in range(t):
        pull = np.zeros(g)
        for j in range(a):
            _add(pull, weight * values[k] * gamma[k, j], z[j])
        _redraw(alpha, k, pull, rng)
        pull = np.empty(a)
        for j in range(a):
            image[k, j] = _dot(z[j], alpha[k])
            pull[j] = weight * values[k] * image[k, j]
        _redraw(gamma, k, pull, rng)
    # Two axes of α and the same two of γ turn at once: the sum and the difference of the angles are independent.
    for k in range(t):
        for m in range(k + 1, t):
            kk, km = _dot(image[k], gamma[k]), _dot(image[k], gamma[m])
            mk, mm = _dot(image[m], gamma[k]), _dot(image[m], gamma[m])
            common = weight * (values[k] + values[m]) / 2
            gap = weight * (values[k] - values[m]) / 2
            difference = _angle(common * (kk + mm), common * (km - mk), rng)
            total = _angle(gap * (kk - mm), gap * (km + mk), rng)
            _turn(alpha, k, m, (total - difference) / 2)
            _turn(image, k, m, (total - difference) / 2)
            _turn(gamma, k, m, (total + difference) / 2)
    precision = weight + shrink
    for k in range(t):
        values[k] = (weight * _dot(image[k], gamma[k]) + math.sqrt(precision) * rng.standard_normal()) / precision


@compiled
def _keep(state: State, towards: Towards, out: np.ndarray) -> None:
    """Write the sorted λ and the scores."""
    alpha = state.alpha
    gamma = state.gamma
    values = state.singular_values
    t = len(values)
    g = alpha.shape[1]
    a = gamma.shape[1]
    for k in range(t):
        place = 0
        for m in range(t):
            place += abs(values[m]) > abs(values[k])
        sign = math.copysign(1.0, values[k])
        facing = sign * _dot(alpha[k], towards.genotypes[place]) + _dot(gamma[k], towards.environments[place])
        scale = math.copysign(math.sqrt(abs(values[k])), facing)
        out[place] = abs(values[k])
        for i in range(g):
            out[t + place * g + i] = scale * sign * alpha[k, i]
        for j in range(a):
            out[t + t * g + place * a + j] = scale * gamma[k, j]


@compiled
def sweeps(
    plots: Plots,
    additive: Additive,
    prior: Prior,
    towards: Towards,
    state: State,
    thin: int,
    out: np.ndarray,
    rng: Generator,
) -> None:
    """Advance `state` by `thin` sweeps for each row of `out`, and write the draw there."""
    y, genotype, environment, block, lacking, most = plots
    information, loadings, reported = additive
    effect_precision, shrink, shape, rate, variance_is_known = prior
    alpha, gamma, values, variance = state
    a, g = lacking.shape
    coordinates = np.empty(len(information))
    for row in range(len(out)):
        for _ in range(thin):
            z = np.zeros((a, g))
            totals = np.zeros(loadings.shape[1])
            effects = np.zeros(loadings.shape[1])
            for j in range(a):
                for k in range(len(values)):
                    _add(z[j], values[k] * gamma[k, j], alpha[k])
            left = np.empty(len(y))
            for n in range(len(y)):
                left[n] = y[n] - z[environment[n], genotype[n]]
                totals[genotype[n]] += left[n]
                totals[g + block[n]] += left[n]
            for c in range(len(coordinates)):
                precision = information[c] / variance[0] + effect_precision
                pull = _dot(loadings[c], totals) / variance[0]
                coordinates[c] = (pull + math.sqrt(precision) * rng.standard_normal()) / precision
                _add(effects, coordinates[c], loadings[c])
            for n in range(len(y)):
                left[n] -= effects[genotype[n]] + effects[g + block[n]]
                z[environment[n], genotype[n]] += left[n] / most
            if not variance_is_known:
                variance[0] = (rate + _dot(left, left) / 2) / rng.standard_gamma(shape + len(y) / 2)
            # Noise stands in for the plots that a cell lacks, which gives all cells one precision.
            for j in range(a):
                for i in range(g):
                    if lacking[j, i]:
                        z[j, i] += math.sqrt(lacking[j, i] * variance[0]) / most * rng.standard_normal()
            _axes(z, most / variance[0], shrink, state, rng)
        draw = out[row]
        for c in range(len(coordinates)):
            _add(draw[: 1 + g + a], coordinates[c], reported[c])
        draw[1 + g + a] = variance[0]
        _keep(state, towards, draw[2 + g + a :])
