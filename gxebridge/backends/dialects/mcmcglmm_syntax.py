"""MCMCglmm's `random` and `rcov` formulas: sums of terms like `genotype:site` and `us(trait):genotype`."""

import re
from collections.abc import Sequence
from functools import reduce

from gxebridge.errors import InputError
from gxebridge.models.formula import columns_of
from gxebridge.models.mixed.catalogue import structures_by_keyword
from gxebridge.models.mixed.structures.diagonal import Diagonal, Identical
from gxebridge.models.mixed.structures.held_variances import HeldVariances, UnitVariances
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse

_VARIANCES = {kind.keyword: kind for kind in (Diagonal, Identical, Unstructured, HeldVariances, UnitVariances)}
_OTHER_FUNCTIONS = re.compile(r"idvm?|cor(g|gh|s)?|sub|antec?[0-9]+v?")  # R fits those that have no class here
_LINKING = ("mm", "str")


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
    variance = []
    foreign = None
    if isinstance(first, Call) and (first.function in _VARIANCES or _OTHER_FUNCTIONS.fullmatch(first.function)):
        if len(first.arguments) != 1 or first.keywords or isinstance(first.arguments[0], str):
            raise InputError(f"In {what}, {deparse(first)} takes one sum of variables, as in us(1 + x).")
        variance = [_VARIANCES.get(first.function, Diagonal)(first.arguments[0])]
        foreign = None if first.function in _VARIANCES else first.function
        parts = parts[1:]
    match parts:
        case [Call(function=linking, arguments=(members,))] if linking in _LINKING:
            foreign = linking
            parts = split(members, "+")
    for part in parts:
        if not isinstance(part, Name):
            raise InputError(f"In {what}, the term {deparse(node)} can't be used. {_remedy(part)}")
    term = Term(*variance, *columns_of(*parts), spelling=node, foreign=foreign)
    _ = term.formula  # refuses a function that is not allowed
    return term


def _remedy(part: Node) -> str:
    usual = "A term is a factor, an interaction such as a:b, or us(…) or idh(…) followed by :factor."
    if not isinstance(part, Call):
        return usual
    if part.function in ("/", "*", "%in%"):
        return "Write nesting and crossing out in full, as in a + a:b."
    if part.function in structures_by_keyword().keys() - _VARIANCES.keys():
        return f"MCMCglmm has no {part.function}(). gx.reml has, and its `sample()` gives the Bayesian fit."
    if part.function == "at.level":
        return "Put at.level inside a variance function, as in idh(at.level(site, 1)):genotype."
    return f"It calls {part.function!r}, which is not allowed there. {usual}" if part.function[0].isalpha() else usual
