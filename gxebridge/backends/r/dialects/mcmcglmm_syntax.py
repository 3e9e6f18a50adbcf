"""MCMCglmm's `random` and `rcov` formulas: sums of terms like `genotype:site` and `us(trait):genotype`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from gxebridge.errors import InputError
from gxebridge.models.formula import columns_of
from gxebridge.models.mixed import covariances
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse

_OTHER_FUNCTIONS = re.compile(r"idvm?|cor(g|gh|s)?|sub|antec?[0-9]+v?")  # R fits those that have no class here
_LINKING = ("mm", "str")


def parse_terms(text: str, what: str) -> tuple[Term, ...]:
    tree = parse(text, what)
    if isinstance(tree, Call) and tree.function == "~":
        if len(tree.arguments) != 1:
            raise InputError(f"{what} has no response: write it as '~ genotype + genotype:site'.")
        tree = tree.arguments[0]
    terms = tuple(_term(node, what) for node in _split(tree, "+"))
    if len({term.tree for term in terms}) < len(terms):
        raise InputError(f"{what} {text!r} has the same term twice.")
    return terms


def formula_of(terms: Sequence[Term]) -> Call:
    return Call("~", (reduce(lambda left, right: Call("+", (left, right)), (term.tree for term in terms)),))


def _split(node: Node, operator: str) -> list[Node]:
    if isinstance(node, Call) and node.function == operator and len(node.arguments) == 2:
        return [part for argument in node.arguments for part in _split(argument, operator)]
    return [node]


def _term(node: Node, what: str) -> Term:
    term = Term(factors=())
    parts = _split(node, ":")
    first = parts[0]
    known = covariances.by_keyword()
    if isinstance(first, Call) and (first.function in known or _OTHER_FUNCTIONS.fullmatch(first.function)):
        if len(first.arguments) != 1 or first.keywords:
            raise InputError(f"In {what}, {deparse(first)} takes one sum of variables, as in us(1 + x).")
        if first.function in known:
            term = replace(term, covariance=known[first.function])
        else:
            term = replace(term, r_only=first.function)
        term = replace(term, columns=first.arguments[0])
        parts = parts[1:]
    match parts:
        case [Call(function=linking, arguments=(members,))] if linking in _LINKING:
            term = replace(term, r_only=linking)
            parts = _split(members, "+")
    for part in parts:
        if not isinstance(part, Name):
            raise InputError(f"In {what}, the term {deparse(node)} can't be used. {_remedy(part)}")
    term = replace(term, factors=tuple(columns_of(*parts)), spelling=node)
    _ = term.formula  # refuses a function that is not allowed
    return term


def _remedy(part: Node) -> str:
    usual = "A term is a factor, an interaction such as a:b, or us(…) or idh(…) followed by :factor."
    if not isinstance(part, Call):
        return usual
    if part.function in ("/", "*", "%in%"):
        return "Write nesting and crossing out in full, as in a + a:b."
    if part.function == "at.level":
        return "Put at.level inside a variance function, as in idh(at.level(site, 1)):genotype."
    return f"It calls {part.function!r}, which is not allowed there. {usual}" if part.function[0].isalpha() else usual
