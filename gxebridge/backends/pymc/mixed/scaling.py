"""The Gibbs step that scales each random term's effects together with their SD. `numerics.rescaling` says why."""

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.blocks import State
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_matrix import Products
from gxebridge.numerics.rescaling import draw_factors
from gxebridge.numerics.streams import Streams


class Scaling:
    """With F the fitted values of each variance's effects, the likelihood of the factors needs FᵀR⁻¹e and FᵀR⁻¹F."""

    def __init__(self, system: System, of_residuals: Precision) -> None:
        self._system = system
        self._of_residuals = of_residuals
        self._design = sparse.hstack([term.design for term in system.random], "csr")
        self._transposed = sparse.csr_array(self._design.T)
        self._firsts = np.cumsum([0, *(term.covariance.size for term in system.random)])
        self._count = count = int(self._firsts[-1])
        self._variance = np.concatenate(
            [t.variance + first for t, first in zip(system.random, self._firsts, strict=False)]
        )
        every = np.arange(len(self._variance))
        self._pulls = Products.of(count, self._variance, every, every, np.ones(len(every)))
        # FᵀR⁻¹F is summed over pairs of effects for each coefficient of R⁻¹, and then over the coefficients.
        entries = of_residuals.matrix.sandwiched(self._design).lower
        cells = self._variance[entries.rows] * count + self._variance[entries.columns]
        sums, sum_of_entry = np.unique(entries.terms * count**2 + cells, return_inverse=True)
        halved = np.where(entries.rows == entries.columns, 0.5, 1.0) * entries.weights
        self._pairs = Products.of(len(sums), sum_of_entry, entries.rows, entries.columns, halved)
        terms, cells = np.divmod(sums, count**2)
        self._cells = Products.of(count**2, cells, terms, np.arange(len(sums)), np.ones(len(sums)))

    def apply(self, state: State, streams: Streams) -> None:
        effects = state.effects[self._system.fixed.count :]
        weighted_errors = self._of_residuals.matrix.times(state.residual_coefficients, state.errors)
        pull = self._pulls(effects, self._transposed @ weighted_errors).T
        half = self._cells(state.residual_coefficients, self._pairs(effects, effects))
        half = half.T.reshape(-1, self._count, self._count)
        terms = self._system.random
        priors = [term.covariance.scale_prior(value, streams) for term, value in zip(terms, state.values, strict=False)]
        factors = draw_factors(pull, half + half.swapaxes(1, 2), priors, streams)

        change = effects * (factors.T - 1)[self._variance]
        effects += change
        state.errors -= self._design @ change
        for index, (term, by) in enumerate(zip(terms, np.split(factors, self._firsts[1:-1], axis=1), strict=True)):
            growth = by[:, :, None] * by[:, None, :] if term.covariance.correlated else by**2
            state.values[index] = state.values[index] * growth
