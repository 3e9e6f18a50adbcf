"""The tree of an R expression, and how tightly R's operators bind (the R help page `Syntax`)."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Call:
    """A function call or an operator. Brackets are a call of "(", and every assignment one of "<-" or "<<-"."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[str | None, ...] = ()

    def named(self) -> list[tuple[str | None, "Node"]]:
        return list(zip(self.keywords or (None,) * len(self.arguments), self.arguments, strict=True))


Node = Name | Call | float | str | bool


@dataclass(frozen=True)
class Statement:
    node: Node
    line: int
    source: str
    before: tuple[str, ...] = ()  # comments, and "" for a blank line


@dataclass(frozen=True)
class Block(Call):
    """A call of "{", which keeps the place of each statement."""

    statements: tuple[Statement, ...] = field(default=(), compare=False)
    closing: tuple[str, ...] = field(default=(), compare=False)  # the comments after the last one


EMPTY = Name("")  # an argument left out, as in d[, 1]
COMPUTED = "a computed function"  # the function of f(x)(y) or a$f(y), which is then the first argument
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
MEMBERSHIPS = ("$", "@", "::", ":::")

_WEAKEST_FIRST = (
    ("?",),
    ("=",),
    ("<-", "<<-", ":="),
    ("->", "->>"),
    ("~",),
    ("|", "||"),
    ("&", "&&"),
    ("not",),
    COMPARISONS,
    ("+", "-"),
    ("*", "/"),
    ("%%", "|>"),
    (":",),
    ("sign",),
    ("^",),
)
_STRENGTH = {operator: strength for strength, group in enumerate(_WEAKEST_FIRST, 1) for operator in group}
PREFIX_STRENGTH = {
    "?": _STRENGTH["?"],
    "~": _STRENGTH["~"],
    "!": _STRENGTH.pop("not"),
    **dict.fromkeys(("+", "-"), _STRENGTH.pop("sign")),
}


def infix_strength(operator: str) -> int:
    """How tightly an operator binds its two sides; 0 for what is no such operator."""
    return _STRENGTH.get("%%" if operator.startswith("%") else operator, 0)


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)
