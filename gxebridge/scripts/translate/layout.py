"""Lay out the Python script: its imports, the helpers that it uses, and lines of a readable length."""

import ast
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from gxebridge.scripts.translate import prelude
from gxebridge.scripts.translate.python_code import Lines, is_code

_WIDTH = 110
_SHORTEST_BROKEN = 30  # characters within a bracket
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|.')
_STANDARD = {name: f"import {name}" for name in ("csv", "os", "re", "sys", "unicodedata")} | {
    "Iterator": "from collections.abc import Iterator",
    "contextmanager": "from contextlib import contextmanager",
    "lru_cache": "from functools import lru_cache",
    "Path": "from pathlib import Path",
    "SimpleNamespace": "from types import SimpleNamespace",
    "Any": "from typing import Any",
}
_LIBRARIES = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "scipy": "import scipy",
    "gx": "import gxebridge as gx",
}


def whole(heading: Lines, body: Lines) -> str:
    code = "\n".join(piece for line in body for piece in _wrapped(line)).strip("\n")
    helpers = _Helpers()
    helpers.gather(code, prelude.NAMES)
    imports = [
        "\n".join(line for name, line in group.items() if name in helpers.names) for group in (_STANDARD, _LIBRARIES)
    ]
    parts = ["\n\n".join(filter(None, ["\n".join(heading), *imports]))]
    if helpers.functions:
        parts += [
            "# Where R's rules differ from pandas', these helpers follow R. The script itself comes after them.",
            "\n".join(helpers.constants),
            *helpers.functions,
            "# " + " The script ".center(_WIDTH - 2, "-"),
        ]
    return "\n\n\n".join(filter(None, parts)) + f"\n\n{code}\n"


@dataclass
class _Helpers:
    names: set[str] = field(default_factory=set)  # all that the code uses
    constants: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)

    def gather(self, source: str, home: Mapping[str, Any]) -> None:
        """Add the source of each helper and constant of `home` that the code names, after those that it needs."""
        for name in [node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]:
            value = None if name in self.names or name in _STANDARD else home.get(name)
            self.names.add(name)
            if callable(value) and inspect.isfunction(inspect.unwrap(value)):
                text = inspect.getsource(value)
                self.gather(text, inspect.unwrap(value).__globals__)
                self.functions.append(text.rstrip())
            elif inspect.isclass(value) and value.__module__.startswith(prelude.__name__):
                self.functions.append(inspect.getsource(value).rstrip())
            elif isinstance(value, int | str | dict | list) and name.isupper():
                self.constants.append(f"{name} = {value!a}")


def _wrapped(line: str) -> Lines:
    """Break a long line at the commas of its largest bracket, and so on inwards."""
    if len(line) <= _WIDTH or not is_code(line):
        return [line]
    margin = line[: len(line) - len(line.lstrip())]
    brackets = _outer_brackets(line)
    links = [cuts[-1] for cuts in brackets if line[cuts[-1] :].startswith(".pipe(")]
    assignment = re.match(r" *\w+ = ", line)
    if len(links) > 1 and assignment:  # a pipeline, a step to a line
        steps = [line[start:end] for start, end in pairwise([assignment.end(), *links, len(line)])]
        return [f"{assignment[0]}(", *_inner(steps, margin), f"{margin})"]
    cuts = max(brackets, key=lambda cuts: cuts[-1] - cuts[0], default=[0, 0])
    if cuts[-1] - cuts[0] < _SHORTEST_BROKEN:
        return [line]
    opened, closed = cuts[0], cuts[-1] - 1
    inside = line[opened:closed]
    parts = [line[start:end].strip() for start, end in pairwise([*cuts[:-1], closed])]
    if len(margin + inside) + 4 <= _WIDTH or " for " in inside or "lambda r_data, " in inside:
        parts = [inside]
    elif len(parts) > 1 and parts[-1]:
        parts[-1] += ","
    return [line[:opened], *_inner(parts, margin), margin + line[closed:]]


def _inner(parts: list[str], margin: str) -> Lines:
    return [piece for part in parts if part for piece in _wrapped(f"{margin}    {part}")]


def _outer_brackets(line: str) -> list[list[int]]:
    """For each outermost bracket: the positions after its opening, after its commas, and after its closing."""
    brackets: list[list[int]] = []
    depth = 0
    for piece in _PIECE.finditer(line):
        sign = piece[0]
        depth -= sign in (")", "]", "}")
        if sign in ("(", "[", "{") and not depth:
            brackets.append([piece.end()])
        elif (sign == "," and depth == 1) or (sign in (")", "]", "}") and not depth):
            brackets[-1].append(piece.end())
        depth += sign in ("(", "[", "{")
    return brackets
