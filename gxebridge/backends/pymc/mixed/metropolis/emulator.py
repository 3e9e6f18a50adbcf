"""Some dozens of factorisations in all, where even one for each draw is too dear, as with a large pedigree.

−2·log p(y | θ) is a log determinant plus a quadratic form. Both are smooth, and the first and the log of the second
are linear in the log of a factor common to all variances. So polynomials give them within a box, which is moved and
shrunk until it just holds the posterior. They are then checked against the exact likelihood at further draws: an error
of ε in the log-likelihood moves no posterior mean by more than about ε SDs.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.filled import FilledEquations
from gxebridge.backends.pymc.mixed.metropolis import collapsed
from gxebridge.backends.pymc.mixed.metropolis.box import TAIL, Box
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.models.mixed.system import Values
from gxebridge.numerics import metropolis
from gxebridge.numerics.interpolation import Interpolant
from gxebridge.numerics.peaks import NEGLIGIBLE

_DEAR = 8_000_000  # multiplications in a factorisation: about where it passes the sieve in benchmarks/pedigree.py
_MOST_VARIANCES = 10  # which took 900 factorisations, with eight sites
_MOST_FACTORISATIONS = 1500  # about what the other samplers would need at the least
_MOST_BOXES = 8
_MOST_STEPS, _SETTLED = 8, 0.15  # towards the peak, before the first box
_NUDGE = 1e-3
_BLAME = (2.5, -4.5)  # logs of a variance over its even share, with all the blame and with none
_GLIMPSE = 4000  # draws that show where the emulated posterior lies

_LEAST_EFFICIENCY = 0.02  # of the proposal, for those draws to be trusted
_BEND_OF_RESIDUALS = -2.0  # low, as their likelihood is smoothest in their logs
_WALL = 0.02  # of the box's width: the SD of the likelihood's fall outside it

_TOLERANCES = (0.3, 0.005, 0.001, 0.0002)  # of a term, in the log-likelihood
_CHECKS = 12
_LARGEST_ERROR, _LARGEST_IN_TAILS = 0.02, 0.1


def _logs(values: Values) -> np.ndarray:
    return np.log(np.hstack(values))


class Exact:
    """The log determinant and the quadratic form, (points, 2), at rows of logs of variances."""

    def __init__(self, problem: Problem, equations: FilledEquations) -> None:
        self._equations = equations
        self._ends = np.cumsum([covariance.size for covariance in problem.system.covariances])
        self._spent = 0

    def values(self, logs: np.ndarray) -> Values:
        return np.split(np.exp(logs), self._ends[:-1], axis=1)

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        self._spent += len(logs)
        if self._spent > _MOST_FACTORISATIONS:
            raise PoorFitError("no polynomial of few terms fits the likelihood")
        parts = self._equations.determinants_and_squares(self.values(logs))
        if not (parts[:, 1] > 0).all():
            raise np.linalg.LinAlgError("The model fits the data exactly.")
        return parts

    def near_the_peak(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logs of variances, and the least SDs that they may have, by MacKay's (1992) fixed point.

        In the log of a variance, the determinant's slope is its degrees of freedom, and the quadratic form's is minus
        its sum of squares over it. At the peak they cancel.
        """
        for _ in range(_MOST_STEPS):
            parts = self(start + _NUDGE * np.eye(len(start) + 1, len(start), k=-1))
            freedom, squares = np.abs(parts[1:] - parts[0]).T / _NUDGE
            step = np.log((squares + 1) / (freedom + 1))  # the ones keep a variance from running off to zero
            start = start + step
            if np.abs(step).max() < _SETTLED:
                break
        return start, np.sqrt(2 / (freedom + 1))


class Emulator:
    """A likelihood that costs next to nothing. It starts rough."""

    cost = 0

    def __init__(self, exact: Exact, box: Box) -> None:
        self._exact = exact
        self._box = box
        self._polynomials = Interpolant(self._smooth_parts, len(box.low))

    def _smooth_parts(self, standard: np.ndarray) -> np.ndarray:
        determinants, squares = self._exact(self._box.points(standard)).T
        return np.column_stack([determinants, np.log(squares)])

    def _parts(self, logs: np.ndarray) -> np.ndarray:
        determinants, squares = self._polynomials(self._box.standard(logs)).T
        return np.column_stack([determinants, np.exp(squares)])

    def log_likelihood(self, values: Values) -> np.ndarray:
        logs = _logs(values)
        return -(self._parts(logs).sum(axis=1) + ((self._box.outside(logs) / _WALL) ** 2).sum(axis=1)) / 2

    def refine(self, draws: np.ndarray, tolerance: float) -> None:
        of_squares = np.median(self._parts(draws)[:, 1])
        self._polynomials.refine(self._box.standard(draws), np.array([1, of_squares]) / 2, tolerance)

    def is_accurate(self, draws: np.ndarray) -> bool:
        """At some draws, and at those that begin each tail of each variance."""
        in_tail = int(TAIL * len(draws))
        of_tails = np.unique(np.argsort(draws, axis=0)[[in_tail, -1 - in_tail]])
        points = draws[np.r_[np.linspace(0, len(draws) - 1, _CHECKS, dtype=int), of_tails]]
        errors = (self._parts(points) - self._exact(points)).sum(axis=1) / 2
        errors = np.abs(errors - np.median(errors))
        return bool(errors[:_CHECKS].max() < _LARGEST_ERROR and errors.max() < _LARGEST_IN_TAILS)


def _silently(share: float) -> None:
    """The draws of the variances take too little of the time to report."""


def _glimpse(problem: Problem, emulator: Emulator) -> tuple[np.ndarray, bool]:
    """Draws of the logs of the variances, and whether they mixed. Against a wall of the box they may not."""
    density, length = partial(problem.log_density, emulator), _GLIMPSE // problem.run.chains + 1
    surveyed = collapsed.survey(problem, emulator)
    tuned = metropolis.tune(density, surveyed, _GLIMPSE, problem.tuning_generator, _silently)
    has_mixed = tuned.efficiency > _LEAST_EFFICIENCY
    tuned = tuned if has_mixed else replace(tuned, efficiency=1)
    chains = metropolis.sample(density, tuned, surveyed.summits, problem.generators, length, _silently)
    return _logs(problem.decode(np.vstack(list(chains)))[0]), has_mixed


def _first_box(problem: Problem, exact: Exact) -> Box:
    """Effects stand out once their variance passes the error of their rows' mean."""
    system, bends = problem.system, []
    for term in system.random:
        information = np.bincount(term.variance, term.design.power(2).sum(axis=0), term.covariance.size)
        bends.append(np.log((term.counts + 1) / (information + 1)))
    bends += [np.full(term.covariance.size, _BEND_OF_RESIDUALS) for term in system.residuals]
    return Box.first(*exact.near_the_peak(_even_logs(problem)), np.concatenate(bends), _is_residual(problem))


def _even_logs(problem: Problem) -> np.ndarray:
    return _logs(problem.decode(problem.even_start(0)[None])[0])[0]


def _is_residual(problem: Problem) -> np.ndarray:
    return np.arange(problem.system.dimension) >= sum(term.covariance.size for term in problem.system.random)


def _has_a_rival(problem: Problem, exact: Exact, box: Box, draws: np.ndarray) -> bool:
    """Whether a peak outside the box matters. With several residual variances, one of them or a random term may take
    the blame for an outlier. So one climb starts with all blame on the residuals, and one with all on the terms.
    """
    is_residual, even = _is_residual(problem), _even_logs(problem)
    if is_residual.sum() < 2:
        return False
    peaks = np.array(
        [exact.near_the_peak(even + np.where(blamed, *_BLAME))[0] for blamed in (is_residual, ~is_residual)]
    )
    points = np.vstack([np.median(draws, axis=0), peaks[box.outside(peaks).any(axis=1)]])
    values = exact.values(points)
    dispersion = np.sqrt(values[-1][:, 0])
    priors = [own.log_prior(value, dispersion) for own, value in zip(problem.system.covariances, values, strict=True)]
    heights = sum(priors) + points.sum(axis=1) - exact(points).sum(axis=1) / 2
    return bool((heights[1:] > heights[0] + np.log(NEGLIGIBLE)).any())


def emulated(problem: Problem, equations: FilledEquations) -> Emulator:
    """Each box has its polynomials refined for as long as it holds their posterior."""
    exact = Exact(problem, equations)
    box = _first_box(problem, exact)
    draws = box.points(problem.tuning_generator.uniform(-0.5, 0.5, (_GLIMPSE, problem.system.dimension)))
    for _ in range(_MOST_BOXES):
        emulator = Emulator(exact, box)
        for tolerance in _TOLERANCES:
            emulator.refine(draws, tolerance)
            draws, has_mixed = _glimpse(problem, emulator)
            if not has_mixed or not box.holds(draws):
                break
            if tolerance < _LARGEST_ERROR and emulator.is_accurate(draws):
                if _has_a_rival(problem, exact, box, draws):
                    raise PoorFitError("the posterior has several peaks")
                return emulator
        box = box.about(draws)
    raise PoorFitError("no polynomial fits the likelihood closely enough")


def _sample(problem: Problem, report: metropolis.Report) -> Draws:
    equations, record = FilledEquations(problem.equations.bordered), Record(problem)
    count = problem.run.chains * record.length
    try:
        chains = collapsed.variances(problem, emulated(problem, equations), record.length, _silently)
        values = [np.concatenate(parts) for parts in zip(*chains.values, strict=True)]
        for part, effects in equations.drawn(values, problem.tuning_generator):
            record.add(np.arange(count)[part], [value[part] for value in values], effects)
            report(part.start / count)
    except np.linalg.LinAlgError as error:
        raise PoorFitError("the equations are nearly singular at some variances") from error
    draws = record.draws()
    draws.warnings += chains.warnings
    return draws


def _obstacle(problem: Problem) -> str | None:
    system = problem.system
    if reason := collapsed.obstacle(problem):
        return reason
    if any(not own.is_plain or own.dimension != own.size for own in system.covariances):
        return "the covariances are not all single, free variances"
    if system.hidden.any():
        return "some responses must be filled in"
    return f"there are over {_MOST_VARIANCES} variances" if system.dimension > _MOST_VARIANCES else None


def _pays(problem: Problem) -> bool:
    """Where crossed terms fill the equations, Gibbs can draw them in turn. Where a kinship does, it can't."""
    return any(term.kinship for term in problem.system.random) and problem.equations.cost > _DEAR


EMULATOR = Sampler(
    name="emulator",
    method="Metropolis on a checked interpolation of the likelihood, then the effects by conjugate gradients",
    merit="The kinship fills the equations, and a few factorisations give the likelihood of so few variances.",
    libraries=("numba",),
    obstacle=_obstacle,
    sample=_sample,
    pays=_pays,
)
