"""Sample a Gaussian mixed model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from gxebridge._console import progress
from gxebridge.backends.pymc.mixed import gibbs
from gxebridge.backends.pymc.mixed.deviance import Deviance, pointwise
from gxebridge.backends.pymc.mixed.equations import Equations, Values
from gxebridge.backends.pymc.mixed.strata import Strata
from gxebridge.backends.pymc.mixed.variances import Variance
from gxebridge.errors import BackendError
from gxebridge.models.mixed.system import System
from gxebridge.numerics import metropolis

# Where it is cheap, DIC gets at least this many draws, so that it is as precise as R's, which ignores thinning.
_DIC_DRAWS, _CHEAP = 4000, 1_000_000
_threads = cache(ThreadpoolController)


@dataclass(frozen=True, eq=False)
class Draws:
    effects: np.ndarray  # effects × draws: the fixed ones, and the random ones if they were asked for
    variances: np.ndarray  # variance names × draws
    deviance: np.ndarray
    deviance_at_means: float
    sampler: str


def sample(
    system: System,
    variances: Sequence[Variance],
    log_prior: Callable[[Values], np.ndarray],
    count: int,
    *,
    random_effects: bool,
    seed: int,
    thinned: bool = True,
) -> Draws:
    """Without `thinned`, a Gibbs sampler keeps every sweep, which will do where only the effects matter."""
    rng = np.random.default_rng(seed)
    # The matrices here are small, and BLAS's threads would only get in each other's way.
    with _threads().limit(limits=1), progress("PyMC backend") as update:
        if (strata := Strata.of(system)) is not None:
            values, step, method = _variances(strata, variances, log_prior, count, rng, update)
            fixed = strata.fixed_effects(values, rng)
            if strata.prior_is_flat(fixed):
                sampler = f"{method} on the strata of a balanced design, then the effects given the variances"
                if not random_effects:
                    return Draws(fixed[:, ::step], _flat(values, step), *strata.deviance(values, rng), sampler)
                return _with_effects(Equations(system), values, step, random_effects, sampler, rng)
        equations = Equations(system)
        if gibbs.suits(equations, variances, thinned=thinned):
            values, step, method = gibbs.sample(equations, variances, count, rng, update, thinned=thinned), 1, "Gibbs"
        else:
            values, step, method = _variances(equations, variances, log_prior, count, rng, update)
        sampler = f"{method} on the sparse mixed-model equations, then the effects given the variances"
        return _with_effects(equations, values, step, random_effects, sampler, rng)


def _variances(
    likelihood: Any,
    variances: Sequence[Variance],
    log_prior: Callable[[Values], np.ndarray],
    count: int,
    rng: np.random.Generator,
    report: metropolis.Report,
) -> tuple[list[np.ndarray], int, str]:
    """Draws of each structure, of which every `step`-th is to be kept."""
    step = math.ceil(_DIC_DRAWS / count) if likelihood.cost < _CHEAP else 1
    ends = np.cumsum([variance.dimension for variance in variances])

    def decoded(x: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        found = [v.value(x[:, end - v.dimension : end]) for v, end in zip(variances, ends, strict=True)]
        return [value for value, _ in found], np.sum([jacobian for _, jacobian in found], axis=0)

    def log_density(x: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            values, jacobian = decoded(x)
            density = jacobian + log_prior(values) + likelihood.log_likelihood(values)
        return np.where(np.isfinite(density), density, -np.inf)

    if not ends[-1]:
        return decoded(np.empty((count * step, 0)))[0], step, "fixed variances"
    starts = np.array([np.concatenate([v.start(share) for v in variances]) for share in 0.5 ** np.arange(16)])
    heights = log_density(starts)
    if not np.isfinite(heights.max()):
        raise BackendError("The posterior can't be evaluated: the model's equations are singular. Simplify the model.")
    x, method = metropolis.sample(log_density, starts[heights.argmax()], count * step, rng, report)
    return decoded(x)[0], step, method


def _flat(values: Values, step: int) -> np.ndarray:
    return np.hstack([value.reshape(len(value), -1) for value in values])[::step].T


def _with_effects(
    equations: Equations, values: Values, step: int, random_effects: bool, sampler: str, rng: np.random.Generator
) -> Draws:
    system = equations.system
    wanted = equations.design.shape[1] if random_effects else len(system.fixed_names)
    deviance, kept = Deviance(system, values), []
    for part, effects in equations.effects(values, rng):
        deviance.add(part, system.y[:, None] - equations.design @ effects, rng)
        kept.append(effects[:wanted, -part.start % step :: step].copy())
    return Draws(np.hstack(kept), _flat(values, step), deviance.draws, deviance.at_the_means(), sampler)


def log_likelihoods(system: System, effects: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """Pointwise log-likelihoods (draws, units). Effects that were not kept are drawn anew, given the variances."""
    equations, values, start = Equations(system), [], 0
    for structure in system.structures:
        own = variances[start : (start := start + len(structure.names))].T
        values.append(own.reshape(-1, structure.size, structure.size) if structure.full else own)
    if len(effects) < equations.design.shape[1]:
        effects = np.hstack([part for _, part in equations.effects(values, np.random.default_rng(seed))])
    return pointwise(system, system.y[:, None] - equations.design @ effects, values)
