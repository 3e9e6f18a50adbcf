"""Join the reports of several results into one page."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from gxebridge.errors import InputError
from gxebridge.report import document
from gxebridge.report.catalogue import is_signed
from gxebridge.report.page import FigureOf, Part, Section
from gxebridge.results.provenance import WARNING
from gxebridge.results.result import Result


@dataclass(frozen=True)
class _FigureIn(FigureOf):
    position: int = 0  # of its result


def _chapter(position: int, result: Result) -> document.Chapter:
    remarks = [note for note in result.notes if not note.startswith(WARNING)]
    sections = [Section("Notes", [*remarks, document.byline_of(result)])]
    for name, own in document.chapters_of(result):
        for section in own:
            parts: list[Part] = [
                _FigureIn(p.name, p.trait, position) if isinstance(p, FigureOf) else p for p in section.parts
            ]
            sections.append(Section(f"{name}: {section.title}", parts))
    return f"{position + 1}. {document.title_of(result)}", sections


def render(results: Sequence[Result], title: str | None = None) -> str:
    if not results:
        raise InputError("There are no results to report on.")
    if len(results) == 1:
        return document.render(document.titled(results[0], title))
    chapters = [_chapter(position, result) for position, result in enumerate(results)]
    summary: list[str] = []
    warned = defaultdict(list)
    for number, (result, (name, _)) in enumerate(zip(results, chapters, strict=True), start=1):
        summary += [Markup("<strong>{}</strong>").format(name), *result.conclusion.split("\n")]
        for note in (note for note in result.notes if note.startswith(WARNING)):
            warned[note].append(str(number))
    cautions = [
        f"{note} ({'Parts' if len(parts) > 1 else 'Part'} {', '.join(parts)})" for note, parts in warned.items()
    ]
    byline = f"{len(results)} analyses by gxebridge."
    return document.html_page(
        title or "Dossier",
        byline,
        summary,
        cautions,
        chapters,
        lambda part: document.picture_of(results[part.position], part),
        to_sign=any(is_signed(result.analysis) for result in results),
    )
