"""The mixed-model equations of single variances, where they fill in so far that few factorisations can be afforded.

If b ~ N(WᵀR⁻¹y, C), then C⁻¹b is a draw of the effects, and such a b is a sum of noise from the data and from the
priors (Papandreou & Yuille 2010). C changes little over a posterior, so with its factor at typical variances as the
preconditioner, conjugate gradients solve for any others in a few steps.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gxebridge.backends.pymc.mixed.bordered import Bordered
from gxebridge.backends.pymc.mixed.equations import side_by_side
from gxebridge.models.mixed.system import Values
from gxebridge.numerics.cholesky import Factor, Pattern

_DRAWS_AT_ONCE = 64  # enough for LAPACK's full speed on the dense corner
_LARGEST_ERROR = 0.01  # of any combination of the effects, in its SDs given the variances
_MOST_STEPS = 1000


class FilledEquations:
    """Its methods raise LinAlgError where the equations are singular."""

    def __init__(self, bordered: Bordered) -> None:
        self._bordered = bordered
        self._system = system = bordered.system
        self._size = bordered.matrix.size - 1
        self._pattern = Pattern(bordered.matrix, self._size)
        precisions, axes = np.linalg.eigh(system.fixed.precision)
        self._root_of_fixed = axes * np.sqrt(precisions.clip(0))
        self._inverse_roots = [term.kinship.inverse_root if term.kinship else None for term in system.random]

    def _times(self, coefficients: np.ndarray, effects: np.ndarray, border: float) -> np.ndarray:
        return self._bordered.matrix.times(coefficients, np.vstack([effects, np.full(effects.shape[1], border)]))

    def determinants_and_squares(self, values: Values) -> np.ndarray:
        """(draws, 2): log|R| + log|G| + log|C|, and yᵀPy. Their sum is −2 times the log-likelihood."""
        ingredients = self._bordered.ingredients(values)
        tasks = [partial(self._of_one_matrix, column) for column in self._bordered.coefficients(ingredients).T]
        parts = np.array(list(side_by_side(tasks)))
        parts[:, 0] += ingredients.log_determinant
        return parts

    def _of_one_matrix(self, coefficients: np.ndarray) -> tuple[float, float]:
        factor = Factor(self._pattern, coefficients)
        border = self._times(coefficients[:, None], np.zeros((self._size, 1)), 1)
        return factor.log_determinant, border[-1, 0] - (factor.whitened(border[:-1]) ** 2).sum()

    def drawn(self, values: Values, rng: np.random.Generator) -> Iterator[tuple[slice, np.ndarray]]:
        """Parts of the draws of the variances, each with β and u given them."""
        coefficients = self._bordered.coefficients(self._bordered.ingredients(values))
        typical = np.median(coefficients, axis=1, keepdims=True)
        factor = Factor(self._pattern, typical[:, 0])
        start = factor.solve(self._times(typical, np.zeros((self._size, 1)), 1)[:-1])

        def draw(part: slice, generator: np.random.Generator) -> tuple[slice, np.ndarray]:
            of_part = coefficients[:, part]
            effects = np.repeat(start, of_part.shape[1], axis=1)
            left = self._noise([value[part] for value in values], generator) - self._times(of_part, effects, -1)[:-1]
            self._solve(factor, of_part, (of_part / typical).min(axis=0), effects, left)
            effects[: self._system.fixed.count] += self._system.least_squares[:, None]
            return part, effects

        parts = [slice(first, first + _DRAWS_AT_ONCE) for first in range(0, len(values[0]), _DRAWS_AT_ONCE)]
        return side_by_side([partial(draw, *pair) for pair in zip(parts, rng.spawn(len(parts)), strict=True)])

    def _noise(self, values: Values, rng: np.random.Generator) -> np.ndarray:
        """(effects, draws) with the covariance C."""
        system, count = self._system, len(values[0])
        ingredients = self._bordered.ingredients(values)
        weights = self._bordered.of_residuals.matrix.times(ingredients.of_residuals, np.ones((len(system.y), count)))
        noise = system.design.transposed_times(
            ingredients.loadings, np.sqrt(weights) * rng.standard_normal(weights.shape)
        )
        noise[: system.fixed.count] += self._root_of_fixed @ rng.standard_normal((system.fixed.count, count))
        for term, root, places, value in zip(system.random, self._inverse_roots, system.places, values, strict=False):
            deviates = rng.standard_normal((term.count, count))
            if root is not None:
                deviates = np.vstack([root @ copy for copy in deviates.reshape(-1, root.shape[1], count)])
            noise[places] += deviates * (value.T**-0.5)[term.variance]
        return noise

    def _solve(
        self, factor: Factor, coefficients: np.ndarray, least: np.ndarray, effects: np.ndarray, left: np.ndarray
    ) -> None:
        """Add C⁻¹·left to the effects. That each C is at `least` so many times the factor's bounds the error."""
        unsolved = np.arange(effects.shape[1])
        direction = factor.solve(left)
        square = np.einsum("ij,ij->j", left, direction)
        for _ in range(_MOST_STEPS):
            image = self._times(coefficients[:, unsolved], direction, 0)[:-1]
            stride = square / np.einsum("ij,ij->j", direction, image)
            effects[:, unsolved if len(unsolved) < effects.shape[1] else slice(None)] += stride * direction
            left -= stride * image
            downhill = factor.solve(left)
            square, last_square = np.einsum("ij,ij->j", left, downhill), square
            direction = downhill + square / last_square * direction
            is_solved = square < _LARGEST_ERROR**2 * least[unsolved]
            if is_solved.all():
                return
            if is_solved.any():
                unsolved, square = unsolved[~is_solved], square[~is_solved]
                left, direction = (np.compress(~is_solved, array, axis=1) for array in (left, direction))
        raise np.linalg.LinAlgError("Conjugate gradients did not converge.")
