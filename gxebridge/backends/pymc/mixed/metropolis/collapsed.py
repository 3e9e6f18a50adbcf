"""Metropolis on the variances with all effects integrated out, and then the effects given the variances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.deviance import has_deviance
from gxebridge.backends.pymc.mixed.gibbs.sampler import GIBBS
from gxebridge.backends.pymc.mixed.problem import CHEAP, Draws, Likelihood, PoorFitError, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.errors import BackendError, listing
from gxebridge.models.mixed.system import Values
from gxebridge.numerics import metropolis, mixing, peaks
from gxebridge.numerics.metropolis import Report

# benchmarks/samplers.py varies these.
MOST_PARAMETERS = 32  # with more, no proposal fits
_MOST_IN_MATRICES = 15  # parameters of covariance matrices, which are further from normal
_LEAST_EFFICIENCY = 0.01  # effective draws for each proposal
_DEAREST_DRAW = 50_000  # multiplications for each row
_RANDOM_SCOUTS = 8

# Of the kept draws, effective. Below the first, tails were too short in a small animal model and an AR1 field.
_STICKY, _STUCK = 0.5, 0.25
_MOST_MENDINGS = 4
_FEWEST_TO_JUDGE = 100  # draws in a chain
_FAR_APART = 1.0  # in the log of an SD


def obstacle(problem: Problem) -> str | None:
    system = problem.system
    in_matrices = sum(covariance.dimension for covariance in system.covariances if covariance.width > 1)
    if not system.fixed.prior.is_normal:
        return "the fixed effects have a t prior"
    if system.weights is not None:
        return "the rows have weights"
    if problem.unrotated.outcomes:
        return "the responses are not all Gaussian"
    if problem.unrotated.hidden.any() and has_deviance(problem.unrotated):
        return "some responses must be filled in"
    if reasons := [own.proposal_obstacle for own in system.covariances if own.proposal_obstacle]:
        return reasons[0]
    if system.dimension > MOST_PARAMETERS or in_matrices > _MOST_IN_MATRICES:
        return f"{system.dimension} variances and covariances are too many for one proposal"
    return None


def survey(problem: Problem, likelihood: Likelihood) -> peaks.Survey:
    """Each chain climbs from a start of its own. Further scouts look for peaks that all the chains miss.

    Rival peaks mostly differ in which variance takes the blame for something, so each variance gets a scout.
    """
    starts = [problem.dispersed_starts(1, generator) for generator in problem.generators]
    starts.append(problem.lopsided_starts())
    if likelihood.cost < CHEAP:
        starts.append(problem.dispersed_starts(_RANDOM_SCOUTS, problem.tuning_generator))
    try:
        return peaks.survey(partial(problem.log_density, likelihood), np.vstack(starts))
    except np.linalg.LinAlgError as error:
        raise BackendError(
            "The posterior can't be evaluated: the model's equations are singular. Simplify the model."
        ) from error


@dataclass(frozen=True, eq=False)
class Chains:
    values: list[Values]  # of each chain
    warnings: list[str]


def variances(problem: Problem, likelihood: Likelihood, length: int, report: Report) -> Chains:
    if not problem.system.dimension:
        return Chains([problem.decode(np.empty((length, 0)))[0]] * problem.run.chains, [])
    density = partial(problem.log_density, likelihood)
    surveyed = survey(problem, likelihood)
    tuned = metropolis.tune(density, surveyed, problem.run.chains * length, problem.tuning_generator, report)
    if tuned.efficiency < _LEAST_EFFICIENCY:
        raise PoorFitError("no proposal could be fitted to this posterior")
    warnings = _warnings_of_modes(problem, tuned.peaks)
    has_one_peak = len(tuned.peaks) == 1
    chains = metropolis.sample(density, tuned, surveyed.summits, problem.generators, length, report)
    for _ in range(_MOST_MENDINGS):
        if _effective_share(chains) > _STICKY:
            break
        tuned = metropolis.mended(density, tuned, chains, problem.tuning_generator)
        chains = metropolis.sample(density, tuned, surveyed.summits, problem.generators, length, report)
    if has_one_peak and _effective_share(chains) < _STUCK:  # no other sampler could weigh several peaks
        raise PoorFitError("its chains stuck in a part of the posterior that the proposal had missed")
    return Chains([problem.decode(chain)[0] for chain in chains], warnings)


def _effective_share(chains: np.ndarray) -> float:
    """In the sampler's coordinates. The variances' own ESS would hide a correlation that sticks near ±1."""
    return mixing.efficiency(np.moveaxis(chains, 2, 0)) if chains.shape[1] >= _FEWEST_TO_JUDGE else 1.0


def _warnings_of_modes(problem: Problem, modes: Sequence[tuple[float, np.ndarray]]) -> list[str]:
    """The draws weigh the modes rightly. Two random terms may well vie for one pattern, as rows and a smooth trend do.

    But where an error variance differs many times over, some value is an error in one mode and real in another.
    """
    covariances = problem.system.covariances
    dimensions = [covariance.dimension for covariance in covariances]
    owners = np.repeat([covariance.label for covariance in covariances], dimensions)
    gaps = np.ptp([centre for _, centre in modes], axis=0)
    of_residuals = gaps[sum(dimensions[: len(problem.system.random)]) :]
    if not (of_residuals > _FAR_APART).any():
        return []
    shares = ", ".join(f"{share:.1%}" for share, _ in modes)
    return [
        f"The posterior has {len(modes)} separate modes ({shares}), which differ most in the variances of "
        f"{listing(dict.fromkeys(owners[gaps > gaps.max() / 4]))}. The draws cover them all, so a mean may describe "
        "none. Look for a gross outlier, which either term could explain."
    ]


def _with_effects(problem: Problem, chains: Chains, step: int) -> Draws:
    record = Record(problem, step)
    for chain, (values, generator) in enumerate(zip(chains.values, problem.generators, strict=True)):
        places = chain * record.length + np.arange(record.length)
        for solved in problem.equations.solved(values, generator):
            record.add(places[solved.part], [value[solved.part] for value in values], solved.effects)
    draws = record.draws()
    draws.warnings += chains.warnings
    return draws


def _on_equations(problem: Problem, report: Report) -> Draws:
    step = problem.draws_for_each_kept(problem.equations.cost)
    return _with_effects(problem, variances(problem, problem.equations, problem.run.draws * step, report), step)


def _on_strata(problem: Problem, report: Report) -> Draws:
    strata, step = problem.strata, problem.draws_for_each_kept(cost=0)
    assert strata is not None
    chains = variances(problem, strata, problem.run.draws * step, report)
    if problem.run.keep_effects and problem.system.random:
        return _with_effects(problem, chains, step)
    values = [np.concatenate(parts) for parts in zip(*chains.values, strict=True)]
    pairs = list(zip(chains.values, problem.generators, strict=True))
    fixed = np.hstack([strata.fixed_effects(*pair) for pair in pairs])
    draws = Draws(fixed[:, ::step], [value[::step] for value in values], warnings=chains.warnings)
    if problem.wants_dic:
        draws.deviance = np.array([strata.deviance(*pair) for pair in pairs])
        draws.deviance_at_means = strata.deviance_at_the_means(values)
    return draws


def _strata_obstacle(problem: Problem) -> str | None:
    if reason := obstacle(problem):
        return reason
    if problem.strata is None:
        return "the design is not balanced"
    return None if problem.strata.prior_is_flat else "the prior on the fixed effects matters"


def _repays_its_factorisations(problem: Problem) -> bool:
    """A draw takes about as many as there are variances. Gibbs can spare most of their cost where that is great."""
    system = problem.system
    return problem.equations.cost * system.dimension < _DEAREST_DRAW * len(system.y) or bool(GIBBS.obstacle(problem))


STRATA = Sampler(
    name="strata",
    method="independence Metropolis on the strata of a balanced design, then the effects given the variances",
    merit="The design is balanced, so a few sums of squares give the likelihood of the variances.",
    libraries=(),
    obstacle=_strata_obstacle,
    sample=_on_strata,
)
METROPOLIS = Sampler(
    name="metropolis",
    method="independence Metropolis on the sparse mixed-model equations, then the effects given the variances",
    merit="The effects can be integrated out, and one proposal can cover all the variances.",
    libraries=("numba",),
    obstacle=obstacle,
    sample=_on_equations,
    pays=_repays_its_factorisations,
)
