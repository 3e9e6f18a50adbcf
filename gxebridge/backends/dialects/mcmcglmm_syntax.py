"""MCMCglmm's `random` and `rcov` formulas: sums of terms like `genotype:site` and `us(trait):genotype`."""

import re
from collections.abc import Sequence
from functools import reduce

from gxebridge.errors import InputError
from gxebridge.models.formula import columns_of
from gxebridge.models.mixed.catalogue import structures_by_keyword
from gxebridge.models.mixed.structures.antedependence import Antedependence
from gxebridge.models.mixed.structures.base import Link, Variance
from gxebridge.models.mixed.structures.diagonal import Diagonal, Identical
from gxebridge.models.mixed.structures.held_variances import HeldVariances, UnitVariances
from gxebridge.models.mixed.structures.links import MultipleMembership, Roles
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse

_VARIANCES = {kind.keyword: kind for kind in (Diagonal, Identical, Unstructured, HeldVariances, UnitVariances)}
_ANTE = re.compile(r"ante(?P<slopes>c?)(?P<order>[0-9]+)(?P<variances>v?)")
_OTHER_FUNCTIONS = re.compile(rf"idvm|cors?|sub|{_ANTE.pattern}")  # R fits those that have no class here
_LINKS: dict[str, type[Link]] = {"mm": MultipleMembership, "str": Roles}


def summands(text: str, what: str) -> list[Node]:
    """Of a formula that has no response."""
    tree = parse(text, what)
    if isinstance(tree, Call) and tree.function == "~":
        if len(tree.arguments) != 1:
            raise InputError(f"{what} has no response: write it as '~ genotype + genotype:site'.")
        tree = tree.arguments[0]
    return split(tree, "+")


def parse_terms(text: str, what: str) -> tuple[Term, ...]:
    terms = tuple(_term(node, what) for node in summands(text, what))
    if len({term.tree for term in terms}) < len(terms):
        raise InputError(f"{what} {text!r} has the same term twice.")
    return terms


def formula_of(terms: Sequence[Term]) -> Call:
    return Call("~", (reduce(lambda left, right: Call("+", (left, right)), (term.tree for term in terms)),))


def split(node: Node, operator: str) -> list[Node]:
    if isinstance(node, Call) and node.function == operator and len(node.arguments) == 2:
        return [part for argument in node.arguments for part in split(argument, operator)]
    return [node]


def _term(node: Node, what: str) -> Term:
    parts = split(node, ":")
    first = parts[0]
    variance: list[Variance] = []
    foreign = None
    if isinstance(first, Call) and (first.function in _VARIANCES or _OTHER_FUNCTIONS.fullmatch(first.function)):
        if len(first.arguments) != 1 or first.keywords or isinstance(first.arguments[0], str):
            raise InputError(f"In {what}, {deparse(first)} takes one sum of variables, as in us(1 + x).")
        variance = [_variance(first.function, first.arguments[0])]
        is_ours = first.function in _VARIANCES or isinstance(variance[0], Antedependence)
        foreign = None if is_ours else first.function
        parts = parts[1:]
    kind = None
    match parts:
        case [Call(function=linking, arguments=(members,))] if linking in _LINKS:
            kind = _LINKS[linking]
            parts = split(members, "+")
    for part in parts:
        if not isinstance(part, Name):
            raise InputError(f"In {what}, the term {deparse(node)} can't be used. {_remedy(part)}")
    groupings: list[str | Link] = [*columns_of(*parts)]
    if kind is not None:
        groupings[1:] = [kind(tuple(part.text for part in parts if isinstance(part, Name)))]
    if kind is Roles and variance and type(variance[0]) is not Unstructured:
        foreign = f"str() after {variance[0].keyword}"  # each column then has a matrix of its own
    term = Term(*variance, *groupings, spelling=node, foreign=foreign)
    _ = term.formula  # refuses a function that is not allowed
    return term


def _variance(function: str, variables: Node) -> Variance:
    """For a function that only R fits, one that has its columns."""
    if ante := _ANTE.fullmatch(function):
        return Antedependence(variables, int(ante["order"]), bool(ante["slopes"]), bool(ante["variances"]))
    return _VARIANCES.get(function, Diagonal)(variables)


def _remedy(part: Node) -> str:
    usual = "A term is a factor, an interaction such as a:b, or us(…) or idh(…) followed by :factor."
    if not isinstance(part, Call):
        return usual
    if part.function in ("/", "*", "%in%"):
        return "Write nesting and crossing out in full, as in a + a:b."
    if part.function in _LINKS:
        return f"{part.function}() takes a sum of factors, and only a variance function may come before it."
    if part.function == "ante":
        return "Give its order, as in ante1(harvest):genotype."
    if part.function in structures_by_keyword().keys() - _VARIANCES.keys():
        return f"MCMCglmm has no {part.function}(). gx.reml has, and its `sample()` gives the Bayesian fit."
    if part.function == "at.level":
        return "Put at.level inside a variance function, as in idh(at.level(site, 1)):genotype."
    return f"It calls {part.function!r}, which is not allowed there. {usual}" if part.function[0].isalpha() else usual
