"""A random or residual term."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from gxebridge.errors import InputError, listing
from gxebridge.models.formula import Formula, expand
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.diagonal import Scalar
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.priors import TermPrior
from gxebridge.models.rsyntax import Call, Name, Node, deparse


@dataclass(frozen=True, eq=False)
class Term:
    """Each combination of the `factors` is a group, which has an effect in each of the term's columns.

    Attributes
    ----------
    columns
        A sum of variables, such as `site` or `1 + x`. It has an intercept only if it says so. None is one column of 1s.
    related_by
        The kinship between the levels of the only factor. Otherwise the groups are independent.
    alias
        A column of the data that has a level for each group, and stands for the factors in R and in names.
    spelling
        The term as a user wrote it, where the fields above would not give that back.
    r_only
        The function in it that only R knows, such as `mm` or `ante1`.
    keeps_empty_columns
        A column that is 0 in every row still has a variance, as in lme4. MCMCglmm leaves it out.
    """

    factors: tuple[str, ...]
    covariance: type[Covariance] = Scalar
    columns: Node | None = None
    related_by: Kinship | None = None
    prior: TermPrior | None = None
    alias: str | None = None
    spelling: Node | None = None
    r_only: str | None = None
    keeps_empty_columns: bool = False

    @classmethod
    def of(cls, *factors: str, **details: Any) -> "Term":
        return cls(factors, **details)

    @property
    def groups(self) -> tuple[str, ...]:
        """The columns of the data that make the groups."""
        return (self.alias,) if self.alias else self.factors

    @cached_property
    def formula(self) -> Formula | None:
        return None if self.columns is None else expand(0.0, Call("+", (0.0, self.columns)))

    @cached_property
    def tree(self) -> Node:
        """The term in R's syntax."""
        if self.spelling is not None:
            return self.spelling
        parts: list[Node] = [Name(name) for name in self.groups]
        if self.covariance.keyword and self.columns is not None:
            parts.insert(0, Call(self.covariance.keyword, (self.columns,)))
        return reduce(lambda left, right: Call(":", (left, right)), parts)

    @property
    def label(self) -> str:
        return deparse(self.tree)


UNITS = Term.of("units")


def find_term(name: str, terms: Sequence[Term]) -> Term:
    """The term with this label or, failing that, the only one with these grouping factors."""

    def squeezed(text: str) -> str:
        return re.sub(r"[\s`]", "", text)

    wanted = squeezed(str(name))
    matches = [term for term in terms if squeezed(term.label) == wanted]
    matches = matches or [term for term in terms if squeezed(":".join(term.groups)) == wanted]
    if len(matches) != 1:
        raise InputError(f"{name!r} must be one of the terms {listing((term.label for term in terms), 30)}.")
    return matches[0]
