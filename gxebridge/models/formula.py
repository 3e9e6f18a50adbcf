"""R's model formulas: checked against a short list of functions, and expanded into terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain

from gxebridge.errors import InputError, UnsupportedError
from gxebridge.models.rsyntax import COMPARISONS, Call, Name, Node, deparse, parse, walk

ELEMENTWISE = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
# Each function's arguments in R's order. The first is the data; the others must be constants.
FUNCTIONS: dict[str, tuple[str, ...]] = dict.fromkeys((*ELEMENTWISE, "I", "factor", "as.factor"), ("x",)) | {
    "scale": ("x", "center", "scale"),
    "poly": ("x", "degree", "raw"),
    "offset": ("object",),
    "at.level": ("x", "level"),
    "at.set": ("x", "level"),
    "mult.memb": ("formula",),
}
_ARITHMETIC = ("(", "+", "-", "*", "/", "^", *COMPARISONS)
_CROSSING = ("+", "-", "*", "/", ":", "%in%", "^")
MAX_TERMS = 2000

Term = tuple[Node, ...]


@dataclass(frozen=True)
class Formula:
    """A formula whose `terms` are in R's order. A term is a product of variables, such as `a` or `log(x)`."""

    response: Node
    right: Node
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Node, ...]

    @property
    def tree(self) -> Call:
        return Call("~", (self.response, self.right))

    @property
    def columns(self) -> list[str]:
        return columns_of(self.tree)


def columns_of(*trees: Node) -> list[str]:
    return list(dict.fromkeys(node.text for tree in trees for node in walk(tree) if isinstance(node, Name)))


def is_call(node: Node, *functions: str) -> bool:
    return isinstance(node, Call) and node.function in functions


def parse_formula(text: str, columns: Sequence[str]) -> Formula:
    """Read `response ~ terms`. A dot stands for all of `columns` that are not in the response."""
    tree = parse(text, "The formula")
    if not isinstance(tree, Call) or tree.function != "~" or len(tree.arguments) != 2:
        raise InputError(f"The formula {text!r} must have the form 'response ~ terms'.")
    response, right = tree.arguments
    several = isinstance(response, Call) and response.function == "cbind" and not response.keywords
    for part in response.arguments if several and isinstance(response, Call) else (response,):
        _check_variable(part)
    if not columns_of(response):
        raise InputError(f"The response of {text!r} names no column.")
    others = [name for name in columns if name not in columns_of(response)]
    return expand(response, _without_dot(right, others))


def expand(response: Node, right: Node) -> Formula:
    expansion = _Expansion()
    by_order = sorted(expansion.terms(right), key=len)
    variables = expansion.variables
    terms = [tuple(variables[i] for i in sorted(term)) for term in by_order]
    if (response,) in terms:
        raise InputError(f"The response {deparse(response)} is also among the predictors. Remove it there.")
    if any(is_call(variable, "offset") for term in terms if len(term) > 1 for variable in term):
        raise InputError("An offset can't be part of an interaction. Add it as a term of its own.")
    offsets = tuple(variable for variable in variables if is_call(variable, "offset"))
    kept = tuple(term for term in terms if term[0] not in offsets)
    return Formula(response, right, expansion.intercept, kept, offsets)


def bind(call: Call) -> dict[str, Node]:
    """A call's arguments by name."""
    parameters = FUNCTIONS[call.function]
    bound = {key: value for key, value in call.named() if key}
    positional = [value for key, value in call.named() if not key]
    free = [name for name in parameters if name not in bound]
    bound |= dict(zip(free, positional, strict=False))
    # poly() takes `raw` by name only; a third unnamed argument would be more data to R.
    too_many = len(positional) > (2 if call.function == "poly" else len(free))
    if len(bound) != len(call.arguments) or too_many or set(bound) - set(parameters) or parameters[0] not in bound:
        raise InputError(f"In {deparse(call)}, the arguments allowed are: {', '.join(parameters)}.")
    return bound


def chosen_levels(call: Call) -> list[str | int]:
    """The levels in `at.level(x, level)`, as labels or as positions from 1."""

    def flattened(node: Node) -> list[str | int]:
        if isinstance(node, str):
            return [node]
        if isinstance(node, float) and node.is_integer() and 1 <= node <= MAX_TERMS:
            return [int(node)]
        if isinstance(node, Call) and node.function in ("c", ":") and node.arguments and not node.keywords:
            parts = [part for argument in node.arguments for part in flattened(argument)]
            if node.function == "c" and len({type(part) for part in parts}) == 1:
                return parts
            if node.function == ":" and len(parts) == 2 and isinstance(parts[0], int) and isinstance(parts[1], int):
                step = 1 if parts[0] <= parts[1] else -1
                return list(range(parts[0], parts[1] + step, step))
        raise InputError(f"In {deparse(call)}, give the level by position or in quotes, as in 2, 'a', 1:3 or c(1, 3).")

    arguments = bind(call)
    if not isinstance(arguments["x"], Name) or "level" not in arguments:
        raise InputError(f"{deparse(call)} must name a column and its levels.")
    return flattened(arguments["level"])


def members_of(call: Call) -> list[str]:
    """The factors in `mult.memb(~ a + b)`."""
    formula = bind(call)["formula"]
    if isinstance(formula, Call) and formula.function == "~" and len(formula.arguments) == 1:
        parts = list(walk(formula.arguments[0]))
        if all(isinstance(part, Name) or is_call(part, "+") for part in parts):
            return columns_of(formula)
    raise InputError(f"{deparse(call)} takes a sum of factors, as in mult.memb(~ mother + father).")


def _check_variable(node: Node) -> None:
    if isinstance(node, str):
        raise InputError(f"The formula holds the text {node!r}. Put a column name in backticks, not in quotes.")
    if not isinstance(node, Call):
        return
    if node.function in _ARITHMETIC:
        for argument in node.arguments:
            _check_variable(argument)
    elif node.function == "mult.memb":
        members_of(node)
    elif node.function in FUNCTIONS:
        for name, argument in bind(node).items():
            if name == FUNCTIONS[node.function][0]:
                _check_variable(argument)
            elif name == "level":
                chosen_levels(node)
            elif not isinstance(argument, float if name == "degree" else bool):
                wanted = "a number" if name == "degree" else "TRUE or FALSE"
                raise InputError(f"In {deparse(node)}, {name} must be {wanted}.")
    elif node.function in ("|", "||"):
        raise UnsupportedError(f"({deparse(node)}) is a group term. Those work in stan_lmer, as `+ (1 | group)`.")
    else:
        raise InputError(
            f"The formula calls {node.function!r}, which is not allowed. Make that variable a column of the "
            f"data first. The functions allowed are: {', '.join(FUNCTIONS)}."
        )


def _without_dot(node: Node, others: list[str]) -> Node:
    if node == Name("."):
        if not others:
            raise InputError("The formula has a dot, but the data have no other columns for it to stand for.")
        return _sum([Name(name) for name in others])
    if isinstance(node, Call) and node.function in (*_CROSSING, "("):
        return Call(node.function, tuple(_without_dot(argument, others) for argument in node.arguments))
    return node


def _sum(nodes: list[Node]) -> Node:
    """A balanced tree, so that a dot over many columns does not nest deeply."""
    if len(nodes) == 1:
        return nodes[0]
    half = len(nodes) // 2
    return Call("(", (Call("+", (_sum(nodes[:half]), _sum(nodes[half:]))),))


def _distinct(terms: Iterable[frozenset[int]]) -> list[frozenset[int]]:
    distinct: dict[frozenset[int], None] = {}
    for term in terms:
        distinct[term] = None
        if len(distinct) > MAX_TERMS:
            raise InputError(f"The formula expands to more than {MAX_TERMS} terms. Cross fewer variables.")
    return list(distinct)


class _Expansion:
    """Wilkinson and Rogers's operators on terms, a term being a set of positions in `variables`."""

    def __init__(self) -> None:
        self.variables: list[Node] = []
        self.intercept = True

    def terms(self, node: Node, adding: bool = True) -> list[frozenset[int]]:
        if isinstance(node, float | bool):
            if node not in (0, 1):
                raise InputError(f"The number {deparse(node)} is no term. Write arithmetic inside I().")
            self.intercept = bool(node) == adding
            return []
        if not isinstance(node, Call) or node.function not in (*_CROSSING, "("):
            _check_variable(node)
            if not columns_of(node):
                raise InputError(f"The term {deparse(node)} names no column.")
            if node not in self.variables:
                self.variables.append(node)
            return [frozenset([self.variables.index(node)])]
        if len(node.arguments) == 1:
            inside = self.terms(node.arguments[0], adding != (node.function == "-"))
            return [] if node.function == "-" else inside
        left = self.terms(node.arguments[0], adding)
        if node.function == "^":
            return self._power(left, node)
        right = self.terms(node.arguments[1], adding != (node.function == "-"))
        if node.function == "+":
            return _distinct(left + right)
        if node.function == "-":
            return [term for term in left if term not in right]
        if not left or not right:
            raise InputError(f"One side of {deparse(node)} has no terms. Put 0, 1 or -1 at the end instead.")
        if node.function == "/":
            return _distinct(left + [term.union(*left) for term in right])
        if node.function == "%in%":
            return _distinct(term.union(*right) for term in left)
        crossed = (a | b for a in left for b in right)
        return _distinct(crossed if node.function == ":" else chain(left, right, crossed))

    @staticmethod
    def _power(base: list[frozenset[int]], node: Call) -> list[frozenset[int]]:
        power = node.arguments[1]
        if not isinstance(power, float) or not power.is_integer() or power < 2:
            raise InputError(f"In {deparse(node)}, the power must be a whole number from 2. Did you mean I()?")
        steps = range(min(int(power), len(base) + 1) - 1)
        return reduce(lambda terms, _: _distinct(a | b for a in base for b in terms), steps, base)
