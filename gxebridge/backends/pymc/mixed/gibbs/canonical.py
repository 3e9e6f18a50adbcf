"""Gibbs on the sums of squares of a multi-trait model. `multitrait.py` says how they come about."""

import numpy as np

from gxebridge.backends.pymc.mixed.deviance import at_one_point
from gxebridge.backends.pymc.mixed.gibbs.multitrait import MultiTrait
from gxebridge.backends.pymc.mixed.gibbs.pilot import pilot
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.numerics import canonical, small_matrices
from gxebridge.numerics.estimates import batches
from gxebridge.numerics.metropolis import Report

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
        counts = (len(totals), len(model.y) - model.basis.shape[1])
        self._priors = tuple(
            canonical.Wishart(own.nu * own.v, float(own.nu + count))
            for own, count in zip(_wisharts(problem), counts, strict=True)
        )
        starts, _ = problem.decode(np.vstack([problem.dispersed_starts(1, rng) for rng in problem.generators]))
        self._precisions = np.linalg.inv(np.stack(starts, axis=1))

    def advance(self, chain: int, draws: int, thin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        made = self._sweep(self._precisions[chain], self._sums, self._priors, draws, thin, self._generators[chain])
        self._precisions[chain] = made[0][-1]
        return made

    def watch(self, step: int) -> np.ndarray:
        """The variances of a pilot."""
        chains, size = len(self._generators), self._model.y.shape[1]
        length = max(_PILOT_DRAWS // chains, 100)
        precisions = np.array([self.advance(chain, length, step)[0][length // 8 :] for chain in range(chains)])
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
    trial = pilot(chains.watch, labels, run.effective_share)
    thin = trial.thin
    step = problem.draws_for_each_kept(cost=0)
    size = system.design.shape[1]
    parts, mean_effects = [], np.zeros(size)
    for chain in range(run.chains):
        for kept in batches(run.draws, size * max(step, thin // 4)):
            report((chain + kept.start / run.draws) / run.chains)
            part = chains.draws(chain, step * len(range(run.draws)[kept]), -(-thin // step))
            mean_effects += part.effects.sum(axis=1) / (step * run.chains * run.draws)
            part.effects = part.effects[: size if run.keep_effects else system.fixed.count, ::step].copy()
            parts.append(part)
    values = [np.concatenate(own) for own in zip(*(part.values for part in parts), strict=True)]
    draws = Draws(np.hstack([part.effects for part in parts]), [value[::step] for value in values])
    draws.warnings += trial.warnings
    if problem.wants_dic:
        draws.deviance = np.hstack([np.asarray(part.deviance) for part in parts]).reshape(run.chains, -1)
        draws.deviance_at_means = at_one_point(system, [value.mean(axis=0) for value in values], mean_effects)
    return draws


def _wisharts(problem: Problem) -> list[WishartMatrix]:
    """The covariances that are whole, proper inverse Wisharts."""
    matrices = [own for own in problem.system.covariances if isinstance(own, WishartMatrix)]
    return [own for own in matrices if own.free == own.size and not own.expanded and not own.improper]


def _obstacle(problem: Problem) -> str | None:
    if problem.unrotated.unseen.any():
        return "some responses must be filled in"
    if len(_wisharts(problem)) != 2 or problem.multitrait is None:
        return "the model is not one of two plain inverse-Wishart matrices over traits with one design"
    return None if problem.multitrait.prior_is_flat else "the prior on the fixed effects matters"


CANONICAL = Sampler(
    name="canonical",
    method="Gibbs on the sums of squares and products of several traits",
    merit="The traits share one design with one random term, so sums of squares stand for the plots.",
    libraries=("numba",),
    obstacle=_obstacle,
    sample=_sample,
    pays=lambda problem: problem.system.dimension > 6,  # with two traits, Metropolis mixes better
)
