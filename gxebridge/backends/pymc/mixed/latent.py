"""The Gibbs step that fills in the rows whose value was not observed."""

import numpy as np

from gxebridge.backends.pymc.mixed.blocks import State
from gxebridge.backends.pymc.mixed.precision import Precision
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
        self._precision_term = np.empty(len(rows), dtype=int)
        self._precision_term[place[matrix.rows[own]]] = matrix.terms[own]
        self._pull = Products.of(
            len(rows), place[matrix.rows[across]], matrix.terms[across], matrix.columns[across], -matrix.weights[across]
        )

    def mean_and_variance(self, state: State) -> tuple[np.ndarray, np.ndarray]:
        variance = (1 / state.residual_coefficients)[self._precision_term]
        return variance * self._pull(state.residual_coefficients, state.errors), variance


class Latents:
    def __init__(self, system: System, of_residuals: Precision) -> None:
        # The rows of one group take turns.
        turn = np.zeros(len(system.y), dtype=int)
        for term in system.residuals:
            if term.covariance.correlated:
                turn[term.rows] = np.cumsum(system.hidden[term.rows], axis=1)
        turns = np.unique(turn[system.hidden])
        self._missing = [Conditionals(np.flatnonzero(system.hidden & (turn == k)), of_residuals) for k in turns]

    def redraw(self, state: State, streams: Streams) -> None:
        for part in self._missing:
            mean, variance = part.mean_and_variance(state)
            state.errors[part.rows] = mean + np.sqrt(variance) * streams.normal(len(part.rows)).T
