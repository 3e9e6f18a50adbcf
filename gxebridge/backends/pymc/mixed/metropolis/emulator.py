"""Some dozens of factorisations in all, where even one for each draw is too dear, as with a large pedigree.

−2·log p(y | θ) is a log determinant plus a quadratic form. The first, and the log of the second, are nearly linear in
the log of one variance, and smooth in the others' ratios to it. So polynomials give both within a box, which is moved
and shrunk until it just holds the posterior. They are then checked against the exact likelihood at further draws: an
error of ε in the log-likelihood moves no posterior mean by more than about ε SDs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gxebridge.backends.pymc.mixed.filled import FilledEquations
from gxebridge.backends.pymc.mixed.metropolis import collapsed
from gxebridge.backends.pymc.mixed.problem import Draws, PoorFitError, Problem, Sampler
from gxebridge.backends.pymc.mixed.record import Record
from gxebridge.models.mixed.system import Values
from gxebridge.numerics import metropolis
from gxebridge.numerics.interpolation import Interpolant

_DEAR = 8_000_000  # multiplications in a factorisation: about where it passes the sieve in benchmarks/pedigree.py
_MOST_VARIANCES = 16
_MOST_FACTORISATIONS = 1500  # about what the other samplers would need at the least
_MOST_BOXES = 12
_GLIMPSE = 4000  # draws that show where the emulated posterior lies

_FIRST_REACH = 2.5  # in logs, to each side of even shares
_TAIL = 0.001  # of the draws, on each side of their range
_LEAST_MARGIN, _MARGIN = 0.15, 0.45  # of that range. A normal posterior needs ±4 SDs, and gets ±6
_SNUG = 0.4  # of the box's width
_AS_GOOD_AS_ZERO = 8.0  # logs below a ratio's offset
_WALL = 0.02  # of the box's width: the SD of the likelihood's fall outside it

_TOLERANCE = 0.003  # of a term, in the log-likelihood
_CHECKS = 8
_LARGEST_ERROR, _LARGEST_IN_TAILS = 0.02, 0.1


@dataclass(frozen=True, eq=False)
class Box:
    """Limits on `_logs`. The polynomials are in log(ratio + offset), in which the likelihood is smooth down to zero."""

    low: np.ndarray
    high: np.ndarray
    log_offset: np.ndarray

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray, typical: np.ndarray) -> "Box":
        log_offset = np.append(typical[:-1] - np.log(4), -np.inf)
        return cls(np.maximum(low, log_offset - _AS_GOOD_AS_ZERO), high, log_offset)

    @cached_property
    def _floor(self) -> np.ndarray:
        """Below some lower limits the likelihood no longer changes, so they shut nothing out."""
        return np.where(self.low <= self.log_offset - _AS_GOOD_AS_ZERO, -np.inf, self.low)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.logaddexp([self.low, self.high], self.log_offset)

    def standard(self, logs: np.ndarray) -> np.ndarray:
        """The box lies within ±1."""
        first, last = self._ends
        return 2 * (np.logaddexp(logs, self.log_offset) - first) / (last - first) - 1

    def logs(self, standard: np.ndarray) -> np.ndarray:
        first, last = self._ends
        return np.log(np.exp(first + (standard + 1) / 2 * (last - first)) - np.exp(self.log_offset))

    def outside(self, logs: np.ndarray) -> np.ndarray:
        """By how many of its widths."""
        return (logs - logs.clip(self._floor, self.high)) / (self.high - self.low)

    def holds(self, draws: np.ndarray) -> bool:
        return not self.outside(_range(draws, _LEAST_MARGIN)).any()

    def is_snug(self, draws: np.ndarray) -> bool:
        """The draws fill a good part of it, and press on no wall."""
        filled = np.ptp(self.standard(_range(draws, _MARGIN)), axis=0) / 2
        return bool(filled.min() > _SNUG) and not self.outside(_range(draws, 0)).any()

    def about(self, draws: np.ndarray) -> "Box":
        """A rough polynomial misplaces the draws, so the box shrinks by steps. It grows where they press on a wall."""
        width = np.minimum(self.high - self.low, 2 * _FIRST_REACH)
        centre, typical = np.quantile(draws, [0.5, 0.75], axis=0)
        low, high = _range(draws, _MARGIN)
        low, high = np.minimum(low, centre - width / 10), np.maximum(high, centre + width / 10)
        press_down, press_up = self.outside(_range(draws, 0)) * [[-1], [1]] > 0
        lowered = np.minimum(low, self.low - width / 2)
        is_vague = np.append(np.ptp(draws[:, :-1], axis=0) > 1, False)  # such a ratio is followed to zero at once
        low = np.where(press_down, np.where(is_vague & (lowered < typical - _FIRST_REACH), -np.inf, lowered), low)
        return Box.between(low, np.where(press_up, np.maximum(high, self.high + width / 2), high), typical)


def _range(draws: np.ndarray, margin: float) -> np.ndarray:
    """Of logs. A long tail on one side widens that side alone."""
    low, median, high = np.quantile(draws, [_TAIL, 0.5, 1 - _TAIL], axis=0)
    return np.array([low - 2 * margin * (median - low), high + 2 * margin * (high - median)])


def _logs(values: Values) -> np.ndarray:
    """(draws, variances): of each variance's ratio to the last residual variance, and then of that one."""
    logs = np.log(np.hstack(values))
    logs[:, :-1] -= logs[:, -1:]
    return logs


class Exact:
    """The log determinant and the log of the quadratic form, (points, 2), at rows of `_logs`."""

    def __init__(self, problem: Problem, equations: FilledEquations) -> None:
        self._equations = equations
        self._ends = np.cumsum([covariance.size for covariance in problem.system.covariances])
        self._spent = 0

    def __call__(self, logs: np.ndarray) -> np.ndarray:
        self._spent += len(logs)
        if self._spent > _MOST_FACTORISATIONS:
            raise PoorFitError("no polynomial of few terms fits the likelihood")
        variances = np.exp(logs)
        variances[:, :-1] *= variances[:, -1:]
        determinants, squares = self._equations.determinants_and_squares(np.split(variances, self._ends[:-1], 1)).T
        if not (squares > 0).all():
            raise np.linalg.LinAlgError("The model fits the data exactly.")
        return np.column_stack([determinants, np.log(squares)])


def _log_likelihood(parts: np.ndarray) -> np.ndarray:
    return -(parts[:, 0] + np.exp(parts[:, 1])) / 2


class Emulator:
    """A likelihood that costs next to nothing. It starts rough."""

    cost = 0

    def __init__(self, exact: Exact, box: Box) -> None:
        self._exact = exact
        self._box = box
        self._polynomials = Interpolant(lambda standard: exact(box.logs(standard)), len(box.low))

    def _parts(self, logs: np.ndarray) -> np.ndarray:
        return self._polynomials(self._box.standard(logs).clip(-1, 1))

    def log_likelihood(self, values: Values) -> np.ndarray:
        logs = _logs(values)
        return _log_likelihood(self._parts(logs)) - ((self._box.outside(logs) / _WALL) ** 2).sum(axis=1) / 2

    def refine(self, draws: np.ndarray, tolerance: float) -> None:
        squares = np.exp(np.median(self._parts(draws)[:, 1]))
        self._polynomials.refine(self._box.standard(draws).clip(-1, 1), np.array([1, squares]) / 2, tolerance)

    def is_accurate(self, draws: np.ndarray) -> bool:
        """At some draws, and at those that begin each tail of each variance."""
        in_tail = int(_TAIL * len(draws))
        of_tails = np.unique(np.argsort(draws, axis=0)[[in_tail, -1 - in_tail]])
        points = draws[np.r_[np.linspace(0, len(draws) - 1, _CHECKS, dtype=int), of_tails]]
        errors = _log_likelihood(self._parts(points)) - _log_likelihood(self._exact(points))
        errors = np.abs(errors - np.median(errors))
        return bool(errors[:_CHECKS].max() < _LARGEST_ERROR and errors.max() < _LARGEST_IN_TAILS)


def _glimpse(problem: Problem, emulator: Emulator) -> np.ndarray:
    """Draws of `_logs`."""
    chains = collapsed.variances(problem, emulator, _GLIMPSE // problem.run.chains + 1, lambda share: None)
    return np.vstack([_logs(values) for values in chains.values])


def emulated(problem: Problem, equations: FilledEquations) -> Emulator:
    exact = Exact(problem, equations)
    centre = _logs(problem.decode(problem.even_start(0)[None])[0])[0]
    box = Box.between(centre - _FIRST_REACH, centre + _FIRST_REACH, centre)
    is_near = False
    for _ in range(_MOST_BOXES):
        emulator = Emulator(exact, box)
        draws = _glimpse(problem, emulator)
        is_near = is_near or box.is_snug(draws)
        for tolerance in (_TOLERANCE, _TOLERANCE / 10) if is_near else ():
            emulator.refine(draws, tolerance)
            draws = _glimpse(problem, emulator)
            if not box.holds(draws):
                break
            if emulator.is_accurate(draws):
                return emulator
        box = box.about(draws)
    raise PoorFitError("no polynomial fits the likelihood closely enough")


def _sample(problem: Problem, report: metropolis.Report) -> Draws:
    equations, record = FilledEquations(problem.equations.bordered), Record(problem)
    count = problem.run.chains * record.length
    try:
        chains = collapsed.variances(problem, emulated(problem, equations), record.length, lambda share: None)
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
