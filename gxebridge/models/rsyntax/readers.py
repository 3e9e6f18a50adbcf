"""Read a formula or a script, and say in the user's terms where it can't be read."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from gxebridge.errors import InputError
from gxebridge.models.rsyntax.parser import Parser, TooDeep
from gxebridge.models.rsyntax.tokens import IDENTIFIER, KEYWORDS, Token, Unreadable, tokenize
from gxebridge.models.rsyntax.tree import COMPARISONS, Block, Call, Node

MAX_LENGTH = 100_000
MAX_DEPTH = 250
_DEEPEST_SCRIPT = 100
_FORMULA_SIGNS = {"~", "|", "||", "+", "-", "*", "/", "%in%", "%*%", ":", "^", "(", ")", ",", "=", *COMPARISONS}


def parse_script(text: str, name: str) -> Block:
    """The statements of an R script. `name` names it in errors."""
    try:
        return Parser(text, tokenize(text), deepest=_DEEPEST_SCRIPT).script()
    except TooDeep as error:
        raise InputError(
            f"In {name}, line {error.token.line} has over {_DEEPEST_SCRIPT} parts within one another. Split it."
        ) from None
    except Unreadable as error:
        line = error.token.line
        source = text.split("\n")[line - 1].strip()[:120]
        raise InputError(
            f"{name} has a syntax error in line {line}: {error.problem}. Correct it in R.\n  {source}"
        ) from None


def parse(text: str, what: str) -> Node:
    """The tree of a formula or a prior: names, constants, arithmetic and plain calls. `what` names it in errors."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, such as 'yield ~ genotype', not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    text = unicodedata.normalize("NFC", text)
    too_deep = InputError(f"{what} is too long or too deeply nested; the limit is {MAX_DEPTH} parts.")
    try:
        tokens = list(_formula_tokens(text, what))
        _check_calls(tokens)
        tree = Parser(text, tokens, deepest=MAX_DEPTH).lone_expression()
    except TooDeep:
        raise too_deep from None
    except Unreadable as error:
        position = error.token.start
        rest = text[position : position + 30]
        place = f"at character {position + 1}, {rest!r}" if rest else "because it ends too soon"
        raise InputError(
            f"{what} {text[:200]!r} can't be read {place}. Check its brackets and operators, "
            "and put a column name with spaces or signs in backticks, as in `plant height`."
        ) from None
    if _height(tree) > MAX_DEPTH:  # long sums within nested brackets make a deep tree without the parser going deep
        raise too_deep
    return tree


def _formula_tokens(text: str, what: str) -> Iterator[Token]:
    """The tokens, if a formula may hold them all. It has no loops, so a column may be named `repeat`."""
    for token in tokenize(text):
        if token.kind == "number":
            if "x" in token.text.lower() or token.text.endswith("i"):
                raise Unreadable(token)
            if math.isinf(float(token.text.rstrip("L"))):
                raise InputError(f"{what} holds the number {token.text[:30]}, which is too large.")
        if token.text in ("_", "\\") or (token.kind == "operator" and token.text not in _FORMULA_SIGNS):
            raise Unreadable(token)
        if token.kind not in ("comment", "newline"):
            yield replace(token, kind="name") if token.text in KEYWORDS else token


def _check_calls(tokens: list[Token]) -> None:
    """Only a plain name is called, no argument is left out, and = does nothing but name one."""
    is_call: list[bool] = []  # of each bracket that is open
    earlier = ""  # the token before `previous`
    for previous, token in pairwise([Token("operator", "", 0, 1), *tokens]):
        if token.text == "(":
            follows_value = previous.kind != "operator" or previous.text == ")"
            is_function = re.fullmatch(IDENTIFIER, previous.text.strip("`")) and previous.text not in ("TRUE", "FALSE")
            if follows_value and not is_function:
                raise Unreadable(previous)
            is_call.append(follows_value)
        left_out = previous.text in (",", "=") and token.text in (",", ")")
        if left_out or (previous.text, token.text) == ("(", ","):
            raise Unreadable(token)
        if token.text == "=" and not (is_call and is_call[-1] and earlier in ("(", ",") and previous.text != ")"):
            raise Unreadable(token)
        if token.text == ")" and is_call:
            is_call.pop()
        earlier = previous.text


def _height(tree: Node) -> int:
    height = 0
    level = [tree]
    while level:
        height += 1
        level = [argument for node in level if isinstance(node, Call) for argument in node.arguments]
    return height
