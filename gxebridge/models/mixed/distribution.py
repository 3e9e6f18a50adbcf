"""Which family and link a response has."""

import string
from collections.abc import Sequence
from dataclasses import dataclass

from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.catalogue import families_by_name
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.rsyntax import Node

BY_ROW = "by row"  # the data's column `family` names each row's


@dataclass(frozen=True)
class Distribution:
    """It may name a family that only another program knows. Such a one may have several latent values to a row.

    A name may end in the number of its columns, as in multinomial3. `limit` is how far latent values may lie from 0.
    """

    name: str = "gaussian"
    link: str = "identity"
    has_one_latent_value: bool = True
    limit: float | None = None

    @classmethod
    def of(cls, name: str) -> "Distribution":
        """A family of ours, with its usual link."""
        return cls(name, next(iter(families_by_name()[name].links)))

    @property
    def family(self) -> type[Family] | None:
        return families_by_name().get(self.name) or families_by_name().get(self.name.rstrip(string.digits))

    @property
    def columns(self) -> int | None:
        """How many of the responses in cbind() it takes. None is all."""
        if self.family is None:
            return 1
        number = self.name.removeprefix(self.family.name)
        return int(number) if number else self.family.columns

    @property
    def is_gaussian(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")

    def of_traits(self, responses: Sequence[Node], evaluator: Evaluator) -> list[Family]:
        """A family for each latent value that an observation has. With no link, it has the usual one."""
        assert self.family is not None
        families = self.family.of_traits(self.link or next(iter(self.family.links)), responses, evaluator)
        for family in families:
            family.limit = self.limit or family.limit
        return families
