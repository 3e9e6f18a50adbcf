"""Generated names for columns and levels, so that no user's text reaches R."""

import re
from collections.abc import Iterable

import pandas as pd

from gxebridge.models.frame import is_factor
from gxebridge.models.rsyntax import Node, deparse, r_name

_ALIAS = re.compile(r"[vl][0-9]+_")


class Aliases:
    """Columns become v1_, v2_, … and levels l1_, l2_, … Neither can merge when R pastes names together."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._columns = {name: f"v{i + 1}_" for i, name in enumerate(frame.columns)}
        self._meanings = {alias: r_name(name) for name, alias in self._columns.items()}
        columns = {}
        for name, column in frame.items():
            if is_factor(column):
                first = len(self._meanings)
                levels = {f"l{first + i}_": level for i, level in enumerate(column.cat.categories)}
                self._meanings |= levels
                column = column.cat.rename_categories(list(levels))
            elif column.dtype == "boolean":
                column = column.astype(bool)
            columns[self._columns[name]] = column.array
        self.frame = pd.DataFrame(columns)

    def formula(self, tree: Node) -> str:
        return deparse(tree, self._columns.__getitem__)

    def restore(self, text: str) -> str:
        """Put the user's names back into a parameter's name or one of R's messages."""
        return _ALIAS.sub(lambda found: self._meanings.get(found[0], found[0]), text)

    def restore_all(self, texts: Iterable[str]) -> list[str]:
        return [self.restore(text) for text in texts]
