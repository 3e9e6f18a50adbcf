"""Many runs of one Gibbs sampler, which advance side by side in the factoriser's lanes."""

import math
from dataclasses import dataclass

import numpy as np

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.backends.pymc.mixed.gibbs.collapsing import Collapsing
from gxebridge.backends.pymc.mixed.gibbs.error_scaling import ErrorScaling
from gxebridge.backends.pymc.mixed.gibbs.latent import Latents
from gxebridge.backends.pymc.mixed.gibbs.loadings import LoadingSteps
from gxebridge.backends.pymc.mixed.gibbs.nested_scaling import NestedScaling
from gxebridge.backends.pymc.mixed.gibbs.partition import blocks_of
from gxebridge.backends.pymc.mixed.gibbs.scaling import Scaling
from gxebridge.backends.pymc.mixed.gibbs.stretching import Stretching
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.backends.pymc.mixed.problem import Problem
from gxebridge.models.run import Run
from gxebridge.numerics.compiling import LANES
from gxebridge.numerics.streams import Streams

# benchmarks/samplers.py varies these.
_MOST_LANES = 192
_DRAWS_FOR_A_LANE = 150  # with fewer, a further team would not repay its burn-in
_BURN_IN = 12  # effective draws that cost as much as a lane's
_ROUGH_SHARE = 0.15  # of draws that are not thinned, about so many are effective
_CACHE = 100_000  # rows × lanes
_NEARLY_FREE = 4000  # rows × lanes that cost as much as Python's overhead
_COST_OF_A_ROW = 300  # in multiplications of a factorisation
_HEAD_START = 30  # sweeps
_WAITING_SHARE = 1e-4  # of a variance's scale
_WATCHED_FIXED = 12
_ROWS_FOR_TWO_TEAMS = 2000  # with fewer, two threads would mostly wait for Python's lock
_DRAWS_FOR_TWO_TEAMS = 1000
_MOST_TEAMS = 4  # as many as a call has threads


@dataclass(frozen=True, eq=False)
class Team:
    """Lanes that advance together, in one thread. Each chain has an equal part of them."""

    state: State
    streams: Streams


def _team_count(problem: Problem, work: int) -> int:
    """It follows from the model and not from the cores, so that a seed gives the same draws on any number of them."""
    run = problem.run
    if run.rough or problem.rotation:  # refits already run side by side, and a rotation leaves the cores to BLAS
        return 1
    draws = run.chains * run.draws
    fewest_lanes = LANES * max(math.ceil(_ROWS_FOR_TWO_TEAMS / work), 1)
    repaid = draws // (_DRAWS_FOR_A_LANE * fewest_lanes) if fewest_lanes <= _MOST_LANES else 1
    is_large = len(problem.system.y) >= _ROWS_FOR_TWO_TEAMS and draws >= _DRAWS_FOR_TWO_TEAMS
    return min(max(repaid, 2 if is_large else 1), _MOST_TEAMS)


def _lane_count(run: Run, teams: int, work: int) -> int:
    """More lanes spread Python's overhead, which is most of the time on a small model. But each needs a burn-in."""
    effective_draws = run.chains * run.draws * (_ROUGH_SHARE if run.rough else run.effective_share) / teams
    best = math.sqrt(effective_draws / _BURN_IN * _NEARLY_FREE / work)
    return LANES * max(round(min(best, _CACHE / work, _MOST_LANES) / LANES), 1)


class Sweeps:
    """Every lane starts from dispersed variances of its own. A chain is some of the lanes of each team."""

    def __init__(self, problem: Problem) -> None:
        system, run = problem.system, problem.run
        self._system = system
        self._of_residuals = Precision.of_residuals(system)
        self._blocks = blocks_of(system, self._of_residuals)
        self._loading_steps = LoadingSteps.of(system, self._of_residuals)
        self._scalings = Scaling.of(system, self._of_residuals)
        self._nested_scaling = NestedScaling.of(system)
        self._error_scaling = ErrorScaling.of(system)
        self._latents = Latents(problem.unrotated, self._of_residuals, problem.rotation)
        self._collapsing = Collapsing.of(problem, self._latents)
        self._stretching = Stretching.of(problem.unrotated, self._latents, self._blocks[0])
        self.cost = sum(block.cost for block in self._blocks) + sum(steps.cost for steps in self._loading_steps)
        work = len(system.y) + self.cost // _COST_OF_A_ROW  # of a sweep, in rows
        if problem.rotation and problem.unrotated.unseen.any():
            self.cost += problem.rotation.cost

        teams = _team_count(problem, work)
        #: Of one chain in one team.
        self.lanes_each = max(_lane_count(run, teams, work) // run.chains, 1)
        self.teams = [self._team(problem, problem.generators)]
        self.teams += [self._team(problem, [rng.spawn(1)[0] for rng in problem.generators]) for _ in range(1, teams)]

    def _team(self, problem: Problem, generators: list[np.random.Generator]) -> Team:
        system = self._system
        streams = Streams(generators, self.lanes_each)
        starts = np.vstack([problem.dispersed_starts(self.lanes_each, rng) for rng in generators])
        values, _ = problem.decode(starts)
        effects = np.zeros((system.design.shape[1], streams.lanes))
        effects[: system.fixed.count] = system.least_squares[:, None]
        errors = np.nan_to_num(system.errors(values, effects))
        coefficients = self._residual_coefficients(values)
        team = Team(State(values, effects, errors, coefficients, self._latents.start(streams.lanes)), streams)
        if self._loading_steps:
            self._give_the_loadings_a_head_start(team)
        return team

    def _give_the_loadings_a_head_start(self, team: Team) -> None:
        """A term that has taken up a factor's pattern needs hundreds of sweeps to hand it over. So the others wait."""
        state, lanes = team.state, team.streams.lanes
        waiting = {}
        for index, term in enumerate(self._system.random):
            if term.covariance.scalings:
                small = term.covariance.guess(np.full(term.covariance.size, _WAITING_SHARE))
                waiting[index] = np.repeat(small[None], lanes, axis=0)
        for _ in range(_HEAD_START):
            state.values[: len(self._system.random)] = [
                waiting.get(index, value) for index, value in enumerate(state.values[: len(self._system.random)])
            ]
            self.advance(team, 1)

    def _residual_coefficients(self, values: list[np.ndarray]) -> np.ndarray:
        return self._of_residuals.coefficients(values[len(self._system.random) :], len(values[-1]))[0]

    def advance(self, team: Team, sweeps: int) -> None:
        with np.errstate(all="ignore"):
            for _ in range(sweeps):
                self._sweep(team.state, team.streams)

    def _sweep(self, state: State, streams: Streams) -> None:
        system = self._system
        state.sweeps += 1
        if self._collapsing is not None:
            self._collapsing.apply(state, streams)
            state.residual_coefficients = self._residual_coefficients(state.values)
        if self._stretching is not None:
            self._stretching.apply(state, streams)
        for block in self._blocks:
            block.redraw(state, streams)
            for index, sums in zip(block.effects.terms, block.effects.sums(state), strict=True):
                term = system.random[index]
                state.values[index] = term.covariance.redraw(state.values[index], sums, term.counts, streams)
        for steps in self._loading_steps:
            steps.apply(state, streams)
        for scaling in self._scalings:
            scaling.apply(state, state.errors, state.residual_coefficients, streams)
        if self._nested_scaling is not None:
            self._nested_scaling.apply(state, streams)
        pairs = zip(system.residuals, self._of_residuals.sums(state.errors), strict=True)
        for index, (residual, sums) in enumerate(pairs, start=len(system.random)):
            state.values[index] = residual.covariance.redraw(state.values[index], sums, residual.counts, streams)
        if self._error_scaling is not None:
            self._error_scaling.apply(state, streams)
        state.residual_coefficients = self._residual_coefficients(state.values)
        self._latents.redraw(state, streams)

    def watched(self) -> np.ndarray:
        """The parameters (parameters, lanes) by which mixing is judged: the covariances, and some fixed effects."""
        return np.hstack([self._watched(team.state) for team in self.teams])

    def _of_covariances(self, state: State) -> list[np.ndarray]:
        return [own.watched(value).T for own, value in zip(self._system.covariances, state.values, strict=True)]

    def _watched(self, state: State) -> np.ndarray:
        fixed = state.effects[: self._system.fixed.count]
        cutpoints = [latent.cutpoints for latent in state.latents]
        return np.vstack([*self._of_covariances(state), fixed[:: -(-len(fixed) // _WATCHED_FIXED)], *cutpoints])

    def watched_labels(self) -> list[str]:
        pairs = zip(self._system.covariances, self._of_covariances(self.teams[0].state), strict=True)
        labels = [covariance.label for covariance, watched in pairs for _ in watched]
        return labels + ["the fixed effects"] * (len(self.watched()) - len(labels))
