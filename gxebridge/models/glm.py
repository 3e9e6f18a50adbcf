"""The description of a `stan_glm` or `stan_lmer` model, checked once for both backends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator, design_matrix, offset
from gxebridge.models.formula import Formula, columns_of, is_call
from gxebridge.models.grouping import GroupTerm
from gxebridge.models.rsyntax import Call, Name, deparse, parse, walk

# Each family's links, its default first.
FAMILIES = {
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


def parse_family(text: str) -> dict[str, str]:
    """Read a family as R writes it: "poisson", or "binomial(link = 'probit')"."""
    tree = parse(text, "family")
    name = tree.function if isinstance(tree, Call) else deparse(tree)
    if name not in FAMILIES:
        raise InputError(f"family must be one of {listing(FAMILIES)}, not {text!r}.")
    arguments = tree.named() if isinstance(tree, Call) else []
    key, link = arguments[0] if arguments else (None, FAMILIES[name][0])
    link = link.text if isinstance(link, Name) else link
    if len(arguments) > 1 or key not in (None, "link") or link not in FAMILIES[name]:
        raise InputError(f"The family {name} takes one argument, link: one of {listing(FAMILIES[name])}.")
    return {"name": name, "link": str(link)}


@dataclass(frozen=True, eq=False)
class Glm:
    formula: Formula
    frame: pd.DataFrame
    family: Mapping[str, str]
    weights: np.ndarray | None
    priors: Mapping[str, Mapping[str, Any] | None]
    groups: tuple[GroupTerm, ...] = ()

    @property
    def function(self) -> str:
        return "stan_lmer" if self.groups else "stan_glm"

    @property
    def tree(self) -> Call:
        """The whole formula, group terms included."""
        right = self.formula.right
        for group in self.groups:
            right = Call("+", (right, group.tree))
        return Call("~", (self.formula.response, right))

    @property
    def is_linear(self) -> bool:
        return dict(self.family) == {"name": "gaussian", "link": "identity"}

    @cached_property
    def full_design(self) -> Columns:
        return design_matrix(self.formula, Evaluator(self.frame))

    @cached_property
    def design(self) -> Columns:
        """Without the columns that rstanarm drops: the constant ones, unless they are all 1."""
        x, names = self.full_design.values, self.full_design.names
        kept = (np.ptp(x, axis=0) > 0) | (x[0] == 1)
        return Columns(x[:, kept], [name for name, keep in zip(names, kept, strict=True) if keep])

    @property
    def slope_names(self) -> list[str]:
        return self.design.names[self.formula.intercept :]

    @cached_property
    def response(self) -> np.ndarray:
        return Evaluator(self.frame).numbers(self.formula.response)

    @cached_property
    def offset(self) -> np.ndarray:
        return offset(self.formula, Evaluator(self.frame))

    def check(self) -> None:
        if len(self.frame) < 2:
            raise InputError(f"Only {len(self.frame)} row has all of {listing(self.formula.columns)}.")
        if any(is_call(node, "at.level", "at.set") for node in walk(self.tree)):
            raise InputError("at.level and at.set belong to MCMCglmm. For rstanarm, make a 0/1 column instead.")
        x, label = self.design.values, deparse(self.formula.response)
        if is_call(self.formula.response, "cbind") and self.family["name"] != "binomial":
            raise InputError(f"The response {label} has several columns, which only the binomial family takes.")
        if self.family["name"] != "binomial" and np.ptp(self.response) == 0:
            raise InputError(f"The response {label} is {self.response[0]:g} in every row: nothing to model.")
        for name, column in self.frame.items():
            if column.nunique() == 1 and column.iloc[0] != 1:
                raise InputError(f"The column {name!r} is constant. Remove it from the formula.")
        for group in self.groups:
            count = len(self.frame[columns_of(*group.factors)].drop_duplicates())
            if not 1 < count < len(self.frame):
                raise InputError(
                    f"{group.label} has {count} groups in {len(self.frame)} rows; "
                    "it needs two or more, and fewer than the rows."
                )
        if not x.shape[1]:
            raise InputError("The formula leaves no coefficient to estimate.")
        if "sigma" in self.design.names:
            raise InputError("A coefficient would be named 'sigma', like the residual SD. Rename that column.")
        offset(self.formula, Evaluator(self.frame))  # refuses an undefined one before R can drop its rows
        if self.priors.get("prior", ...) is None:
            slopes = x[:, 1:] - x[:, 1:].mean(axis=0) if self.formula.intercept else x
            norms = np.linalg.norm(slopes, axis=0)
            if slopes.size and (not norms.all() or np.linalg.matrix_rank(slopes / norms) < slopes.shape[1]):
                raise InputError(
                    "Some predictors are combinations of others, so with prior=None the posterior is improper. "
                    "Remove them, or give the coefficients a prior."
                )
