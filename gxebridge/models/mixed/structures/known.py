"""A factor whose levels are related by a known matrix: a pedigree, a kinship, or a kernel of environments."""

from dataclasses import dataclass

import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.structures.base import Axis, Grouping
from gxebridge.models.rsyntax import Call, Name, Node


@dataclass(frozen=True)
class Known(Grouping):
    """`name` is the matrix's in a formula, where it has one."""

    kinship: Kinship
    name: str | None = None

    keyword = "vm"

    @property
    def tree(self) -> Node:
        factor = Name(self.factor)
        return factor if self.name is None else Call(self.keyword, (factor, Name(self.name)))

    def _through(self, labels: list[str], expansion: sparse.csr_array, values: pd.Series) -> Axis:
        every_level = self.kinship.every_level
        codes = pd.Index(every_level).get_indexer(values)
        if len(absent := values[(codes < 0) & values.notna()].unique()):
            raise InputError(f"The matrix of {self.factor!r} lacks the levels {listing(absent)}. Add them to it.")
        membership = sparse.csr_array(Axis.of(every_level, codes).membership @ expansion)
        return Axis(labels, membership, Axis(every_level, expansion))

    def axis(self, values: pd.Series) -> Axis:
        """A level that a singular matrix makes a combination of others belongs to all of those."""
        return self._through(self.kinship.levels, self.kinship.expansion, values)

    def independent_axis(self, values: pd.Series) -> Axis:
        """The same covariance from independent effects, one for each dimension of the matrix."""
        root = sparse.csr_array(self.kinship.expansion @ self.kinship.root)
        return self._through([f"axis{number + 1}" for number in range(root.shape[1])], root, values)
