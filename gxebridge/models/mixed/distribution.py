"""Which family and link a response has."""

from dataclasses import dataclass

from gxebridge.models.mixed.catalogue import families_by_name
from gxebridge.models.mixed.families.base import Family

BY_ROW = "by row"  # the data's column `family` names each row's


@dataclass(frozen=True)
class Distribution:
    """It may name a family that only another program knows. Such a one may have several latent values to a row."""

    name: str = "gaussian"
    link: str = "identity"
    has_one_latent_value: bool = True

    @classmethod
    def of(cls, name: str) -> "Distribution":
        """A family of ours, with its usual link."""
        return cls(name, next(iter(families_by_name()[name].links)))

    @property
    def family(self) -> type[Family] | None:
        return families_by_name().get(self.name)

    @property
    def is_gaussian(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")
