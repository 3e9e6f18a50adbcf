"""One factorisation for each draw, where factorisations are dear.

The likelihood of a few variances is smooth, so a cubic fits it closely. Cheap proposals are sifted by that cubic until
they follow the posterior almost exactly. A Metropolis step on the true likelihood makes it exact, and the factorisation
that gives that likelihood draws the effects too. Nearly all are accepted, so nothing need be thinned away.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from gxebridge.backends.pymc.mixed.equations import Equations
from gxebridge.backends.pymc.mixed.variances import Decode, Variance, log_density
from gxebridge.numerics import metropolis
from gxebridge.numerics.proposal import laplace

_DEAR, _MOST_VARIANCES = 100_000, 8
_LEAST_CHANCE = 0.001  # of passing the sieve, so that a poor fit in some corner can't shut the chain out of it
_LEAST_ACCEPTANCE = 0.85
_TRIAL = 96  # proposals


def suits(equations: Equations, variances: Sequence[Variance]) -> bool:
    plain = all(v.free == v.structure.size and not v.structure.full and not v.improper for v in variances)
    return plain and equations.cost > _DEAR and sum(v.dimension for v in variances) <= _MOST_VARIANCES


class Sieve:
    def __init__(self, equations: Equations, decode: Decode, start: np.ndarray, rng: np.random.Generator) -> None:
        self._equations, self._decode, self._rng = equations, decode, rng
        exact = partial(log_density, equations, decode)
        self._proposal, d = laplace(exact, start), len(start)
        self._powers = np.array(list(combinations_with_replacement(range(d + 1), 3))).T
        seen, size = [], 2 * self._powers.shape[1] + 32
        for _ in range(3):
            x = self._proposal.draw(size, rng)
            density = exact(x)
            seen.append((x[np.isfinite(density)], density[np.isfinite(density)]))
            self._refit(x, density - self._proposal.log_density(x))
        self._fit(*map(np.concatenate, zip(*seen, strict=True)))
        for _ in range(3):
            x = self._proposal.draw(4000, rng)
            self._refit(x, self._log_ratio(x))
        self._ceiling = np.quantile(self._log_ratio(self._proposal.draw(10_000, rng)), 0.9995)
        x, heights = self._draw(_TRIAL)
        visited = metropolis.accepted(exact(x) - heights, rng)
        self._state, self.works = x[visited[-1]], len(set(visited)) >= _LEAST_ACCEPTANCE * _TRIAL

    def _refit(self, x: np.ndarray, log_weights: np.ndarray) -> None:
        weights = np.exp(np.minimum(log_weights - np.quantile(log_weights, 1 - 4 / len(x)), 0))
        self._proposal = self._proposal.refitted(x, weights, weights.sum() ** 2 / (weights**2).sum())

    def _features(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """log(v + its median) is near linear in a small variance, as the likelihood is, and logarithmic in a large."""
        t = np.log(np.hstack(values) / self._median + 1) - np.log(2)
        t = np.vstack([np.ones(len(t)), (t / self._spread).T])
        return (t[self._powers[0]] * t[self._powers[1]] * t[self._powers[2]]).T

    def _fit(self, x: np.ndarray, density: np.ndarray) -> None:
        values, prior = self._decode(x)
        self._median = np.median(np.hstack(values), axis=0)
        self._spread = (
            np.ptp(np.quantile(np.log(np.hstack(values) / self._median + 1), [0.16, 0.84], axis=0), axis=0) / 2
        )
        likelihood = density - prior
        # Points far down the slopes matter little, and would bend the fit.
        weights = 1 / (1 + ((likelihood.max() - likelihood) / (4 + x.shape[1])) ** 4)
        self._cubic = np.linalg.lstsq(
            weights[:, None] * self._features(values), weights * (likelihood - likelihood.max())
        )[0]

    def _log_ratio(self, x: np.ndarray) -> np.ndarray:
        values, prior = self._decode(x)
        features = self._features(values)
        # The cubic was fitted with its largest value at zero. Far from the fitted points it may rise without limit.
        envelope = 3 - (features[:, 1 : 1 + x.shape[1]] ** 2).sum(axis=1) / 6
        return prior + np.minimum(features @ self._cubic, envelope) - self._proposal.log_density(x)

    def _log_chance(self, x: np.ndarray) -> np.ndarray:
        return np.clip(self._log_ratio(x) - self._ceiling, np.log(_LEAST_CHANCE), 0)

    def _height(self, x: np.ndarray) -> np.ndarray:
        """The log density of what passes the sieve, up to a constant."""
        return self._proposal.log_density(x) + self._log_chance(x)

    def _draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < count:
            x = self._proposal.draw(4096, self._rng)
            parts.append(x[self._log_chance(x) + self._rng.standard_exponential(len(x)) > 0])
        x = np.concatenate(parts)[:count]
        return x, self._height(x)

    def chain(
        self, count: int, report: metropolis.Report
    ) -> tuple[list[np.ndarray], Iterator[tuple[slice, np.ndarray]]]:
        """The variances and the effects. A part of the variances is final once its effects have been yielded."""
        x = np.vstack([self._state, self._draw(count - 1)[0]])
        values, prior = self._decode(x)
        known = prior - self._height(x)

        def effects() -> Iterator[tuple[slice, np.ndarray]]:
            level, held = -np.inf, np.zeros(self._equations.design.shape[1])
            for part, offered, likelihood in self._equations.effects_and_likelihoods(values, self._rng):
                weights = np.r_[level, np.nan_to_num(known[part] + likelihood, nan=-np.inf, neginf=-np.inf)]
                visited = np.array(metropolis.accepted(weights, self._rng))
                for i in np.flatnonzero(visited != np.arange(1, len(weights))):
                    offered[:, i] = offered[:, i - 1] if i else held
                    for value in values:
                        value[part.start + i] = value[part.start + i - 1]
                level, held = weights[visited[-1]], offered[:, -1]
                report(part.start / count)
                yield part, offered

        return values, effects()
