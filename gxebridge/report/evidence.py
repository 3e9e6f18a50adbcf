"""The reports on a crosscheck and on a calibration."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from gxebridge.errors import InputError, check_choice
from gxebridge.report import evidence_figures as figures
from gxebridge.report import page, style
from gxebridge.report.document import html_page
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.provenance import WARNING
from gxebridge.support.files import PathLike
from gxebridge.support.output import EVIDENCE, Folder, check_replaceable, claim, csv_text, signed, write_page
from gxebridge.validation.calibration.run import Calibration
from gxebridge.validation.crosscheck import SAME_LIKELIHOOD, Crosscheck

Evidence = Crosscheck | Calibration
_VERDICTS = {"parameter": "Parameter", "aspect": "Least favourable comparison", "difference": "a less b"}
_VERDICTS |= {"bias": "Bias", "spread": "Spread", "bound": "95% bound", "ess": "ESS", "p": "p", "verdict": "Verdict"}
_DIFFERENCES = {"parameter": "Parameter", "differs": "Differs in", "location": "Location", "spread": "Spread"}
_DIFFERENCES |= {"tails": "Tails", "correlation": "Correlation", "partner": "With"}


def _pictures(evidence: Evidence) -> dict[str, Picture]:
    draw: list[Callable[[Any], Picture | None]] = [figures.ranks]
    if isinstance(evidence, Crosscheck):
        draw = [figures.bounds, figures.densities, figures.quantiles, figures.correlation]
        draw = [] if evidence._of_maxima else draw
    with matplotlib.rc_context(style.SETTINGS):
        pictures = {make.__name__: make(evidence) for make in draw}
    return {name: picture for name, picture in pictures.items() if picture}


def plot(evidence: Evidence, name: str | None = None) -> Figure | dict[str, Figure]:
    drawn = {each: picture.figure for each, picture in _pictures(evidence).items()}
    if not drawn:
        raise InputError("There are too few draws to plot.")
    if name is None:
        return drawn
    check_choice("name", name, drawn)
    return drawn[name]


def write_report(evidence: Evidence, out: PathLike, *, byline: str = "Computed by gxebridge.") -> Path:
    """Write `report.html` and `tables/NAME.csv` into the folder `out`, or the report alone to an `.html` path."""
    if Path(out).suffix.lower() == ".html":
        write_page(out, _render(evidence, byline))
        return Path(out)
    tables = {f"tables/{name}.csv": table for name, table in _tables(evidence).items()}
    with claim(out, EVIDENCE, ["report.html", *tables]) as folder, folder.writing() as stage:
        for name, table in tables.items():
            stage(name).write_bytes(csv_text(table).encode())
        stage("report.html").write_bytes(signed(_render(evidence, byline)).encode())
    return Path(out, "report.html")


def check_place(out: PathLike, inputs: Sequence[PathLike]) -> None:
    """Refuse before a crosscheck what `write_report` would refuse after it."""
    if Path(out).suffix.lower() == ".html":
        check_replaceable(out)
    else:
        Folder(Path(out), EVIDENCE).check(["report.html", "tables/crosscheck.csv", "tables/differences.csv"], inputs)


def _tables(evidence: Evidence) -> dict[str, pd.DataFrame]:
    if isinstance(evidence, Crosscheck):
        return {"crosscheck": evidence.table, "differences": evidence.differences}
    return {"calibration": evidence.table, "ranks": evidence.ranks}


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    def text(value: float) -> str:
        return f"{value:z.2f}".replace("-", "−") if math.isfinite(value) else ""

    return table.assign(**{name: column.map(text) for name, column in table.select_dtypes(float).items()})


def _crosscheck(check: Crosscheck, shown: dict[str, Any]) -> list[Section]:
    how = (
        "The 10, 50 and 90% quantiles and the correlations are compared. Two samples agree if every difference is "
        f"shown to be under {check.margin:g} posterior SD, and disagree if one is established that may be larger."
    )
    legend = (
        "Location is a's median less b's, in posterior SDs. Spread is a's 10 to 90% range over b's. Tails is the same "
        "for the 1 to 99% range, once spread is allowed for. Correlation is the largest difference, a less b."
    )
    table = _rounded(check.table.round({"ess": 0}).astype({"ess": "Int64"}))
    verdicts = page.table(table, _VERDICTS, "Every parameter.", folded=True)
    sections = [Section("Verdicts", [how, *shown.get("bounds", []), verdicts])]
    if len(check.differences):
        differences = _rounded(check.differences).sort_values("differs", key=lambda text: text == "", kind="stable")
        parts = [page.table(differences, _DIFFERENCES, legend, folded=len(differences) > 30)]
        parts += [part for name in ("densities", "quantiles", "correlation") for part in shown.get(name, [])]
        sections.append(Section("Where they differ", list(parts)))
    return sections


def _maxima(check: Crosscheck) -> list[Section]:
    how = (
        f"Two fits agree if their log-likelihoods are within {SAME_LIKELIHOOD:g}, and their estimates within "
        f"{check.margin:g} standard errors."
    )
    table = check.table.assign(**{side: check.table[side].map("{:.7g}".format) for side in "ab"})
    table["difference"] = table["difference"].map("{:z.4f}".format)
    headings = {"parameter": "Parameter", "a": "a", "b": "b", "difference": "a less b", "verdict": "Verdict"}
    legend = "The difference of two estimates is in standard errors."
    return [Section("Verdicts", [how, page.table(table, headings, legend)])]


def _calibration(calibration: Calibration, shown: dict[str, Any]) -> list[Section]:
    legend = (
        "Bias is in posterior SDs, and a spread of 1 is right. To agree, the bound on both must be under "
        f"{calibration.margin:g}. p is that of uniform ranks, allowing for the number of tests."
    )
    table = _rounded(calibration.table).assign(p=calibration.table["p"].map(page.p_cell))
    return [Section("Ranks of the true values", [*shown["ranks"], page.table(table, _VERDICTS, legend)])]


def _render(evidence: Evidence, byline: str) -> str:
    pictures = _pictures(evidence)
    shown = {name: [FigureOf(name)] for name in pictures}
    if isinstance(evidence, Crosscheck):
        sections = _maxima(evidence) if evidence._of_maxima else _crosscheck(evidence, shown)
        advice = evidence.hints
        remarks = evidence.notes
    else:
        sections = _calibration(evidence, shown)
        advice = evidence.notes
        remarks = ()
    title = type(evidence).__name__
    notes = [*(WARNING + text for text in advice), *remarks]
    return html_page(title, byline, [evidence._headline()], notes, [("Evidence", sections)], lambda f: pictures[f.name])
