"""A generalised linear model with group terms: tune the moves of `glmm_moves.py`, freeze them, and sample.

A chain is several independent runs, laid end to end. They are compared before any draw is kept.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gxebridge.backends.pymc.mixed.metropolis.glmm_moves import Lanes
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem
from gxebridge.backends.pymc.mixed.working_model import Sites, WorkingModel
from gxebridge.models.mixed.system import System
from gxebridge.numerics import mixing
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.metropolis import Report
from gxebridge.numerics.proposal import Proposal, laplace

# Round figures, not tuned. With them, over 60% of the kept draws were effective on lme4's cbpp and grouseticks.
_LANES = 2 * LANES
_MOST_COORDINATES = 16
_NEWTON_STEPS = 3  # for the working model, before each search for the variances
_SEARCHES = 2
_PILOTS = (6, 12, 24)  # sweeps
_INDEPENDENT_OFFERS = 2  # in a sweep, beside one step of a random walk
_LEAST_ACCEPTANCE = 0.75  # of the effects' move. Below it, a path gets more steps
_MOST_STEPS = 12
_LEAST_EFFICIENCY = 0.02  # effective draws for each sweep
_ENOUGH = 0.5  # effective draws for each that is kept
_DRAWS_TO_JUDGE = 400
_WATCHED_EFFECTS = 60
# Multiplications in a factorisation. Beyond this, by a count of operations, NUTS should give an effective draw sooner.
_MOST_COST_PER_ROW = 2000


@dataclass(frozen=True, eq=False)
class _Tuning:
    proposal: Proposal  # of the variances' coordinates
    walk: np.ndarray  # a root of their covariance
    steps: int  # in a path of the effects


@dataclass(frozen=True, eq=False)
class _Path:
    """Arrays (parameters, lanes, draws)."""

    coordinates: np.ndarray
    effects: np.ndarray
    acceptance: float

    def efficiency(self, fixed: int, chains: int) -> float:
        """Of the variances, the fixed effects and a spread of the others, with the lanes joined into `chains`."""
        step = math.ceil(len(self.effects) / _WATCHED_EFFECTS)
        watched = np.vstack([self.coordinates, self.effects[:fixed], self.effects[fixed::step]])
        return mixing.efficiency(watched.reshape(len(watched), chains, -1))


def obstacle(system: System) -> str | None:
    assert system.glm is not None
    if system.glm.observations.sign:
        return f"the {system.glm.observations.link.name} link bounds the group effects"
    if system.dimension > _MOST_COORDINATES:
        return f"{system.dimension} parameters of covariance are too many for one proposal"
    return None


def sample(problem: Problem, report: Report) -> Draws:
    run, fixed, rng = problem.run, problem.system.fixed.count, problem.tuning_generator
    sites = Sites(problem.system)
    lanes_each = max(_LANES // run.chains, 1)
    with np.errstate(all="ignore"):
        try:
            lanes, tuning, efficiency = _tuned(sites, run.chains * lanes_each, rng)
        except np.linalg.LinAlgError as error:
            raise PoorFitError("the posterior has no clear peak") from error
        while efficiency >= _LEAST_EFFICIENCY:
            thin = mixing.thinning(efficiency)
            path = _advance(lanes, tuning, math.ceil(run.draws / lanes_each), thin, rng, report)
            if run.chains * run.draws < _DRAWS_TO_JUDGE or (share := path.efficiency(fixed, run.chains)) > _ENOUGH:
                return _as_draws(sites, path, run.chains, run.draws)
            efficiency = min(efficiency, 1 / thin) * max(share, 0.2)
    raise PoorFitError("the group effects are too far from normal")


def _as_draws(sites: Sites, path: _Path, chains: int, draws: int) -> Draws:
    def by_chain(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), chains, -1)[:, :, :draws].reshape(len(values), -1)

    variances = sites.decode(by_chain(path.coordinates).T)
    method = "Hamiltonian moves of the effects, and Metropolis moves of the variances that carry the effects along"
    effects = by_chain(path.effects)
    return Draws(effects, variances.values, auxiliary=variances.auxiliary, libraries=("numba",), method=method)


def _first_guess(sites: Sites) -> tuple[WorkingModel, Proposal]:
    """The working model at the effects' mode, and a normal approximation for the variances, each given the other."""
    centre = np.zeros((1, sites.dimension))
    model = WorkingModel(sites, sites.rough_values, sites.decode(centre).auxiliary)
    if model.cost > _MOST_COST_PER_ROW * len(sites.system.y):
        raise PoorFitError("its equations are too dense")
    for _ in range(_SEARCHES):
        variances = sites.decode(centre)
        for _ in range(_NEWTON_STEPS):
            effects = model.solve(model.equations(variances)[0])
            model = WorkingModel(sites, sites.design @ effects, variances.auxiliary)
        proposal = laplace(model.laplace_density, centre[0])
        centre = proposal.centre[None]
    return model, proposal


def _tuned(sites: Sites, count: int, rng: np.random.Generator) -> tuple[Lanes, _Tuning, float]:
    """Lanes that have left their starts behind, their moves, and the effective draws that a sweep gives."""
    model, proposal = _first_guess(sites)
    starts = np.clip(proposal.draw(count, rng), proposal.quantiles[:, 0], proposal.quantiles[:, -1])
    lanes = Lanes(model, starts, None, rng)
    tuning = _Tuning(proposal, np.diag(np.ptp(proposal.quantiles, axis=1) / 4), steps=2)
    for sweeps in _PILOTS:
        path = _advance(lanes, tuning, sweeps, 1, rng)
        tuning = _retuned(tuning, path)
        recent = path.effects[:, :, -4:].reshape(len(path.effects), -1)
        auxiliary = sites.decode(path.coordinates[:, :, -4:].reshape(sites.dimension, -1).T).auxiliary
        lanes = Lanes(WorkingModel(sites, sites.design @ recent, auxiliary), lanes.coordinates, lanes.effects, rng)
    path = _advance(lanes, tuning, _PILOTS[-1], 1, rng)
    # Short runs understate the efficiency, so the kept draws have the last word.
    return lanes, _retuned(tuning, path), max(path.efficiency(sites.system.fixed.count, 1), _LEAST_EFFICIENCY)


def _retuned(tuning: _Tuning, path: _Path) -> _Tuning:
    later = path.coordinates[:, :, path.coordinates.shape[2] // 3 :]
    points = later.reshape(len(later), -1).T
    proposal = tuning.proposal.refitted(points, np.ones(len(points)), len(points) / 2)
    walk = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)) + 0.01 * tuning.walk @ tuning.walk.T)
    tuning = replace(tuning, proposal=proposal, walk=walk)
    if path.acceptance < _LEAST_ACCEPTANCE:
        return replace(tuning, steps=min(math.ceil(1.5 * tuning.steps), _MOST_STEPS))
    return tuning


def _advance(
    lanes: Lanes, tuning: _Tuning, draws: int, thin: int, rng: np.random.Generator, report: Report | None = None
) -> _Path:
    coordinates = np.empty((*lanes.coordinates.T.shape, draws))
    effects = np.empty((*lanes.effects.shape, draws))
    acceptances = []
    for draw in range(draws):
        acceptances += [_sweep(lanes, tuning, rng) for _ in range(thin)]
        coordinates[:, :, draw] = lanes.coordinates.T
        effects[:, :, draw] = lanes.effects
        if report:
            report((draw + 1) / draws)
    return _Path(coordinates, effects, float(np.mean(acceptances)))


def _sweep(lanes: Lanes, tuning: _Tuning, rng: np.random.Generator) -> float:
    """Returns the share of the lanes whose effects took their own move."""
    count, dimension = lanes.coordinates.shape
    acceptance = lanes.move_effects(tuning.steps)
    noise = lanes.noise()
    for _ in range(_INDEPENDENT_OFFERS):
        offers = tuning.proposal.draw(count, rng)
        back, forth = tuning.proposal.log_density(np.vstack([lanes.coordinates, offers])).reshape(2, -1)
        lanes.move_variances(offers, back - forth, noise)
    # The best stride for a normal target is 2.4/√dimension (Roberts et al. 1997). Given the noise, ours is narrower.
    strides = 2.4 / math.sqrt(dimension) * rng.uniform(0.2, 1, (count, 1))
    lanes.move_variances(
        lanes.coordinates + strides * rng.standard_normal((count, dimension)) @ tuning.walk.T, 0, noise
    )
    return acceptance
