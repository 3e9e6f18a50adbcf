"""Cut R code into tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

IDENTIFIER = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
KEYWORDS = frozenset({"if", "else", "repeat", "while", "function", "for", "in"})

_TOKEN = re.compile(
    rf"""(?P<space>[^\S\n]+)
      | (?P<comment>\#.*)
      | (?P<newline>\n)
      | (?P<raw>[rR](?P<quote>["'])(?P<dashes>-*)[(\[{{][\s\S]*?[)\]}}](?P=dashes)(?P=quote))
      | (?P<number>(?:0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[Li]?)
      | (?P<name>{IDENTIFIER}|_)
      | (?P<quoted>`(?:[^`\\]|\\.)+`)
      | (?P<string>"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*')
      | (?P<operator>%[^%\n]*%|<<-|->>|:::?|<-|->|\|[|>]|&&|\*\*|[=!<>:]=|\[\[|[-+*/^~|&<>!=:?$@(){{}}\[\],;\\])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    r"""\\(?: (?P<octal>[0-7]{1,3})
            | x(?P<byte>[0-9a-fA-F]{1,2})
            | [uU]\{(?P<braced>\w+)\}
            | u(?P<short>[0-9a-fA-F]{1,4})
            | U(?P<long>[0-9a-fA-F]{1,8})
            | (?P<letter>[\s\S]))""",
    re.VERBOSE,
)
_LETTERS = dict(zip("ntrabfv\\\"'` \n", "\n\t\r\a\b\f\v\\\"'` \n", strict=True))


@dataclass(frozen=True)
class Token:
    kind: str  # a group of the pattern above, "keyword" or "end"
    text: str
    start: int
    line: int


class Unreadable(Exception):
    """The code is not R at this token. Each reader words that for its own users."""

    def __init__(self, token: Token, problem: str = "") -> None:
        self.token = token
        self.problem = problem or f"{token.text.strip() or 'the end'!r} is not expected there"


def tokenize(text: str) -> Iterator[Token]:
    """All tokens but spaces, and then one of the kind "end"."""
    position = 0
    line = 1
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            sign = text[position]
            what = "a quote that is never closed" if sign in "\"'`" else f"the sign {sign!r}"
            raise Unreadable(Token("sign", sign, position, line), f"it has {what}")
        kind = "keyword" if match[0] in KEYWORDS or match[0] == "\\" else str(match.lastgroup)
        if kind != "space":
            yield Token(kind, "^" if match[0] == "**" else match[0], position, line)
        position = match.end()
        line += match[0].count("\n")
    yield Token("end", "", len(text), line)


def unquoted(token: Token) -> str:
    """The text that a string, or a name in backticks, stands for."""
    if token.kind == "raw":
        return token.text[2:-1].strip("-")[1:-1]

    def character(escape: re.Match[str]) -> str:
        form = str(escape.lastgroup)
        try:
            if form == "letter":
                return _LETTERS[escape[form]]
            code = int(escape[form], 8 if form == "octal" else 16)
            return chr(code).encode().decode()  # refuses half of a surrogate pair
        except (KeyError, ValueError, OverflowError):
            raise Unreadable(token, f"R has no escape {escape[0]} (write a backslash twice)") from None

    return _ESCAPE.sub(character, token.text[1:-1])
