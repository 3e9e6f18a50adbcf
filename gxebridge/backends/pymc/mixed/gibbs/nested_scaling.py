"""The Gibbs step that scales some terms at the expense of a finer term, which is nested in them.

Replicates fix the sum of genotype × site and genotype × environment closely, but not its split. So neither can grow
unless the other gives way. This step leaves the sum, and so every fitted value, as it is.
"""

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.backends.pymc.mixed.gibbs.scaling import Scaling
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.system import System
from gxebridge.numerics.streams import Streams


class NestedScaling:
    """`designs` lead from each outer term's effects to those of the `inner` term."""

    def __init__(self, system: System, inner: int, designs: dict[int, sparse.csr_array]) -> None:
        self._inner = inner
        self._places = system.places[inner]
        self._of_inner = Precision.of_effects([system.random[inner]])
        self._scaling = Scaling(system, designs, self._of_inner, way=-1)

    @classmethod
    def of(cls, system: System) -> "NestedScaling | None":
        """For the unrelated term with the most effects, if it is nested in others."""
        terms = {index: term for index, term in enumerate(system.random) if term.covariance.scalings}
        if len(terms) < 2:
            return None
        inner = max(terms, key=lambda term: (terms[term].kinship is None, terms[term].count))
        outer = (term for term in terms if term != inner)
        quotients = {term: _quotient(terms[term].design, terms[inner].design) for term in outer}
        designs = {term: quotient for term, quotient in quotients.items() if quotient is not None}
        return cls(system, inner, designs) if designs else None

    def apply(self, state: State, streams: Streams) -> None:
        coefficients, _ = self._of_inner.coefficients([state.values[self._inner]], streams.lanes)
        self._scaling.apply(state, state.effects[self._places], coefficients, streams)


def _quotient(outer: sparse.csr_array, inner: sparse.csr_array) -> sparse.csr_array | None:
    """The matrix M with inner·M = outer, where each row has at most one of the inner effects."""
    if np.diff(inner.indptr).max() > 1:
        return None
    squares = inner.power(2).sum(axis=0)
    quotient = sparse.csr_array(sparse.diags_array(1 / np.where(squares > 0, squares, 1)) @ (inner.T @ outer))
    if (inner != 0).sum(axis=0) @ np.diff(quotient.indptr) > outer.nnz:
        return None  # multiplying crossed terms out would take much memory
    return quotient if abs(inner @ quotient - outer).max() <= 1e-12 * abs(outer).max() else None
