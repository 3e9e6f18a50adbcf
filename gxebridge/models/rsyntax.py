"""Parse and print the small part of R's syntax that formulas and prior lists use. Nothing is evaluated."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gxebridge.errors import InputError


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Call:
    """A function call or an operator. Brackets are a call of "("."""

    function: str
    arguments: tuple["Node", ...]
    keywords: tuple[str | None, ...] = ()

    def named(self) -> list[tuple[str | None, "Node"]]:
        return list(zip(self.keywords or (None,) * len(self.arguments), self.arguments, strict=True))


Node = Name | Call | float | str | bool

MAX_LENGTH = 100_000
MAX_DEPTH = 250
COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_BINARY = {"~": 1, "|": 2, "||": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, "%*%": 7, ":": 8, "^": 10}
_BINARY |= dict.fromkeys(COMPARISONS, 4)
_UNARY = {"~": 1, "+": 9, "-": 9}
_RESERVED = frozenset(
    (
        "if",
        "else",
        "repeat",
        "while",
        "function",
        "for",
        "in",
        "next",
        "break",
        "TRUE",
        "FALSE",
        "NULL",
        "Inf",
        "NaN",
        "NA",
    )
)
_IDENTIFIER = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#.*)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
      | (?P<name>{_IDENTIFIER})
      | (?P<quoted>`(?:[^`\\]|\\.)+`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<operator>%in%|%\*%|\|\||\*\*|[=!<>]=|<(?!-)|:(?!:)|[-+*/^~|>(),=])""",
    re.VERBOSE,
)


def parse(text: str, what: str) -> Node:
    """The tree of one R expression. `what` names it in errors."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, such as 'yield ~ genotype', not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(unicodedata.normalize("NFC", text), what)
    tree = parser.expression(0)
    parser.expect("")
    # Long sums within nested brackets make a deep tree without the parser going deep.
    level, parser.depth = [tree], 0
    while level:
        parser.deeper()
        level = [argument for node in level if isinstance(node, Call) for argument in node.arguments]
    return tree


class _Parser:
    def __init__(self, text: str, what: str) -> None:
        self.text, self.what = text, what
        self.tokens: list[tuple[str, str, int]] = []
        self.at = self.depth = position = 0
        while position < len(text):
            match = _TOKEN.match(text, position)
            if match is None:
                raise self.error(position)
            if match.lastgroup != "space":
                self.tokens.append((str(match.lastgroup), "^" if match[0] == "**" else match[0], position))
            position = match.end()
        self.tokens += [("end", "", len(text))] * 2

    def error(self, position: int) -> InputError:
        rest = self.text[position : position + 30]
        place = f"at character {position + 1}, {rest!r}" if rest else "because it ends too soon"
        return InputError(
            f"{self.what} {self.text[:200]!r} can't be read {place}. Check its brackets and operators, "
            "and put a column name with spaces or signs in backticks, as in `plant height`."
        )

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead][1]

    def expect(self, token: str) -> None:
        if self.peek() != token:
            raise self.error(self.tokens[self.at][2])
        self.at += 1

    def deeper(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise InputError(f"{self.what} is too long or too deeply nested; the limit is {MAX_DEPTH} parts.")

    def expression(self, weakest: int) -> Node:
        depth = self.depth
        self.deeper()
        left = self.operand()
        while _BINARY.get(operator := self.peek(), 0) > weakest:
            self.at += 1
            self.deeper()
            left = Call(operator, (left, self.expression(_BINARY[operator] - (operator == "^"))))
        self.depth = depth
        return left

    def operand(self) -> Node:
        kind, token, position = self.tokens[self.at]
        self.at += 1
        if kind == "number":
            if math.isinf(number := float(token.rstrip("L"))):
                raise InputError(f"{self.what} holds the number {token[:30]}, which is too large.")
            return number
        if kind == "string":
            return _unquote(token)
        if token in ("TRUE", "FALSE"):
            return token == "TRUE"
        if kind in ("name", "quoted"):
            name = token if kind == "name" else _unquote(token)
            return self.call(name) if self.peek() == "(" else Name(name)
        if token in _UNARY:
            return Call(token, (self.expression(_UNARY[token]),))
        if token != "(":
            raise self.error(position)
        inside = self.expression(0)
        self.expect(")")
        return Call("(", (inside,))

    def call(self, function: str) -> Call:
        if not re.fullmatch(_IDENTIFIER, function):
            raise self.error(self.tokens[self.at - 1][2])
        self.expect("(")
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while self.peek() != ")":
            if arguments:
                self.expect(",")
            kind, token, _ = self.tokens[self.at]
            if kind in ("name", "quoted", "string") and self.peek(1) == "=":
                keywords.append(token if kind == "name" else _unquote(token))
                self.at += 2
            else:
                keywords.append(None)
            arguments.append(self.expression(0))
        self.expect(")")
        return Call(function, tuple(arguments), tuple(keywords) if any(keywords) else ())


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1])


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)


def r_number(value: float) -> str:
    """A number as R prints it: 15 digits at most, and in powers of ten where that is shorter."""
    if value in (float("inf"), float("-inf")):
        return "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{value + 0.0:.{decimals}f}", f"{mantissa}e{exponent}", key=len)


def r_name(name: str) -> str:
    """A name as R prints it: in backticks unless it is a plain identifier."""
    if re.fullmatch(_IDENTIFIER, name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def r_string(text: str) -> str:
    """An R string literal in ASCII, which reads the same in every locale."""

    def escape(char: str) -> str:
        if char in '"\\':
            return "\\" + char
        return char if " " <= char <= "~" else f"\\U{{{ord(char) or 0xFFFD:x}}}"

    return '"' + "".join(map(escape, text)) + '"'


def deparse(node: Node, name: Callable[[str], str] = r_name) -> str:
    """R's own spelling of a tree, which is also how R labels coefficients."""
    if isinstance(node, Name):
        return name(node.text)
    if isinstance(node, bool):
        return "TRUE" if node else "FALSE"
    if isinstance(node, float):
        return r_number(node)
    if isinstance(node, str):
        return r_string(node)
    parts = [deparse(argument, name) for argument in node.arguments]
    if node.function == "(":
        return f"({parts[0]})"
    if node.function in _BINARY:
        if len(parts) == 1:
            return node.function + parts[0]
        return (node.function if node.function in "/^:" else f" {node.function} ").join(parts)
    keys = [f"{r_name(key)} = " if key else "" for key, _ in node.named()]
    return f"{node.function}({', '.join(key + part for key, part in zip(keys, parts, strict=True))})"
