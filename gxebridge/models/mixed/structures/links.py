"""`mm` and `str`: factors that have the same levels, as the two parents of a cross or an animal and its dam have."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from gxebridge.models.design import Columns
from gxebridge.models.mixed.structures.base import Link, Variance
from gxebridge.models.mixed.structures.diagonal import Scalar
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.rsyntax import r_name
from gxebridge.numerics.linear_design import row_products


@dataclass(frozen=True)
class MultipleMembership(Link):
    """A level has one effect, whichever member names it. A row gets the sum of its members'."""

    keyword = "mm"

    @property
    def variance(self) -> Variance:
        return Scalar()

    def design(self, columns: np.ndarray, memberships: Sequence[sparse.csr_array]) -> sparse.csr_array:
        return row_products(sparse.csr_array(columns), sum(memberships[1:], memberships[0]))


@dataclass(frozen=True)
class Roles(Link):
    """A level has an effect as each member, and those covary. The members change fastest among the columns."""

    keyword = "str"

    @property
    def variance(self) -> Variance:
        return Unstructured(1.0)

    def columns(self, columns: Columns) -> Columns:
        members = list(map(r_name, self.members))
        names = [f"{member}:{name}" if name else member for name in columns.names for member in members]
        return Columns(np.repeat(columns.values, len(members), axis=1), names)

    def design(self, columns: np.ndarray, memberships: Sequence[sparse.csr_array]) -> sparse.csr_array:
        return row_products(sparse.csr_array(columns[:, :: len(self.members)]), sparse.hstack(memberships, "csr"))
