"""The distribution of a response."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from gxebridge.errors import InputError, listing
from gxebridge.models.rsyntax import Call, Name, deparse, parse

# rstanarm's families, each with its links, the default first.
_LINKS = {
    "gaussian": ("identity", "log", "inverse"),
    "binomial": ("logit", "probit", "cauchit", "log", "cloglog"),
    "poisson": ("log", "identity", "sqrt"),
    "neg_binomial_2": ("log", "identity", "sqrt"),
    "Gamma": ("inverse", "identity", "log"),
    "inverse.gaussian": ("1/mu^2", "inverse", "identity", "log"),
}
INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda eta: eta,
    "log": np.exp,
    "inverse": np.reciprocal,
    "sqrt": np.square,
    "logit": special.expit,
    "probit": special.ndtr,
    "cauchit": lambda eta: 0.5 + np.arctan(eta) / np.pi,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "1/mu^2": lambda eta: eta**-0.5,
}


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
    if name not in _LINKS:
        raise InputError(f"family must be one of {listing(_LINKS)}, not {text!r}.")
    arguments = tree.named() if isinstance(tree, Call) else []
    key, link = arguments[0] if arguments else (None, _LINKS[name][0])
    link = link.text if isinstance(link, Name) else link
    if len(arguments) > 1 or key not in (None, "link") or link not in _LINKS[name]:
        raise InputError(f"The family {name} takes one argument, link: one of {listing(_LINKS[name])}.")
    return Family(name, str(link))
