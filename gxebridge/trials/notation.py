"""Read a file's columns as numbers, settling whether 1.234 is about one or about a thousand."""

from collections.abc import Sequence

import numpy as np

from gxebridge.trials import words
from gxebridge.trials.grid import letters
from gxebridge.trials.table import Table, row_list
from gxebridge.trials.values import MARKS, SPREADSHEET_ERROR, Spellings, not_a_number

_USUAL = {",": ".", ";": ","}  # the decimal mark that goes with a separator


class _Column:
    def __init__(self, table: Table, name: str, missing: Sequence[str]) -> None:
        self.table = table
        self.name = name
        self.inverse, distinct = table.distinct(name)
        self.texts = table.grid.texts[distinct]
        self.declared = np.isin(self.texts, missing) if missing else np.zeros(len(distinct), dtype=bool)
        self.exact = np.where(self.declared, np.nan, table.grid.exact[distinct])
        self.stored = np.isfinite(self.exact)
        self.spellings = Spellings.of(np.where(self.stored | self.declared, "", self.texts).tolist())

    def rows(self, which: np.ndarray) -> np.ndarray:
        return self.table.grid.numbered(self.table.rows[which[self.inverse]])

    def fault(self, wrong: np.ndarray, mark: str) -> str:
        """The message on the first of the texts that are no numbers under that decimal mark."""
        first = np.argmax(wrong)
        rows = self.rows(wrong)
        place = f"row {rows[0]}"
        if self.table.grid.first_row:
            place = f"column {letters(self.table.columns[self.name])}, {place}"
        remedy = "Correct it, leave it blank for a lost plot, or declare it with --missing"
        if self.spellings.only("," if mark == "." else ".")[first]:
            remedy = f"The column is read with a decimal {MARKS[mark]}: correct it, or see --decimal"
        return not_a_number(self.name, place, self.texts[first], len(rows), remedy)

    def fitting_mark(self) -> str | None:
        """The decimal mark under which the ambiguous values are nearer in size to the column's plain ones."""
        values = self.spellings.values
        ambiguous = self.spellings.ambiguous
        plain = np.abs(np.where(self.stored, self.exact, values["."]))[~ambiguous]
        plain = plain[plain > 0]
        if not plain.size:
            return None
        return min(MARKS, key=lambda m: abs(np.log(np.median(np.abs(values[m][ambiguous])) / np.median(plain))))


def read_numbers(
    table: Table, names: Sequence[str], decimal: str | None, missing: Sequence[str], parts: Sequence[Table] = ()
) -> dict[str, np.ndarray]:
    """The columns that are all numbers. For each of the others, the reading gets the reason.

    `parts` are further columns of the file, each with rows of its own, such as one trait's among all observations.
    """
    reading = table.reading
    columns = [_Column(table, name, missing) for name in names]
    columns += [_Column(part, name, missing) for part in parts for name in part.columns]
    # Plot codes such as 1.2 say nothing about decimals.
    proven = {mark for c in columns if not words.kind_of(c.name) for mark in c.spellings.proven}
    numbers = {}
    used = set()
    for column in columns:
        name = column.name
        spellings = column.spellings
        mark = decimal or _mark(column, proven)
        if mark is None:
            continue
        values = spellings.values[mark]
        if decimal is None and len(spellings.proven) == 2 and not spellings.ambiguous.any():
            values = np.fmax(*spellings.values.values())
            rarer = min((column.rows(spellings.only(m)) for m in MARKS), key=len)
            reading.add("cells", f"{name!r} mixes decimal points and commas; both count. See {row_list(rarer)}.")
        wrong = spellings.wrong(values)
        if wrong.any():
            reading.problems[name] = column.fault(wrong, mark)
            continue
        values_of_texts = np.where(column.stored, column.exact, values)
        values_of_texts[np.isin(values_of_texts, _as_numbers(missing, mark))] = np.nan
        numbers[name] = values_of_texts[column.inverse]
        if spellings.only(mark).any() or spellings.ambiguous.any():
            used.add(mark)
        errors = np.isnan(values)
        errors[errors] = [
            bool(SPREADSHEET_ERROR.fullmatch(text)) and text[:3] != "#N/" for text in column.texts[errors]
        ]
        if errors.any():
            reading.add(
                "cells",
                f"{name!r} has spreadsheet errors such as {column.texts[np.argmax(errors)]} in "
                f"{row_list(column.rows(errors))}. They count as lost plots.",
            )
    reading.source += "".join(f"; decimal {MARKS[mark]}" for mark in sorted(used))
    return numbers


def _as_numbers(texts: Sequence[str], mark: str) -> np.ndarray:
    """So that -9 stands for -9.0 too. The user may write a decimal point where the file has commas."""
    values = Spellings.of(texts).values
    return np.where(np.isnan(values[mark]), np.fmax(*values.values()), values[mark])


def _mark(column: _Column, proven: set[str]) -> str | None:
    """A column's own numbers decide; failing that the other columns', their size, and the separator's custom."""
    spellings = column.spellings
    reading = column.table.reading
    if spellings.proven:
        return max(spellings.proven, key=lambda mark: len(column.rows(spellings.only(mark))))
    if not spellings.ambiguous.any():
        return "."
    text = spellings.texts[int(np.argmax(spellings.ambiguous))]
    written = "," if "," in text else "."
    separator = column.table.grid.separator
    usual = next(iter(proven)) if len(proven) == 1 else _USUAL.get(separator or "")
    fitting = column.fitting_mark()
    if fitting is None and len(proven) != 1:
        mark = written if (usual or ".") == written else None
    else:
        mark = fitting or usual if fitting in (usual, None) or usual is None or fitting == written else None
    if mark is None:
        reading.ambiguous.append(column.name)
        reading.problems[column.name] = (
            f"In the column {column.name!r}, {text!r} (row {column.rows(spellings.ambiguous)[0]}) could have a "
            f"decimal {MARKS[written]} or a thousands mark. Say which the file has: --decimal point or --decimal comma."
        )
    elif mark != written or (usual, written) != (".", "."):
        value = spellings.values[mark][np.argmax(spellings.ambiguous)]
        other = MARKS["," if mark == "." else "."]
        reading.add("layout", f"In {column.name!r}, {text!r} is read as {value:g}. If not, add --decimal {other}.")
    return mark
