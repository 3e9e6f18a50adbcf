"""Gibbs on the sums of squares of a multi-trait model. `multitrait.py` says how they come about."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.deviance import at_one_point
from gxebridge.backends.pymc.mixed.gibbs.multitrait import MultiTrait
from gxebridge.backends.pymc.mixed.gibbs.pilot import pilot
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.numerics import canonical, small_matrices
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.metropolis import Report
from gxebridge.support.cores import cores, threads

RunAll = Callable[[Iterable[Callable[[], np.ndarray]]], Iterator[np.ndarray]]
_PILOT_DRAWS = 2400  # in all chains. benchmarks/samplers.py varies it


class _Chains:
    def __init__(self, problem: Problem, model: MultiTrait) -> None:
        self._model = model
        self._generators = problem.generators
        self._sweep = canonical.sweep
        replication, self._directions = model.directions()
        informed = replication > 0
        self._uninformed = int((~informed).sum())
        self._shifts = (model.z.T @ model.basis).T @ self._directions  # what each aᵢ takes from B
        left = model.without_the_fixed(model.y)
        totals = self._directions[:, informed].T @ (model.z.T @ left)
        self._sums = canonical.Sums(replication[informed], totals, left.T @ left)
        if not problem.run.keep_effects:
            self._drop_idle_directions()
        counts = (len(totals), len(model.y) - model.basis.shape[1])
        self._priors = tuple(
            canonical.Wishart(
                own.nu * own.v, float(own.nu + count), float(own.nu), own.alpha_variance[own.alpha_variance > 0]
            )
            for own, count in zip(_wisharts(problem), counts, strict=True)
        )
        starts, _ = problem.decode(np.vstack([problem.dispersed_starts(1, rng) for rng in problem.generators]))
        self._precisions = np.linalg.inv(np.stack(starts, axis=1))

    def _drop_idle_directions(self) -> None:
        """Of those about which the data say nothing, only as many as there are fixed effects reach any plot."""
        count = self._uninformed
        turn = np.linalg.qr(self._shifts[:, :count].T)[0]
        self._shifts, self._directions = (
            np.hstack([columns[:, :count] @ turn, columns[:, count:]]) for columns in (self._shifts, self._directions)
        )
        self._uninformed = turn.shape[1]

    def advance(self, chain: int, draws: int, thin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        made = self._sweep(self._precisions[chain], self._sums, self._priors, draws, thin, self._generators[chain])
        self._precisions[chain] = made[0][-1]
        return made

    def _precisions_of(self, chain: int, draws: int, thin: int) -> np.ndarray:
        return self.advance(chain, draws, thin)[0]

    def watch(self, run_all: RunAll, step: int) -> np.ndarray:
        """The variances of a pilot."""
        chains, size = len(self._generators), self._model.y.shape[1]
        length = max(_PILOT_DRAWS // chains, 100)
        runs = run_all(partial(self._precisions_of, chain, length, step) for chain in range(chains))
        precisions = np.array(list(runs))[:, length // 8 :]
        variances = small_matrices.diagonals(small_matrices.inverse(precisions.reshape(-1, size, size)))
        return np.moveaxis(variances.reshape(chains, -1, 2 * size), 2, 0)

    def draws(self, chain: int, count: int, thin: int) -> Draws:
        """With all the effects, and with the deviance as one row."""
        model, rng = self._model, self._generators[chain]
        precisions, informed, distances = self.advance(chain, count, thin)
        genetic = small_matrices.inverse(precisions[:, 0])
        residual, log_determinant = small_matrices.inverse_and_log_determinant(precisions[:, 1])
        traits = model.y.shape[1]
        noise = rng.standard_normal((count, self._uninformed, traits))
        independent = np.hstack([noise @ small_matrices.cholesky(genetic).swapaxes(1, 2), informed]).transpose(2, 1, 0)
        independent = np.ascontiguousarray(independent)

        noise = rng.standard_normal((count, model.basis.shape[1], traits))
        fixed = (model.basis.T @ model.y + noise @ small_matrices.cholesky(residual).swapaxes(1, 2)).transpose(2, 1, 0)
        fixed = (fixed - self._shifts @ independent).reshape(-1, count)
        effects = np.vstack([np.linalg.solve(model.coordinates, fixed), *(self._directions @ independent)])
        deviance = model.y.size * np.log(2 * np.pi) - len(model.y) * log_determinant
        return Draws(effects, [genetic, residual], deviance=deviance + distances + (noise**2).sum(axis=(1, 2)))


def _sample(problem: Problem, report: Report) -> Draws:
    system, run = problem.system, problem.run
    assert problem.multitrait is not None
    chains = _Chains(problem, problem.multitrait)
    labels = [covariance.label for covariance in system.covariances for _ in range(covariance.size)]
    step = problem.draws_for_each_kept(cost=0)
    size = system.design.shape[1]
    by_chain: list[list[Draws]] = [[] for _ in range(run.chains)]
    mean_effects = np.zeros(size)
    with threads(min(run.chains, cores()), limit_blas=False) as run_all:
        trial = pilot(partial(chains.watch, run_all), labels, run.effective_share)
        for kept in batches(run.draws, run.chains * size * max(step, trial.thin // 4)):
            report(kept.start / run.draws)
            count, thin = step * len(range(run.draws)[kept]), -(-trial.thin // step)
            made = run_all(partial(chains.draws, chain, count, thin) for chain in range(run.chains))
            for chain, part in enumerate(made):
                mean_effects += part.effects.sum(axis=1) / (step * run.chains * run.draws)
                part.effects = part.effects[: size if run.keep_effects else system.fixed.count, ::step].copy()
                by_chain[chain].append(part)
    parts = [part for chain_parts in by_chain for part in chain_parts]
    values = [np.concatenate(own) for own in zip(*(part.values for part in parts), strict=True)]
    draws = Draws(np.hstack([part.effects for part in parts]), [value[::step] for value in values])
    draws.warnings += trial.warnings
    if problem.wants_dic:
        draws.deviance = np.hstack([np.asarray(part.deviance) for part in parts]).reshape(run.chains, -1)
        draws.deviance_at_means = at_one_point(system, [value.mean(axis=0) for value in values], mean_effects)
    return draws


def _wisharts(problem: Problem) -> list[WishartMatrix]:
    """The covariances that are whole, proper inverse Wisharts. A random term's may be expanded about 0."""
    system = problem.system
    matrices = [own for own in system.covariances if isinstance(own, WishartMatrix)]
    whole = [own for own in matrices if own.free == own.size and not own.improper and not own.tilted]
    random = [term.covariance for term in system.random]
    return [own for own in whole if not own.expanded or (own in random and own.alpha_variance.all())]


def _pays(problem: Problem) -> bool:
    """Metropolis mixes better with two traits, and under expansion with three."""
    return problem.system.dimension > (12 if _wisharts(problem)[0].expanded else 6)


def _obstacle(problem: Problem) -> str | None:
    if problem.unrotated.unseen.any():
        return "some responses must be filled in"
    if len(_wisharts(problem)) != 2 or problem.multitrait is None:
        return "the model is not one of two inverse-Wishart matrices over traits with one design"
    return None if problem.multitrait.prior_is_flat else "the prior on the fixed effects matters"


CANONICAL = Sampler(
    name="canonical",
    method="Gibbs on the sums of squares and products of several traits",
    merit="The traits share one design with one random term, so sums of squares stand for the plots.",
    libraries=("numba",),
    obstacle=_obstacle,
    sample=_sample,
    pays=_pays,
)
