"""Draws in text files: CSV, CmdStan's CSV and the CODA files of JAGS and BUGS."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, warn
from gxebridge.formats import limits
from gxebridge.formats.decoding import decode
from gxebridge.support.labels import NUMBER
from gxebridge.trials.text_files import rows_of, separator_of

_INDEX_LINE = re.compile(r"(.*\S)\s+([0-9]+)\s+([0-9]+)\s*")
_STAN_ELEMENT = re.compile(r"(\w+)\.([0-9.]+)")
Lines = list[tuple[int, str]]


def read_text(path: Path, wanted: str) -> str:
    """With plain new lines. `wanted` says what the file should have been, if it is not text."""
    content = limits.file_bytes(path)
    try:
        decoded = decode(content, path)
    except InputError as error:
        raise InputError(f"{path} is not {wanted}.") from error
    if "\0" in decoded.text:
        raise InputError(f"{path} is not {wanted}.")
    if decoded.is_a_guess:
        in_doubt = dict.fromkeys(word for word in re.findall(r'[^\s,;"]+', decoded.text) if not word.isascii())
        warn(
            f"{path} is not Unicode, and was read as {decoded.encoding}. Check the words that rest on that guess: "
            f"{listing(in_doubt)}. Save the file in UTF-8 to settle them."
        )
    return re.sub(r"\r\n?", "\n", decoded.text)


def read_lines(path: Path) -> Lines:
    """The lines that are not blank, each with its number."""
    text = read_text(path, "a file of draws. Give CSV, CODA, netCDF (.nc), .rds or .gxe")
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines


def read_csv(path: Path, lines: Lines) -> pd.DataFrame:
    comments = [(number, line) for number, line in lines if line.startswith("#")]
    lines = [(number, line) for number, line in lines if not line.startswith("#")]
    if len(lines) < 2:
        raise InputError(f"{path} has no draws. It needs a row of names, then a row per draw.")
    text = "\n".join(line for _, line in lines)
    separator = separator_of(text)
    names, *rows = rows_of(text, separator, path)
    if all(NUMBER.fullmatch(name) for name in names) and not all(name.isdigit() for name in names):
        raise InputError(f"{path} starts with numbers. Add a first row with the parameters' names.")
    if all(len(row) == len(names) + 1 for row in rows) and rows[0][0] == "1":  # R's write.table, with any separator
        names = ["", *names]
    for (number, _), row in zip(lines[1:], rows, strict=False):
        if len(row) != len(names):
            raise InputError(
                f"In {path}, line {number} has {len(row)} values for {len(names)} names. If the sampler was cut "
                "short, remove that line."
            )
    numbers = [number for number, _ in lines[1:]]
    cells = zip(names, zip(*rows, strict=True), strict=True)
    columns = [(name, _floats(column, numbers, separator == ";", path, name)) for name, column in cells if name]
    table = pd.DataFrame(np.transpose([values for _, values in columns]), numbers, [name for name, _ in columns])
    return _from_cmdstan(path, table, comments) if "lp__" in names and comments else table


def _floats(cells: tuple[str, ...], lines: list[int], decimal_comma: bool, path: Path, name: str) -> np.ndarray:
    values = np.empty(len(cells))
    for i, cell in enumerate(cells):
        try:
            values[i] = float(cell.replace(",", ".") if decimal_comma else cell)
        except ValueError:
            values[i] = np.nan
    wrong = np.flatnonzero(~np.isfinite(values))
    if len(wrong) and not name.endswith("__"):
        raise InputError(
            f"In {path}, line {lines[wrong[0]]}, {name!r} is {cells[wrong[0]]!r}. Every draw must be a finite number, "
            "with a column per parameter."
        )
    return values


def _from_cmdstan(path: Path, table: pd.DataFrame, comments: Lines) -> pd.DataFrame:
    header = "\n".join(line for _, line in comments)
    if re.search(r"save_warmup *= *(1|true)", header):
        ends = [number for number, line in comments if "Adaptation terminated" in line]
        if not ends:
            raise InputError(f"{path} holds warm-up draws, and no mark of their end. Sample with save_warmup=0.")
        table = table[table.index > ends[0]]
    return table.rename(columns=_with_brackets)


def _with_brackets(name: str) -> str:
    """CmdStan's theta.1.2 is theta[1,2]."""
    element = _STAN_ELEMENT.fullmatch(name)
    return f"{element[1]}[{element[2].replace('.', ',')}]" if element else name


def is_coda_index(lines: Lines) -> bool:
    return all(_INDEX_LINE.fullmatch(line) and not NUMBER.match(line.strip()) for _, line in lines)


def is_coda_chain(lines: Lines) -> bool:
    cells = lines[0][1].split()
    return len(cells) == 2 and cells[0].isdigit() and bool(NUMBER.fullmatch(cells[1]))


def coda_index_of(chain: Path) -> Path:
    """CODAchain1.txt and coda1.txt go with CODAindex.txt and codaIndex.txt, and run1.out with run.ind."""
    stem = re.sub(r"(?i)(chain)?[0-9]*$", "", chain.stem).lower()
    wanted = (f"{stem}index{chain.suffix}".lower(), f"{chain.stem.lower()}.ind", f"{stem}.ind")
    indexes = [path for path in chain.parent.iterdir() if path.name.lower() in wanted]
    if not indexes:
        raise InputError(f"{chain} looks like a CODA chain, but no index file such as CODAindex.txt is beside it.")
    return indexes[0]


def coda_chains_of(index: Path) -> list[Path]:
    stem = re.escape(re.sub(r"(?i)index$", "", index.stem))
    pattern = re.compile(rf"{stem}((chain)?[0-9]+\.txt|[0-9]*\.out)", re.IGNORECASE)
    chains = sorted(path for path in index.parent.iterdir() if pattern.fullmatch(path.name))
    if not chains:
        raise InputError(f"{index} looks like a CODA index, but no chain such as CODAchain1.txt is beside it.")
    return chains


def read_coda(index: Path, chain: Path) -> pd.DataFrame:
    lines = read_lines(chain)
    columns = {}
    for number, line in read_lines(index):
        entry = _INDEX_LINE.fullmatch(line)
        if not entry:
            raise InputError(f"In {index}, line {number} must hold a name, and its first and last line in the chain.")
        name = entry[1].strip()
        first, last = map(int, entry.group(2, 3))
        if not 1 <= first <= last <= len(lines):
            raise InputError(f"{index} puts {name!r} in lines {first} to {last}, but {chain} has {len(lines)} lines.")
        own = lines[first - 1 : last]
        cells = tuple(" ".join(text.split()[1:]) for _, text in own)
        columns[name] = _floats(cells, [number for number, _ in own], False, chain, name)
    lengths = {len(values) for values in columns.values()}
    if len(lengths) > 1:
        raise InputError(f"In {index}, parameters have {listing(lengths, quote=False)} draws. Monitor all alike.")
    return pd.DataFrame(columns)
