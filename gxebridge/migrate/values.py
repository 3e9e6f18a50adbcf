"""Python code for an R value, and what is known of that value without running anything."""

import ast
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

ARRAYS = ("scalar", "vector", "matrix", "table")
_ORDER: dict[Any, int] = {ast.Lambda: 0, ast.IfExp: 0, ast.Or: 1, ast.And: 2, ast.Not: 3, ast.Compare: 4, ast.BitOr: 5}
_ORDER |= {ast.BitAnd: 6, ast.Add: 7, ast.Sub: 7, ast.USub: 9, ast.UAdd: 9, ast.Invert: 9, ast.Pow: 10}
_ORDER |= dict.fromkeys((ast.Mult, ast.Div, ast.Mod, ast.FloorDiv, ast.MatMult), 8)
_ATOM = 11


class Untranslatable(Exception):
    """Says why a statement has no sure translation."""


@dataclass(frozen=True)
class Value:
    """A vector is a Series, and a matrix or a table a DataFrame. A list is a dict, by name or by position from 1."""

    code: str
    kind: str  # one of ARRAYS, "list", "null", "formula", "effect" (run for what it does), or an R class
    element: str = "any"  # "number", "text" or "flag"; of a list, its keys
    bare: bool = False  # it may be a Python list or a NumPy array
    complete: bool = False  # no NA
    counts: bool = False  # whole numbers from 1
    mcmc: bool = False
    filtered: bool = False  # a table whose factors may have unused levels
    constant: Any = None
    fields: Mapping[str, "Value"] = field(default_factory=dict)
    item: "Value | None" = None  # what a list's elements are like, or the value that this one stands for
    rows: object = field(default_factory=object)  # shared by values that pandas aligns as R does, by position
    lost: int = 0  # the line whose translation it lacks

    @property
    def atom(self) -> str:
        return grouped(self.code, _ATOM)

    @property
    def pandas(self) -> str:
        if self.kind == "scalar":
            return f"pd.Series([{self.code}])"
        return f"pd.{'Series' if self.kind == 'vector' else 'DataFrame'}({self.code})" if self.bare else self.atom

    @property
    def operand(self) -> str:
        """For an operator or a NumPy function, to which a Python list is no vector."""
        return self.pandas if self.kind == "vector" and self.bare else self.code

    @property
    def whole(self) -> str:
        """As a count, which Python wants as an int."""
        return self.code if self.expect("scalar").counts or self.code.isdigit() else f"int({self.code})"

    @property
    def listed(self) -> str:
        """Its elements, to loop over."""
        if self.kind == "list" and not self.bare:
            by_position = f"[value for _, value in sorted({self.atom}.items())]"
            return by_position if self.element == "number" else f"list({self.atom}.values())"
        return f"[{self.code}]" if self.kind == "scalar" else self.code

    def derived(self, code: str) -> "Value":
        """Numbers of the same shape."""
        bare = self.bare and self.kind == "matrix"
        return Value(code, self.kind, "number", bare, self.complete, mcmc=self.mcmc, rows=self.rows)

    def held_in(self, code: str) -> "Value":
        return replace(self, code=code, constant=None)

    def expect(self, *kinds: str) -> "Value":
        if self.kind == "scalar" and self.item and "scalar" not in kinds:  # in subset(), the column of that name
            return self.item.expect(*kinds)
        if self.kind not in kinds:
            found = "a value of unknown type" if self.kind == "unknown" else f"a {self.kind}"
            raise Untranslatable(f"it has {found} where only a {' or '.join(kinds)} is covered")
        return self


def literal(value: bool | float | str) -> Value:
    if isinstance(value, str):
        return Value(quoted(value), "scalar", "text", complete=True, constant=value)
    if isinstance(value, bool):
        return Value(str(value), "scalar", "flag", complete=True, constant=value)
    whole = float(value).is_integer() and abs(value) <= 1e9
    code = str(int(value)) if whole else repr(float(value)).replace("inf", "np.inf")
    return Value(code, "scalar", "number", complete=True, counts=whole and value > 0, constant=value)


def number(code: str) -> Value:
    return Value(code, "scalar", "number")


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def call(function: str, *arguments: str, named: Mapping[str, str] | None = None) -> str:
    return f"{function}({', '.join([*arguments, *(f'{key}={code}' for key, code in (named or {}).items())])})"


def _precedence(code: str) -> int:
    tree = ast.parse(code, mode="eval").body
    if code.startswith("(") and tree.col_offset:  # in brackets as a whole
        return _ATOM
    return _ORDER.get(type(getattr(tree, "op", tree)), _ATOM)


def grouped(code: str, level: int) -> str:
    return code if _precedence(code) >= level else f"({code})"


def infix(left: str, operator: str, right: str) -> str:
    """With brackets wherever Python would otherwise group it in another way."""
    level = _precedence(f"a {operator} b")
    strict_left = operator == "**" or level == _ORDER[ast.Compare]
    return f"{grouped(left, level + strict_left)} {operator} {grouped(right, level + 1)}"


def common_element(values: Iterable[Value]) -> str:
    elements = {value.element for value in values if value.kind != "null" and value.code != "np.nan"}
    return elements.pop() if len(elements) == 1 else "any" if elements else "number"


def either(a: Value | None, b: Value | None) -> Value | None:
    """What is sure of a value that may be `a` or `b`. NULL, or an empty list, is what R code grows things from."""
    if a is None or b is None or a is b:
        return a or b
    if "null" in (a.kind, b.kind):
        return replace(b if a.kind == "null" else a, rows=object(), constant=None, lost=a.lost or b.lost)
    keys = {a.element, b.element} - {"any"}
    if a.kind != b.kind or (a.kind == "list" and (len(keys) > 1 or a.bare != b.bare)):
        return Value(a.code, "unknown", lost=a.lost or b.lost)
    return Value(
        a.code,
        a.kind,
        keys.pop() if a.kind == "list" and keys else common_element((a, b)),
        a.bare or b.bare,
        a.complete and b.complete,
        a.counts and b.counts,
        a.mcmc and b.mcmc,
        a.filtered or b.filtered,
        fields={key: both for key in a.fields if key in b.fields and (both := either(a.fields[key], b.fields[key]))},
        item=either(a.item, b.item),
        lost=a.lost or b.lost,
    )
