"""Gibbs sampling, for models with too many variances for one proposal, or with responses to fill in.

A chain is made of several runs laid end to end, each with its own start and burn-in. The runs are compared with each
other before any draw is kept, so that one in another mode can't hide within its chain.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gxebridge.backends.pymc.mixed.problem import Draws, Problem, Sampler
from gxebridge.errors import BackendError, listing
from gxebridge.numerics import mixing
from gxebridge.numerics.metropolis import Report
from gxebridge.support.cores import cores, threads

if TYPE_CHECKING:
    from gxebridge.backends.pymc.mixed.gibbs.sweeps import Sweeps

Advance = Callable[[int], None]  # moves every lane by this many sweeps
_FIRST_SWEEPS = 30
_SLOW_START = 200  # further sweeps before a rough run, where values are filled in or lines are related
_PILOT_DRAWS = 40
_PILOT_STEPS = (1, 2, 4, 8, 16, 32)  # sweeps between the draws of ever longer pilots
_SETTLED = 6  # effective draws in each lane of a pilot
_APART = 1.2  # R-hat between the lanes
_PILOT_SHARE = 0.2  # of the work


@dataclass(frozen=True)
class _Pilot:
    thin: int
    warnings: list[str]


def _pilot(sweeps: "Sweeps", advance: Advance, share: float, report: Report) -> _Pilot:
    """Burn in until the lanes have forgotten their starts, or have each settled in a place of their own."""
    for attempt, step in enumerate(_PILOT_STEPS):
        report(_PILOT_SHARE * attempt / len(_PILOT_STEPS))
        watched = []
        for _ in range(_PILOT_DRAWS):
            advance(step)
            watched.append(sweeps.watched())
        draws = np.stack(watched, axis=2)
        efficiency = mixing.efficiency(draws)
        if efficiency * _PILOT_DRAWS >= _SETTLED:
            return _Pilot(mixing.thinning(efficiency / step, share), [])
        within_lanes = mixing.efficiency(draws - draws.mean(axis=2, keepdims=True))
        apart = mixing.ess_and_rhat(draws)[1] > _APART
        if attempt >= 2 and apart.any() and within_lanes * _PILOT_DRAWS >= 3 * _SETTLED:
            break
    if not apart.any():
        return _Pilot(mixing.thinning(efficiency / step, share), [])
    labels = dict.fromkeys(np.array(sweeps.watched_labels())[apart])
    warning = (
        f"Runs from dispersed starts did not come together in {listing(labels)}. The posterior may have separate "
        "modes, and the draws then weigh them wrongly. Look for a gross outlier, or for terms that the data can't "
        "tell apart."
    )
    return _Pilot(mixing.thinning(within_lanes / step, share), [warning])


def _sample(problem: Problem, report: Report) -> Draws:
    from gxebridge.backends.pymc.mixed.gibbs.sweeps import Sweeps  # numba is slow to import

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
            pilot = _Pilot(thin=1, warnings=[])
        else:
            pilot = _pilot(sweeps, advance, problem.run.effective_share, report)
        draws = _kept_draws(problem, sweeps, advance, pilot.thin, report)
    draws.warnings += pilot.warnings
    return draws


def _kept_draws(problem: Problem, sweeps: "Sweeps", advance: Advance, thin: int, report: Report) -> Draws:
    from gxebridge.backends.pymc.mixed.record import Record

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
