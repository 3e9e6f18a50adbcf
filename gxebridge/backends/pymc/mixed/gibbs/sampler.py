"""Gibbs sampling, for models with too many variances for one proposal, or with responses to fill in.

A chain is made of several runs laid end to end, each with its own start and burn-in. The runs are compared with each
other before any draw is kept, so that one in another mode can't hide within its chain.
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


def _sample(problem: Problem, report: Report) -> Draws:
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
        draws = _kept_draws(problem, sweeps, advance, trial.thin, report)
    draws.warnings += trial.warnings
    return draws


def _kept_draws(problem: Problem, sweeps: Sweeps, advance: Advance, thin: int, report: Report) -> Draws:
    step = problem.draws_for_each_kept(sweeps.cost)
    record = Record(problem, step)
    length = math.ceil(record.length / (len(sweeps.teams) * sweeps.lanes_each))
    chain, turn = np.divmod(np.arange(problem.run.chains * sweeps.lanes_each), sweeps.lanes_each)
    for draw in range(length):
        advance(math.ceil(thin / step))
        for number, team in enumerate(sweeps.teams):
            places = (number * sweeps.lanes_each + turn) * length + draw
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
