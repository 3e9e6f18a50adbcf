"""Choose a mixed model's sampler, and say why."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from gxebridge.backends.pymc.mixed.gibbs.canonical import CANONICAL
from gxebridge.backends.pymc.mixed.gibbs.sampler import GIBBS
from gxebridge.backends.pymc.mixed.metropolis.collapsed import METROPOLIS, STRATA
from gxebridge.backends.pymc.mixed.metropolis.emulator import EMULATOR
from gxebridge.backends.pymc.mixed.metropolis.glm import GLM
from gxebridge.backends.pymc.mixed.metropolis.regression import REGRESSION
from gxebridge.backends.pymc.mixed.metropolis.sieve import SIEVE
from gxebridge.backends.pymc.mixed.nuts.sampler import NUTS
from gxebridge.backends.pymc.mixed.parts import Parts
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem, Sampler
from gxebridge.errors import BackendError, UnsupportedError
from gxebridge.support.console import progress
from gxebridge.support.cores import cores, one_blas_thread, threads

SAMPLERS = (REGRESSION, STRATA, CANONICAL, EMULATOR, SIEVE, METROPOLIS, GIBBS, NUTS)  # the fastest first
_ROUGH_SAMPLERS = (STRATA, EMULATOR, GIBBS, *SAMPLERS)  # a rough run is too short to repay the tuning of a proposal
_GLM_SAMPLERS = (GLM, NUTS)  # all the others need a residual


@dataclass(frozen=True)
class Plan:
    sampler: Sampler
    reason: str


def choose(problem: Problem, *, without: Collection[str] = ()) -> Plan:
    """The sampler that the run names, or else the fastest that takes the model."""
    samplers: tuple[Sampler, ...] = _ROUGH_SAMPLERS if problem.run.rough and not problem.rotation else SAMPLERS
    samplers = _GLM_SAMPLERS if problem.system.glm else samplers
    if problem.run.sampler != "auto":
        sampler = next(sampler for sampler in samplers if sampler.name == problem.run.sampler)
        if obstacle := sampler.obstacle(problem):
            raise UnsupportedError(f"The sampler {sampler.name!r} can't take this model, as {obstacle}.")
        return Plan(sampler, "It was asked for.")
    last_obstacle = None
    for sampler in samplers:
        if sampler.name in without:
            continue
        obstacle = sampler.obstacle(problem)
        if obstacle is None and sampler.pays(problem):
            break
        last_obstacle = obstacle
    if sampler in (GIBBS, NUTS) and last_obstacle and not without and not problem.run.rough:
        return Plan(sampler, f"{last_obstacle[0].upper()}{last_obstacle[1:]}. {sampler.merit}")
    return Plan(sampler, sampler.merit)


def sample(problem: Problem) -> tuple[Draws, Plan]:
    """The draws, and the plan that made them. Its reason starts with any sampler that was tried and given up."""
    parts = Parts.of(problem) if problem.run.sampler == "auto" and not problem.run.rough else None
    is_split = parts is not None and choose(problem).sampler is GIBBS
    draws, plan = _sample_parts(parts) if parts and is_split else _sample_turned(problem)
    system = problem.system
    for index, (term, places) in enumerate(zip(system.random, system.places, strict=True)):
        effects = draws.effects[places] if len(draws.effects) > system.fixed.count else None
        draws.values[index] = term.covariance.identified(draws.values[index], effects)
    return draws, plan


def _sample_parts(parts: Parts) -> tuple[Draws, Plan]:
    count = len(parts.problems)
    sampled = []
    with threads(min(count, cores())) as run_all, progress("PyMC backend") as report:
        for made in run_all(partial(_sample_turned, problem) for problem in parts.problems):
            sampled.append(made)
            report(len(sampled) / count)
    draws = parts.joined([made for made, _ in sampled])
    draws.method = "; ".join(dict.fromkeys(made.method or plan.sampler.method for made, plan in sampled))
    reasons = " ".join(dict.fromkeys(plan.reason for _, plan in sampled))
    return draws, Plan(sampled[0][1].sampler, f"The model falls into {count} independent parts. {reasons}")


def _sample_turned(problem: Problem) -> tuple[Draws, Plan]:
    turned = problem if problem.run.sampler == NUTS.name else problem.rotated()
    if turned.rotation is None or GIBBS.obstacle(turned):  # NUTS could not fill in the rotation's grid
        return _sample(problem)
    draws, plan = _sample(turned)
    draws.effects = turned.rotation.restored(draws.effects, draws.values, turned.tuning_generator)
    return draws, Plan(plan.sampler, f"The kinship's eigenvectors make the lines independent. {plan.reason}")


def _sample(problem: Problem) -> tuple[Draws, Plan]:
    given_up: dict[str, str] = {}
    with one_blas_thread(unless=problem.rotation is not None), progress("PyMC backend") as report:
        while True:
            plan = choose(problem, without=given_up)
            try:
                draws = plan.sampler.sample(problem, report)
            except PoorFitError as trouble:
                if problem.run.sampler != "auto":
                    raise BackendError(f"The sampler {plan.sampler.name!r} failed: {trouble}.") from trouble
                given_up[plan.sampler.name] = f"Fell back from the sampler {plan.sampler.name!r}, as {trouble}."
            else:
                return draws, Plan(plan.sampler, " ".join([*given_up.values(), plan.reason]))
