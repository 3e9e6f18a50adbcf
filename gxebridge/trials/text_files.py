"""Tables in text: what separates their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gxebridge.errors import InputError, listing
from gxebridge.formats.decoding import Decoded
from gxebridge.support.files import PathLike
from gxebridge.trials import words
from gxebridge.trials.grid import Grid, grid_of

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_WIDE_GAPS = "  "  # columns lined up with spaces, whose labels hold single ones
_NAMES = {mark: f"{name}s" for name, mark in SEPARATORS.items()} | {_WIDE_GAPS: "runs of spaces"}
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 10_000_000
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<=[;|\s])[-+]?[\d.]+,\d+(?=[;|\s]|$)|^[-+]?[\d.]+,\d+(?=[;|\s])")


def text_grid(decoded: Decoded, path: PathLike, separator: str | None) -> Grid:
    text = decoded.text
    sample = _sample(text)
    head = "\n".join(sample)
    if re.match(r"\s*<(!doctype|html|\?xml|table|meta)", head, re.IGNORECASE):
        raise InputError(f"{path} is a web page or XML, whatever its name. Open it and save it as xlsx or CSV.")
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", head)) > 2 + len(head) / 100:
        raise InputError(f"{path} is not text, a workbook or R data. Save the trial as xlsx or CSV.")
    mark = separator_of(text) if separator is None else _named_separator(separator)
    rows = rows_of(text, mark, path)
    return grid_of(rows, path, f"text in {decoded.encoding}, separated by {_NAMES[mark]}", mark)


def separator_of(text: str) -> str:
    """The mark that Excel's first line states, or else the one that the lines suggest."""
    stated = re.match(r'\s*"?sep=([,;|\t])', text)
    return stated[1] if stated else _likeliest_separator(_sample(text))


def rows_of(text: str, separator: str, path: PathLike) -> Iterator[list[str]]:
    """Each row's cells. R's column of row names gets a blank header."""
    rows = _rows(text, separator, path)
    if separator in (" ", "\t") and _has_row_names(_sample(text), separator):
        yield ["", *next(rows)]
    yield from rows


def _sample(text: str) -> list[str]:
    """The first lines that are not blank."""
    lines = filter(str.strip, io.StringIO(text[:_SAMPLE_CHARACTERS], newline=None))
    sample = [line.rstrip("\n") for line in islice(lines, _SAMPLE_LINES + 1)]
    return sample[:-1] if len(text) > _SAMPLE_CHARACTERS and len(sample) > 1 else sample  # the last may be cut


def _named_separator(name: str) -> str:
    mark = SEPARATORS.get(name, name)
    if mark not in SEPARATORS.values():
        raise InputError(f"--separator must be one of {listing(SEPARATORS)}, not {name!r}.")
    return mark


def _likeliest_separator(sample: list[str]) -> str:
    """The mark that most lines have. A comma inside a number that other marks delimit is a decimal comma."""
    lines = [_DECIMAL_COMMA.sub("0", _QUOTED.sub("x", line[:5000])) for line in sample]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    mark = max(counts, key=counts.__getitem__)

    def regular(pattern: str) -> int:
        widths = Counter(len(re.split(pattern, line.strip(" "))) for line in lines)
        return max((times for width, times in widths.items() if width > 1), default=0)

    def roles(mark: str | None) -> int:
        return max(sum(map(words.names_a_role, line.split(mark))) for line in lines[:20])

    spaced = regular(r"\s+")
    if mark == "\t" and spaced == len(lines) > regular("\t"):
        return " "  # tabs that only line the columns up
    if counts[mark] >= spaced or (2 * counts[mark] > len(lines) and roles(mark) >= roles(None)):
        return mark if counts[mark] else ","
    return _WIDE_GAPS if regular(r"\s{2,}|\t") > spaced else " "


def _has_row_names(sample: list[str], separator: str) -> bool:
    """R's write.table gives its column of row numbers no header."""
    header, *rows = [_QUOTED.sub("x", line).split(separator.strip(" ") or None) for line in sample] or [[]]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    # Unquoted, they could be plot numbers followed by labels that each hold a space.
    plot_numbers = bool(words.kind_of(header[0])) and not words.names_a_role(header[0])
    return all(line.startswith('"') for line in sample) or (
        not plot_numbers and all(row[0] == str(i) for i, row in enumerate(rows, start=1))
    )


def _rows(text: str, separator: str, path: PathLike) -> Iterator[list[str]]:
    # StringIO would hold four bytes for each character.
    content = io.BytesIO(text.encode(errors="surrogatepass"))
    lines: Iterator[str] = io.TextIOWrapper(content, "utf-8", "surrogatepass", newline=None)
    if separator == _WIDE_GAPS:
        lines = (re.sub(r"\s{2,}", "\t", line.strip()) + "\n" for line in lines)
        separator = "\t"
    elif separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 0
    line = 0
    try:
        for row in reader:
            # A cell may hold a line break, but not a whole row: that is a stray quotation mark at work.
            spans = reader.line_num > line + 1 or (row and row[-1].endswith("\n"))
            if spans and any("\n" in cell and cell.count(separator) >= max(len(row) - 2, 1) for cell in row):
                raise csv.Error("a quotation mark opens a cell that runs over the following rows")
            number += 1
            line = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"Row {number + 1} of {path} can't be read: {error}. Check that its quotation marks pair up."
        ) from error
