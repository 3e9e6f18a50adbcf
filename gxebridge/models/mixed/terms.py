"""The `random` and `rcov` formulas: sums of terms like `genotype:site` and `us(trait):genotype`."""

import re
from dataclasses import dataclass

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator, design_matrix
from gxebridge.models.formula import Formula, columns_of, expand
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse

VARIANCE_FUNCTIONS = ("us", "idh", "idv", "idvm", "cor", "corg", "corgh", "cors", "sub")
_ANTEDEPENDENCE = re.compile(r"antec?[0-9]+v?")
_LINKING = ("mm", "str")


@dataclass(frozen=True)
class VarianceTerm:
    """`function(inside):groups`. A plain term such as `a:b` has only groups, and one variance."""

    tree: Node
    function: str | None
    inside: Formula | None
    groups: tuple[str, ...]
    linking: str | None = None

    @property
    def label(self) -> str:
        return deparse(self.tree)

    def columns(self, evaluator: Evaluator) -> Columns:
        """The columns within the variance function."""
        if self.inside is None:
            return Columns(np.ones((len(evaluator.frame), 1)), [""])
        return design_matrix(self.inside, evaluator)


def _split(node: Node, operator: str) -> list[Node]:
    if isinstance(node, Call) and node.function == operator and len(node.arguments) == 2:
        return [part for argument in node.arguments for part in _split(argument, operator)]
    return [node]


def parse_terms(text: str, what: str) -> list[VarianceTerm]:
    tree = parse(text, what)
    if isinstance(tree, Call) and tree.function == "~":
        if len(tree.arguments) != 1:
            raise InputError(f"{what} has no response: write it as '~ genotype + genotype:site'.")
        tree = tree.arguments[0]
    terms = [_term(node, what) for node in _split(tree, "+")]
    if len({term.tree for term in terms}) < len(terms):
        raise InputError(f"{what} {text!r} has the same term twice.")
    return terms


def _term(node: Node, what: str) -> VarianceTerm:
    parts = _split(node, ":")
    function = inside = linking = None
    first = parts[0]
    if isinstance(first, Call) and (first.function in VARIANCE_FUNCTIONS or _ANTEDEPENDENCE.fullmatch(first.function)):
        if len(first.arguments) != 1 or first.keywords:
            raise InputError(f"In {what}, {deparse(first)} takes one sum of variables, as in us(1 + x).")
        # Unlike a fixed formula, this has an intercept only if it says so.
        function, inside = first.function, expand(0.0, Call("+", (0.0, first.arguments[0])))
        parts = parts[1:]
    if (
        len(parts) == 1
        and isinstance(parts[0], Call)
        and parts[0].function in _LINKING
        and len(parts[0].arguments) == 1
    ):
        linking, parts = parts[0].function, _split(parts[0].arguments[0], "+")
    for part in parts:
        if isinstance(part, Name):
            continue
        remedy = "A term is a factor, an interaction such as a:b, or us(…) or idh(…) followed by :factor."
        if isinstance(part, Call) and part.function in ("/", "*", "%in%"):
            remedy = "Write nesting and crossing out in full, as in a + a:b."
        elif isinstance(part, Call) and part.function == "at.level":
            remedy = "Put at.level inside a variance function, as in idh(at.level(site, 1)):genotype."
        elif isinstance(part, Call) and part.function[0].isalpha():
            remedy = f"It calls {part.function!r}, which is not allowed there. {remedy}"
        raise InputError(f"In {what}, the term {deparse(node)} can't be used. {remedy}")
    return VarianceTerm(node, function, inside, tuple(columns_of(*parts)), linking)


def formula_of(terms: list[VarianceTerm]) -> Call:
    tree = terms[0].tree
    for term in terms[1:]:
        tree = Call("+", (tree, term.tree))
    return Call("~", (tree,))


def find_term(name: str, terms: list[VarianceTerm]) -> VarianceTerm:
    """The term with this label or, failing that, the only one with these grouping factors."""
    wanted = re.sub(r"[\s`]", "", str(name))
    found = [term for term in terms if re.sub(r"[\s`]", "", term.label) == wanted]
    found = found or [term for term in terms if re.sub(r"\s", "", ":".join(term.groups)) == wanted]
    if len(found) != 1:
        raise InputError(f"{name!r} must be one of the terms {listing((term.label for term in terms), 30)}.")
    return found[0]
