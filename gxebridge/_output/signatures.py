"""Know gxebridge's files by their content: single files, and folders with no record, like the first release's."""

import csv
import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gxebridge._output.record import Record, digest, lies_within

ANALYSIS, BATCH, EVIDENCE = "an analysis", "a batch", "a crosscheck or calibration"
_PAGE_HEAD = re.compile(
    rb"""<!DOCTYPE html>.{0,300}content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">\n"""
    rb"""<link rel="icon" href="data:,">\n<title>""",
    re.DOTALL,
)
_SIGNATURE = "<!-- gxebridge sha256:{} -->\n"
_INDEX_HEADER = b"trial,traits,status,folder,message,warnings,crosscheck,error\n"
_EVIDENCE_HEADERS = {
    "tables/crosscheck.csv": b"parameter,difference,bound,verdict,aspect,ess\n",
    "tables/differences.csv": b"parameter,location,spread,tails,correlation,partner,differs\n",
    "tables/calibration.csv": b"parameter,bias,spread,bound,p,verdict\n",
}
# What reading a file of someone else's may raise.
_NOT_OURS = (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error, zipfile.BadZipFile)


def signed(page: str) -> str:
    """A web page with a last line by which it is known again, unless someone has edited it."""
    return page + _SIGNATURE.format(hashlib.sha256(page.encode()).hexdigest())


def speaks_for_itself(path: Path) -> bool:
    """Whether a file is one of gxebridge's pages or `.gxe` files, or holds nothing that could be lost."""
    return any(_passes(test, path) for test in (_is_void, _is_page, _is_gxe))


def _passes(test: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return test(*arguments)
    except _NOT_OURS:
        return None


def _is_void(path: Path) -> bool:
    """Empty, or all zeros, as a power cut can leave a file."""
    with path.open("rb") as file:
        return not any(chunk.strip(b"\0") for chunk in iter(lambda: file.read(1 << 16), b""))


def _is_page(path: Path) -> bool:
    if not _starts_with(path, b"<!DOCTYPE html>"):
        return False
    content = path.read_bytes()
    page, opening, _ = content.rpartition(_SIGNATURE.partition("{")[0].encode())
    return signed(page.decode()).encode() == content if opening else _PAGE_HEAD.match(content) is not None


def _is_gxe(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))["format"] == "gxe"


def _starts_with(path: Path, opening: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)) == opening


def inferred_record(folder: Path) -> Record:
    """What gxebridge wrote in a folder that has no record."""
    for holds, finder in ((BATCH, _batch), (ANALYSIS, _job), (ANALYSIS, _analysis), (EVIDENCE, _evidence)):
        names = _passes(finder, folder)
        if names:
            return Record(holds, {name: digest(folder / name) for name in names})
    return Record()


def _batch(folder: Path) -> list[str]:
    if not {"seed"} <= json.loads((folder / "batch.json").read_bytes()).keys() <= {"seed", "folders"}:
        return []
    index = ["index.csv"] if _passes(_starts_with, folder / "index.csv", _INDEX_HEADER) else []
    lock = [".batch.lock"] if _passes(_is_void, folder / ".batch.lock") else []
    return ["batch.json", *index, *lock, *_page(folder, "index.html")]


def _job(folder: Path) -> list[str]:
    """Its result vouches for its files or, if that is damaged, their sizes do."""
    job = json.loads((folder / "job.json").read_bytes())
    if not {"key", "record"} <= job.keys():
        return []
    sizes = {name: size for name, size in job.get("files", {}).items() if lies_within(name)}
    of_their_size = [name for name, size in sizes.items() if _passes(_size, folder / name) == size]
    return ["job.json", *(_passes(_analysis, folder) or of_their_size)]


def _size(path: Path) -> int:
    return path.stat().st_size


def _analysis(folder: Path) -> list[str]:
    """The files that say just what `result.gxe` does."""
    with zipfile.ZipFile(folder / "result.gxe") as archive:
        content = json.loads(archive.read("manifest.json"))["content"]
        tables = {name: json.loads(archive.read(entry["$member"])) for name, entry in content["tables"]}
    names = ["result.gxe", *_page(folder, "report.html")]
    if _passes(Path.read_bytes, folder / "analysis.R") == content["script"].encode():
        names.append("analysis.R")
    if _passes(_is_workbook_of, folder / "tables.xlsx", list(tables)):
        names.append("tables.xlsx")
    as_csv = {f"tables/{name}.csv": table for name, table in tables.items() if lies_within(name)}
    return names + [name for name, table in as_csv.items() if _passes(_is_csv_of, folder / name, table)]


def _evidence(folder: Path) -> list[str]:
    names = [name for name, header in _EVIDENCE_HEADERS.items() if _passes(_starts_with, folder / name, header)]
    if "tables/calibration.csv" in names and (folder / "tables/ranks.csv").is_file():
        names.append("tables/ranks.csv")
    return names and names + _page(folder, "report.html")


def _page(folder: Path, name: str) -> list[str]:
    return [name] if _passes(_is_page, folder / name) else []


def _is_workbook_of(path: Path, tables: list[str]) -> bool:
    """XlsxWriter poses as Excel 2007. A program that saves the workbook again writes its own version."""
    with zipfile.ZipFile(path) as archive:
        about = archive.read("docProps/app.xml").decode()
    sheets = re.findall("<vt:lpstr>(.*?)</vt:lpstr>", about)[1:]
    return "<AppVersion>12.0000</AppVersion>" in about and sheets == [*tables, "notes"]


def _is_csv_of(path: Path, table: dict[str, Any]) -> bool:
    header, *rows = csv.reader(io.StringIO(path.read_bytes().decode(), newline=""))
    columns = table["columns"]
    stored = zip(*map(_cells, columns), strict=True)
    return header == [column["name"] for column in columns] and rows == list(map(list, stored))


def _cells(column: dict[str, Any]) -> list[str]:
    """A stored column, spelt as in a CSV file."""
    values = column["values"]
    if column["type"] == "category":
        values = [column["levels"][code] if code >= 0 else None for code in values]
    return ["" if value is None else str(value) for value in values]
