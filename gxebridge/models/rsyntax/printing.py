"""Numbers, names, texts and trees as R writes them."""

import re
from collections.abc import Callable

from gxebridge.models.rsyntax.tokens import IDENTIFIER, KEYWORDS
from gxebridge.models.rsyntax.tree import COMPUTED, EMPTY, MEMBERSHIPS, PREFIX_STRENGTH, Name, Node, infix_strength

_RESERVED = KEYWORDS | {"next", "break", "TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"}
_WITHOUT_SPACES = ("/", "^", ":", *MEMBERSHIPS)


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
    if re.fullmatch(IDENTIFIER, name) and name not in _RESERVED:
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
    """R's own spelling of an expression, which is also how R labels coefficients."""
    if isinstance(node, Name):
        return "" if node == EMPTY else name(node.text)
    if isinstance(node, bool):
        return "TRUE" if node else "FALSE"
    if isinstance(node, float):
        return r_number(node)
    if isinstance(node, str):
        return r_string(node)
    function = node.function
    parts = [deparse(argument, name) for argument in node.arguments]
    if function == "(":
        return f"({parts[0]})"
    if function in PREFIX_STRENGTH and len(parts) == 1:
        return function + parts[0]
    if function in _WITHOUT_SPACES:
        return function.join(parts)
    if infix_strength(function):
        return f" {function} ".join(parts)
    parts = [f"{r_name(key)} = {part}" if key else part for (key, _), part in zip(node.named(), parts, strict=True)]
    if function in ("[", "[["):
        return f"{parts[0]}{function}{', '.join(parts[1:])}{']' * len(function)}"
    if function == COMPUTED:
        function = parts.pop(0)
    return f"{function}({', '.join(parts)})"
