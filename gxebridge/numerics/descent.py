"""Minimise a deviance within bounds, by Newton's steps with a damping that adapts (Marquardt 1963).

The curvature is the point's `information` while the steps gain much. That misses the part which matters near a singular
matrix, so the last steps correct it from the changes in the gradient (Fletcher & Xu 1987, IMA J Numer Anal 7:371).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy import linalg

_MOST_STEPS = 2000
_MUCH = 8.0  # of the deviance
_SETTLED = 1e-12  # what a further step would gain
_ROUNDING = 1e-13  # of the deviance
_AS_GOOD_AS_SETTLED = 1e-4  # where rounding lets no step succeed
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 1e-10, 1e-4, 1e6
_NEAR_ZERO = 1e-3  # of a variance's unit. From above that, it falls at most tenfold in a step


class Point(Protocol):
    """The deviance is infinite where it can't be worked out."""

    numbers: np.ndarray
    deviance: float

    @property
    def gradient(self) -> np.ndarray: ...

    @property
    def information(self) -> np.ndarray: ...


P = TypeVar("P", bound=Point)


class NotSettledError(Exception):
    """`worst` is the number in which the slope was steepest."""

    def __init__(self, worst: int) -> None:
        self.worst = worst


@dataclass(frozen=True, eq=False)
class Search(Generic[P]):
    at: Callable[[np.ndarray], P]
    lowest: np.ndarray
    highest: np.ndarray
    units: np.ndarray

    def _step(self, point: P, curvature: np.ndarray, damping: float) -> np.ndarray:
        """Numbers that would pass a limit stop at it, and the others are solved for again."""
        x, gradient = point.numbers, point.gradient
        falls_gently = (self.lowest > 0) & (x > _NEAR_ZERO * self.units)
        down = np.where(falls_gently, -0.9 * x, self.lowest - x)
        up = self.highest - x
        damped = curvature + np.diag(damping * (curvature.diagonal() + self.units**-2.0))
        is_free = ~((down >= 0) & (gradient > 0) | (up <= 0) & (gradient < 0))
        step = np.zeros(len(x))
        while is_free.any():
            pull = -gradient[is_free] - damped[np.ix_(is_free, ~is_free)] @ step[~is_free]
            root = linalg.cho_factor(damped[np.ix_(is_free, is_free)], check_finite=False)
            step[is_free] = linalg.cho_solve(root, pull, check_finite=False)
            is_beyond = (step < down) | (step > up)
            if not is_beyond.any():
                break
            step = np.clip(step, down, up)
            is_free &= ~is_beyond
        return step

    def from_start(self, start: np.ndarray, enough: float = _SETTLED) -> P:
        """Until a further step would gain less than `enough`."""
        point = self.at(np.clip(start, self.lowest, self.highest))
        if not np.isfinite(point.deviance):
            raise NotSettledError(0)
        curvature, damping, hope = point.information, _FIRST_DAMPING, np.inf
        for _ in range(_MOST_STEPS):
            if damping > _MOST_DAMPING:
                break
            try:
                step = self._step(point, curvature, damping)
            except np.linalg.LinAlgError:
                damping *= 10
                continue
            expected = -(point.gradient @ step + step @ curvature @ step / 2)
            if expected < 0:  # the limits have bent the step
                damping *= 10
                continue
            if damping <= _FIRST_DAMPING:
                hope = expected
            offer = self.at(np.clip(point.numbers + step, self.lowest, self.highest))
            gain = point.deviance - offer.deviance
            rounding = _ROUNDING * max(abs(point.deviance), 100)
            if hope < enough:
                return offer if gain > -rounding else point
            if not gain > (-rounding if expected < rounding else 0):
                if hope < _AS_GOOD_AS_SETTLED and damping > 1:
                    return point
                damping = max(10 * damping, _FIRST_DAMPING)
                continue
            damping = max(damping / 10, _LEAST_DAMPING) if gain > expected / 4 - rounding else 2 * damping
            change = offer.gradient - point.gradient
            curvature = offer.information if gain > _MUCH else _corrected(curvature, step, change)
            point = offer
        if hope < _AS_GOOD_AS_SETTLED:
            return point
        is_inside = (point.numbers > self.lowest) & (point.numbers < self.highest)
        raise NotSettledError(int(np.argmax(np.abs(point.gradient) * self.units * is_inside)))


def _corrected(curvature: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    """BFGS, with Powell's guard that keeps it positive definite."""
    foreseen = curvature @ step
    bend, seen = step @ foreseen, step @ change
    if bend <= 0:
        return curvature
    weight = 1.0 if seen >= 0.2 * bend else 0.8 * bend / (bend - seen)
    change = weight * change + (1 - weight) * foreseen
    return curvature - np.outer(foreseen, foreseen / bend) + np.outer(change, change / (step @ change))
