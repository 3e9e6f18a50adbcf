"""REML for y = a fixed factor + independent random factors + error.

The likelihood is profiled, so its only parameters are the ratios of each variance to the error's. Random factors
that nest (plots in genotypes) are integrated out in closed form, at a cost linear in their levels. The fixed
factor and any other random ones share one dense Cholesky factorisation.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, ndimage, optimize, sparse

_GRID = np.log1p([0, 0.1, 0.6, 4, 50])
_LARGEST = np.log(1e10)  # beyond it the error is lost in rounding
_DENSE = 80  # columns, below which sparse products cost more than they save


@dataclass(frozen=True, eq=False)
class Solution:
    """The estimates at given variance ratios.

    `effects` has an array per random factor. The prediction errors of the outermost nested factor have the
    covariance diag(own) + shared·sharedᵀ, of which the second part comes from estimating the other effects.
    """

    error_variance: float
    fixed: np.ndarray
    effects: list[np.ndarray]
    own: np.ndarray
    shared: np.ndarray


class _Level(NamedTuple):
    """A nested factor, with a row for each of its groups."""

    sums: np.ndarray
    counts: np.ndarray
    shrinkage: np.ndarray


def _indicators(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


class Likelihood:
    """Factors are codes from 0, with every level used. `nested` runs from the innermost outwards.

    Ratios are in the order of `nested`, then `crossed`.
    """

    def __init__(
        self, y: np.ndarray, fixed: np.ndarray, nested: Sequence[np.ndarray], crossed: Sequence[np.ndarray] = ()
    ) -> None:
        self._means = np.bincount(fixed, y) / np.bincount(fixed)
        centred = y - self._means[fixed]
        self._scale = centred.std()
        self._df = len(y) - len(self._means)
        self._widths = [codes.max() + 1 for codes in (fixed, *crossed)]
        parts = [*map(_indicators, (fixed, *crossed)), sparse.csr_array(centred[:, None] / self._scale)]
        columns = sparse.hstack(parts, format="csr")
        self._gram = (columns.T @ columns).toarray()
        self._parents = [outer[np.unique(inner, return_index=True)[1]] for inner, outer in itertools.pairwise(nested)]
        self._gather = [_indicators(parent).T.tocsr() for parent in self._parents]
        self._depth = len(nested)
        self.terms = len(nested) + len(crossed)
        if nested:
            sums = _indicators(nested[0]).T.tocsr() @ columns
            self._innermost = (sums.toarray() if columns.shape[1] < _DENSE else sums), np.bincount(nested[0])

    def _factorise(self, ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, list[_Level]]:
        """The Cholesky factor of the dense part, its columns' scales, the log-determinant, and each nested level."""
        gram = self._gram
        log_determinant = 0.0
        levels: list[_Level] = []
        for depth, ratio in enumerate(ratios[: self._depth]):
            if depth == 0:
                sums, counts = self._innermost
            else:
                kept = 1 / (1 + ratios[depth - 1] * counts)
                sums, counts = (self._gather[depth - 1] @ part for part in (sums * kept[:, None], counts * kept))
            shrinkage = ratio / (1 + ratio * counts)
            gram = gram - sums.T @ (sums * shrinkage[:, None])
            log_determinant += np.log1p(ratio * counts).sum()
            levels.append(_Level(sums, counts, shrinkage))
        scales = np.repeat([1, *np.sqrt(ratios[self._depth :]), 1], [*self._widths, 1])
        system = gram * np.outer(scales, scales)
        random = np.arange(self._widths[0], len(system) - 1)
        system[random, random] += 1
        lower = np.linalg.cholesky(system)
        return lower, scales[:-1], log_determinant + 2 * np.log(lower.diagonal()[:-1]).sum(), levels

    def _deviance(self, ratios: np.ndarray) -> float:
        """−2 log-likelihood, less a constant that would cost the optimiser digits."""
        lower, _, log_determinant, _ = self._factorise(ratios)
        return log_determinant + self._df * np.log(lower[-1, -1] ** 2 / self._df)

    def log(self, ratios: np.ndarray) -> float:
        """The restricted log-likelihood, with lme4's constant."""
        return -(self._deviance(ratios) + self._df * (1 + np.log(2 * np.pi * self._scale**2))) / 2

    def maximise(self) -> np.ndarray:
        """The ratios at the highest peak. Small unbalanced trials can have several, so a grid finds the starts.

        The search is over log(1 + ratio): unlike an SD's, its slope at zero tells whether to leave the boundary.
        """
        if not self.terms:
            return np.empty(0)

        def deviance(point: np.ndarray) -> float:
            return self._deviance(np.expm1(point))

        grid = np.array(list(itertools.product(_GRID, repeat=self.terms)))
        heights = np.reshape([deviance(point) for point in grid], [len(_GRID)] * self.terms)
        neighbours = ndimage.generate_binary_structure(self.terms, 1)
        dips = heights == ndimage.minimum_filter(heights, footprint=neighbours, mode="nearest")
        ends = [_descend(deviance, start) for start in grid[dips.ravel()]]
        return np.expm1(min(ends, key=deviance))

    def solve(self, ratios: np.ndarray) -> Solution:
        lower, scales, _, levels = self._factorise(ratios)
        inverse = linalg.solve_triangular(lower[:-1, :-1], np.diag(scales), lower=True)
        dense = lower[-1, :-1] @ inverse
        fixed, *crossed = np.split(self._scale * dense, np.cumsum(self._widths)[:-1])
        nested: list[np.ndarray] = []
        above: float | np.ndarray = 0.0
        for depth, (sums, counts, shrinkage) in reversed(list(enumerate(levels))):
            nested.insert(0, shrinkage * (sums @ np.r_[-dense, 1] * self._scale - counts * above))
            if depth:
                above = (above + nested[0])[self._parents[depth - 1]]
        error = (self._scale * lower[-1, -1]) ** 2 / self._df
        sums, _, shrinkage = levels[-1]
        shared = np.sqrt(error) * shrinkage[:, None] * (sums[:, :-1] @ inverse.T)
        return Solution(error, self._means + fixed, [*nested, *crossed], error * shrinkage, shared)


def _descend(deviance: Callable[[np.ndarray], float], point: np.ndarray) -> np.ndarray:
    """L-BFGS-B can stop early along a ridge, so it is restarted until that gains nothing."""
    height = deviance(point)
    for _ in range(20):
        optimum = optimize.minimize(
            deviance,
            point,
            method="L-BFGS-B",
            jac="3-point",
            bounds=[(0, _LARGEST)] * len(point),
            options={"ftol": 1e-14, "gtol": 1e-7, "maxls": 10},
        )
        if height - optimum.fun < 1e-9:
            return optimum.x
        point = optimum.x
        height = optimum.fun
    raise np.linalg.LinAlgError("the search did not settle")
