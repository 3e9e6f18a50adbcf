"""Design matrices with the columns and names of R's `model.matrix`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.models.formula import Formula, Term, bind, chosen_levels, columns_of, members_of
from gxebridge.models.frame import is_factor, text_in
from gxebridge.models.rsyntax import Call, Name, Node, deparse, r_number

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": lambda *x: x[0] + x[1] if len(x) == 2 else x[0],
    "-": lambda *x: x[0] - x[1] if len(x) == 2 else -x[0],
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
MAX_CELLS = 500_000_000


@dataclass(frozen=True)
class Columns:
    values: np.ndarray
    names: list[str]
    terms: Sequence[str] = ()  # in a design matrix, each column's. The intercept has none


class Evaluator:
    """Computes a formula's variables on a frame. Levels, centres and scales come from the `fitted` frame."""

    def __init__(self, frame: pd.DataFrame, fitted: pd.DataFrame | None = None) -> None:
        self.frame = frame
        self.fitted = self if fitted is None else Evaluator(fitted)

    def numbers(self, node: Node) -> np.ndarray:
        """One number per row; NaN only where the data are missing."""
        value = self._value(node)
        if isinstance(value, Columns):
            raise InputError(f"{deparse(node)} has several columns, so it can only be a term of its own.")
        if is_factor(value):
            raise text_in(deparse(node), value)
        values = value.to_numpy(dtype=float, na_value=np.nan)
        broken = ~np.isfinite(values) & self._present(node)
        if broken.any():
            raise InputError(
                f"{deparse(node)} is infinite or undefined in rows "
                f"{listing(self.frame.index[broken], quote=False)}. Change the formula, or leave those rows out."
            )
        return values

    def variable(self, node: Node) -> pd.Series | Columns:
        """A factor, or numeric columns. Logicals are factors, as in R."""
        value = self._value(node)
        if isinstance(value, Columns):
            return value
        if value.dtype == "boolean":
            codes = value.astype("Int8").fillna(-1)
            return pd.Series(pd.Categorical.from_codes(codes, ["FALSE", "TRUE"]), self.frame.index)
        return value if is_factor(value) else Columns(self.numbers(node)[:, None], [""])

    def factor(self, node: Node) -> pd.Series:
        """The variable as a factor, even if it is numbers."""
        inside = self._value(node)
        if isinstance(inside, Columns):
            raise InputError(f"{deparse(node)} has several columns, which can't make one factor.")
        factor = inside if is_factor(inside) else _factor(inside)
        return factor if self.fitted is self else self._known_levels(node, factor, self.fitted.factor(node))

    def _present(self, node: Node) -> np.ndarray:
        return self.frame[columns_of(node)].notna().to_numpy().all(axis=1)

    def _value(self, node: Node) -> pd.Series | Columns:
        if isinstance(node, Name):
            column = self.frame[node.text]
            known = self.fitted.frame[node.text]
            if self.fitted is not self and is_factor(known):
                return self._known_levels(node, column if is_factor(column) else _factor(column), known)
            if is_factor(column) and not is_factor(known):
                raise text_in(node.text, column)
            return column.astype(known.dtype)
        if not isinstance(node, Call):
            return pd.Series(float(node), self.frame.index)
        if node.function in _OPERATORS:
            with np.errstate(all="ignore"):
                values = _OPERATORS[node.function](*map(self.numbers, node.arguments))
            series = pd.Series(values, self.frame.index, dtype="boolean" if values.dtype == bool else float)
            return series.where(self._present(node))
        if node.function in ("(", "I", "offset"):
            return self._value(node.arguments[0])
        if node.function == "mult.memb":
            return self._memberships(members_of(node))
        arguments = bind(node)
        if node.function in ("at.level", "at.set"):
            return self._at_levels(node, self.factor(arguments["x"]))
        if node.function in ("scale", "poly"):
            x = self.numbers(arguments["x"])
            known = self.fitted.numbers(arguments["x"])
            known = known[~np.isnan(known)]
            if node.function == "poly":
                return _poly(x, known, arguments, deparse(node))
            centre = known.mean() if arguments.get("center", True) else 0
            spread = np.sqrt(((known - centre) ** 2).sum() / max(len(known) - 1, 1))
            with np.errstate(all="ignore"):
                return pd.Series((x - centre) / (spread if arguments.get("scale", True) else 1), self.frame.index)
        return self.factor(arguments["x"])

    def _memberships(self, members: list[str]) -> Columns:
        """For each level, how many of the members have it."""
        factors = [self.factor(Name(member)) for member in members]
        levels = list(dict.fromkeys(level for factor in factors for level in factor.cat.categories))
        codes = [factor.cat.set_categories(levels).cat.codes.to_numpy() for factor in factors]
        counts = sum((own[:, None] == np.arange(len(levels)) for own in codes), np.zeros((1, 1)))
        return Columns(counts, [f"{members[0]}{level}" for level in levels])

    @staticmethod
    def _at_levels(call: Call, factor: pd.Series) -> Columns:
        levels = list(factor.cat.categories)
        chosen = chosen_levels(call)
        absent = [k for k in chosen if (k > len(levels) if isinstance(k, int) else k not in levels)]
        if absent:
            raise InputError(f"In {deparse(call)}, there is no level {listing(absent)}. There are {listing(levels)}.")
        positions = [k - 1 if isinstance(k, int) else levels.index(k) for k in chosen]
        values = factor.cat.codes.to_numpy()[:, None] == positions
        if call.function == "at.set" or len(positions) == 1:
            return Columns(values.any(axis=1, keepdims=True).astype(float), [""])
        return Columns(values.astype(float), [str(i + 1) for i in range(len(positions))])

    @staticmethod
    def _known_levels(node: Node, factor: pd.Series, known: pd.Series) -> pd.Series:
        unseen = [level for level in factor.cat.categories if level not in known.cat.categories]
        if unseen:
            raise InputError(
                f"{deparse(node)} has levels that the model was not fitted to: {listing(unseen)}. "
                f"It knows {listing(known.cat.categories)}."
            )
        return factor.cat.set_categories(known.cat.categories, ordered=known.cat.ordered)


def _factor(column: pd.Series) -> pd.Series:
    if column.dtype == "boolean":
        return column.map({False: "FALSE", True: "TRUE"}).astype("category")
    names = {value: r_number(value) for value in np.unique(column.dropna())}
    return column.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))


def _orthogonal(x: np.ndarray, known: np.ndarray, degree: int) -> np.ndarray:
    """Polynomials of degree 1 and up at x, orthonormal over `known`, by the three-term recurrence."""
    points = np.concatenate([known, x]) - known.mean()
    n = len(known)
    basis = [np.full(len(points), n**-0.5)]
    for _ in range(degree):
        column = points * basis[-1]
        for earlier in basis[-2:]:
            column = column - (column[:n] @ earlier[:n]) * earlier
        basis.append(column / np.linalg.norm(column[:n]))
    return np.column_stack(basis[1:])[n:]


def _poly(x: np.ndarray, known: np.ndarray, arguments: dict[str, Any], label: str) -> Columns:
    degree = arguments.get("degree", 1.0)
    if not degree.is_integer() or not 1 <= degree < len(np.unique(known)):
        raise InputError(f"In {label}, the degree must be a whole number below the count of distinct values.")
    powers = np.arange(1, int(degree) + 1)
    values = x[:, None] ** powers if arguments.get("raw") else _orthogonal(x, known, int(degree))
    return Columns(values, [str(power) for power in powers] if degree > 1 else [""])


def _coded(factor: pd.Series, label: str, contrasts: bool) -> Columns:
    levels = list(factor.cat.categories)
    if len(levels) < 2 and contrasts:
        raise InputError(f"{label} has only one level, {listing(levels)}. Remove it from the formula.")
    codes = factor.cat.codes.to_numpy()
    if contrasts and factor.cat.ordered:
        scores = np.arange(len(levels), dtype=float)
        names = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels)))][: len(levels) - 1]
        return Columns(_orthogonal(scores, scores, len(levels) - 1)[codes], names)
    _check_size(len(codes), len(levels), label)
    first = int(contrasts)
    return Columns((codes[:, None] == np.arange(first, len(levels))).astype(float), levels[first:])


def _check_size(rows: int, columns: int, label: str) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The term {label} would have {columns:,} columns of {rows:,} rows, and the limit is {MAX_CELLS:,} "
            "cells. Is a numeric column stored as text? If not, make the factor a random term."
        )


def term_columns(term: Term, contrasts: list[bool], evaluator: Evaluator) -> Columns:
    """The products of the term's variables' columns, the first variable changing fastest."""
    values = np.ones((len(evaluator.frame), 1))
    names = [""]
    for node, contrast in zip(term, contrasts, strict=True):
        label = deparse(node)
        variable = evaluator.variable(node)
        part = variable if isinstance(variable, Columns) else _coded(variable, label, contrast)
        _check_size(len(values), len(names) * len(part.names), ":".join(map(deparse, term)))
        values = (part.values[:, :, None] * values[:, None, :]).reshape(len(values), -1)
        names = [f"{before}{':' if before else ''}{label}{level}" for level in part.names for before in names]
    return Columns(values, names)


def coded_terms(formula: Formula, evaluator: Evaluator) -> Iterator[tuple[Term, list[bool]]]:
    """Each term, and which of its variables have contrasts.

    A factor loses its first level where the rest of its term is within an earlier term. Without an intercept, the first
    factor keeps all its levels.
    """
    has_mean = formula.intercept
    for position, term in enumerate(formula.terms):
        contrasts = []
        for node in term:
            rest = set(term) - {node}
            contrast = not rest or any(rest <= set(earlier) for earlier in formula.terms[:position])
            if not has_mean and not isinstance(evaluator.variable(node), Columns):
                contrast = False
                has_mean = True
            contrasts.append(contrast)
        yield term, contrasts


def design_matrix(formula: Formula, evaluator: Evaluator) -> Columns:
    rows = len(evaluator.frame)
    parts = [Columns(np.ones((rows, 1)), ["(Intercept)"])] if formula.intercept else []
    terms = [""] if formula.intercept else []
    for term, contrasts in coded_terms(formula, evaluator):
        label = ":".join(map(deparse, term))
        parts.append(term_columns(term, contrasts, evaluator))
        terms += [label] * len(parts[-1].names)
        _check_size(rows, len(terms), f"{label}, with those before it,")
    names = [name for part in parts for name in part.names]
    if not names:
        raise InputError("The formula has no terms and no intercept, so there is nothing to estimate.")
    twice = pd.Index(names)[pd.Index(names).duplicated()].tolist()
    if twice:
        raise InputError(f"Two coefficients would both be named {listing(twice)}. Rename a column or a level.")
    return Columns(np.hstack([part.values for part in parts]), names, terms)


def offset(formula: Formula, evaluator: Evaluator) -> np.ndarray:
    return sum(map(evaluator.numbers, formula.offsets), np.zeros(len(evaluator.frame)))
