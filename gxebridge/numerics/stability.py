"""Draws of a full table of genotypes × environments, in which each genotype has its own slope and its own variance.

    mᵢⱼ = eⱼ + gᵢ + bᵢ·xⱼ + Σ (genotype × group) + δᵢⱼ + error,    δᵢⱼ ~ N(0, sᵢ²)

m is a cell's mean, and x the environment's index. The e are fixed. The slopes b and the logs of s are Student t
about a common value, so that they inform each other and an odd genotype still stands out. Every spread has a
half-normal prior. This is a Gibbs sampler with δ integrated out, and its arrays have a column for each lane.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.numerics.ldl import SparseFactoriser
from gxebridge.numerics.linear_matrix import LinearMatrix

_DF = 3  # of the slopes, and of the logs of the variances
_WIDEST_SLOPES = 1.0  # the scale of the prior on their spread
_WIDEST_LOG_VARIANCES = 0.7
_WALKS = 3  # of the variances in each sweep: they cost little, and on the Californian wheat series they set the ESS
_SMALLEST = 1e-9  # of the table's variance


@dataclass(frozen=True, eq=False)
class Cells:
    """Those that were grown. `groups` give each environment's site, year or zone."""

    genotype: np.ndarray
    environment: np.ndarray
    index: np.ndarray  # of each environment
    groups: Sequence[np.ndarray]


@dataclass(eq=False)
class _Term:
    """Each genotype has an effect at every level, but only those with cells are sampled."""

    level: np.ndarray  # of each environment
    loading: np.ndarray  # of each environment
    seen: np.ndarray  # positions in the flat table of genotypes × levels
    design: sparse.csr_array
    widest: float
    variance: np.ndarray
    is_heavy_tailed: bool = False
    weights: np.ndarray | float = 1.0  # the precision of each effect, relative to the term's


class StabilitySampler:
    """`scale` is an SD that no term's is likely to exceed."""

    def __init__(self, cells: Cells, scale: float, lanes: int, rng: np.random.Generator) -> None:
        self._cells = cells
        self._rng = rng
        self._scale = scale
        self._lanes = lanes
        self._genotypes = cells.genotype.max() + 1
        self._by_genotype = _indicators(cells.genotype, np.ones(len(cells.genotype))).T.tocsr()
        ones, everywhere = np.ones(len(cells.index)), np.zeros(len(cells.index), dtype=int)
        self._terms = [self._term(levels, ones, scale) for levels in (everywhere, *cells.groups)]
        self._terms.append(self._term(everywhere, cells.index, _WIDEST_SLOPES))
        self._terms[-1].is_heavy_tailed = True
        of_environments = _indicators(cells.environment, np.ones(len(cells.environment)))
        self._design = sparse.hstack([*(term.design for term in self._terms), of_environments], "csr")
        self._ends = np.cumsum([len(term.seen) for term in self._terms])
        rows, count = self._design.shape
        bordered = sparse.hstack([self._design, sparse.csr_array((rows, 1))], "csr")
        self._factoriser = SparseFactoriser(
            LinearMatrix.total([_diagonal(count), _diagonal(rows).sandwiched(bordered)])
        )
        self._centre = np.log(scale**2) + rng.uniform(-5, -1, lanes)  # of the logs of s²
        self._spread = rng.uniform(0.2, 1, lanes)
        self._deviates = rng.standard_normal((self._genotypes, lanes))
        self._effects: list[np.ndarray] = []
        self._environments = np.zeros((len(cells.index), lanes))
        self._left = self._errors = np.zeros((rows, lanes))

    def _term(self, level: np.ndarray, loading: np.ndarray, widest: float) -> _Term:
        cells = self._cells
        seen, effect = np.unique(cells.genotype * (level.max() + 1) + level[cells.environment], return_inverse=True)
        start = (widest * self._rng.uniform(0.05, 0.5, self._lanes)) ** 2
        return _Term(level, loading, seen, _indicators(effect, loading[cells.environment]), widest, start)

    def advance(self, means: np.ndarray, errors: np.ndarray, sweeps: int) -> None:
        """Given the cells' means, and the variances of their errors."""
        self._errors = errors
        for _ in range(sweeps):
            weights = 1 / (self._own_variances()[self._cells.genotype] + errors)
            self._draw_effects(means, weights)
            for term, effects in zip(self._terms, self._effects, strict=True):
                self._draw_variance(term, effects)
                self._rescale(term, effects, weights)
            for _ in range(_WALKS):
                self._draw_own_variances()

    def table(self, *, noisy: bool = True) -> np.ndarray:
        """(genotypes, environments, lanes). Unless it is `noisy`, what has not been sampled takes its mean."""

        def noise(*shape: int) -> np.ndarray:
            return self._rng.standard_normal(shape) if noisy else np.zeros(shape)

        cells, variances = self._cells, self._own_variances()
        table = np.sqrt(variances)[:, None] * noise(self._genotypes, len(cells.index), self._lanes)
        grown = cells.genotype, cells.environment
        share = variances[cells.genotype] / (variances[cells.genotype] + self._errors)
        table[grown] = share * self._left + np.sqrt(1 - share) * table[grown]
        for term, effects in zip(self._terms, self._effects, strict=True):
            every = np.sqrt(term.variance) * noise(self._genotypes * (term.level.max() + 1), self._lanes)
            every[term.seen] = effects
            table += every.reshape(self._genotypes, -1, self._lanes)[:, term.level] * term.loading[:, None]
        return table + self._environments

    def fresh_scatter(self) -> np.ndarray:
        """(cells, lanes): other values that the δ of the grown cells might have had."""
        sds = np.sqrt(self._own_variances()[self._cells.genotype])
        return sds * self._rng.standard_normal(sds.shape)

    def _own_variances(self) -> np.ndarray:
        return self._variances_at(self._centre + self._spread * self._deviates)

    def _variances_at(self, logs: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(logs, 2 * np.log(self._scale) + 20)) + _SMALLEST * self._scale**2

    def _draw_effects(self, means: np.ndarray, weights: np.ndarray) -> None:
        precisions = [np.broadcast_to(t.weights / t.variance, (len(t.seen), self._lanes)) for t in self._terms]
        precisions.append(np.zeros(self._environments.shape))
        noise = self._rng.standard_normal((self._design.shape[1] + 1, self._lanes))
        effects, _ = self._factoriser.draw(np.vstack([*precisions, weights]), noise, self._design.T @ (weights * means))
        *self._effects, self._environments = np.split(effects, self._ends)
        self._left = means - self._design @ effects

    def _draw_variance(self, term: _Term, effects: np.ndarray) -> None:
        if term.is_heavy_tailed:
            term.weights = self._rng.chisquare(_DF + 1, effects.shape) / (_DF + effects**2 / term.variance)
        offer = (term.weights * effects**2).sum(axis=0) / self._rng.chisquare(len(effects) - 1, self._lanes)
        term.variance = np.where(self._accepts((term.variance - offer) / (2 * term.widest**2)), offer, term.variance)

    def _rescale(self, term: _Term, effects: np.ndarray, weights: np.ndarray) -> None:
        """The effects and their SD grow by one factor, which frees a small variance."""
        fitted = term.design @ effects
        information = (weights * fitted**2).sum(axis=0) + term.variance / term.widest**2
        pull = (weights * fitted * (self._left + fitted)).sum(axis=0)
        factor = pull / information + self._rng.standard_normal(self._lanes) / np.sqrt(information)
        self._left -= (factor - 1) * fitted
        effects *= factor
        term.variance = term.variance * factor**2

    def _draw_own_variances(self) -> None:
        squares = self._left**2

        def likelihoods(logs: np.ndarray) -> np.ndarray:
            totals = self._variances_at(logs)[self._cells.genotype] + self._errors
            return self._by_genotype @ (np.log(totals) + squares / totals) / -2

        def hyperprior(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
            of_centre = centre / 2 - np.exp(centre) / (2 * self._scale**2)
            return of_centre - (spread / _WIDEST_LOG_VARIANCES) ** 2 / 2

        def given_deviates(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
            return likelihoods(centre + spread * self._deviates).sum(axis=0) + hyperprior(centre, spread)

        def given_logs(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
            of_logs = _log_t((logs - centre) / spread).sum(axis=0) - len(logs) * np.log(np.abs(spread))
            return of_logs + hyperprior(centre, spread)

        def of_deviates(deviates: np.ndarray) -> np.ndarray:
            return likelihoods(self._centre + self._spread * deviates) + _log_t(deviates)

        counts = self._by_genotype.sum(axis=1)[:, None]
        typical = 2.5 / np.sqrt(1 + counts * self._spread**2 / 3)
        step = typical * self._any_step(0.75, 3.3)  # long ones cross the heavy tails
        self._deviates = self._walk(of_deviates, self._deviates, step)
        # The common parameters move once with the deviates held, and once with the variances held.
        step = self._any_step(3 / np.sqrt(len(squares)), 3)
        self._centre = self._walk(lambda centre: given_deviates(centre, self._spread), self._centre, step)
        self._spread = self._walk(lambda spread: given_deviates(self._centre, spread), self._spread, step / 2)
        logs = self._centre + self._spread * self._deviates
        step = 2.5 * np.abs(self._spread) / np.sqrt(len(logs))
        self._centre = self._walk(lambda centre: given_logs(centre, self._spread), self._centre, step)
        step = self._any_step(0.3 / np.sqrt(len(logs)), 1)
        self._spread = self._walk(lambda spread: given_logs(self._centre, spread), self._spread, step)
        self._deviates = (logs - self._centre) / self._spread

    def _any_step(self, shortest: float, longest: float) -> np.ndarray:
        """Short ones suit a variance that the data fix, and long ones a variance near zero."""
        return np.exp(self._rng.uniform(np.log(shortest), np.log(longest), self._lanes))

    def _walk(self, log_density: Callable[[np.ndarray], np.ndarray], now: np.ndarray, step: np.ndarray) -> np.ndarray:
        offer = now + step * self._rng.standard_normal(now.shape)
        return np.where(self._accepts(log_density(offer) - log_density(now)), offer, now)

    def _accepts(self, log_ratio: np.ndarray) -> np.ndarray:
        return log_ratio + self._rng.standard_exponential(log_ratio.shape) > 0


def _log_t(deviates: np.ndarray) -> np.ndarray:
    return -(_DF + 1) / 2 * np.log1p(deviates**2 / _DF)


def _indicators(columns: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, (np.arange(len(columns)), columns)))


def _diagonal(size: int) -> LinearMatrix:
    """With a coefficient for each entry."""
    every = np.arange(size)
    return LinearMatrix(size, size, every, every, every, np.ones(size))
