"""The deviance of `bordered.py` at one point, with its exact gradient and its average information.

The gradient of log|C| needs C⁻¹ only where C has entries. The average information is QᵀPQ, where Q has a column
∂V/∂θ·Py for each parameter (Gilmour, Thompson & Cullis 1995, Biometrics 51:1440).
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from gxebridge.backends.pymc.mixed.bordered import Bordered, Ingredients
from gxebridge.models.mixed.covariances.base import split_values
from gxebridge.models.mixed.system import System
from gxebridge.numerics.cholesky import Factor, Pattern
from gxebridge.numerics.linear_design import CONSTANT
from gxebridge.numerics.linear_matrix import LinearMatrix

_IMAGINARY_STEP = 1e-30  # of a number's unit
_MOSTLY_EMPTY = 0.2  # the share of entries up to which sparse products are quicker


class _Covariances:
    """Multiplies by G or R, from the matrix of its inverse."""

    def __init__(self, precision: LinearMatrix) -> None:
        self._precision = precision
        is_diagonal = (precision.rows == precision.columns).all()
        self._pattern = None if is_diagonal else Pattern(precision, precision.size)
        self._last: tuple[np.ndarray, Factor] | None = None

    def times(self, coefficients: np.ndarray, vectors: sparse.csr_array) -> sparse.csr_array | np.ndarray:
        if self._pattern is None:
            return sparse.diags_array(1 / self._precision.at(coefficients).diagonal()) @ vectors
        if self._last is None or not np.array_equal(self._last[0], coefficients):  # a kinship's never change
            self._last = coefficients, Factor(self._pattern, coefficients)
        return self._last[1].solve(vectors.toarray())


class Likelihood:
    """Its numbers are those of the covariances' values in turn, but for any that are held.

    Unless it is `restricted`, the fixed effects are maximised over, and not integrated out.
    """

    def __init__(self, system: System, *, restricted: bool = True) -> None:
        self.system = system
        self.bordered = Bordered(system)
        self.size = self.bordered.matrix.size - 1
        self.pattern = Pattern(self.bordered.matrix, self.size, last=0 if restricted else system.fixed.count)
        self.of_effects = _Covariances(self.bordered.of_effects.matrix)
        self.of_residuals = _Covariances(self.bordered.of_residuals.matrix)
        lowest, highest = np.hstack([covariance.bounds for covariance in system.covariances])
        self.is_free = lowest < highest
        self._held = lowest
        self.lowest, self.highest = lowest[self.is_free], highest[self.is_free]
        self.units = np.concatenate([covariance.units for covariance in system.covariances])[self.is_free]
        sizes = [len(covariance.units) for covariance in system.covariances]
        #: The covariance of each number.
        self.owners = np.repeat(np.arange(len(sizes)), sizes)[self.is_free]

        penalty = linalg.block_diag(*(covariance.penalty for covariance in system.covariances))
        self.penalty = penalty[np.ix_(self.is_free, self.is_free)]

        observations = (~system.hidden).sum() - restricted * system.fixed.count
        self.constant = observations * np.log(2 * np.pi)
        for term in system.random:
            if term.kinship is not None:
                self.constant += term.count / len(term.kinship.levels) * term.kinship.log_determinant
        if system.relative_variances is not None:
            self.constant += np.log(system.relative_variances).sum()

    def values(self, numbers: np.ndarray) -> list[np.ndarray]:
        """From (draws, numbers)."""
        every = np.tile(self._held.astype(numbers.dtype), (len(numbers), 1))
        every[:, self.is_free] = numbers
        return split_values(every, self.system.covariances)

    def numbers(self, values: list[np.ndarray]) -> np.ndarray:
        """From one draw of each value."""
        return np.concatenate([value.ravel() for value in values])[self.is_free]

    def at(self, numbers: np.ndarray) -> "Point":
        return Point(self, numbers)


class Point:
    """The equations, solved at some numbers.

    Attributes
    ----------
    solution
        The fixed effects' departures from least squares, the random effects as they are fitted, and any missing
        responses with their signs changed.
    """

    def __init__(self, likelihood: Likelihood, numbers: np.ndarray) -> None:
        self.likelihood = likelihood
        self.numbers = numbers
        self.values = likelihood.values(numbers[None])
        bordered, system = likelihood.bordered, likelihood.system
        self._random = slice(system.fixed.count, system.design.shape[1])
        try:
            ingredients = bordered.ingredients(self.values)
            self.factor = Factor(likelihood.pattern, bordered.coefficients(ingredients)[:, 0])
        except np.linalg.LinAlgError:
            self.deviance = np.inf
            return
        self._of_effects, self._of_residuals = ingredients.of_effects[:, 0], ingredients.of_residuals[:, 0]
        self._loadings = ingredients.loadings[:, 0]
        self._design = bordered.design.at(self._loadings)
        self._weights = bordered.of_residuals.matrix.at(self._of_residuals)
        y = self._design @ np.r_[np.zeros(likelihood.size), 1]
        self.solution = self.factor.solve((self._weights @ y @ self._design)[:-1, None])[:, 0]
        self.errors = y - self._design @ np.r_[self.solution, 0]
        self._weighted_errors = self._weights @ self.errors
        self._effect_sums = bordered.of_effects.matrix.squares(self.solution[self._random, None])[:, 0]
        quadratic = self.errors @ self._weighted_errors + self._effect_sums @ self._of_effects
        determinants = ingredients.log_determinant[0] + self.factor.log_determinant
        self.deviance = float(likelihood.constant + determinants + quadratic + numbers @ likelihood.penalty @ numbers)

    @cached_property
    def _slopes(self) -> Ingredients:
        """Of each ingredient, in each number."""
        steps = _IMAGINARY_STEP * self.likelihood.units
        moved = self.likelihood.bordered.ingredients(self.likelihood.values(self.numbers + np.diag(1j * steps)))
        return Ingredients(*(np.imag(part) / steps for part in vars(moved).values()))

    @cached_property
    def _in_loadings(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """How W·u (rows, loadings) and WᵀR⁻¹e (random effects, loadings) change with each."""
        design = self.likelihood.bordered.design
        is_loaded = design.terms != CONSTANT
        rows, columns, terms = design.rows[is_loaded], design.columns[is_loaded], design.terms[is_loaded]
        weights, count = design.weights[is_loaded], self._random.stop - self._random.start
        fitted = (weights * self.solution[columns], (rows, terms))
        pulls = (weights * self._weighted_errors[rows], (columns - self._random.start, terms))
        return sparse.csr_array(fitted, (len(self.errors), design.loadings)), sparse.csr_array(
            pulls, (count, design.loadings)
        )

    @cached_property
    def gradient(self) -> np.ndarray:
        bordered, slopes = self.likelihood.bordered, self._slopes
        _, in_effects, in_data = np.split(self.factor.slopes(), [1, 1 + len(self._of_effects)])
        in_residuals, in_loadings = bordered.of_data.slopes(in_data, self._of_residuals, self._loadings)
        error_sums = bordered.of_residuals.matrix.squares(self.errors[:, None])[:, 0]
        return (
            slopes.log_determinant
            + 2 * self.likelihood.penalty @ self.numbers
            + (in_effects + self._effect_sums) @ slopes.of_effects
            + (in_residuals + error_sums) @ slopes.of_residuals
            + (in_loadings - 2 * self._weighted_errors @ self._in_loadings[0]) @ slopes.loadings
        )

    @cached_property
    def information(self) -> np.ndarray:
        """Of the deviance, so twice that of the log-likelihood."""
        likelihood, bordered = self.likelihood, self.likelihood.bordered
        of_effects, of_residuals, of_loadings = (
            sparse.csr_array(part)
            for part in (self._slopes.of_effects, self._slopes.of_residuals, self._slopes.loadings)
        )
        fitted, pulls = (part @ of_loadings for part in self._in_loadings)
        pulls -= bordered.of_effects.matrix.by_coefficient(self.solution[self._random]) @ of_effects
        of_errors = bordered.of_residuals.matrix.by_coefficient(self.errors) @ of_residuals
        variates = fitted - likelihood.of_residuals.times(self._of_residuals, of_errors)
        if pulls.shape[0]:
            variates = variates + self._design[:, self._random] @ likelihood.of_effects.times(self._of_effects, pulls)
        if sparse.issparse(variates) and variates.nnz > _MOSTLY_EMPTY * np.prod(variates.shape):
            variates = variates.toarray()
        weighted = self._weights @ variates
        explained = self.factor.whitened(_dense(self._design.T @ weighted)[:-1])
        return _dense(variates.T @ weighted) - explained.T @ explained + 2 * likelihood.penalty


def _dense(matrix: sparse.sparray | np.ndarray) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
