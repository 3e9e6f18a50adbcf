"""A random or residual term: a Kronecker product of structures, perhaps one for each level of a factor."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, reduce
from typing import Any

from gxebridge.errors import InputError, listing
from gxebridge.models.formula import Formula, columns_of, expand
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.priors import TermPrior
from gxebridge.models.mixed.structures.base import Correlation, Grouping, Link, Structure, Variance
from gxebridge.models.mixed.structures.diagonal import Scalar
from gxebridge.models.mixed.structures.independent import Independent
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.rsyntax import Call, Name, Node, deparse


@dataclass(frozen=True, eq=False, init=False)
class Term:
    """Each combination of its factors' levels is a group, which has an effect in each of the term's columns.

    A text stands for an independent factor::

        Term("genotype", "site")
        Term(FactorAnalytic("environment", rank=2), Known("genotype", kinship))
        Term(AR1("row"), AR1("column"), within="environment")

    Attributes
    ----------
    within, levels
        A factor, each of whose levels has the term with parameters of its own. `levels` may name some: the others then
        lack the term.
    alias
        A column of the data that has a level for each group, and stands for the factors in names.
    whole
        The label of the term of which a model made this one a part.
    spelling
        The term as a user wrote it, where the other fields would not give that back.
    foreign
        A function in that spelling that no structure here states, so that only another program can fit it.
    keeps_empty_columns, keeps_empty_groups
        A column that is 0 in every row still has a variance, and a group whose rows are all 0 still has effects.
    """

    structures: tuple[Structure, ...]
    within: str | None = None
    levels: tuple[str, ...] | None = None
    prior: TermPrior | None = None
    alias: str | None = None
    whole: str | None = None
    spelling: Node | None = None
    foreign: str | None = None
    keeps_empty_columns: bool = False
    keeps_empty_groups: bool = False

    def __init__(self, *structures: Structure | str, **details: Any) -> None:
        stated = tuple(Independent(part) if isinstance(part, str) else part for part in structures)
        if unknown := details.keys() - {field.name for field in fields(self) if field.name != "structures"}:
            raise TypeError(f"A term has no {listing(unknown)}.")
        vars(self).update(details, structures=stated)
        if len(self._of_kind(Variance)) > 1:
            raise InputError(
                f"{self.label} has two sets of variances, whose scales can't be told apart. Keep one, or join their "
                "variables in one, as in us(trait:site)."
            )

    def changed(self, *structures: Structure | str, **details: Any) -> "Term":
        kept = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "structures"}
        return Term(*(structures or self.structures), **kept | details)

    def _of_kind(self, kind: type) -> list[Any]:
        return [structure for structure in self.structures if isinstance(structure, kind)]

    @cached_property
    def variance(self) -> Variance:
        return next(iter(self._of_kind(Variance)), self.link.variance if self.link else Scalar())

    @property
    def link(self) -> Link | None:
        return next(iter(self._of_kind(Link)), None)

    @property
    def correlations(self) -> list[Correlation]:
        return self._of_kind(Correlation)

    @property
    def knowns(self) -> list[Known]:
        """The one with the most levels first."""
        return sorted(self._of_kind(Known), key=lambda known: -len(known.kinship.levels))

    @property
    def kinship(self) -> Kinship | None:
        return self.knowns[0].kinship if self.knowns else None

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(grouping.factor for grouping in self._of_kind(Grouping))

    @property
    def groups(self) -> tuple[str, ...]:
        """The columns of the data that make the groups."""
        return (self.alias,) if self.alias else self.factors

    @property
    def members(self) -> tuple[str, ...]:
        """Those, or all the factors of its link."""
        return self.link.members if self.link else self.groups

    @property
    def columns(self) -> Node | None:
        """The variables of its columns. None is one column of ones."""
        is_named = self._of_kind(Variance) and not isinstance(self.variance, Scalar)
        return self.variance.variables if is_named else None

    @cached_property
    def formula(self) -> Formula | None:
        return None if self.columns is None else expand(0.0, Call("+", (0.0, self.columns)))

    @property
    def variables(self) -> list[str]:
        """Every column of the data that it reads."""
        section = [self.within] if self.within else []
        return list(dict.fromkeys([*section, *columns_of(self.variance.variables), *self.members]))

    def parts(self, levels_of: Callable[[str], Sequence[str]]) -> list["Term"]:
        """Terms that add up to it, each with one section and one covariance. A term that is such is its own part."""
        sections = [None]
        if self.within is not None:
            sections = [(level,) for level in self.levels or levels_of(self.within)]  # type: ignore[misc]
        summands = self.variance.summands
        if len(summands) == 1 and sections == [self.levels]:
            return [self]
        parts = []
        for section in sections:
            whole = self.changed(levels=section, spelling=None)
            for summand in summands:
                structures = [summand if structure is self.variance else structure for structure in self.structures]
                parts.append(whole.changed(*structures, whole=whole.label) if len(summands) > 1 else whole)
        return parts

    @cached_property
    def tree(self) -> Node:
        """As a formula writes it."""
        if self.spelling is not None:
            return self.spelling
        parts = [structure.tree for structure in self.structures]
        variances = [variance.tree for variance in self._of_kind(Variance)]
        if self.alias:
            parts = [*variances, Name(self.alias)]
        if self.link:
            parts = [*variances, self.link.tree]
        if self.within is not None:
            chosen = self.levels or ()
            levels = (Call("c", chosen),) if len(chosen) > 1 else chosen
            parts.insert(0, Call("at", (Name(self.within), *levels)))
        return reduce(lambda left, right: Call(":", (left, right)), parts)

    @cached_property
    def label(self) -> str:
        return deparse(self.tree)


UNITS = Term("units")


def squeezed(label: str) -> str:
    """A label without what a user may type in several ways."""
    return re.sub(r"[\s`'\"]", "", label)


def find_parts(name: str, terms: Sequence[Term]) -> list[Term]:
    """The parts of the term with this label or, failing that, of the only one with these grouping factors."""
    wanted = squeezed(str(name))
    matches = [term for term in terms if wanted in (squeezed(term.label), squeezed(term.whole or term.label))]
    matches = matches or [term for term in terms if squeezed(":".join(term.groups)) == wanted]
    if len({term.whole or term for term in matches}) != 1:
        labels = dict.fromkeys(term.whole or term.label for term in terms)
        raise InputError(f"{name!r} must be one of the terms {listing(labels, 30)}.")
    return matches
