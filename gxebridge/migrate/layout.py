"""Lay out the Python script: its imports, the helpers that it uses, and lines of a readable length."""

import ast
import inspect
import re
from collections.abc import Mapping
from typing import Any

from gxebridge.migrate import prelude

_WIDTH = 110
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|.')
_IMPORTS = {"csv": "import csv", "os": "import os", "re": "import re", "sys": "import sys"}
_IMPORTS |= {"unicodedata": "import unicodedata", "warnings": "import warnings", "Path": "from pathlib import Path"}
_IMPORTS |= {"Any": "from typing import Any"}
_LIBRARIES = {"np": "import numpy as np", "pd": "import pandas as pd", "gx": "import gxebridge as gx"}


def wrapped(line: str) -> list[str]:
    """Break a long line at the commas of its largest bracket, and so on inwards."""
    if len(line) <= _WIDTH or line.lstrip().startswith("#"):
        return [line]
    brackets: list[list[int]] = []  # for each outermost one, where it opens, its commas, and where it closes
    depth = 0
    for piece in _PIECE.finditer(line):
        depth -= piece[0] in ")]}"
        if piece[0] in "([{" and not depth:
            brackets.append([piece.end()])
        elif (piece[0] == "," and depth == 1) or (piece[0] in ")]}" and not depth):
            brackets[-1].append(piece.end())
        depth += piece[0] in "([{"
    links = [cuts[-1] for cuts in brackets if line[cuts[-1] :].startswith(".pipe(")]
    if len(links) > 1 and (start := re.match(r"( *)\w+ = ", line)):  # a pipeline, a step to a line
        steps = [line[a:b] for a, b in zip([start.end(), *links], [*links, None], strict=True)]
        return [
            f"{start[0]}(",
            *(piece for step in steps for piece in wrapped(f"{start[1]}    {step}")),
            f"{start[1]})",
        ]
    cuts = max(brackets, key=lambda cuts: cuts[-1] - cuts[0], default=[0, 0])
    if cuts[-1] - cuts[0] < 30:
        return [line]
    margin, inside = line[: len(line) - len(line.lstrip())], line[cuts[0] : cuts[-1] - 1]
    parts = [line[start:end].strip() for start, end in zip(cuts, [*cuts[1:-1], cuts[-1] - 1], strict=False)]
    if len(margin + inside) + 4 <= _WIDTH or " for " in inside:
        parts = [inside]
    elif len(parts) > 1 and parts[-1]:
        parts[-1] += ","
    inner = [piece for part in parts if part for piece in wrapped(f"{margin}    {part}")]
    return [line[: cuts[0]], *inner, margin + line[cuts[-1] - 1 :]]


def _gather(source: str, home: Mapping[str, Any], found: dict[str, str], used: set[str]) -> None:
    """Add the source of each function and constant of `home` that the code names, after those that it needs."""
    for name in [node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)]:
        value = None if name in used else home.get(name)
        used.add(name)
        if inspect.isfunction(value):
            _gather(text := inspect.getsource(value), value.__globals__, found, used)
            found[name] = text.rstrip()
        elif isinstance(value, str | dict | list) and name.isupper():
            found[name] = f"{name} = {value!a}"


def whole(heading: list[str], body: list[str]) -> str:
    code = "\n".join(piece for line in body for piece in wrapped(line)).strip("\n")
    helpers: dict[str, str] = {}
    used: set[str] = set()
    _gather(code, prelude.NAMES, helpers, used)
    imports = ["\n".join(line for name, line in group.items() if name in used) for group in (_IMPORTS, _LIBRARIES)]
    parts = ["\n\n".join(filter(None, ["\n".join(heading), *imports]))]
    if helpers:
        parts.append(
            "# Where R's rules differ from pandas', these helpers follow R. The script itself comes after them."
        )
        parts += ["\n".join(text for name, text in helpers.items() if name.isupper())]
        parts += [text for name, text in helpers.items() if not name.isupper()]
        parts.append("# " + " The script ".center(_WIDTH - 2, "-"))
    return "\n\n\n".join(filter(None, parts)) + f"\n\n{code}\n"
