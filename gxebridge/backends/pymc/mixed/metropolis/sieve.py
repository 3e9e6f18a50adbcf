"""One factorisation for each draw, where factorisations are dear.

The likelihood of a few variances is smooth, so a cubic fits it closely. Cheap proposals are sifted by that cubic until
they follow the posterior almost exactly. A Metropolis step on the true likelihood makes it exact, and the factorisation
that gives that likelihood draws the effects too. Nearly all are accepted, so nothing need be thinned away.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from gxebridge.backends.pymc.mixed.metropolis import collapsed
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.models.mixed.system import Values
from gxebridge.numerics import metropolis
from gxebridge.numerics.proposal import Mixture

# benchmarks/samplers.py varies these.
_DEAR = 100_000  # multiplications in a factorisation
_LEAST_CHANCE = 0.001  # of passing the sieve, so that a poor fit in some corner can't shut the chain out of it
_TRIAL = 96  # proposals, which are the chains' burn-in too

_MOST_VARIANCES = 8
_LEAST_ACCEPTANCE = 0.8


@dataclass(frozen=True, eq=False)
class Cubic:
    """The log-likelihood, as a cubic in log(v + its median) with its largest fitted value at zero.

    That measure is near linear in a small variance, as the likelihood is, and logarithmic in a large one.
    """

    median: np.ndarray
    spread: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def fitted(cls, values: Values, log_likelihood: np.ndarray) -> "Cubic":
        variances = np.hstack(values)
        median = np.median(variances, axis=0)
        low, high = np.quantile(np.log(variances / median + 1), [0.16, 0.84], axis=0)
        spread = (high - low) / 2
        drop = log_likelihood.max() - log_likelihood
        weights = 1 / (1 + (drop / (4 + len(median))) ** 4)  # points far down the slopes would bend the fit
        monomials = _monomials(np.log((variances / median + 1) / 2) / spread)
        return cls(median, spread, np.linalg.lstsq(weights[:, None] * monomials, -weights * drop)[0])

    def __call__(self, values: Values) -> np.ndarray:
        standard = np.log((np.hstack(values) / self.median + 1) / 2) / self.spread
        envelope = 3 - (standard**2).sum(axis=1) / 6  # far from the fitted points, the cubic may rise without limit
        return np.minimum(_monomials(standard) @ self.coefficients, envelope)


def _monomials(x: np.ndarray) -> np.ndarray:
    factors = np.vstack([np.ones(len(x)), x.T])
    first, second, third = np.transpose(list(combinations_with_replacement(range(len(factors)), 3)))
    return (factors[first] * factors[second] * factors[third]).T


class Sieve:
    def __init__(self, problem: Problem, proposal: Mixture) -> None:
        self._problem = problem
        self._proposal = proposal
        rng = problem.tuning_generator
        points, densities = self._explore(rng)
        values, prior = problem.decode(points)
        self.cubic = Cubic.fitted(values, densities - prior)
        for _ in range(3):
            points = self._proposal.draw(4000, rng)
            self._refit(points, self._log_ratio(points))
        self._ceiling = np.quantile(self._log_ratio(self._proposal.draw(10_000, rng)), 0.9995)

    def _explore(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points from ever better proposals, with their exact log densities."""
        size = 2 * _monomials(np.zeros((1, self._problem.system.dimension))).shape[1] + 32
        rounds = []
        for _ in range(3):
            points = self._proposal.draw(size, rng)
            densities = self._problem.log_density(self._problem.equations, points)
            self._refit(points, densities - self._proposal.log_density(points))
            rounds.append((points[np.isfinite(densities)], densities[np.isfinite(densities)]))
        return np.vstack([points for points, _ in rounds]), np.concatenate([densities for _, densities in rounds])

    def _refit(self, points: np.ndarray, log_weights: np.ndarray) -> None:
        cap = np.quantile(log_weights, 1 - 4 / len(points))
        self._proposal = self._proposal.refitted(points, np.exp(np.minimum(log_weights - cap, 0)))

    def _log_ratio(self, points: np.ndarray) -> np.ndarray:
        values, prior = self._problem.decode(points)
        return prior + self.cubic(values) - self._proposal.log_density(points)

    def _log_chance(self, points: np.ndarray) -> np.ndarray:
        return np.clip(self._log_ratio(points) - self._ceiling, np.log(_LEAST_CHANCE), 0)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Of what passes the sieve, up to a constant."""
        return self._proposal.log_density(points) + self._log_chance(points)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        passed = np.empty((0, self._problem.system.dimension))
        while len(passed) < count:
            points = self._proposal.draw(min(4 * count + 100, 4096), rng)
            passed = np.vstack([passed, points[self._log_chance(points) + rng.standard_exponential(len(points)) > 0]])
        return passed[:count]


def _burnt_in(problem: Problem, sieve: Sieve, starts: np.ndarray) -> list[np.ndarray]:
    """Each chain's state after a trial of the sieve."""
    length = max(_TRIAL // problem.run.chains, 8)
    paths = [
        np.vstack([start, sieve.draw(length - 1, rng)]) for start, rng in zip(starts, problem.generators, strict=False)
    ]
    points = np.vstack(paths)
    log_weights = (problem.log_density(problem.equations, points) - sieve.log_density(points)).reshape(-1, length)
    visited = [metropolis.accepted(*pair) for pair in zip(log_weights, problem.generators, strict=True)]
    if np.mean([len(set(steps) - {0}) / len(steps) for steps in visited]) < _LEAST_ACCEPTANCE:
        raise PoorFitError("no cubic fits the likelihood closely enough")
    return [path[steps[-1]] for path, steps in zip(paths, visited, strict=True)]


def run_chain(problem: Problem, sieve: Sieve, chain: int, state: np.ndarray, record: Record) -> None:
    rng = problem.generators[chain]
    points = np.vstack([state, sieve.draw(record.length - 1, rng)])
    values, prior = problem.decode(points)
    known_part = prior - sieve.log_density(points)
    current, level, held = 0, -np.inf, np.zeros((problem.system.design.shape[1], 1))
    for solved in problem.equations.solved(values, rng):
        offered = np.nan_to_num(known_part[solved.part] + solved.log_likelihood, nan=-np.inf, neginf=-np.inf)
        log_weights = np.r_[level, offered]
        visited = metropolis.accepted(log_weights, rng)
        steps = np.arange(solved.part.start, solved.part.stop)
        states = np.r_[current, steps][visited]
        effects = np.take(np.hstack([held, solved.effects]), visited, axis=1)
        record.add(chain * record.length + steps, [value[states] for value in values], effects)
        current, level, held = states[-1], log_weights[visited[-1]], effects[:, -1:]


def _sample(problem: Problem, report: metropolis.Report) -> Draws:
    surveyed = collapsed.survey(problem, problem.equations)
    if len(surveyed.proposal.parts) > 1:
        raise PoorFitError("the posterior has several peaks")
    sieve = Sieve(problem, surveyed.proposal)
    record = Record(problem, problem.draws_for_each_kept(problem.equations.cost))
    for chain, state in enumerate(_burnt_in(problem, sieve, surveyed.summits)):
        report(chain / problem.run.chains)
        run_chain(problem, sieve, chain, state, record)
    return record.draws()


def _obstacle(problem: Problem) -> str | None:
    if reason := collapsed.obstacle(problem):
        return reason
    if any(not own.is_plain or own.dimension != own.size or own.improper for own in problem.system.covariances):
        return "the priors are not all proper ones on single, free variances"
    return f"there are over {_MOST_VARIANCES} variances" if problem.system.dimension > _MOST_VARIANCES else None


SIEVE = Sampler(
    name="sieve",
    method="Metropolis with sifted proposals on the sparse mixed-model equations, which give the effects too",
    merit="The equations are large and the variances few, so it pays to spend one factorisation on each draw.",
    libraries=("numba",),
    obstacle=_obstacle,
    sample=_sample,
    pays=lambda problem: problem.equations.cost > _DEAR,
)
