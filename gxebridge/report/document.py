"""Render a Result as one self-contained HTML page."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from gxebridge.report import data, page, style
from gxebridge.report.catalogue import is_joint, is_signed, report_of
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.provenance import WARNING
from gxebridge.results.result import Result, unconverged
from gxebridge.validation.crosscheck import explain, overall

Chapter = tuple[str, list[Section]]
_BACKENDS = {"r": "R", "pymc": "the PyMC backend", "both": "R, and checked against the PyMC backend"}
_NOTHING = Section(
    "No results",
    ["The chains did not converge, so nothing is shown. The spreadsheet and result.gxe have the tables and draws."],
)
_CROSSCHECK = {
    "trait": "Trait",
    "parameter": "Quantity",
    "aspect": "Least favourable comparison",
    "difference": "R less PyMC",
    "bound": "95% bound",
    "verdict": "Verdict",
}


def figures_of(result: Result) -> dict[str, Any]:
    return {**report_of(result).FIGURES, data.FIGURE: data.picture}


def _embedded(draw: Callable[[], Picture]) -> dict[str, str]:
    """A figure as the template takes it."""
    svg = io.BytesIO()
    with matplotlib.rc_context(style.SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        drawn = draw()
        drawn.figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return {"source": source, "caption": drawn.caption, "width": f"{drawn.figure.get_figwidth() / style.WIDTH:.0%}"}


def html_page(
    title: str,
    byline: str,
    conclusion: Sequence[str],
    notes: Sequence[str],
    chapters: Sequence[Chapter],
    draw: Callable[[Any], Picture],
    *,
    to_sign: bool = False,
) -> str:
    """`draw` is called for each part of a section that is neither text nor a table."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html.j2").render(
        title=title,
        byline=byline,
        conclusion=conclusion,
        warnings=[note.removeprefix(WARNING) for note in notes if note.startswith(WARNING)],
        remarks=[note for note in notes if not note.startswith(WARNING)],
        chapters=chapters,
        to_sign=to_sign,
        picture=lambda part: _embedded(lambda: draw(part)),
    )


def title_of(result: Result) -> str:
    return f"{report_of(result).TITLE}: {', '.join(result.provenance['traits'])}"


def byline_of(result: Result) -> str:
    scope = f"{report_of(result).scope(result)} " if is_signed(result.analysis) else ""
    return f"{scope}Computed by gxebridge with {_BACKENDS[result.provenance['backend']]}."


def chapters_of(result: Result) -> list[Chapter]:
    report = report_of(result)
    subjects = (
        {"All traits": None} if is_joint(result.analysis) else {trait: trait for trait in result.provenance["traits"]}
    )
    void = {
        title for title, trait in subjects.items() if (trait or result.provenance["traits"][0]) in unconverged(result)
    }
    chapters = [
        (title, [_NOTHING] if title in void else report.sections(result, trait)) for title, trait in subjects.items()
    ]
    described = data.sections(result)
    if described:
        chapters.append(("The data", described))
    return [*chapters, ("How this was computed", [*_crosscheck(result), *report.methods(result), _versions(result)])]


def picture_of(result: Result, part: FigureOf) -> Picture:
    return figures_of(result)[part.name](result, part.trait)


def titled(result: Result, title: str | None) -> Result:
    return replace(result, provenance={**result.provenance, "title": title}) if title else result


def render(result: Result) -> str:
    """Under a title of the user's, the usual one opens the byline."""
    title = result.provenance.get("title")
    byline = f"{title_of(result)}. {byline_of(result)}" if title else byline_of(result)
    heading = title or title_of(result), byline, result.conclusion.split("\n"), result.notes
    to_sign = is_signed(result.analysis)
    return html_page(*heading, chapters_of(result), lambda part: picture_of(result, part), to_sign=to_sign)


def _crosscheck(result: Result) -> list[Section]:
    if "crosscheck" not in result.tables:
        return []
    table = result.tables["crosscheck"]
    how = (
        "Sampled quantities are compared at their 10, 50 and 90% quantiles, in posterior SDs, and in their "
        "correlations. Sums of squares must match to eight digits, REML log-likelihoods to six decimals, and "
        "selections exactly."
    )
    worst = table.sort_values("bound", ascending=False).head(10)
    parts = [f"Verdict: {overall(table)}. {explain(table, 0.25) if result.fits else ''}", how]
    return [
        Section(
            "Do R and PyMC agree?",
            [*parts, page.table(worst, _CROSSCHECK, "The largest bounds.", folded=True)],
        )
    ]


def _versions(result: Result) -> Section:
    made = result.provenance
    roles = "; ".join(f"{role} = {' × '.join(names)}" for role, names in made["roles"].items())
    seed = "" if made["seed"] is None else f" Seed: {made['seed']}."
    versions = ", ".join(f"{name} {version}" for name, version in made["versions"].items())
    return Section(
        "Data and versions",
        [f"Columns: {roles}.{seed}", f"SHA-256 of the data: {made['data_checksum']}", f"{versions}."],
    )
