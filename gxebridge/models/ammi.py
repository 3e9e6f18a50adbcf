"""The AMMI model, y = μ + τᵢ + δⱼ + block + Σ λₖ·αᵢₖ·γⱼₖ + ε, as both backends receive it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from gxebridge.numerics.linear import two_way


@dataclass(frozen=True)
class AmmiPrior:
    """The defaults are flat, with p(σ²) ∝ 1/σ². The vectors α and γ are always uniform."""

    effect_sd: float = math.inf  # of μ, and of τ, δ and the blocks before they are made to sum to zero
    singular_sd: float = math.inf  # the λ are half-normal with this scale, and sorted
    shape: float = 0.0  # of σ²'s inverse gamma
    rate: float = 0.0


@dataclass(frozen=True, eq=False)
class Axes:
    singular_values: np.ndarray
    genotypes: np.ndarray  # axes × genotypes, orthonormal rows that each sum to zero
    environments: np.ndarray


@dataclass(frozen=True, eq=False)
class AmmiModel:
    """Factors are codes from 0. Blocks nest in environments; a trial without any has one in each environment.

    A draw is the vector of μ, τ, δ, σ², λ, and then the scores √λ·α and √λ·γ, each axis by axis. Every axis
    is turned to face the same way as that of `least_squares`.
    """

    y: np.ndarray
    genotype: np.ndarray
    environment: np.ndarray
    block: np.ndarray
    axes: int
    error_variance: float | None = None  # σ², if it is known
    prior: AmmiPrior = AmmiPrior()

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.genotype.max()) + 1, int(self.environment.max()) + 1

    @cached_property
    def counts(self) -> np.ndarray:
        """Plots in each cell, genotypes × environments."""
        return self._cell_totals(np.ones(len(self.y)))

    @cached_property
    def block_environment(self) -> np.ndarray:
        return self.environment[np.unique(self.block, return_index=True)[1]]

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Where each kind of parameter lies in a draw."""
        g, a = self.shape
        t = self.axes
        sizes = {"mean": 1, "genotype": g, "environment": a, "sigma2": 1, "singular_value": t}
        sizes |= {"genotype_score": t * g, "environment_score": t * a}
        ends = np.cumsum(list(sizes.values())).tolist()
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def size(self) -> int:
        return self.parts["environment_score"].stop

    def names(self, genotypes: Sequence[str], environments: Sequence[str]) -> list[str]:
        axes = range(1, self.axes + 1)
        levels = {"genotype": genotypes, "environment": environments}
        effects = [f"{kind}[{level}]" for kind, own in levels.items() for level in own]
        scores = [f"{kind}_score{k}[{level}]" for kind, own in levels.items() for k in axes for level in own]
        return ["mean", *effects, "sigma2", *(f"singular_value[{k}]" for k in axes), *scores]

    def _cell_totals(self, values: np.ndarray) -> np.ndarray:
        g, a = self.shape
        return np.bincount(self.genotype * a + self.environment, values, g * a).reshape(g, a)

    @cached_property
    def least_squares(self) -> Axes:
        """All axes of the cell means of what the additive model leaves. An empty cell counts as zero."""
        left = self.y - two_way(self.y, self.genotype, self.block).column_effects[self.block]
        left = left - (np.bincount(self.genotype, left) / np.bincount(self.genotype))[self.genotype]
        rows, columns = map(linalg.helmert, self.shape)
        means = self._cell_totals(left) / np.maximum(self.counts, 1)
        u, values, v = np.linalg.svd(rows @ means @ columns.T, full_matrices=False)
        u, v = u.T @ rows, v @ columns
        # Rounding makes the choice repeatable where entries are equal in size, as with two environments.
        signs = np.sign(v[np.arange(len(v)), np.abs(v).round(9).argmax(axis=1)])[:, None]
        return Axes(values, signs * u, signs * v)

    def facing(self, alpha: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        """±1 for each axis of the frames (..., axes, levels): what turns it to face that of least squares."""
        towards = self.least_squares
        kept = slice(self.axes)
        return np.sign(
            (alpha * towards.genotypes[kept]).sum(axis=-1) + (gamma * towards.environments[kept]).sum(axis=-1)
        )

    def simulated(self, rng: np.random.Generator) -> tuple["AmmiModel", np.ndarray]:
        """The same design with data drawn from the prior, which must be proper, and the draw behind them."""
        prior = self.prior
        home = self.block_environment
        mean, tau, delta, blocks = (rng.normal(0, prior.effect_sd, size) for size in (1, *self.shape, len(home)))
        tau, delta = tau - tau.mean(), delta - delta.mean()
        blocks -= (np.bincount(home, blocks) / np.bincount(home))[home]
        variance = self.error_variance or prior.rate / rng.gamma(prior.shape)
        values = np.sort(np.abs(rng.normal(0, prior.singular_sd, self.axes)))[::-1]
        alpha, gamma = (uniform_frame(self.axes, size, rng) for size in self.shape)
        cells = mean + tau[:, None] + delta + alpha.T * values @ gamma
        y = rng.normal(cells[self.genotype, self.environment] + blocks[self.block], math.sqrt(variance))
        model = replace(self, y=y)
        scale = (model.facing(alpha, gamma) * np.sqrt(values))[:, None]
        return model, np.r_[mean, tau, delta, variance, values, (scale * alpha).ravel(), (scale * gamma).ravel()]


def uniform_frame(axes: int, size: int, rng: np.random.Generator) -> np.ndarray:
    return linalg.polar(rng.standard_normal((axes, size - 1)))[0] @ linalg.helmert(size)
