"""The whole of R's grammar, so that a script parses even where it can't be translated, and with no R at hand."""

import re
from dataclasses import dataclass, field

from gxebridge.errors import InputError
from gxebridge.models.rsyntax import Call, Name, Node

EMPTY = Name("")  # an argument left out, as in d[, 1]
_LEVELS = ("?", "=", "<- <<- :=", "-> ->>", "~", "|| |", "&& &", "!", "== != < > <= >=", "+ -", "* /", "%% |>", ":")
_BINARY = {operator: level for level, names in enumerate(_LEVELS, 1) for operator in names.split()} | {"^": 15}
_UNARY = {"?": 1, "~": _BINARY["~"], "!": _BINARY.pop("!"), "-": 14, "+": 14}
_RIGHT_TO_LEFT = ("=", "<-", "<<-", ":=", "^")
_ARGUMENT = _BINARY["="]  # within a call, = names an argument
_DEEPEST = 100
_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+) | (?P<comment>\#.*) | (?P<newline>\n)
      | (?P<raw>[rR](?P<quote>["'])(?P<dashes>-*)[(\[{](?P<content>[\s\S]*?)[)\]}](?P=dashes)(?P=quote))
      | (?P<number>(?:0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[Li]?)
      | (?P<name>(?:[^\W\d_]|\.)[\w.]*|_) | (?P<quoted>`(?:[^`\\]|\\.)+`)
      | (?P<string>"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*')
      | (?P<operator>%[^%\n]*%|<<-|->>|:::?|<-|->|\|[|>]|&&|\*\*|[=!<>:]=|\[\[|[-+*/^~|&<>!=:?$@(){}\[\],;\\])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|[uU]\{(\w+)\}|u(\w{4})|U(\w{8})|([\s\S]))")
_LETTERS = dict(zip("ntrabfv\\\"'` \n", "\n\t\r\a\b\f\v\\\"'` \n", strict=True))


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


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    start: int
    line: int


def parse_script(text: str, name: str) -> Block:
    return _Parser(text, name).block("")


class _Parser:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.tokens: list[_Token] = []
        self.comments: list[_Token] = []
        self.at = self.depth = position = 0
        self.bracketed = False  # within ( or [, a new line ends nothing
        line = 1
        while position < len(text):
            if (found := _TOKEN.match(text, position)) is None:
                what = "a quote that is never closed" if text[position] in "\"'`" else f"the sign {text[position]!r}"
                raise self.error(_Token("", "", position, line), f"it has {what}")
            kind = str(found.lastgroup)
            token = _Token(kind, "^" if found[0] == "**" else found[0], position, line)
            if kind != "space":
                (self.comments if kind == "comment" else self.tokens).append(token)
            position, line = found.end(), line + found[0].count("\n")
        self.tokens.append(_Token("end", "", len(text), line))

    def error(self, token: _Token, problem: str = "") -> InputError:
        source = self.text.split("\n")[token.line - 1].strip()[:120]
        problem = problem or f"{token.text.strip() or 'the end'!r} is not expected there"
        return InputError(
            f"{self.name} has a syntax error in line {token.line}: {problem}. Correct it in R.\n  {source}"
        )

    def peek(self, *, over_lines: bool = False) -> _Token:
        while self.tokens[self.at].kind == "newline" and (over_lines or self.bracketed):
            self.at += 1
        return self.tokens[self.at]

    def take(self, expected: str | None = None, opened: _Token | None = None) -> _Token:
        token = self.peek(over_lines=True)
        if token.kind == "end" and opened:
            raise self.error(opened, f"its {opened.text!r} is never closed")
        if token.kind == "end":
            raise self.error(next(t for t in reversed(self.tokens) if t.text.strip()), "the script ends too soon")
        if expected not in (None, token.text):
            within = (
                f", within the {opened.text!r} of line {opened.line}" if opened and opened.line < token.line else ""
            )
            raise self.error(token, f"{token.text!r} is not expected there{within}")
        self.at += 1
        return token

    def comments_before(self, position: int) -> list[str]:
        found = []
        while self.comments and self.comments[0].start < position:
            found.append(self.comments.pop(0).text.rstrip())
        return found

    def block(self, closer: str, opened: _Token | None = None) -> Block:
        outer, self.bracketed = self.bracketed, False
        statements: list[Statement] = []
        end = self.tokens[self.at].start
        while (first := self.peek(over_lines=True)).text != closer and first.kind != "end":
            gap = [""] if re.search(r"\n\s*\n", self.text[end : first.start]) and statements else []
            before = self.comments_before(first.start)
            node = self.expression(0, in_braces=bool(closer))
            if (last := self.peek()).text not in ("\n", ";", closer, ""):
                raise self.error(last)
            end, self.at = last.start, self.at + (last.text == ";")
            before += self.comments_before(end)
            statements.append(Statement(node, first.line, self.text[first.start : end].rstrip(), (*gap, *before)))
        closing = self.comments_before(self.take(closer, opened).start if closer else len(self.text))
        self.bracketed = outer
        return Block("{", tuple(s.node for s in statements), (), tuple(statements), tuple(closing))

    def expression(self, weakest: int, *, in_braces: bool = True) -> Node:
        depth = self.depth
        left = self.operand(in_braces)
        while (token := self.peek()).kind == "operator":
            self.deeper(token)
            operator = token.text
            level = _BINARY.get("%%" if operator.startswith("%") else operator, 0)
            if operator in ("(", "[", "[["):
                left = self.applied(left, self.take())
            elif operator in ("$", "@", "::", ":::"):
                self.take()
                left = Call(operator, (left, self.operand(True)))
            elif level > weakest:
                self.take()
                right = self.expression(level - (operator in _RIGHT_TO_LEFT), in_braces=in_braces)
                left = Call(operator, (left, right))
                if operator in ("=", "->", "->>"):
                    left = Call("<<-" if operator == "->>" else "<-", left.arguments[:: 1 if operator == "=" else -1])
            else:
                break
        self.depth = depth
        return left

    def deeper(self, token: _Token) -> None:
        self.depth += 1
        if self.depth > _DEEPEST:
            raise InputError(
                f"In {self.name}, line {token.line} has over {_DEEPEST} parts within one another. Split it."
            )

    def operand(self, in_braces: bool) -> Node:
        token = self.take()
        self.deeper(token)
        if token.kind == "number":
            digits = token.text.rstrip("Li")
            value = float(int(digits, 16) if "x" in digits.lower() else digits)
            return Call("complex", (value,)) if token.text.endswith("i") else value
        if token.kind in ("raw", "string", "quoted"):
            return Name(self.unquoted(token)) if token.kind == "quoted" else self.unquoted(token)
        if token.text in ("if", "for", "while", "repeat", "function", "\\"):
            return self.control(token, in_braces)
        if token.kind == "name" and token.text not in ("else", "in"):
            return token.text == "TRUE" if token.text in ("TRUE", "FALSE") else Name(token.text)
        if token.text in _UNARY:
            return Call(token.text, (self.expression(_UNARY[token.text], in_braces=in_braces),))
        if token.text == "{":
            return self.block("}", token)
        if token.text != "(":
            raise self.error(token)
        return Call("(", (self.enclosed(token),))

    def enclosed(self, opened: _Token) -> Node:
        outer, self.bracketed = self.bracketed, True
        inside = self.expression(0)
        self.take(")", opened)
        self.bracketed = outer
        return inside

    def body(self, in_braces: bool) -> Block:
        first = self.peek(over_lines=True)
        node = self.expression(_ARGUMENT - 1, in_braces=in_braces)
        if isinstance(node, Block):
            return node
        source = self.text[first.start : self.tokens[self.at].start].rstrip()
        return Block("{", (node,), (), (Statement(node, first.line, source),))

    def control(self, token: _Token, in_braces: bool) -> Call:
        if token.text == "repeat":
            return Call("repeat", (self.body(in_braces),))
        opened = self.take("(")
        if token.text in ("function", "\\"):
            return Call("function", (self.applied(Name("formals"), opened), self.body(in_braces)))
        if token.text == "for":
            if (variable := self.take()).kind not in ("name", "quoted"):
                raise self.error(variable)
            self.take("in")
            return Call("for", (Name(variable.text.strip("`")), self.enclosed(opened), self.body(in_braces)))
        parts, after = [self.enclosed(opened), self.body(in_braces)], self.at
        # At the top level, R ends an `if` at the end of its line.
        if token.text == "if" and self.peek(over_lines=in_braces).text == "else":
            self.take()
            return Call("if", (*parts, self.body(in_braces)))
        self.at = after
        return Call(token.text, tuple(parts))

    def applied(self, function: Node, opened: _Token) -> Call:
        outer, self.bracketed, closer = self.bracketed, True, ")" if opened.text == "(" else "]"
        pairs: list[tuple[str | None, Node]] = []
        while self.peek().text != closer or pairs:
            key, value = None, self.argument(closer)
            if self.peek().text == "=" and isinstance(value, Name | str) and self.take():
                key, value = value if isinstance(value, str) else value.text, self.argument(closer)
            pairs.append((key, value))
            if self.peek().text != ",":
                break
            self.take()
        for _ in opened.text:
            self.take(closer, opened)
        self.bracketed = outer
        name = opened.text
        if closer == "]":
            pairs.insert(0, (None, function))
        elif isinstance(function, Call) and function.function in ("::", ":::") and _are_names(function):
            name = "::".join(part.text for part in function.arguments if isinstance(part, Name))
        elif isinstance(function, Name | str):
            name = function if isinstance(function, str) else function.text
        else:
            name, pairs = "a computed function", [(None, function), *pairs]
        keys = tuple(key for key, _ in pairs)
        return Call(name, tuple(value for _, value in pairs), keys if any(keys) else ())

    def argument(self, closer: str) -> Node:
        return EMPTY if self.peek().text in (",", closer, "") else self.expression(_ARGUMENT)

    def unquoted(self, token: _Token) -> str:
        def character(found: re.Match[str]) -> str:
            try:
                code = found[found.lastindex or 0]
                text = _LETTERS[code] if found.lastindex == 6 else chr(int(code, 8 if found.lastindex == 1 else 16))
                return text.encode().decode()  # refuses half of a surrogate pair
            except (KeyError, ValueError, OverflowError):
                raise self.error(token, f"R has no escape {found[0]} (write a backslash twice)") from None

        if raw := token.kind == "raw" and _TOKEN.match(token.text):
            return raw["content"]
        return _ESCAPE.sub(character, token.text[1:-1])


def _are_names(call: Call) -> bool:
    return all(isinstance(part, Name) for part in call.arguments)
