"""A factor whose levels are unrelated."""

from dataclasses import dataclass

from gxebridge.models.mixed.structures.base import Grouping
from gxebridge.models.rsyntax import Name, Node


@dataclass(frozen=True)
class Independent(Grouping):
    keyword = "id"

    @property
    def tree(self) -> Node:
        return Name(self.factor)
