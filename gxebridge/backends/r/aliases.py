"""Generated names for columns and levels, so that no user's text reaches R."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import is_factor
from gxebridge.models.rsyntax import Call, Node, deparse, r_name, r_number

_ALIAS = re.compile(r"[vl][0-9]+_")


class Aliases:
    """Columns become v1_, v2_, … and levels l1_, l2_, … Neither can merge when R pastes names together.

    A level has one alias in every column, as some terms need factors with the same levels.
    """

    def __init__(self, frame: pd.DataFrame, keep: Collection[str] = ()) -> None:
        """`keep` holds names with a meaning to the R package, such as MCMCglmm's `animal`."""
        self._columns = {name: name if name in keep else f"v{i + 1}_" for i, name in enumerate(frame.columns)}
        self._meanings = {alias: r_name(name) for name, alias in self._columns.items()}
        of_level: dict[str, str] = {}
        columns = {}
        for name, column in frame.items():
            if is_factor(column):
                aliases = [of_level.setdefault(level, f"l{len(of_level) + 1}_") for level in column.cat.categories]
                column = column.cat.rename_categories(aliases)
            elif column.dtype == "boolean":
                column = column.astype(bool)
            columns[self._columns[name]] = column.array
        self._meanings |= {alias: level for level, alias in of_level.items()}
        self.frame = pd.DataFrame(columns)

    def column(self, name: str) -> str:
        return self._columns[name]

    def levels(self, name: str) -> np.ndarray:
        return self.frame[self._columns[name]].cat.categories.to_numpy(dtype=str)

    def formula(self, tree: Node, reserved: Collection[str] = ()) -> str:
        """The formula in generated names. `reserved` are the R package's own variables."""
        return deparse(self._relabelled(tree, reserved), lambda name: name if name in reserved else self._columns[name])

    def _relabelled(self, node: Node, reserved: Collection[str], owner: str = "") -> Node:
        """Swap the levels that at.level() quotes for their aliases."""
        if isinstance(node, str):
            if owner in reserved:  # the levels of `trait` are the responses' names
                return self._trait(node)
            if not is_factor(self.frame[self._columns[owner]]):
                return r_number(float(node))
            return next(alias for alias in self.levels(owner) if self._meanings[alias] == node)
        if not isinstance(node, Call):
            return node
        owner = columns_of(node)[0] if node.function in ("at.level", "at.set") else owner
        return replace(node, arguments=tuple(self._relabelled(part, reserved, owner) for part in node.arguments))

    def _trait(self, name: str) -> str:
        """A trait is named after a column, perhaps with a prefix such as zi_, or with a level or its number."""
        if name in self._columns:
            return self._columns[name]
        for column, alias in self._columns.items():
            if name[3:] == column and name[:3] in ("zi_", "hu_", "za_"):
                return name[:3] + alias
            if name.startswith(f"{column}."):
                level = name[len(column) + 1 :]
                levels = list(self.levels(column)) if is_factor(self.frame[alias]) else []
                return f"{alias}.{next((own for own in levels if self._meanings[own] == level), level)}"
        raise InputError(f"There is no trait {name!r}.")

    def restore(self, text: str) -> str:
        """Put the user's names back into a parameter's name or one of R's messages."""
        return _ALIAS.sub(lambda match: self._meanings.get(match[0], match[0]), text)

    def restore_all(self, texts: Iterable[str]) -> list[str]:
        return [self.restore(text) for text in texts]
