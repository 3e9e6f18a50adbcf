"""Join the reports of several results into one page."""

from collections.abc import Sequence
from dataclasses import dataclass

from gxebridge.errors import InputError
from gxebridge.report import document
from gxebridge.report.page import FigureOf, Part, Section
from gxebridge.results.provenance import WARNING
from gxebridge.results.result import Result


@dataclass(frozen=True)
class _FigureIn(FigureOf):
    position: int = 0  # of its result


def _chapter(position: int, result: Result) -> document.Chapter:
    sections = [Section("Conclusion", [*result.conclusion.split("\n"), *result.notes, document.byline_of(result)])]
    for name, own in document.chapters_of(result):
        for section in own:
            parts: list[Part] = [
                _FigureIn(p.name, p.trait, position) if isinstance(p, FigureOf) else p for p in section.parts
            ]
            sections.append(Section(f"{name}: {section.title}", parts))
    return f"{position + 1}. {document.title_of(result)}", sections


def render(results: Sequence[Result]) -> str:
    if not results:
        raise InputError("There are no results to report on.")
    if len(results) == 1:
        return document.render(results[0])
    chapters = [_chapter(position, result) for position, result in enumerate(results)]
    numbered = list(enumerate(results, start=1))
    summary = [f"{n}. {document.title_of(result)}. {result.conclusion.splitlines()[0]}" for n, result in numbered]
    cautions = [
        f"{WARNING}Part {n} has {count} {'warning' if count == 1 else 'warnings'}, under its conclusion."
        for n, result in numbered
        if (count := sum(note.startswith(WARNING) for note in result.notes))
    ]
    byline = f"{len(results)} analyses by gxebridge. Here is the first line of each one's conclusion."
    return document.html_page(
        "Dossier", byline, summary, cautions, chapters, lambda part: document.picture_of(results[part.position], part)
    )
