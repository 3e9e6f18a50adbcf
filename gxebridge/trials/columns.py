"""A table's columns seen as labels: how many levels they have, and which lie within which."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gxebridge.support.labels import label
from gxebridge.trials import words
from gxebridge.trials.grid import MARK, NUMBER, TEXT, kinds_of
from gxebridge.trials.roles import ColumnName
from gxebridge.trials.table import Table
from gxebridge.trials.values import Spellings

_FRACTION = re.compile(r"[.,]0*[1-9]")
_CODE_YEAR_OR_RATE = re.compile(r"\d{0,2}|(19|20)\d\d|\d+0")


@dataclass(frozen=True, eq=False)
class Coded:
    codes: np.ndarray  # by row: its index into `texts`
    texts: np.ndarray  # the column's distinct cells; a blank one is ""

    @cached_property
    def kinds(self) -> np.ndarray:
        return kinds_of(self.texts)


def _of_table(table: Table, name: str) -> Coded:
    codes, distinct = table.distinct(name)
    return Coded(codes, table.grid.texts[distinct])


def _of_series(column: pd.Series) -> Coded:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # cells that are lists or dicts
        codes, distinct = pd.factorize(column.astype(str))
    spelt = np.array([*(label(cell).strip() for cell in distinct.tolist()), ""], dtype=object)  # a missing cell has -1
    codes, texts = pd.factorize(spelt[codes])
    return Coded(codes, texts)


class Columns:
    """The same questions can be put to a sheet and to a DataFrame. A column is coded when it is first asked about."""

    def __init__(self, source: Table | pd.DataFrame) -> None:
        self._source = source
        self._coded: dict[ColumnName, Coded] = {}
        self.rows = len(source.rows) if isinstance(source, Table) else len(source)
        times = Counter(iter(source.columns))
        self.names: list[ColumnName] = [name for name in source.columns if times[name] == 1]

    def coded(self, name: ColumnName) -> Coded:
        if name not in self._coded:
            source = self._source
            self._coded[name] = _of_table(source, str(name)) if isinstance(source, Table) else _of_series(source[name])
        return self._coded[name]

    def of_kind(self, *kinds: str) -> list[ColumnName]:
        """The columns with headers of those kinds."""
        return [name for name in self.names if words.kind_of(name) in kinds]

    def groups(self, *names: ColumnName) -> np.ndarray:
        """For each row, a number from 0 for its combination of the columns' cells."""
        key = np.zeros(self.rows, dtype=np.int64)
        for name in names:
            coded = self.coded(name)
            key = pd.factorize(key * len(coded.texts) + coded.codes)[0]
        return key

    def levels(self, *names: ColumnName) -> int:
        return int(self.groups(*names).max(initial=-1)) + 1

    def splits(self, name: ColumnName, others: Iterable[ColumnName]) -> bool:
        """Whether the column changes within some combination of the others."""
        others = list(others)
        return self.levels(*others, name) > self.levels(*others)

    def blank(self, name: ColumnName) -> np.ndarray:
        coded = self.coded(name)
        return (coded.texts == "")[coded.codes]

    def lacking(self, name: ColumnName) -> np.ndarray:
        """Which cells are blank, or a mark such as NA."""
        coded = self.coded(name)
        return (coded.kinds <= MARK)[coded.codes]

    def numbers(self, name: ColumnName) -> np.ndarray:
        """Good enough to compare rows by: NaN for text, and 1.234 as the smaller of its two readings."""
        coded = self.coded(name)
        return np.fmin(*Spellings.of(coded.texts.tolist()).values.values())[coded.codes]

    def comes_in_stretches(self, *names: ColumnName) -> bool:
        """Whether the rows of each combination follow each other, as those of a field do and those of a score don't."""
        return int(np.count_nonzero(np.diff(self.groups(*names)))) < self.levels(*names)

    def crossing(self, name: ColumnName, others: Sequence[ColumnName], within: Sequence[ColumnName] = ()) -> float:
        """The share that occurs of all the pairs of its labels and the others', within each level of `within`."""
        outer = self.groups(*within)
        labels, other_labels = (pd.Series(self.groups(*side)).groupby(outer).nunique() for side in ([name], others))
        return self.levels(*within, name, *others) / float((labels * other_labels).sum())

    def is_numeric(self, name: ColumnName) -> bool:
        coded = self.coded(name)
        counts = np.bincount(coded.kinds[coded.codes], minlength=4)
        return bool(counts[NUMBER] and counts[NUMBER] >= counts[TEXT])

    def is_factor(self, name: ColumnName) -> bool:
        """A column called Harvest or Nitrogen, or a check called Local, may hold measurements."""
        if not self.is_numeric(name):
            return True
        coded = self.coded(name)
        fractions = sum(_FRACTION.search(text) is not None for text in coded.texts)
        if 2 * fractions > len(coded.texts):
            times = np.bincount(coded.codes)
            return bool(times.min() >= max(3, times.max() / 2))
        return 3 * len(coded.texts) <= self.rows or all(map(_CODE_YEAR_OR_RATE.fullmatch, coded.texts))
