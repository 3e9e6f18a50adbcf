"""Translate a whole script."""

import itertools
import textwrap
from dataclasses import dataclass
from pathlib import Path

from gxebridge._files import PathLike
from gxebridge.migrate import functions, layout
from gxebridge.migrate.documents import read_source
from gxebridge.migrate.expressions import Expressions
from gxebridge.migrate.statements import NOT_TRANSLATED, block, commented
from gxebridge.migrate.values import quoted
from gxebridge.models.rsyntax import Name, parse_script, walk

__all__ = ["Translation", "functions", "translate", "translate_file"]  # importing a module registers its rules

_DISPLAY = 'pd.set_option("display.max_columns", None, "display.max_rows", 200, "display.width", 120)'


@dataclass(frozen=True)
class Translation:
    code: str
    remarks: tuple[str, ...]  # what is not translated, and where the results will differ from R's


def translate_file(path: PathLike, backend: str = "auto", *, all_chunks: bool = False) -> Translation:
    return translate(read_source(Path(path), all_chunks=all_chunks).code, Path(path).name, backend)


def translate(text: str, name: str = "The script", backend: str = "auto") -> Translation:
    script = parse_script(text.replace("\r\n", "\n").replace("\r", "\n"), name)
    for one_stream in (False, True):
        context = Expressions({} if backend == "auto" else {"backend": quoted(backend)}, one_stream)
        # Names that Python can keep as they are have the first claim.
        for own in sorted({node.text for node in walk(script) if isinstance(node, Name)}):
            if own.isidentifier():
                context.spelt(own)
        lines = block(context, script)
        if not context.wants_stream:
            break
    body = [piece for line in lines for piece in (_definition(context, line) if line.startswith("\0") else [line])]
    if any("print(" in line for line in body):
        body = [_DISPLAY, "", *itertools.dropwhile(lambda line: not line, body)]
    remarks = tuple(f"line {line}: {text}" for line, text in sorted(context.remarks))
    heading = ["# Translated from R by gxebridge.", "#", *commented(f"Source: {name}")]
    heading += [line for remark in remarks for line in commented(textwrap.fill(remark, 108, subsequent_indent="    "))]
    return Translation(layout.whole(heading, body), remarks)


def _definition(context: Expressions, place: str) -> list[str]:
    line, name = place[1:].split(" ", 1)
    if (key := (int(line), name)) in context.definitions:
        return [*context.definitions[key], ""]
    context.line, reason = key[0], f"no call of {name}() could be translated"
    context.remark(f"not translated, as {reason}")
    return commented(f"{NOT_TRANSLATED} (line {line}), as {reason}:\n{context.functions[key].source}")
