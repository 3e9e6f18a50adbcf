"""Text files: their encoding, and what separates their cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from gxebridge._files import PathLike
from gxebridge.errors import InputError, listing
from gxebridge.trials import words
from gxebridge.trials.exports import brapi_grid
from gxebridge.trials.grid import Grid, grid_of

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_WIDE_GAPS = "  "  # columns lined up with spaces, whose labels hold single ones
_NAMES = {mark: f"{name}s" for name, mark in SEPARATORS.items()} | {_WIDE_GAPS: "runs of spaces"}
_MARKED = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_WESTERN = ("Windows-1252", "MacRoman", "CP850")
_ACCENTED = "áàâãäåçéèêëíîïñóôõöøúüß"
_PLAUSIBLE = re.compile(rf"[{_ACCENTED}ºª°²µ×–’\xa0]|(?<![a-z])[{_ACCENTED[:-1].upper()}]")
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<=[;|\s])[-+]?[\d.]+,\d+(?=[;|\s]|$)|^[-+]?[\d.]+,\d+(?=[;|\s])")


def text_grid(content: bytes, path: PathLike, encoding: str | None, separator: str | None) -> Grid:
    text, encoding = _decoded(content, path, encoding)
    sample = [line.rstrip("\n") for line in islice(filter(str.strip, io.StringIO(text, newline=None)), 500)]
    head = "\n".join(sample)
    if re.match(r"\s*<(!doctype|html|\?xml|table|meta)", head, re.IGNORECASE):
        raise InputError(f"{path} is a web page or XML, whatever its name. Open it and save it as xlsx or CSV.")
    if len(re.findall(r"[\x01-\x08\x0e-\x19]", head)) > 2 + len(head) / 100:
        raise InputError(f"{path} is not text, a workbook or R data. Save the trial as xlsx or CSV.")
    if re.match(r'\s*\{\s*"', head):
        return brapi_grid(text, path)
    if separator is None:
        stated = re.match(r'\ufeff?"?sep=([,;|\t])', head)
        separator = stated[1] if stated else _separator(sample)
    elif (separator := SEPARATORS.get(separator, separator)) not in SEPARATORS.values():
        raise InputError(f"--separator must be one of {listing(SEPARATORS)}, not {separator!r}.")
    rows = _rows(text, separator, path)
    if separator in " \t" and _has_row_names(sample, separator):
        rows = (["", *row] if number == 0 else row for number, row in enumerate(rows))
    return grid_of(rows, path, f"text in {encoding}, separated by {_NAMES[separator]}", separator)


def _decoded(content: bytes, path: PathLike, encoding: str | None) -> tuple[str, str]:
    encoding = encoding or next((name for mark, name in _MARKED if content.startswith(mark)), None)
    if encoding is None and (even := content[:2000:2].count(0)) + (odd := content[1:2000:2].count(0)) > 0:
        half = min(len(content), 2000) / 2
        if max(even, odd) > half / 2 and min(even, odd) < half / 10:
            encoding = "UTF-16-BE" if even > odd else "UTF-16-LE"
    try:
        return content.decode(encoding or "UTF-8").removeprefix("\ufeff"), encoding or "UTF-8"
    except (LookupError, ValueError) as error:
        if encoding is not None:
            raise InputError(f"{path} can't be read as {encoding}: {error}. Name another --encoding.") from error
    found = b" ".join(dict.fromkeys(re.findall(rb"[\w\x80-\xff]+", content[:2_000_000])))
    scores = {name: len(_PLAUSIBLE.findall(found.decode(name, "replace"))) for name in _WESTERN}
    encoding = max(scores, key=scores.__getitem__)
    # Western words have an accent or two. Longer runs of high bytes are another script.
    if re.search(rb"[\x80-\xff]{4}", found):
        import charset_normalizer

        if best := charset_normalizer.from_bytes(content).best():
            return str(best), best.encoding
    # Rows pasted in from a UTF-8 file must not turn one genotype into two.
    text = re.sub(
        "[\udc80-\udcff]",
        lambda byte: byte[0].encode(errors="surrogateescape").decode(encoding, "replace"),
        content.decode("utf-8-sig", "surrogateescape"),
    )
    return text, encoding


def _separator(sample: list[str]) -> str:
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
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == _WIDE_GAPS:
        lines, separator = (re.sub(r"\s{2,}", "\t", line.strip()) + "\n" for line in lines), "\t"
    elif separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = line = 0
    try:
        for row in reader:
            # A cell may hold a line break, but not a whole row: that is a stray quotation mark at work.
            spans = reader.line_num > line + 1 or (row and row[-1].endswith("\n"))
            if spans and any("\n" in cell and cell.count(separator) >= max(len(row) - 2, 1) for cell in row):
                raise csv.Error("a quotation mark opens a cell that runs over the following rows")
            number, line = number + 1, reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"Row {number + 1} of {path} can't be read: {error}. Check that its quotation marks pair up."
        ) from error
