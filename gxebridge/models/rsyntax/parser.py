"""R's grammar, by precedence climbing."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from gxebridge.models.rsyntax.tokens import Token, Unreadable, unquoted
from gxebridge.models.rsyntax.tree import (
    COMPUTED,
    EMPTY,
    MEMBERSHIPS,
    PREFIX_STRENGTH,
    Block,
    Call,
    Name,
    Node,
    Statement,
    infix_strength,
)

Surrounding = Literal["nothing", "braces", "brackets"]
_RIGHT_TO_LEFT = ("=", "<-", "<<-", ":=", "^")
_NAMING = infix_strength("=")  # within a call, = names an argument


class TooDeep(Unreadable):
    """More parts lie within one another than the reader allows."""


class Parser:
    def __init__(self, text: str, tokens: Iterable[Token], *, deepest: int) -> None:
        self._text = text
        self._deepest = deepest
        self._tokens: list[Token] = []
        self._comments: deque[Token] = deque()
        for token in tokens:
            (self._comments if token.kind == "comment" else self._tokens).append(token)
        self._at = 0
        self._depth = 0
        self._surrounding: Surrounding = "nothing"

    def script(self) -> Block:
        statements = self._statements(closer="")
        return _block(statements, self._comments_before(len(self._text)))

    def lone_expression(self) -> Node:
        """One expression that may span lines, and nothing after it."""
        with self._within("brackets"):
            tree = self._expression(_NAMING)
            if self._peek().kind != "end":
                raise Unreadable(self._peek())
        return tree

    @contextmanager
    def _within(self, surrounding: Surrounding) -> Iterator[None]:
        outer = self._surrounding
        self._surrounding = surrounding
        yield
        self._surrounding = outer

    def _peek(self, *, over_lines: bool = False) -> Token:
        """The next token. Within brackets, a new line ends nothing."""
        while self._tokens[self._at].kind == "newline" and (over_lines or self._surrounding == "brackets"):
            self._at += 1
        return self._tokens[self._at]

    def _take(self, expected: str | None = None, opened: Token | None = None) -> Token:
        token = self._peek(over_lines=True)
        if token.kind == "end" and opened:
            raise Unreadable(Token("end", "", token.start, opened.line), f"its {opened.text!r} is never closed")
        if token.kind == "end":
            last_line = next((seen.line for seen in reversed(self._tokens) if seen.text.strip()), 1)
            raise Unreadable(Token("end", "", token.start, last_line), "the script ends too soon")
        if expected not in (None, token.text):
            problem = f"{token.text!r} is not expected there"
            if opened and opened.line < token.line:
                problem += f", within the {opened.text!r} of line {opened.line}"
            raise Unreadable(token, problem)
        self._at += 1
        return token

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > self._deepest:
            raise TooDeep(self._peek())

    def _comments_before(self, position: int) -> list[str]:
        comments = []
        while self._comments and self._comments[0].start < position:
            comments.append(self._comments.popleft().text.rstrip())
        return comments

    def _statements(self, closer: str) -> list[Statement]:
        statements: list[Statement] = []
        end = 0
        while self._peek(over_lines=True).text not in (closer, ""):
            first = self._peek()
            if first.text == ";" and closer:
                self._take()
                continue
            after_blank = statements and re.search(r"\n\s*\n", self._text[end : first.start])
            before = [""] if after_blank else []
            before += self._comments_before(first.start)
            node = self._expression(0)
            last = self._peek()
            if last.text not in ("\n", ";", closer, ""):
                raise Unreadable(last)
            if last.text == ";":
                self._take()
            end = last.start
            before += self._comments_before(end)
            statements.append(Statement(node, first.line, self._text[first.start : end].rstrip(), tuple(before)))
        return statements

    def _expression(self, weakest: int) -> Node:
        """An expression, as far as its operators bind more tightly than `weakest`."""
        outer_depth = self._depth
        self._deeper()
        left = self._operand()
        while self._peek().kind == "operator":
            operator = self._peek().text
            strength = infix_strength(operator)
            if operator in ("(", "[", "[["):
                left = self._applied(left, self._take())
            elif operator in MEMBERSHIPS:
                self._take()
                left = Call(operator, (left, self._operand()))
            elif strength > weakest:
                self._take()
                right = self._expression(strength - 1 if operator in _RIGHT_TO_LEFT else strength)
                left = _operation(operator, left, right)
            else:
                break
            self._deeper()
        self._depth = outer_depth
        return left

    def _operand(self) -> Node:
        token = self._take()
        if token.kind == "number":
            return _number(token.text)
        if token.kind in ("raw", "string"):
            return unquoted(token)
        if token.kind == "quoted":
            return Name(unquoted(token))
        if token.kind == "name":
            return token.text == "TRUE" if token.text in ("TRUE", "FALSE") else Name(token.text)
        if token.kind == "keyword":
            return self._control(token)
        if token.text in PREFIX_STRENGTH:
            return Call(token.text, (self._expression(PREFIX_STRENGTH[token.text]),))
        if token.text == "(":
            return Call("(", (self._enclosed(token),))
        if token.text != "{":
            raise Unreadable(token)
        with self._within("braces"):
            statements = self._statements(closer="}")
            return _block(statements, self._comments_before(self._take("}", token).start))

    def _enclosed(self, opened: Token) -> Node:
        with self._within("brackets"):
            inside = self._expression(0)
            self._take(")", opened)
        return inside

    def _body(self) -> Block:
        """What a loop, a branch or a function runs, as a block even where it has no braces."""
        first = self._peek(over_lines=True)
        node = self._expression(_NAMING - 1)
        if isinstance(node, Block):
            return node
        source = self._text[first.start : self._tokens[self._at].start].rstrip()
        return _block([Statement(node, first.line, source)], [])

    def _control(self, keyword: Token) -> Call:
        if keyword.text in ("else", "in"):
            raise Unreadable(keyword)
        if keyword.text == "repeat":
            return Call("repeat", (self._body(),))
        opened = self._take("(")
        if keyword.text in ("function", "\\"):
            return Call("function", (self._applied(Name("formals"), opened), self._body()))
        if keyword.text == "for":
            variable = self._take()
            if variable.kind not in ("name", "quoted"):
                raise Unreadable(variable)
            self._take("in")
            return Call("for", (Name(variable.text.strip("`")), self._enclosed(opened), self._body()))
        test = self._enclosed(opened)
        body = self._body()
        if keyword.text == "if" and self._takes_else():
            return Call("if", (test, body, self._body()))
        return Call(keyword.text, (test, body))

    def _takes_else(self) -> bool:
        """At the top level, R ends an `if` at the end of its line."""
        start = self._at
        if self._peek(over_lines=self._surrounding != "nothing").text == "else":
            self._take()
            return True
        self._at = start
        return False

    def _applied(self, subject: Node, opened: Token) -> Call:
        """A call or an index, from after its opening bracket."""
        closer = ")" if opened.text == "(" else "]"
        pairs: list[tuple[str | None, Node]] = []
        with self._within("brackets"):
            if self._peek().text != closer:
                pairs.append(self._argument(closer))
            while self._peek().text == ",":
                self._take()
                pairs.append(self._argument(closer))
            for _ in opened.text:
                self._take(closer, opened)
        function = _function_name(subject) if closer == ")" else opened.text
        if closer == "]" or function == COMPUTED:
            pairs.insert(0, (None, subject))
        keywords = tuple(key for key, _ in pairs)
        return Call(function, tuple(value for _, value in pairs), keywords if any(keywords) else ())

    def _argument(self, closer: str) -> tuple[str | None, Node]:
        ends = (",", closer, "")
        first = EMPTY if self._peek().text in ends else self._expression(_NAMING)
        if self._peek().text != "=" or not isinstance(first, Name | str):
            return None, first
        self._take()
        value = EMPTY if self._peek().text in ends else self._expression(_NAMING)
        return first if isinstance(first, str) else first.text, value


def _block(statements: list[Statement], closing: list[str]) -> Block:
    return Block("{", tuple(statement.node for statement in statements), (), tuple(statements), tuple(closing))


def _number(text: str) -> Node:
    digits = text.rstrip("Li")
    try:
        value = float.fromhex(digits) if "x" in digits.lower() else float(digits)
    except OverflowError:
        value = float("inf")
    return Call("complex", (value,)) if text.endswith("i") else value


def _operation(operator: str, left: Node, right: Node) -> Call:
    if operator == "=":
        return Call("<-", (left, right))
    if operator in ("->", "->>"):
        return Call("<-" if operator == "->" else "<<-", (right, left))
    return Call(operator, (left, right))


def _function_name(subject: Node) -> str:
    if isinstance(subject, Name | str):
        return subject if isinstance(subject, str) else subject.text
    if isinstance(subject, Call) and subject.function in ("::", ":::"):
        package, function = subject.arguments
        if isinstance(package, Name) and isinstance(function, Name):
            return f"{package.text}::{function.text}"
    return COMPUTED
