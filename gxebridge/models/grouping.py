"""lme4's group terms, such as `(1 | genotype)` and `(1 + x | site/block)`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError
from gxebridge.models.design import Columns, Evaluator, design_matrix
from gxebridge.models.formula import Formula, expand, is_call, parse_formula
from gxebridge.models.rsyntax import Call, Name, Node, deparse, parse


@dataclass(frozen=True)
class GroupTerm:
    inside: Formula
    factors: tuple[Node, ...]

    @property
    def label(self) -> str:
        return ":".join(map(deparse, self.factors))

    @property
    def tree(self) -> Call:
        group = self.factors[0]
        for factor in self.factors[1:]:
            group = Call(":", (group, factor))
        return Call("(", (Call("|", (self.inside.right, group)),))

    def design(self, evaluator: Evaluator) -> tuple[sparse.csr_array, list[str]]:
        """Z and rstanarm's names for its columns. The last factor changes fastest."""
        inside: Columns = design_matrix(self.inside, evaluator)
        factors = [evaluator.factor(node) for node in self.factors]
        _, first, codes = np.unique(
            np.column_stack([f.cat.codes for f in factors]), axis=0, return_index=True, return_inverse=True
        )
        levels = pd.Index([":".join(parts) for parts in zip(*(f.iloc[first].tolist() for f in factors), strict=True)])
        if levels.has_duplicates:
            raise InputError(
                f"Two groups of {self.label} would be named {levels[levels.duplicated()][0]!r}. Rename one."
            )
        rows, columns = np.indices(inside.values.shape).reshape(2, -1)
        z = sparse.csr_array((inside.values.ravel(), (rows, codes.ravel()[rows] * len(inside.names) + columns)))
        return z, [f"b[{name} {self.label}:{level}]" for level in levels for name in inside.names]


def parse_grouped(text: str, columns: Sequence[str]) -> tuple[Formula, tuple[GroupTerm, ...]]:
    """The fixed part of a formula, and its group terms."""
    tree = parse(text, "The formula")
    groups: list[GroupTerm] = []

    def fixed_part(node: Node) -> Node | None:
        if isinstance(node, Call) and node.function == "(" and is_call(bar := node.arguments[0], "|"):
            assert isinstance(bar, Call)
            groups.extend(GroupTerm(expand(0.0, bar.arguments[0]), factors) for factors in _nested(bar.arguments[1]))
            return None
        if not isinstance(node, Call) or node.function not in ("+", "-") or len(node.arguments) != 2:
            return node
        left = fixed_part(node.arguments[0])
        right = fixed_part(node.arguments[1]) if node.function == "+" else node.arguments[1]
        return left if right is None else Call(node.function, (1.0 if left is None else left, right))

    if isinstance(tree, Call) and tree.function == "~" and len(tree.arguments) == 2:
        right = fixed_part(tree.arguments[1])
        text = deparse(Call("~", (tree.arguments[0], 1.0 if right is None else right)))
    if len({group.label for group in groups}) < len(groups):
        raise InputError("The formula has two group terms for the same factor. Join them in one.")
    return parse_formula(text, columns), tuple(groups)


def _nested(node: Node) -> list[tuple[Node, ...]]:
    """As in lme4, a/b stands for b:a and a."""
    if isinstance(node, Name):
        return [(node,)]
    if isinstance(node, Call) and node.function in (":", "/"):
        outer, inner = map(_nested, node.arguments)
        if len(inner) == 1 and node.function == "/":
            return [inner[0] + outer[0], *outer]
        if len(inner) == len(outer) == 1:
            return [outer[0] + inner[0]]
    raise InputError(f"{deparse(node)} can't be a grouping factor. Use a column, a:b or a/b.")
