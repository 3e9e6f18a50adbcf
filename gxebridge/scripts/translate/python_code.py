"""Pieces of Python, with brackets wherever they are needed and nowhere else."""

import ast
import json
from collections.abc import Mapping

Lines = list[str]

_WEAKEST_FIRST = (
    (ast.Lambda, ast.IfExp),
    (ast.Or,),
    (ast.And,),
    (ast.Not,),
    (ast.Compare,),
    (ast.BitOr,),
    (ast.BitAnd,),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div, ast.Mod, ast.FloorDiv, ast.MatMult),
    (ast.USub, ast.UAdd, ast.Invert),
    (ast.Pow,),
)
_STRENGTH: dict[type, int] = {kind: strength for strength, kinds in enumerate(_WEAKEST_FIRST) for kind in kinds}
_ATOM = len(_WEAKEST_FIRST)


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def call(function: str, *arguments: str, named: Mapping[str, str] | None = None) -> str:
    keywords = [f"{key}={code}" for key, code in (named or {}).items()]
    return f"{function}({', '.join([*arguments, *keywords])})"


def listed(codes: list[str]) -> str:
    return f"[{', '.join(codes)}]"


def atom(code: str) -> str:
    """Fit to be followed by a dot or an index."""
    return _grouped(code, _ATOM)


def prefix(operator: str, operand: str) -> str:
    return operator + _grouped(operand, _strength(f"{operator}a"))


def infix(left: str, operator: str, right: str) -> str:
    strength = _strength(f"a {operator} b")
    is_chained = operator == "**" or strength == _STRENGTH[ast.Compare]
    return f"{_grouped(left, strength + is_chained)} {operator} {_grouped(right, strength + 1)}"


def indented(lines: Lines) -> Lines:
    if not any(map(is_code, lines)):
        lines = [*lines, "pass"]
    return [f"    {line}" if line else "" for line in lines]


def commented(text: str) -> Lines:
    return [f"# {line}".rstrip() for line in text.replace("\0", "").splitlines()]


def is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _strength(code: str) -> int:
    tree = ast.parse(code, mode="eval").body
    if code.startswith("(") and tree.col_offset:  # in brackets as a whole
        return _ATOM
    return _STRENGTH.get(type(getattr(tree, "op", tree)), _ATOM)


def _grouped(code: str, least: int) -> str:
    return code if _strength(code) >= least else f"({code})"
