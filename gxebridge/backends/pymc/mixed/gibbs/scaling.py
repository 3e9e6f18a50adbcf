"""The Gibbs step that scales random terms' effects together with their SDs. `numerics.rescaling` says why."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System
from gxebridge.numerics.linear_matrix import Products
from gxebridge.numerics.rescaling import draw_factors
from gxebridge.numerics.streams import Streams


class Scaling:
    """Some normal errors e, of precision R⁻¹, take up the change. `designs` lead from each scaled term to them.

    With F the fitted values of each variance's effects, the likelihood of the factors needs FᵀR⁻¹e and FᵀR⁻¹F.
    """

    def __init__(self, system: System, designs: Mapping[int, sparse.csr_array], of_errors: Precision) -> None:
        self._covariances = {term: system.random[term].covariance for term in designs}
        self._places = np.r_[*(system.places[term] for term in designs)]
        self._of_errors = of_errors
        self._design = sparse.hstack(list(designs.values()), "csr")
        self._transposed = sparse.csr_array(self._design.T)
        self._firsts = np.cumsum([0, *(covariance.size for covariance in self._covariances.values())])
        self._count = count = int(self._firsts[-1])
        self._variance = np.concatenate(
            [system.random[term].variance + first for term, first in zip(designs, self._firsts, strict=False)]
        )
        every = np.arange(len(self._variance))
        self._pulls = Products.of(count, self._variance, every, every, np.ones(len(every)))
        # FᵀR⁻¹F is summed over pairs of effects for each coefficient of R⁻¹, and then over the coefficients.
        entries = of_errors.matrix.sandwiched(self._design).lower
        cells = self._variance[entries.rows] * count + self._variance[entries.columns]
        sums, sum_of_entry = np.unique(entries.terms * count**2 + cells, return_inverse=True)
        halved = np.where(entries.rows == entries.columns, 0.5, 1.0) * entries.weights
        self._pairs = Products.of(len(sums), sum_of_entry, entries.rows, entries.columns, halved)
        terms, cells = np.divmod(sums, count**2)
        self._cells = Products.of(count**2, cells, terms, np.arange(len(sums)), np.ones(len(sums)))

    def apply(self, state: State, errors: np.ndarray, coefficients: np.ndarray, streams: Streams) -> None:
        """The errors are changed in place. The coefficients are those of their precision."""
        effects = state.effects[self._places]
        weighted_errors = self._of_errors.matrix.times(coefficients, errors)
        pull = self._pulls(effects, self._transposed @ weighted_errors).T
        half = self._cells(coefficients, self._pairs(effects, effects))
        half = half.T.reshape(-1, self._count, self._count)
        priors = [own.scale_prior(state.values[term], streams) for term, own in self._covariances.items()]
        factors = draw_factors(pull, half + half.swapaxes(1, 2), priors, streams)

        change = effects * (factors.T - 1)[self._variance]
        state.effects[self._places] = effects + change
        errors -= self._design @ change
        by_term = np.split(factors, self._firsts[1:-1], axis=1)
        for (term, covariance), by in zip(self._covariances.items(), by_term, strict=True):
            growth = by[:, :, None] * by[:, None, :] if covariance.correlated else by**2
            state.values[term] = state.values[term] * growth
