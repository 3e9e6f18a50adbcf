"""The R code of a script, or of an R Markdown or Quarto document, with every line in its place.

Translating needs no R, and so has no knitr. Where a document asks more of knitr than to run its chunks, it is refused.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gxebridge.errors import InputError
from gxebridge.models.rsyntax import (
    COMPUTED,
    Call,
    Name,
    Node,
    deparse,
    parse_script,
    r_name,
    r_number,
    r_string,
    walk,
)
from gxebridge.validation.text_files import read_text

_DOCUMENT_SUFFIXES = (".rmd", ".qmd", ".rmarkdown")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"(?P<margin>[ \t>]*)(?P<fence>`{3,})\s*\{\s*(?P<engine>\w+)(?P<options>[ ,].*)?\}\s*")
_LABEL = re.compile(r"^[ ,]*[^=,]*(,|$)")
_INLINE_ASSIGNMENT = re.compile(r"`(?:r|\{r\}) [^`]*<-")
_ONLY_FOR_KNITR = ("child", "file", "code", "ref.label", "opts.label", "engine")

Options = dict[str, str]  # each value is R code


@dataclass(frozen=True)
class Source:
    code: str
    is_document: bool = False
    skipped: tuple[int, ...] = ()  # the lines at which chunks with eval=FALSE begin


@dataclass(frozen=True)
class _Chunk:
    line: int  # of its opening fence
    header: str
    lines: list[str]

    @property
    def label(self) -> str:
        found = _LABEL.match(self.header)
        return found[0].strip(" ,'\"") if found else ""


class _RCode(str):
    """What follows `!r` or `!expr` in YAML."""


class _Loader(yaml.SafeLoader):
    pass


for _tag in ("!r", "!expr"):
    _Loader.add_constructor(_tag, lambda loader, node: _RCode(node.value))
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _DOCUMENT_SUFFIXES


def read_script(path: Path) -> str:
    return read_text(path, "text. Give an R script, or an R Markdown or Quarto file")


def read_source(path: Path, *, all_chunks: bool = False) -> Source:
    """With `all_chunks`, a document's chunks count even where it says not to evaluate them."""
    text = read_script(path)
    if not is_document(path):
        return Source(text)
    lines = text.split("\n")
    code = [""] * (len(lines) + 1)
    front_matter = _FRONT_MATTER.match(text)
    settings = _yaml(front_matter[1], f"The header of {path.name}") if front_matter else {}
    if isinstance(settings.get("params"), dict):
        code[0] = f"params <- {_parameters(settings['params'])}"
    defaults = _as_options(settings.get("execute"))
    skipped = []
    chunks = list(_chunks(lines))
    _refuse_code_outside_chunks(lines, chunks, path.name)
    for chunk in chunks:
        options = defaults | _chunk_options(chunk, path.name)
        if all_chunks:
            options["eval"] = "TRUE"
        if options.get("eval") in ("FALSE", "F"):
            skipped.append(chunk.line)
            body = ["", *(f"# {line}" for line in chunk.lines), ""]
        else:
            body = _evaluated(chunk, options, path.name)
            defaults |= _knitr_settings(chunk, "opts_chunk")
        code[chunk.line - 1 : chunk.line - 1 + len(body)] = body
    return Source("\n".join(code), is_document=True, skipped=tuple(skipped))


def _chunks(lines: list[str]) -> Iterator[_Chunk]:
    """The R chunks. As in knitr, one that is never closed ends where the next begins."""
    openings = [_OPENING.fullmatch(line) for line in lines]
    position = 0
    while position < len(lines):
        opening = openings[position]
        position += 1
        if opening is None:
            continue
        start = position
        while position < len(lines) and not lines[position].lstrip(" \t>").startswith(opening["fence"]):
            position += 1
        if opening["engine"].lower() == "r":
            margin = opening["margin"]
            body = [line.removeprefix(margin).removeprefix(margin.strip()) for line in lines[start:position]]
            yield _Chunk(start, opening["options"] or "", body)


def _refuse_code_outside_chunks(lines: list[str], chunks: list[_Chunk], name: str) -> None:
    for number, line in enumerate(lines, 1):
        if _INLINE_ASSIGNMENT.search(line):
            raise _needs_knitr(name, number, "inline code makes an assignment")
    labels = [chunk.label for chunk in chunks]
    for chunk in chunks:
        if chunk.label and labels.count(chunk.label) > 1 and not "".join(chunk.lines).strip():
            raise _needs_knitr(name, chunk.line, f"the chunk takes its code from another, {chunk.label!r}")


def _needs_knitr(name: str, line: int, cause: str) -> InputError:
    return InputError(
        f"In {name}, line {line}, {cause}, which only knitr can follow. Write that as plain code in a chunk, or use "
        "`gxebridge run`."
    )


def _chunk_options(chunk: _Chunk, name: str) -> Options:
    """From the chunk's header, and from the comments after `#|` that begin it."""
    where = f"In {name}, the chunk at line {chunk.line}"
    leading = re.match(r"(?:[ \t]*#\|.*\n)*", "\n".join([*chunk.lines, ""]))
    commented = textwrap.dedent(re.sub(r"(?m)^[ \t]*#\|", "", leading[0] if leading else ""))
    if re.match(r"\s*[\w.-]+:(\s|$)", commented):
        return _r_options(chunk.header, where) | _as_options(_yaml(commented, where))
    return _r_options(chunk.header, where) | _r_options(commented, where)


def _r_options(text: str, where: str) -> Options:
    arguments = _LABEL.sub("", text.strip(), count=1)
    return _keywords(parse_script(f"list({arguments})", where).arguments[0])


def _keywords(call: Node) -> Options:
    pairs = call.named() if isinstance(call, Call) else []
    return {key: deparse(value) for key, value in pairs if key}


def _evaluated(chunk: _Chunk, options: Options, name: str) -> list[str]:
    """The chunk's lines, with R code in the place of its two fences where its options need that."""
    for option in _ONLY_FOR_KNITR:
        if option in options:
            raise _needs_knitr(name, chunk.line, f"the chunk has the option {option}")
    condition = options.get("eval", "TRUE")
    if re.match(r"(c\(|[-(\s])*\d", condition):
        raise _needs_knitr(name, chunk.line, "eval chooses statements by number")
    opening = "" if condition in ("TRUE", "T") else f"if ({condition}) "
    closing = []
    if options.get("error") in ("TRUE", "T"):
        opening += "try(withAutoprint({"
        closing.append("}, echo = FALSE))")
    elif opening:
        opening += "withAutoprint({"
        closing.append("}, echo = FALSE)")
    if any(re.match(r"[^#]*\bsetwd\(", line) for line in chunk.lines):  # knitr undoes it as the chunk ends
        opening = f"chunk_folder <- getwd(); {opening}"
        closing.append("setwd(chunk_folder)")
    folder = _knitr_settings(chunk, "opts_knit").get("root.dir")
    if folder:
        closing.append(f"setwd({folder})")
    return [opening, *chunk.lines, "; ".join(closing)]


def _knitr_settings(chunk: _Chunk, holder: str) -> Options:
    """What the chunk sets with `opts_chunk$set()` or `opts_knit$set()`."""
    try:
        tree = parse_script("\n".join(chunk.lines), "The chunk")
    except InputError:  # it is reported, with its line, when the whole is read
        return {}
    settings: Options = {}
    for node in walk(tree):
        if isinstance(node, Call) and node.function == COMPUTED:
            names = [part.text for part in walk(node.arguments[0]) if isinstance(part, Name)]
            if names[-2:] == [holder, "set"]:
                settings |= _keywords(node)
    return settings


def _yaml(text: str, where: str) -> dict[str, Any]:
    try:
        content = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None
    return content if isinstance(content, dict) else {}


def _as_options(settings: Any) -> Options:
    if not isinstance(settings, dict):
        return {}
    return {str(key).replace("-", "."): _literal(value) for key, value in settings.items()}


def _parameters(parameters: dict[str, Any]) -> str:
    """A parameter is its value, or a description with the key `value`."""
    values = {key: entry.get("value") if isinstance(entry, dict) else entry for key, entry in parameters.items()}
    return _literal(values)


def _literal(value: Any) -> str:
    """A YAML value as R code."""
    if isinstance(value, _RCode):
        return " ".join(value.split("\n"))
    if isinstance(value, dict):
        return f"list({', '.join(f'{r_name(str(key))} = {_literal(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"c({', '.join(map(_literal, value))})"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return r_number(value)
    return "NULL" if value is None else r_string(str(value))
