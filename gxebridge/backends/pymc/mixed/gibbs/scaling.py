"""The Gibbs step that scales random terms' effects together with their SDs. `numerics.rescaling` says why."""

from collections.abc import Mapping
from itertools import pairwise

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

    def __init__(
        self, system: System, designs: Mapping[int, sparse.csr_array], of_errors: Precision, way: int = 0
    ) -> None:
        """`way` counts among each covariance's `scalings`."""
        self._covariances = {term: system.random[term].covariance.scalings[way] for term in designs}
        self._places = np.r_[*(system.places[term] for term in designs)]
        self._of_errors = of_errors
        self._design = sparse.hstack(list(designs.values()), "csr")
        self._transposed = sparse.csr_array(self._design.T)
        self._firsts = np.cumsum([0, *(own.factor_of.max() + 1 for own in self._covariances.values())])
        self._count = count = int(self._firsts[-1])
        pairs = zip(self._covariances.items(), self._firsts, strict=False)
        factors = [own.factor_of[system.random[term].variance] + first for (term, own), first in pairs]
        self._variance = np.concatenate(factors)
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

    @classmethod
    def of(cls, system: System, of_residuals: Precision) -> list["Scaling"]:
        """Against the residuals: one step for the terms' first ways, one for the second ways of any that have two."""
        steps = []
        for way in range(max((len(term.covariance.scalings) for term in system.random), default=0)):
            terms = enumerate(system.random)
            designs = {index: term.design for index, term in terms if way < len(term.covariance.scalings)}
            steps.append(cls(system, designs, of_residuals, way))
        return steps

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
        by_term = [factors[:, start:end] for start, end in pairwise(self._firsts)]
        for (term, covariance), by in zip(self._covariances.items(), by_term, strict=True):
            state.values[term] = covariance.scaled(state.values[term], by)
