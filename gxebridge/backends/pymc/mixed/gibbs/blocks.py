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
    sweeps: int = 0  # made so far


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
        coefficients, _, pull = self._equations(state)
        change, _ = self._factoriser.draw(coefficients, streams.normal(len(pull) + 1).T, pull)
        state.effects[self._places] += change
        state.errors -= self._design @ change

    def collapsed_density(self, state: State, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With these effects integrated out, adding t·shift to the responses adds slope·t − curvature·t²/2 to log p."""
        coefficients, weighted_errors, pull = self._equations(state)
        weighted_shift = self._of_residuals.matrix.times(state.residual_coefficients, shift)
        pull_of_shift = self._transposed @ weighted_shift
        following, _ = self._factoriser.draw(coefficients, np.zeros((len(pull) + 1, shift.shape[1])), pull_of_shift)
        slope = (following * pull).sum(axis=0) - (shift * weighted_errors).sum(axis=0)
        curvature = (shift * weighted_shift).sum(axis=0) - (following * pull_of_shift).sum(axis=0)
        return slope, curvature

    def _equations(self, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The factoriser's coefficients, R⁻¹e, and the slope of log p in the effects."""
        lanes = state.errors.shape[1]
        of_effects, _ = self._of_effects.coefficients([state.values[term] for term in self.terms], lanes)
        prior_coefficients = np.vstack([np.ones(lanes), of_effects])
        departures = state.effects[self._places]
        departures[: self._fixed.count] -= self._fixed.mean[:, None]
        weighted_errors = self._of_residuals.matrix.times(state.residual_coefficients, state.errors)
        pull = self._transposed @ weighted_errors - self._prior.times(prior_coefficients, departures)
        return np.vstack([prior_coefficients, state.residual_coefficients]), weighted_errors, pull

    def squares(self, state: State) -> list[np.ndarray]:
        """For each of its terms."""
        return self._of_effects.squares(state.effects[self._places[self._fixed.count :]])
