"""The precision matrices of the random effects and of the residuals, G⁻¹ and R⁻¹, for many values at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.covariances.base import NO_CELL, Covariance
from gxebridge.models.mixed.system import RandomEffects, System, Units, Values
from gxebridge.numerics.linear_matrix import LinearMatrix

_UNRELATED = LinearMatrix.constant(np.ones((1, 1)))


@dataclass(frozen=True, eq=False)
class _Part:
    """Some units of one term. They may have only some `columns` of its matrix."""

    term: int
    covariance: Covariance
    counts: np.ndarray
    matrix: LinearMatrix
    columns: np.ndarray | None = None

    def coefficients(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        value = values[self.term]
        if self.columns is not None:
            value = value[:, self.columns[:, None], self.columns]
        return self.covariance.coefficients(value, self.counts)


def _matrix(size: int, covariance: Covariance, units: Units, known: LinearMatrix, cell_count: int) -> LinearMatrix:
    """The precision between columns, times that between the units."""
    of_groups = covariance.between(known)
    between = LinearMatrix.constant(sparse.eye_array(len(units.places) // of_groups.size)).kronecker(of_groups)
    shape = (len(between.rows), units.places.shape[1], units.places.shape[1])
    cells = covariance.cells(units.variance[between.rows][:, :, None], units.variance[between.columns][:, None, :])
    is_entry = np.broadcast_to(cells != NO_CELL, shape)

    def entries(array: np.ndarray) -> np.ndarray:
        return np.broadcast_to(array, shape)[is_entry]

    return LinearMatrix(
        size,
        cell_count * between.coefficients,
        rows=entries(units.places[between.rows][:, :, None]),
        columns=entries(units.places[between.columns][:, None, :]),
        terms=entries(cells * between.coefficients + between.terms[:, None, None]),
        weights=entries(between.weights[:, None, None]),
    )


def _of_some_columns(term: int, covariance: Covariance, units: Units, size: int) -> _Part:
    count, width = units.places.shape
    renumbered = replace(units, variance=np.broadcast_to(np.arange(width), (count, width)))
    matrix = _matrix(size, covariance, renumbered, _UNRELATED, width * (width + 1) // 2)
    return _Part(term, covariance, np.array([count]), matrix, units.variance[0])


class Precision:
    """Its methods take the values of the terms that it was made of."""

    def __init__(self, parts: Sequence[_Part], relative_variances: np.ndarray | None = None) -> None:
        self._parts = parts
        self._ends = np.cumsum([0, *(part.matrix.coefficients for part in parts)]).tolist()
        self.matrix = LinearMatrix.total([part.matrix for part in parts])
        if relative_variances is not None:
            products = np.sqrt(relative_variances[self.matrix.rows] * relative_variances[self.matrix.columns])
            self.matrix = replace(self.matrix, weights=self.matrix.weights / products)

    @classmethod
    def of_effects(cls, terms: Sequence[RandomEffects]) -> "Precision":
        parts = []
        first = 0
        for index, term in enumerate(terms):
            known = LinearMatrix.constant(term.kinship.inverse) if term.kinship else _UNRELATED
            matrix = _matrix(term.count, term.covariance, term.units, known, term.covariance.cell_count)
            parts.append(_Part(index, term.covariance, term.counts, matrix.shifted(first)))
            first += term.count
        return cls(parts)

    @classmethod
    def of_residuals(cls, system: System) -> "Precision":
        parts = []
        for index, term in enumerate(system.residuals):
            covariance = term.covariance
            for units in term.patterns:
                if units.places.shape[1] < covariance.width:
                    parts.append(_of_some_columns(index, covariance, units, len(system.y)))
                    continue
                matrix = _matrix(len(system.y), covariance, units, _UNRELATED, covariance.cell_count)
                parts.append(
                    _Part(index, covariance, np.bincount(units.variance.ravel(), None, covariance.size), matrix)
                )
        return cls(parts, system.relative_variances)

    def coefficients(self, values: Values, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The matrix's coefficients for `count` draws, and the log determinant of its inverse, up to a constant."""
        of_parts = [part.coefficients(values) for part in self._parts]
        coefficients = np.concatenate([np.empty((0, count)), *(own for own, _ in of_parts)])
        return coefficients, sum((log_determinant for _, log_determinant in of_parts), np.zeros(count))

    def sums(self, vectors: np.ndarray) -> list[np.ndarray]:
        """For each term, what multiplies its coefficients in the quadratic form. All its units must be whole."""
        squares = self.matrix.squares(vectors)
        return [squares[start:end] for start, end in pairwise(self._ends)]

    def deviance(self, values: Values, vectors: np.ndarray) -> np.ndarray:
        """−2·log N(vector | 0, covariance), without its 2π and any known factors of the variances."""
        coefficients, log_determinant = self.coefficients(values, vectors.shape[1])
        return log_determinant + (coefficients * self.matrix.squares(vectors)).sum(axis=0)
