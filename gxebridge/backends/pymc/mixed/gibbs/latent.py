"""The Gibbs step that fills in the rows whose value was not seen: missing responses, and latent values."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.backends.pymc.mixed.rotation import Rotation
from gxebridge.models.mixed.families.base import Latent, Normal
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_matrix import Products
from gxebridge.numerics.streams import Streams


class Conditionals:
    """Some `rows`, none of whose residuals are correlated with each other. Given all the others, each is normal."""

    def __init__(self, rows: np.ndarray, of_residuals: Precision) -> None:
        self.rows = rows
        matrix = of_residuals.matrix
        place = np.full(matrix.size, -1)
        place[rows] = np.arange(len(rows))
        mine = place[matrix.rows] >= 0
        own, across = mine & (matrix.rows == matrix.columns), mine & (matrix.rows != matrix.columns)
        entries = (matrix.weights[own], (place[matrix.rows[own]], matrix.terms[own]))
        self._precisions = sparse.csr_array(entries, (len(rows), matrix.coefficients))
        if not np.ptp(matrix.terms[own]) and not np.ptp(matrix.weights[own]):
            self._precisions = self._precisions[:1].toarray()
        #: The rows that these depend on.
        self.neighbours = np.unique(matrix.columns[across])
        self._pull = Products.of(
            len(rows), place[matrix.rows[across]], matrix.terms[across], matrix.columns[across], -matrix.weights[across]
        )

    def errors(self, coefficients: np.ndarray, errors: np.ndarray) -> Normal:
        """Of these rows, given the coefficients of R⁻¹ and all rows' errors. One row may stand for all alike."""
        variance = 1 / (self._precisions @ coefficients)
        mean = variance * self._pull(coefficients, errors) if len(self.neighbours) else np.zeros((1, errors.shape[1]))
        return Normal(mean, variance)

    def latent_values(self, latent: Latent, coefficients: np.ndarray, errors: np.ndarray) -> Normal:
        own = self.errors(coefficients, errors)
        return Normal(latent.values - errors[self.rows] + own.mean, own.variance)


def _turns(is_missing: np.ndarray, of_residuals: Precision) -> Iterator[np.ndarray]:
    """Missing responses whose residuals covary take turns."""
    matrix = of_residuals.matrix
    is_waiting = is_missing.copy()
    while is_waiting.any():
        follows = is_waiting[matrix.columns] & (matrix.columns < matrix.rows)
        is_ready = is_waiting.copy()
        is_ready[matrix.rows[follows]] = False
        yield np.flatnonzero(is_ready)
        is_waiting &= ~is_ready


class Latents:
    """`system` has the rows as they were before any rotation."""

    def __init__(self, system: System, of_residuals: Precision, rotation: Rotation | None) -> None:
        self._rows = len(system.y)
        self._missing = [Conditionals(rows, of_residuals) for rows in _turns(system.hidden, of_residuals)]
        self._families = [outcome.family for outcome in system.outcomes]
        self._outcomes = [Conditionals(outcome.rows, of_residuals) for outcome in system.outcomes]
        neighbours = [part.neighbours for part in (*self._missing, *self._outcomes)]
        self._involved = np.unique(np.concatenate([np.flatnonzero(system.unseen), *neighbours]))
        self._window = rotation.window(self._involved) if rotation and len(self._involved) else None

    def start(self, lanes: int) -> list[Latent]:
        return [family.start.of_draws(np.zeros(lanes, dtype=int)) for family in self._families]

    def as_errors(self, outcome: int, change: np.ndarray) -> np.ndarray:
        """What a change in an outcome's latent values does to the state's errors."""
        errors = np.zeros((self._rows, change.shape[1]))
        errors[self._outcomes[outcome].rows] = change
        if self._window is None:
            return errors
        turned = np.zeros(errors.shape)
        self._window.add(turned, errors[self._involved])
        return turned

    def redraw(self, state: State, streams: Streams) -> None:
        if self._window is None:
            self._redraw(state, state.errors, streams)
            return
        before = self._window.read(state.errors)
        errors = np.zeros(state.errors.shape)
        errors[self._involved] = before
        self._redraw(state, errors, streams)
        self._window.add(state.errors, errors[self._involved] - before)

    def _redraw(self, state: State, errors: np.ndarray, streams: Streams) -> None:
        for part in self._missing:
            given = part.errors(state.residual_coefficients, errors)
            errors[part.rows] = given.mean + np.sqrt(given.variance) * streams.normal(len(part.rows)).T
        for index, (family, part) in enumerate(zip(self._families, self._outcomes, strict=True)):
            old = state.latents[index]
            prior = part.latent_values(old, state.residual_coefficients, errors)
            new = family.given(state.latents, index).redraw(old, prior, streams)
            errors[part.rows] += new.values - old.values
            state.latents[index] = new
