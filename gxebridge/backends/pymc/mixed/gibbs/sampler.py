"""Gibbs sampling, for models with too many variances for one proposal, or with responses to fill in.

A chain is made of several runs laid end to end, each with its own start and burn-in. The runs are compared with each
other before any draw is kept, so that one in another mode can't hide within its chain. If they differ, like runs make a
chain, so that R-hat shows it too.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.gibbs.pilot import STEPS, Pilot, pilot
from gxebridge.backends.pymc.mixed.gibbs.sweeps import Sweeps
from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.errors import BackendError
from gxebridge.numerics.metropolis import Report
from gxebridge.support.cores import cores, threads

Advance = Callable[[int], None]  # moves every lane by this many sweeps
_SLOW_START = 200  # further sweeps before a rough run, where values are filled in or lines are related
_PILOT_SHARE = 0.2  # of the progress bar
_KEPT_BYTES = 32_000_000
# benchmarks/samplers.py varies these.
_FIRST_SWEEPS = 30
_PILOT_DRAWS = 40


def _piloted(sweeps: Sweeps, advance: Advance, share: float, report: Report) -> Pilot:
    def watch(step: int) -> np.ndarray:
        report(_PILOT_SHARE * STEPS.index(step) / len(STEPS))
        watched = []
        for _ in range(_PILOT_DRAWS):
            advance(step)
            watched.append(sweeps.watched())
        return np.stack(watched, axis=2)

    return pilot(watch, sweeps.watched_labels(), share)


def _keep_freed_memory() -> None:
    """glibc hands a sweep's arrays back to the system, and getting them again can take 40% of the time.

    It keeps up to twice the largest block that it has seen freed. So show it a large one, which is never touched.
    """
    np.empty(_KEPT_BYTES // 2, dtype=np.uint8)


def _sample(problem: Problem, report: Report) -> Draws:
    _keep_freed_memory()
    sweeps = Sweeps(problem)
    with threads(min(len(sweeps.teams), cores()), limit_blas=False) as run_all:

        def advance(count: int) -> None:
            list(run_all(partial(sweeps.advance, team, count) for team in sweeps.teams))

        advance(_FIRST_SWEEPS)
        if not all(np.isfinite(team.state.effects).all() for team in sweeps.teams):
            raise BackendError(
                "The posterior can't be sampled: the model's equations are singular. Simplify the model."
            )
        if problem.run.rough:
            advance(_SLOW_START if problem.unrotated.unseen.any() or problem.rotation else 0)
            trial = Pilot(thin=1, warnings=[])
        else:
            trial = _piloted(sweeps, advance, problem.run.effective_share, report)
        draws = _kept_draws(problem, sweeps, advance, trial, report)
    draws.warnings += trial.warnings
    return draws


def _kept_draws(problem: Problem, sweeps: Sweeps, advance: Advance, trial: Pilot, report: Report) -> Draws:
    step = problem.draws_for_each_kept(sweeps.cost)
    record = Record(problem, step)
    teams = len(sweeps.teams)
    runs_in_a_chain = teams * sweeps.lanes_each
    length = math.ceil(record.length / runs_in_a_chain)
    in_turn = np.arange(problem.run.chains * runs_in_a_chain).reshape(-1, teams, sweeps.lanes_each).swapaxes(0, 1)
    ranks = in_turn if trial.ranks is None else trial.ranks
    chains, turns = np.divmod(ranks.reshape(teams, -1), runs_in_a_chain)
    for draw in range(length):
        advance(math.ceil(trial.thin / step))
        for team, chain, turn in zip(sweeps.teams, chains, turns, strict=True):
            places = turn * length + draw
            used = slice(None) if places.max() < record.length else places < record.length
            state = team.state
            values = [value[used] for value in state.values]
            latents = [latent.of_draws(used) for latent in state.latents]
            places += chain * record.length
            record.add(places[used], values, state.effects[:, used], state.errors[:, used], latents)
        report(_PILOT_SHARE + (1 - _PILOT_SHARE) * draw / length)
    return record.draws()


def _obstacle(problem: Problem) -> str | None:
    system = problem.system
    if not system.fixed.prior.is_normal:
        return "the fixed effects have a t prior"
    reasons = [term.covariance.gibbs_obstacle(term.counts) for term in system.random]
    reasons += [term.covariance.gibbs_obstacle(term.counts) for term in system.residuals]
    return next((reason for reason in reasons if reason), None)


GIBBS = Sampler(
    name="gibbs",
    method="Gibbs on the sparse mixed-model equations, with each term's effects and SD also scaled together",
    merit="Given the effects, each covariance can be drawn on its own.",
    libraries=("numba",),
    obstacle=_obstacle,
    sample=_sample,
)
