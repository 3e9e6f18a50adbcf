"""A table within a sheet, and the record of how it was read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, missing_column
from gxebridge.support.labels import label
from gxebridge.trials import words
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.grid import NUMBER, TEXT, Grid


@dataclass
class Reading:
    """How a table was understood."""

    file: str
    accepted: tuple[str, ...] = ()  # the kinds of finding of which the user says that the data are as meant
    source: str = ""
    findings: list[Finding] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)  # roles
    design_stated: bool = True  # or else it rests on the headers, and the data must bear it out
    positions: dict[str, int] = field(default_factory=dict)  # of the columns in the file, from 0
    aliases: dict[str, str] = field(default_factory=dict)  # the columns that lost their names in the file
    parts: dict[str, Any] = field(default_factory=dict)  # the columns made from another's labels, and that other
    problems: dict[Any, str] = field(default_factory=dict)  # why a column can't serve as a trait
    ambiguous: list[str] = field(default_factory=list)  # the columns whose problem is their decimal mark

    def add(self, kind: str, text: str, *traits: str) -> None:
        self.findings.append(self.judged(Finding(kind, text, traits)))

    def judged(self, finding: Finding) -> Finding:
        return replace(finding, accepted=finding.kind in self.accepted)

    def mends(self, kind: str, text: str, *traits: str) -> bool:
        """Whether to make the change that the text describes, which is then recorded."""
        if kind not in self.accepted:
            self.add(kind, text, *traits)
        return kind not in self.accepted


@dataclass(eq=False)
class Table:
    grid: Grid
    reading: Reading
    header: int | None  # positions in the grid, like `rows` and `columns`
    rows: np.ndarray
    columns: dict[str, int]
    tiers: dict[str, tuple[str, str]] = field(default_factory=dict)  # the two parts of a name from two header rows

    def codes(self, name: str) -> np.ndarray:
        return self.grid.codes[self.rows, self.columns[name]]

    def kinds(self, name: str) -> np.ndarray:
        return self.grid.kinds[self.codes(name)]

    def distinct(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Each row's index into the column's distinct codes, and those codes."""
        return pd.factorize(self.codes(name))

    def is_numeric(self, name: str) -> bool:
        counts = np.bincount(self.kinds(name), minlength=4)
        return bool(counts[NUMBER] and counts[NUMBER] >= counts[TEXT])

    def groups(self, names: Iterable[str]) -> np.ndarray:
        """A number from 0 for each combination of the columns' cells."""
        key = np.zeros(len(self.rows), dtype=np.int64)
        for name in names:
            key = pd.factorize(key * len(self.grid.texts) + self.codes(name))[0]
        return key

    def levels(self, *names: str) -> int:
        return int(self.groups(names).max()) + 1

    def text(self, name: str) -> pd.Series:
        index = pd.Index(self.grid.numbered(self.rows), name="row")
        return pd.Series(self.grid.texts[self.codes(name)], index, name=name, dtype=str)

    def leave_out(self, unwanted: np.ndarray, what: str, *, kind: str = "layout") -> None:
        """Drop rows, and say which they were and how they begin."""
        if unwanted.any():
            self.reading.add(kind, f"Left out as {what}: {self.quoted(self.rows[unwanted])}.")
            self.rows = self.rows[~unwanted]

    def quoted(self, rows: np.ndarray) -> str:
        first = " ".join(filter(None, self.grid.row(rows[0])))
        return f"{row_list(self.grid.numbered(rows))} ({first if len(first) < 50 else first[:48] + '…'!r})"


def row_list(numbers: Any) -> str:
    """The first few rows, and a count of the rest."""
    shown = ", ".join(map(label, numbers[:8]))
    if len(numbers) > 8:
        return f"{len(numbers):,} rows: {shown}, …"
    return f"rows {shown}" if len(numbers) > 1 else f"row {shown}"


def find_column(name: object, columns: Collection[Any], positions: dict[str, int], purpose: str) -> Any:
    """The column meant by a name as typed, by one without its case, accents, units or ontology, or by position."""
    wanted = words.fold(str(name))
    tests = (
        lambda column: column == name,
        lambda column: words.fold(str(column)) == wanted,
        lambda column: words.bare(str(column)) == wanted,
        lambda column: wanted in words.short_names(str(column)),
        lambda column: column in positions and str(positions[column] + 1) == wanted,
    )
    for test in tests:
        matches = list(filter(test, columns))
        if len(matches) == 1:
            return matches[0]
        if matches:
            remedy = "Rename all but one" if len(set(matches)) == 1 else f"Choose one of {listing(matches)}"
            raise InputError(f"{len(matches)} columns are named {name!r} ({purpose}). {remedy}.")
    raise missing_column(name, purpose, columns)
