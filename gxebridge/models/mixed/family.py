"""The distribution of a response."""

from dataclasses import dataclass

from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.glm import FAMILIES
from gxebridge.models.rsyntax import Call, Name, deparse, parse

BY_ROW = "by row"  # MCMCglmm's family = NULL, where the data's column `family` names several


@dataclass(frozen=True)
class Family:
    """`name` is R's."""

    name: str = "gaussian"
    link: str = "identity"

    @classmethod
    def of_mcmcglmm(cls, name: str) -> "Family":
        return cls(name, "identity" if name == "gaussian" else "")

    @property
    def is_gaussian(self) -> bool:
        return (self.name, self.link) == ("gaussian", "identity")


def parse_family(text: str) -> Family:
    """Read a family as rstanarm takes it: "poisson", or "binomial(link = 'probit')"."""
    tree = parse(text, "family")
    name = tree.function if isinstance(tree, Call) else deparse(tree)
    if name not in FAMILIES:
        raise InputError(f"family must be one of {listing(FAMILIES)}, not {text!r}.")
    links = list(FAMILIES[name].links)
    arguments = tree.named() if isinstance(tree, Call) else []
    key, link = arguments[0] if arguments else (None, links[0])
    link = link.text if isinstance(link, Name) else link
    if len(arguments) > 1 or key not in (None, "link") or link not in links:
        raise InputError(f"The family {name} takes one argument, link: one of {listing(links)}.")
    return Family(name, str(link))
