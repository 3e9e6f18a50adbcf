"""A posterior to sample, and what the samplers of it have in common."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from gxebridge.backends.pymc.mixed.equations import Equations
from gxebridge.backends.pymc.mixed.gibbs.multitrait import MultiTrait
from gxebridge.backends.pymc.mixed.metropolis.strata import Strata
from gxebridge.backends.pymc.mixed.ridge import Ridge
from gxebridge.backends.pymc.mixed.rotation import Rotation
from gxebridge.models.mixed.system import System, Values
from gxebridge.models.run import Run
from gxebridge.numerics.metropolis import Report
from gxebridge.numerics.streams import chain_generators

# Where it is cheap, DIC gets at least this many draws, so that it is as precise as R's, which ignores thinning.
_DIC_DRAWS = 4000
CHEAP = 1_000_000  # multiplications in a factorisation
_LOW_START, _HIGH_START = -4.5, 2.5  # logs of a variance over its typical share


class Likelihood(Protocol):
    """Of the variances, with all effects integrated out."""

    cost: int

    def log_likelihood(self, values: Values) -> np.ndarray: ...


@dataclass(eq=False)
class Draws:
    """The last axis of `effects`, and the first of each value, holds the kept draws chain after chain."""

    effects: np.ndarray  # the fixed ones, and the random ones if they were asked for
    values: list[np.ndarray]
    cutpoints: list[np.ndarray] = field(default_factory=list)  # of each outcome, with the draws on the last axis
    latents: list[np.ndarray] = field(default_factory=list)  # likewise, if they were asked for
    auxiliary: np.ndarray | None = None  # of a family that has no residual
    deviance: np.ndarray | None = None  # chains × draws, of which there may be more than are kept
    deviance_at_means: float = math.nan
    warnings: list[str] = field(default_factory=list)
    libraries: tuple[str, ...] = ()  # that ran, beside the sampler's own
    method: str | None = None  # where it is more exact than the sampler's own


class PoorFitError(Exception):
    """A sampler's trial run shows that it would not serve. The message says why, and the plan tries the next."""


@dataclass(frozen=True)
class Sampler:
    """`obstacle` says why the sampler can't take a problem, and `pays` whether it is worth choosing where it can.

    Both look at the model alone, so the choice does not depend on the seed.
    """

    name: str
    method: str
    merit: str  # why it is chosen, when it is
    libraries: tuple[str, ...]
    obstacle: Callable[["Problem"], str | None]
    sample: Callable[["Problem", Report], Draws]
    pays: Callable[["Problem"], bool] = lambda problem: True


@dataclass(frozen=True, eq=False)
class Problem:
    system: System
    run: Run
    wants_dic: bool
    rotation: Rotation | None = None  # that made the system

    def rotated(self) -> "Problem":
        """The same posterior with its related lines made independent, where that can be done."""
        rotation = Rotation.of(self.system)
        return self if rotation is None else replace(self, system=rotation.system, rotation=rotation)

    @property
    def unrotated(self) -> System:
        """It tells which rows are missing or latent."""
        return self.rotation.grid if self.rotation else self.system

    @cached_property
    def generators(self) -> list[np.random.Generator]:
        """One for each chain."""
        return chain_generators(self.run.seed, self.run.chains)

    @cached_property
    def tuning_generator(self) -> np.random.Generator:
        """For what the chains share."""
        return np.random.default_rng(self.run.seed)

    @cached_property
    def strata(self) -> Strata | None:
        return Strata.of(self.system)

    @cached_property
    def multitrait(self) -> MultiTrait | None:
        return MultiTrait.of(self.system)

    @cached_property
    def equations(self) -> Equations:
        return Equations(self.system)

    def draws_for_each_kept(self, cost: int) -> int:
        if not self.wants_dic or cost > CHEAP:
            return 1
        return math.ceil(_DIC_DRAWS / (self.run.chains * self.run.draws))

    @cached_property
    def _ridge(self) -> Ridge | None:
        return Ridge.of(self.system, self._typical_share)

    def decode(self, coordinates: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each covariance's value at each row of coordinates, and the log of the prior and the Jacobian."""
        covariances = self.system.covariances
        ends = np.cumsum([covariance.dimension for covariance in covariances])
        parts = np.split(coordinates, ends[:-1], axis=1)
        with np.errstate(all="ignore"):
            decoded = [covariance.decode(part) for covariance, part in zip(covariances, parts, strict=True)]
            values, jacobians = [value for value, _ in decoded], [jacobian for _, jacobian in decoded]
            if ridge := self._ridge:
                values[ridge.term], values[-1], jacobians[ridge.term] = ridge.split(parts[ridge.term], values[-1])
            density = sum(jacobians, np.zeros(len(coordinates)))
            dispersion = np.sqrt(values[-1].reshape(len(coordinates), -1)[:, 0])
            for covariance, value in zip(covariances, values, strict=True):
                density += covariance.log_prior(value, dispersion)
        return values, density

    def log_density(self, likelihood: Likelihood, coordinates: np.ndarray) -> np.ndarray:
        values, prior = self.decode(coordinates)
        with np.errstate(all="ignore"):
            density = prior + likelihood.log_likelihood(values)
        return np.where(np.isfinite(density), density, -np.inf)

    @cached_property
    def _typical_share(self) -> float:
        """What each term would have of the response's variance, if all shared alike what the fixed effects leave."""
        system = self.system
        left = np.nanvar(system.y - system.fixed.design @ system.least_squares)
        whole = max(term.covariance.scale.mean() for term in system.residuals)
        return float(np.clip(left / whole, 1e-6, 1)) / len(system.covariances)

    def dispersed_starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Coordinates at which each term may explain from a hundredth of its typical share to far more than all."""
        parts = []
        for covariance in self.system.covariances:
            levels = rng.uniform(_LOW_START, _HIGH_START, (count, 1)) + rng.uniform(-1, 1, (count, covariance.size))
            parts.append(covariance.start(self._shares(levels), rng.standard_normal((count, covariance.dimension))))
        return np.hstack(parts)

    def lopsided_starts(self) -> np.ndarray:
        """For each free variance, coordinates at which it explains everything and the others little."""
        low = self.even_start(_LOW_START)
        high = self.even_start(_HIGH_START)
        one_raised = low + np.diag(high - low)
        return one_raised[high != low]

    def even_start(self, level: float) -> np.ndarray:
        """Coordinates with every variance at one level, and no correlations."""
        parts = []
        for covariance in self.system.covariances:
            shares = self._shares(np.full((1, covariance.size), level))
            parts.append(covariance.start(shares, noise=np.zeros((1, covariance.dimension))))
        return np.hstack(parts)[0]

    def _shares(self, levels: np.ndarray) -> np.ndarray:
        return np.maximum(self._typical_share * np.exp(levels), 1e-7)
