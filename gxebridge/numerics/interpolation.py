"""A polynomial through as few values of a dear, smooth function as will do (Chkifa, Cohen & Schwab 2014).

Each term is a product of Newton polynomials on Leja's points, and has a point of its own at which all later terms
vanish. So one more value gives one more coefficient, which is also the error that the polynomial had there.
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

Degrees = tuple[int, ...]  # of a term, in each coordinate
HIGHEST_DEGREE = 20


@cache
def _leja_points() -> np.ndarray:
    """Each is as far from all the earlier ones as it can be."""
    grid, points = np.linspace(-1, 1, 2001), [0.0]
    for _ in range(HIGHEST_DEGREE):
        points.append(grid[np.abs(grid[:, None] - points).prod(axis=1).argmax()])
    return np.array(points)


def _basis(terms: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(terms, points). Each term is 1 at its own point."""
    nodes = _leja_points()
    products = np.ones((len(terms), len(points)))
    for degrees, x in zip(terms.T, points.T, strict=True):
        newton = np.ones(len(x))
        for degree in range(1, degrees.max() + 1):
            newton = newton * (x - nodes[degree - 1])
            products[degrees == degree] *= newton / (nodes[degree] - nodes[:degree]).prod()
    return products


def _neighbours(term: Degrees, step: int) -> Iterator[Degrees]:
    for place, degree in enumerate(term):
        if 0 <= degree + step <= HIGHEST_DEGREE:
            yield (*term[:place], degree + step, *term[place + 1 :])


class Interpolant:
    """Of a function that takes points (points, dimension) within ±1 to (points, outputs). It starts as a quadratic."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray], dimension: int) -> None:
        self._function = function
        self._terms = np.zeros((1, dimension), dtype=int)
        self._coefficients = function(np.zeros((1, dimension)))
        for _ in range(2):
            self._extend(np.ones(len(self._terms), dtype=bool))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return _basis(self._terms, points).T @ self._coefficients

    def refine(self, points: np.ndarray, weights: np.ndarray, tolerance: float) -> None:
        """Add terms until the highest ones hardly change the outputs, with these `weights`, at typical `points`."""
        while True:
            spreads = np.sqrt((_basis(self._terms, points) ** 2).mean(axis=1))
            if not self._extend(spreads * (np.abs(self._coefficients) @ weights) > tolerance):
                return

    def _extend(self, matters: np.ndarray) -> bool:
        """By every term whose next lower ones all matter. Say whether there was any."""
        known = set(map(tuple, self._terms.tolist()))
        mattering = set(map(tuple, self._terms[matters].tolist()))
        higher = {neighbour for term in mattering for neighbour in _neighbours(term, 1)} - known
        added = np.array(sorted(term for term in higher if mattering.issuperset(_neighbours(term, -1))))
        if not len(added):
            return False
        points = _leja_points()[added]
        self._coefficients = np.vstack([self._coefficients, self._function(points) - self(points)])
        self._terms = np.vstack([self._terms, added])
        return True
