"""A file's or a DataFrame's cells, as they are needed for tables of many millions.

The file is unpacked, decoded and split as a trial's is. A trial's Grid would keep every distinct cell as text, and the
long decimals of a kinship or of imputed markers hardly ever recur.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from os import PathLike as OsPathLike
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.formats import limits
from gxebridge.formats.decoding import decode
from gxebridge.formats.rds import is_r_data
from gxebridge.support.files import PathLike
from gxebridge.support.labels import NUMBER, label
from gxebridge.support.output.csv_text import unescaped
from gxebridge.trials import workbooks
from gxebridge.trials.grid import Grid, tidy
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.rdata_files import r_sheets
from gxebridge.trials.text_files import rows_of, separator_of

Source: TypeAlias = pd.DataFrame | PathLike
MOST_BYTES = 2_000_000_000  # of a table, once it is unpacked
BLANK = 0  # the code of an empty cell
_UNKNOWN = -1
_CELLS_AT_ONCE = 1_000_000
_CELLS_IN_CACHE = 30_000
# Shorter ones are few, and larger ones may be names, as the clone 392797.22 is.
_LONG_DECIMAL = re.compile(r"-?[0-9][.,][0-9]{5,}(?:[eE][-+]?[0-9]+)?")
_SMALL_NUMBERS = range(-9, 10)
_Read = TypeVar("_Read")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Each cell is a code: the position of its text, or a negative one for a long decimal."""

    source: str  # what messages call it
    codes: np.ndarray  # rows × columns
    texts: list[str]
    numbers: np.ndarray  # by code, negative ones too; NaN for a text that is no number
    lengths: np.ndarray | None = None  # of a text file's rows, which can lose a cell
    is_frame: bool = False  # so its first row is a header
    guessed_encoding: str = ""

    def cells(self, codes: np.ndarray) -> list[str]:
        return [self.texts[code] if code >= 0 else label(self.numbers[code]) for code in codes.tolist()]

    def part(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The codes at these ascending positions. Where they have no gaps, nothing is copied."""
        if all(positions[-1] - positions[0] == len(positions) - 1 for positions in (rows, columns)):
            return self.codes[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return self.codes[np.ix_(rows, columns)]

    def by_code(self, of_text: Callable[[str], object], of_decimals: object, dtype: type) -> np.ndarray:
        """A table to look the codes up in."""
        table: np.ndarray = np.full(len(self.numbers), of_decimals, dtype)
        table[: len(self.texts)] = list(map(of_text, self.texts))
        return table

    def align_header(self, header: int, rows: np.ndarray) -> None:
        """R's write.table gives the column of names no header, so that every other header stands one too early."""
        width = np.flatnonzero(self.codes[header])[-1] + 1
        if width < self.codes.shape[1] and self.codes[header, :width].all():
            beyond = self.codes[rows, width:] != BLANK
            if 2 * beyond[:, 0].sum() > len(rows) and not beyond[:, 1:].any():
                self.codes[header] = np.roll(self.codes[header], 1)

    def check_lengths(self, header: int | None, rows: np.ndarray) -> None:
        """A row that has lost or gained a cell has its values under the wrong names."""
        if self.lengths is None or not len(rows):
            return
        usual = int(np.bincount(self.lengths[rows]).argmax())
        width = usual if header is None else int(np.flatnonzero(self.codes[header])[-1]) + 1
        is_short = self.lengths[rows] < max(width, usual)
        is_long = (self.codes[rows, max(width, usual) :] != BLANK).any(axis=1)
        if usual > width:  # an empty last column, whose separator some rows may lack
            is_short &= (self.lengths[rows] < width) | (self.codes[rows, width - 1] == BLANK)
        for row in rows[is_short | is_long][:1]:
            (name,) = self.cells(self.codes[row, :1])
            raise InputError(
                f"Row {row + 1} of {self.source} ({name!r}) has {self.lengths[row]:,} cells, and the table has "
                f"{width:,} columns, so its values may have shifted. Give it a cell in each, with NA where there is "
                "no value, and put quotation marks around a name that holds the separator."
            )


def look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`table[codes]`, without NumPy's copy of all the codes in 8 bytes each."""
    if abs(codes.strides[0]) < abs(codes.strides[1]):
        return look_up(table, codes.T).T  # in the order of the memory
    found = np.empty(codes.shape, table.dtype)
    step = max(_CELLS_IN_CACHE // max(codes.shape[1], 1), 1)
    for start in range(0, len(codes), step):
        table.take(codes[start : start + step], out=found[start : start + step], mode="wrap")
    return found


class _Vocabulary:
    """Gives each distinct cell its code."""

    def __init__(self) -> None:
        self._codes_as_written: dict[str, int] = {"": BLANK}
        self._codes: dict[str, int] = {"": BLANK}  # of tidy texts
        self._decimals: list[np.ndarray] = []
        self._count_of_decimals = 0

    def code_of(self, cell: str) -> int:
        code = self._codes.setdefault(tidy(unescaped(cell)), len(self._codes))
        self._codes_as_written[cell] = code
        return code

    def codes_of_texts(self, cells: Sequence[str]) -> np.ndarray:
        codes = np.fromiter(map(self._codes_as_written.get, cells, repeat(_UNKNOWN)), np.int32, len(cells))
        places = np.flatnonzero(codes == _UNKNOWN)
        unknown = list(map(cells.__getitem__, places.tolist()))
        is_decimal = np.fromiter(map(bool, map(_LONG_DECIMAL.fullmatch, unknown)), bool, len(unknown))
        decimals = " ".join(compress(unknown, is_decimal.tolist())).replace(",", ".")
        codes[places[is_decimal]] = self._codes_of_decimals(np.fromiter(map(float, decimals.split()), float))
        codes[places[~is_decimal]] = list(map(self.code_of, compress(unknown, (~is_decimal).tolist())))
        return codes

    def codes_of_numbers(self, values: np.ndarray) -> np.ndarray:
        small_codes = np.array([self.code_of(str(number)) for number in _SMALL_NUMBERS], np.int32)
        with np.errstate(invalid="ignore"):
            small = values.astype(np.int8).clip(_SMALL_NUMBERS[0], _SMALL_NUMBERS[-1])
        codes = small_codes[small - _SMALL_NUMBERS[0]]
        is_other = small != values
        others = values[is_other].astype(float)
        is_number = ~np.isnan(others)
        other_codes = np.full(len(others), BLANK, np.int32)
        other_codes[is_number] = self._codes_of_decimals(others[is_number])
        codes[is_other] = other_codes
        return codes

    def _codes_of_decimals(self, values: np.ndarray) -> np.ndarray:
        first = self._count_of_decimals + 1
        self._decimals.append(values)
        self._count_of_decimals += len(values)
        return -np.arange(first, first + len(values))

    def sheet(self, source: str, codes: np.ndarray) -> Sheet:
        texts = list(self._codes)
        backwards = [values[::-1] for values in reversed(self._decimals)]
        return Sheet(source, codes, texts, np.concatenate([list(map(_number, texts)), *backwards]))


def _number(text: str) -> float:
    """No dosage or kinship has a thousands mark, so a comma is a decimal one."""
    plain = unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-")
    return float(plain) if NUMBER.fullmatch(plain) else {"TRUE": 1, "FALSE": 0}.get(text.upper(), np.nan)


def _from_rows(rows: Iterable[Sequence[str]], source: str) -> Sheet:
    vocabulary = _Vocabulary()
    coded_rows = list(map(vocabulary.codes_of_texts, rows))
    lengths = np.array(list(map(len, coded_rows)), dtype=int)
    width = lengths.max(initial=0)
    if len(lengths) * width > 4 * lengths.sum() + limits.MOST_CELLS:
        raise InputError(f"Row {lengths.argmax() + 1} of {source} has {width:,} cells, far more than the others.")
    codes = np.zeros((len(lengths), width), np.int32)
    for row, coded in zip(codes, coded_rows, strict=True):
        row[: len(coded)] = coded
    return replace(vocabulary.sheet(source, codes), lengths=lengths)


def _from_grid(grid: Grid, source: str) -> Sheet:
    texts = grid.texts.tolist()
    return Sheet(source, grid.codes, texts, np.where(np.isnan(grid.exact), list(map(_number, texts)), grid.exact))


def _from_frame(frame: pd.DataFrame, source: str) -> Sheet:
    """With its index as the first column."""
    vocabulary = _Vocabulary()

    def codes_of_objects(cells: np.ndarray) -> np.ndarray:
        positions, distinct = pd.factorize(cells.ravel())
        distinct_codes = [*vocabulary.codes_of_texts(list(map(label, distinct))), BLANK]
        return np.array(distinct_codes)[positions].reshape(cells.shape)

    codes = np.empty((len(frame) + 1, frame.shape[1] + 1), np.int32, order="F")
    codes[0] = codes_of_objects(np.fromiter([frame.index.name, *frame.columns], object))
    codes[1:, 0] = codes_of_objects(np.fromiter(frame.index, object))
    is_numeric = np.array([kind.kind in "biuf" for kind in frame.dtypes], dtype=bool)
    step = max(_CELLS_AT_ONCE // max(len(frame), 1), 1)
    for start in range(0, frame.shape[1], step):
        columns = np.arange(start, min(start + step, frame.shape[1]))
        numeric, other = columns[is_numeric[columns]], columns[~is_numeric[columns]]
        codes[1:, numeric + 1] = vocabulary.codes_of_numbers(frame.iloc[:, numeric].to_numpy(float, na_value=np.nan))
        codes[1:, other + 1] = codes_of_objects(frame.iloc[:, other].to_numpy(object))
    return replace(vocabulary.sheet(source, codes), is_frame=True)


def name_of(path: PathLike) -> str:
    """Without its folder, as it goes into reports."""
    return Path(path).name.encode(errors="replace").decode()


def sheets_in(path: PathLike, separator: str | None = None) -> dict[str, Sheet]:
    """By their names. A text file has one."""
    content = limits.file_bytes(path, MOST_BYTES)
    source = name_of(path)
    if workbooks.is_workbook(content) or is_r_data(content):
        grids = r_sheets(content, path) if is_r_data(content) else workbooks.workbook_sheets(content, path)
        return {name: _without_margin(_from_grid(read(), source)) for name, read in grids.items()}
    decoded = decode(content, path)
    del content
    sheet = _from_rows(rows_of(decoded.text, separator or separator_of(decoded.text), path), source)
    return {"": replace(_without_margin(sheet), guessed_encoding=decoded.encoding if decoded.is_a_guess else "")}


def _without_margin(sheet: Sheet) -> Sheet:
    """A table need not start in the first column."""
    start = next((column for column, codes in enumerate(sheet.codes.T) if codes.any()), 0)
    lengths = None if sheet.lengths is None else np.maximum(sheet.lengths - start, 0)
    return replace(sheet, codes=sheet.codes[:, start:], lengths=lengths)


def read_from(source: Source, what: str, sheet_names: str, read: Callable[[Sheet], _Read], remarks: Remarks) -> _Read:
    """Read a DataFrame, or the one sheet of a file that holds `what`.

    Parameters
    ----------
    sheet_names
        A pattern for what such a sheet is usually called.
    """
    if isinstance(source, pd.DataFrame):
        return read(_from_frame(source, f"the {what}"))
    if not isinstance(source, str | OsPathLike):
        raise InputError(f"The {what} must be a file or a DataFrame, not {type(source).__name__}.")
    if not Path(source).exists():
        raise InputError(f"There is no file of {what} at {source}.")
    sheets = {name: sheet for name, sheet in sheets_in(source).items() if sheet.codes.any()}
    if not sheets:
        raise InputError(f"{name_of(source)} is empty.")
    so_called = [name for name in sheets if re.search(sheet_names, name, re.IGNORECASE)]
    by_size = sorted(so_called or sheets, key=lambda name: -sheets[name].codes.size)
    # Beside a table, a far smaller sheet is its legend or its notes.
    chosen = [name for name in by_size if 4 * sheets[name].codes.size > sheets[by_size[0]].codes.size]
    readings = {}
    errors = []
    for name in chosen:
        try:
            readings[name] = read(sheets[name])
        except InputError as error:
            errors.append(error)
    if len(readings) > 1:
        raise InputError(
            f"Each of the sheets {listing(readings)} of {name_of(source)} could hold the {what}. "
            "Save the one that is meant in a file of its own."
        )
    if not readings:
        raise errors[0]
    name, reading = readings.popitem()
    sheet = sheets[name]
    in_doubt = [text for text in sheet.texts if not text.isascii()] if sheet.guessed_encoding else []
    if in_doubt:
        remarks.warnings.append(
            f"{sheet.source} is not Unicode, and was read as {sheet.guessed_encoding}. Check the names that rest on "
            f"that guess: {listing(in_doubt)}. Save it in UTF-8 to settle them."
        )
    if len(sheets) > 1:
        remarks.notes.append(f"Of {sheet.source}, the sheet {name!r} was read for the {what}.")
    return reading
