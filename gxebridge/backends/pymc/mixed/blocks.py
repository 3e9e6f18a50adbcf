"""The effects that a Gibbs sampler draws together. Arrays have a column for each lane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import System
from gxebridge.numerics.ldl import SparseFactoriser
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.streams import Streams


@dataclass(eq=False)
class State:
    values: list[np.ndarray]  # of each covariance
    effects: np.ndarray
    errors: np.ndarray
    residual_coefficients: np.ndarray  # those of R⁻¹
    latents: list[Latent]  # of each outcome


class SparseBlock:
    """The fixed effects and some random `terms`, drawn from their mixed-model equations given the other terms."""

    def __init__(self, system: System, terms: Sequence[int], of_residuals: Precision) -> None:
        self.terms = terms
        self._of_residuals = of_residuals
        self._of_effects = Precision.of_effects([system.random[term] for term in terms])
        self._fixed = system.fixed
        self._places = np.r_[: system.fixed.count, *(system.places[term] for term in terms)]
        self._design = sparse.csr_array(system.design[:, self._places])
        self._transposed = sparse.csr_array(self._design.T)
        self._prior = LinearMatrix.total(
            [LinearMatrix.constant(system.fixed.precision), self._of_effects.matrix.shifted(system.fixed.count)]
        )
        bordered = sparse.hstack([self._design, sparse.csr_array((len(system.y), 1))], "csr")
        self._factoriser = SparseFactoriser(LinearMatrix.total([self._prior, of_residuals.matrix.sandwiched(bordered)]))
        self.cost = self._factoriser.cost

    def redraw(self, state: State, streams: Streams) -> None:
        """It is the change in the effects that is solved for, which keeps large means out of the sums."""
        of_effects, _ = self._of_effects.coefficients([state.values[term] for term in self.terms], streams.lanes)
        prior_coefficients = np.vstack([np.ones(streams.lanes), of_effects])
        departures = state.effects[self._places]
        departures[: self._fixed.count] -= self._fixed.mean[:, None]
        pull = self._transposed @ self._of_residuals.matrix.times(state.residual_coefficients, state.errors)
        pull -= self._prior.times(prior_coefficients, departures)
        coefficients = np.vstack([prior_coefficients, state.residual_coefficients])
        change, _ = self._factoriser.draw(coefficients, streams.normal(len(pull) + 1).T, pull)
        state.effects[self._places] += change
        state.errors -= self._design @ change

    def squares(self, state: State) -> list[np.ndarray]:
        """For each of its terms."""
        return self._of_effects.squares(state.effects[self._places[self._fixed.count :]])
