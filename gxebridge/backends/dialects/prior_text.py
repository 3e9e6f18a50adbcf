"""Read an MCMCglmm prior written in R, such as `list(R = list(V = diag(2)/2, nu = 1))`, without running it."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gxebridge.errors import InputError
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse

_LARGEST = 5000  # rows of a matrix, or values of a vector


def _size(value: Any) -> int:
    if not 0 < float(value) <= _LARGEST:
        raise ValueError(f"a size must lie between 1 and {_LARGEST}")
    return int(value)


def _diag(x: Any, nrow: Any = None) -> np.ndarray:
    if nrow is not None:
        return np.diag(np.resize(x, _size(nrow)))
    return np.eye(_size(np.ravel(x)[0])) if np.shape(x) in ((), (1,)) else np.diag(x)


def _matrix(data: Any, nrow: Any = None, ncol: Any = None, byrow: Any = False) -> np.ndarray:
    values = np.ravel(data, order="F")
    rows = _size(nrow if nrow is not None else len(values) / (ncol or 1))
    columns = _size(ncol if ncol is not None else max(len(values) / rows, 1))
    if rows * columns % len(values):
        raise ValueError("its values don't fill the matrix")
    return np.resize(values, rows * columns).reshape(rows, columns, order="C" if byrow else "F")


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "(": lambda x: x,
    "+": lambda a, b=0.0: a + b,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": np.divide,
    "^": np.power,
    "sqrt": np.sqrt,
    "c": lambda *values: np.concatenate([np.ravel(value, order="F") for value in values]),
    "rep": lambda x, times: np.tile(np.ravel(x), _size(times * np.size(x)) // np.size(x)),
    "diag": _diag,
    "matrix": _matrix,
}


def read_prior_text(text: str) -> Any:
    return _value(parse(text, "prior"))


def _holds_terms(node: Call) -> bool:
    """Whether this is a list of terms' priors whose names repeat or are partly absent, which R does not mind."""
    keys = [key for key, _ in node.named()]
    inner = [argument for argument in node.arguments if isinstance(argument, Call) and argument.function == "list"]
    are_terms = len(inner) == len(keys) and all("V" in entry.keywords for entry in inner)
    return are_terms and not {"B", "R"} & set(keys) and (None in keys or len(set(keys)) < len(keys))


def _value(node: Node) -> Any:
    if isinstance(node, Name):
        if node.text in ("pi", "T", "F"):
            return {"pi": np.pi, "T": True, "F": False}[node.text]
        raise InputError(
            f"The prior uses the R variable {node.text!r}. Write its value in, or give the prior as a dict."
        )
    if isinstance(node, str):
        raise InputError(f"The prior holds the text {node!r} where a number belongs.")
    if not isinstance(node, Call):
        return node
    if node.function not in ("list", *_FUNCTIONS):
        known = ", ".join(name for name in ("list", *_FUNCTIONS) if name.isalpha())
        raise InputError(
            f"The prior calls {node.function!r}, which is not allowed. It may use arithmetic and: {known}."
        )
    if node.function == "list" and _holds_terms(node):
        return [_value(argument) for argument in node.arguments]
    unnamed = [_value(value) for key, value in node.named() if key is None]
    named = {key: _value(value) for key, value in node.named() if key is not None}
    if len(named) + len(unnamed) < len(node.arguments) or (node.function == "list" and named and unnamed):
        raise InputError(f"In the prior, {deparse(node)[:200]} must name each element once, or none.")
    if node.function == "list":
        return unnamed or named
    try:
        with np.errstate(all="ignore"):
            return _FUNCTIONS[node.function](*unnamed, **named)
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"In the prior, {deparse(node)[:200]} can't be worked out: {error}.") from error
