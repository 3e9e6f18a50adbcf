"""The effects that a Gibbs sampler draws together. Arrays have a column for each lane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_design import LinearDesign, Sandwich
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
    walk: np.ndarray | None = None  # the size of the steps in `collapsing.py`


@dataclass(frozen=True, eq=False)
class Given:
    """What some unknowns' normal distribution depends on, beside the errors."""

    loadings: np.ndarray  # of their design
    prior_coefficients: np.ndarray
    departures: np.ndarray  # of the unknowns from their prior's mean


class Unknowns:
    """Any that are jointly normal given the rest. It is their change that is drawn, which keeps large means out."""

    def __init__(self, design: LinearDesign, prior: LinearMatrix, of_residuals: Precision) -> None:
        from gxebridge.numerics.ldl import SparseFactoriser  # numba is slow to import

        self._design = design
        self._prior = prior
        self._of_residuals = of_residuals.matrix
        border = LinearDesign.constant(sparse.csr_array((design.shape[0], 1)))
        self._of_data = Sandwich(of_residuals.matrix, LinearDesign.joined([design, border]))
        self._factoriser = SparseFactoriser(LinearMatrix.total([prior, self._of_data.matrix]))
        self.cost = self._factoriser.cost

    def change(self, state: State, given: Given, streams: Streams) -> np.ndarray:
        """The state's errors take it up."""
        coefficients, _, pull = self._equations(state, given)
        change, _ = self._factoriser.draw(coefficients, streams.normal(len(pull) + 1).T, pull)
        state.errors -= self._design.times(given.loadings, change)
        return change

    def collapsed_density(self, state: State, given: Given, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With these integrated out, adding t·shift to the responses adds slope·t − curvature·t²/2 to log p."""
        coefficients, weighted_errors, pull = self._equations(state, given)
        weighted_shift = self._of_residuals.times(state.residual_coefficients, shift)
        pull_of_shift = self._design.transposed_times(given.loadings, weighted_shift)
        following, _ = self._factoriser.draw(coefficients, np.zeros((len(pull) + 1, shift.shape[1])), pull_of_shift)
        slope = (following * pull).sum(axis=0) - (shift * weighted_errors).sum(axis=0)
        curvature = (shift * weighted_shift).sum(axis=0) - (following * pull_of_shift).sum(axis=0)
        return slope, curvature

    def _equations(self, state: State, given: Given) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The factoriser's coefficients, R⁻¹e, and the slope of log p in the unknowns."""
        weighted_errors = self._of_residuals.times(state.residual_coefficients, state.errors)
        pull = self._design.transposed_times(given.loadings, weighted_errors)
        pull -= self._prior.times(given.prior_coefficients, given.departures)
        of_data = self._of_data.coefficients(state.residual_coefficients, given.loadings)
        return np.vstack([given.prior_coefficients, of_data]), weighted_errors, pull


class Effects:
    """The fixed effects and some random `terms`: their places in a state, their design and their prior."""

    def __init__(self, system: System, terms: Sequence[int]) -> None:
        self.terms = terms
        self._fixed = system.fixed
        self._random = [system.random[term] for term in terms]
        self._of_effects = Precision.of_effects(self._random)
        self.places = np.r_[: system.fixed.count, *(system.places[term] for term in terms)]
        of_fixed = LinearDesign.constant(system.fixed.design)
        self.design = LinearDesign.joined([of_fixed, *(term.loaded for term in self._random)])
        self.prior = LinearMatrix.total(
            [LinearMatrix.constant(system.fixed.precision), self._of_effects.matrix.shifted(system.fixed.count)]
        )

    def given(self, state: State) -> Given:
        lanes = state.errors.shape[1]
        values = [state.values[term] for term in self.terms]
        of_effects, _ = self._of_effects.coefficients(values, lanes)
        loadings = [term.covariance.loadings(value) for term, value in zip(self._random, values, strict=True)]
        departures = state.effects[self.places]
        departures[: self._fixed.count] -= self._fixed.mean[:, None]
        every_loading = np.concatenate([np.empty((0, lanes)), *loadings])
        return Given(every_loading, np.vstack([np.ones(lanes), of_effects]), departures)

    def sums(self, state: State) -> list[np.ndarray]:
        """For each of its terms."""
        return self._of_effects.sums(state.effects[self.places[self._fixed.count :]])


class SparseBlock:
    """Some effects, drawn from their mixed-model equations given the other terms."""

    def __init__(self, system: System, terms: Sequence[int], of_residuals: Precision) -> None:
        self.effects = Effects(system, terms)
        self._unknowns = Unknowns(self.effects.design, self.effects.prior, of_residuals)
        self.cost = self._unknowns.cost

    def redraw(self, state: State, streams: Streams) -> None:
        state.effects[self.effects.places] += self._unknowns.change(state, self.effects.given(state), streams)

    def collapsed_density(self, state: State, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._unknowns.collapsed_density(state, self.effects.given(state), shift)
