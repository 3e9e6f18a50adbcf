"""lme4's formulas, whose group terms look like `(1 | genotype)`, `(1 + x | site/block)` and `(x || site)`."""

from collections.abc import Sequence
from functools import reduce

from gxebridge.errors import InputError
from gxebridge.models.formula import Formula, expand, parse_formula
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse


def parse_grouped(text: str, columns: Sequence[str]) -> tuple[Formula, tuple[Term, ...]]:
    """The fixed part of a formula, and its group terms."""
    tree = parse(text, "The formula")
    terms: list[Term] = []

    def fixed_part(node: Node) -> Node | None:
        match node:
            case Call(function="(", arguments=(Call(function="|", arguments=(inside, groups)),)):
                terms.extend(_group_term(inside, factors) for factors in _nested(groups))
                return None
            case Call(function="(", arguments=(Call(function="||", arguments=(inside, groups)),)):
                terms.extend(_group_term(part, factors) for part in _apart(inside) for factors in _nested(groups))
                return None
            case Call(function="+" | "-" as sign, arguments=(before, after)):
                left = fixed_part(before)
                right = fixed_part(after) if sign == "+" else after
                return left if right is None else Call(sign, (1.0 if left is None else left, right))
        return node

    if isinstance(tree, Call) and tree.function == "~" and len(tree.arguments) == 2:
        right = fixed_part(tree.arguments[1])
        text = deparse(Call("~", (tree.arguments[0], 1.0 if right is None else right)))
    return parse_formula(text, columns), tuple(terms)


def whole_formula(fixed: Formula, terms: Sequence[Term]) -> Call:
    right = reduce(lambda left, term: Call("+", (left, term.tree)), terms, fixed.right)
    return Call("~", (fixed.response, right))


def _group_term(inside: Node, factors: tuple[str, ...]) -> Term:
    spelling = Call("(", (Call("|", (inside, Term(*factors).tree)),))
    with_intercept = Call("+", (1.0, inside))
    term = Term(
        Unstructured(with_intercept), *factors, spelling=spelling, keeps_empty_columns=True, keeps_empty_groups=True
    )
    _ = term.formula  # refuses a function that is not allowed
    return term


def _apart(inside: Node) -> list[Node]:
    """As in lme4, (x + z || g) stands for (1 | g) + (0 + x | g) + (0 + z | g)."""
    formula = expand(0.0, inside)
    products = [reduce(lambda left, right: Call(":", (left, right)), term) for term in formula.terms]
    intercept: list[Node] = [1.0] if formula.intercept else []
    if not intercept and not products:
        raise InputError(f"The group term with {deparse(inside)} before its bars has no columns.")
    return [*intercept, *(Call("+", (0.0, product)) for product in products)]


def _nested(node: Node) -> list[tuple[str, ...]]:
    """As in lme4, a/b stands for b:a and a."""
    if isinstance(node, Name):
        return [(node.text,)]
    if isinstance(node, Call) and node.function in (":", "/"):
        outer, inner = map(_nested, node.arguments)
        if len(inner) == 1 and node.function == "/":
            return [inner[0] + outer[0], *outer]
        if len(inner) == len(outer) == 1:
            return [outer[0] + inner[0]]
    raise InputError(f"{deparse(node)} can't be a grouping factor. Use a column, a:b or a/b.")
