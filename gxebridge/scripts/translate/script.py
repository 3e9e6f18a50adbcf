"""Translate a whole script."""

import itertools
import textwrap
from dataclasses import dataclass
from pathlib import Path

from gxebridge.errors import listing
from gxebridge.models.rsyntax import Block, Name, parse_script, walk
from gxebridge.scripts.translate import functions, layout, rules
from gxebridge.scripts.translate.context import Context, Trace
from gxebridge.scripts.translate.documents import read_source
from gxebridge.scripts.translate.effects import Effects, kinds_by_use
from gxebridge.scripts.translate.expressions import Expressions
from gxebridge.scripts.translate.omissions import NOT_TRANSLATED
from gxebridge.scripts.translate.python_code import Lines, call, commented, indented, is_code, quoted
from gxebridge.scripts.translate.statements import DEFINITION, comments, translated
from gxebridge.support.files import PathLike

__all__ = ["Translation", "functions", "rules", "translate", "translate_file"]  # importing rules registers them

_DISPLAY = 'pd.set_option("display.max_columns", None, "display.max_rows", 200, "display.width", 120)'
_NOT_ALL = "Not all of the R script was translated: see the top of this file. `gxebridge run` runs all of it."


@dataclass(frozen=True)
class Translation:
    code: str
    remarks: tuple[str, ...]  # what is not translated, and where the results will differ from R's


@dataclass(frozen=True)
class _Piece:
    """A statement of the top level."""

    line: int
    lines: Lines
    trace: Trace


def translate_file(path: PathLike, backend: str = "auto", *, all_chunks: bool = False) -> Translation:
    path = Path(path)
    source = read_source(path, all_chunks=all_chunks)
    lines = listing(source.skipped, quote=False)
    skipped = f"the chunks at lines {lines} have eval=FALSE; --all-chunks takes them too."
    folders = (path.parent, Path()) if source.is_document else (Path(), path.parent)
    return translate(source.code, path.name, backend, folders=folders, notes=(skipped,) if source.skipped else ())


def translate(
    text: str,
    name: str = "The script",
    backend: str = "auto",
    *,
    folders: tuple[Path, ...] = (Path(),),
    notes: tuple[str, ...] = (),
) -> Translation:
    """The files that the script sources or loads are looked for in `folders`."""
    script = parse_script(text.replace("\r\n", "\n").replace("\r", "\n"), name)
    folders = tuple(folder.absolute() for folder in folders)
    for one_stream in (False, True):
        argument = {} if backend == "auto" else {"backend": quoted(backend)}
        context = Expressions(argument, one_stream, Effects(script, {}).fits, kinds_by_use(script), folders)
        pieces = _pieces(context, script)
        if not context.wants_stream:
            break
    body = _with_definitions(context, [*_with_asides_guarded(context, pieces), *comments(script.closing)])
    if any("print(" in line for line in body):
        body = [_DISPLAY, "", *itertools.dropwhile(lambda line: not line, body)]
    remarks = (*notes, *(f"{place}: {text}" for place, text in sorted(context.remarks)))
    if any(": not translated, as " in remark for remark in remarks):
        body += ["", f"print({quoted(_NOT_ALL)}, file=sys.stderr)"]
    heading = ["# Translated from R by gxebridge.", "#", *commented(f"Source: {name}")]
    heading += [line for remark in remarks for line in commented(textwrap.fill(remark, 108, subsequent_indent="    "))]
    return Translation(layout.whole(heading, body), remarks)


def _pieces(context: Context, script: Block) -> list[_Piece]:
    for name in sorted({node.text for node in walk(script) if isinstance(node, Name)}):
        if name.isidentifier():  # names that Python can keep as they are have the first claim
            context.spelt(name)
    pieces = []
    for statement in script.statements:
        context.trace = Trace()
        lines = translated(context, statement)
        pieces.append(_Piece(statement.line, lines, context.trace))
    return pieces


def _asides(pieces: list[_Piece]) -> list[bool]:
    """Whether each piece comes before a fit, and no fit depends on it."""
    needed: set[str] = set()
    before_a_fit = False
    asides = []
    for piece in reversed(pieces):
        trace = piece.trace
        before_a_fit |= trace.fits
        is_needed = trace.fits or trace.steers or bool(trace.writes & needed)
        if is_needed and before_a_fit:
            needed |= trace.reads
        asides.append(before_a_fit and not is_needed)
    return asides[::-1]


def _with_asides_guarded(context: Context, pieces: list[_Piece]) -> Lines:
    """An error in a table or a summary that is made on the way must not cost the fits that follow."""
    body: Lines = []
    for is_aside, pairs in itertools.groupby(zip(_asides(pieces), pieces, strict=True), key=lambda pair: pair[0]):
        group = [piece for _, piece in pairs]
        lines = [line for piece in group for line in piece.lines]
        if not is_aside or not any(is_code(line) and ("(" in line or "[" in line) for line in lines):
            body += lines
            continue
        code = [number for number, line in enumerate(lines) if is_code(line)]
        first = next(piece.line for piece in group if any(map(is_code, piece.lines)))
        made = sorted({name for piece in group for name in piece.trace.writes if name in context.variables})
        guard = call("r_aside", str(first), *(quoted(context.spelt(name)) for name in made))
        start, end = code[0], code[-1] + 1
        body += [*lines[:start], f"with {guard}:", *indented(lines[start:end]), *lines[end:]]
    return body


def _with_definitions(context: Context, lines: Lines) -> Lines:
    body = []
    for line in lines:
        margin, mark, number = line.partition(DEFINITION)
        if mark:
            body += [
                margin + text if text else ""
                for text in _with_definitions(context, _definitions(context, int(number), margin))
            ]
        else:
            body.append(line)
    return body


def _definitions(context: Context, number: int, margin: str) -> Lines:
    function = context.functions[number]
    if function in context.definitions:
        return [line for lines in context.definitions[function] for line in (*lines, "")]
    filler = ["pass"] if margin else []
    if function.place.file:  # a file of helpers has many that this script does not need
        return filler
    reason = f"no call of {function.name}() could be translated"
    context.place = function.place
    context.remark(f"not translated, as {reason}")
    return [*commented(f"{NOT_TRANSLATED} ({function.place}), as {reason}:\n{function.source}"), *filler]
