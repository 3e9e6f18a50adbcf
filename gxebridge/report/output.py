"""Figures and files from a Result."""

import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib

from gxebridge.analyses.reml.fit import RemlFit
from gxebridge.errors import InputError, check_choice, listing, warn
from gxebridge.report import data, dossier, evidence, residuals, style, traces
from gxebridge.report.catalogue import is_joint, report_of
from gxebridge.report.document import figures_of, render, titled
from gxebridge.report.spreadsheet import write_workbook
from gxebridge.report.subject import check_subject
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.support.output import ANALYSIS, Folder, OccupiedError, claim, csv_text, signed, write_page


def plot(result: Any, name: str | None = None, *, trait: str | None = None) -> Any:
    """The figures of a report, or the traces and densities of a fit.

    Parameters
    ----------
    result
        A Result, a REML fit, a crosscheck or a calibration. Or a Fit, or draws in any form that `gxebridge.coda` takes.
    name
        One figure of the report, or one parameter of the fit. A REML fit has "residuals" and "variogram".
    trait
        Needed only if a Result has several, analysed one by one.

    Returns
    -------
    Figure or dict
        A matplotlib Figure; for a report without `name`, a dict of all its figures. A fit's figure has a row for
        each fixed effect and variance, up to 40.

    Examples
    --------
    >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    >>> gx.plot(result, "environments").savefig("environments.png")
    >>> gx.plot(gx.examples.reference("oats_mixed"), "units").savefig("traces.png")
    """
    if isinstance(result, RemlFit):
        if trait is not None:
            raise InputError("The figures of a REML fit show all its traits together: leave out `trait`.")
        return residuals.plot(result, name)
    if not isinstance(result, Result | evidence.Evidence):
        if trait is not None:
            raise InputError("A fit's traces go by parameter: leave out `trait`, and give `name`.")
        return traces.plot(result, name)
    if isinstance(result, evidence.Evidence):
        if trait is not None:
            raise InputError("A crosscheck or a calibration has no traits: leave out `trait`.")
        return evidence.plot(result, name)
    figures = figures_of(result)
    traits = result.provenance["traits"]
    if not is_joint(result.analysis) and name != data.FIGURE:
        trait = traits[0] if trait is None and len(traits) == 1 else trait
        check_choice("trait", trait, traits)
    elif trait is not None and is_joint(result.analysis):
        raise InputError(f"The figures of {result.analysis} show all traits together: leave out `trait`.")
    with matplotlib.rc_context(style.SETTINGS):
        if name is None:
            pictures = {each: draw(result, trait) for each, draw in figures.items()}
            return {each: picture.figure for each, picture in pictures.items() if picture}
        check_choice("name", name, figures)
        drawn = figures[name](result, trait)
        if drawn is None:
            raise InputError(f"This result has nothing for the figure {name!r} to show. Its notes say why.")
        return drawn.figure


def write_report(
    result: Result | Sequence[Result] | evidence.Evidence, out: PathLike, *, title: str | None = None
) -> Path:
    """Write what the command line writes: `report.html`, `tables.xlsx`, `tables/NAME.csv`, `result.gxe`, `analysis.R`.

    Once all are whole, they take the place of an earlier result of the same analysis and traits. Any other result,
    and a file that gxebridge did not write or that was changed since, is never replaced: that is an error.

    Parameters
    ----------
    result
        A Result, a crosscheck or a calibration. A list of results is joined into one dossier, which is a report alone.
    out
        A folder. If it ends in `.html`, only the report is written, under that name.
    title
        The heading of a result's report or of a dossier, such as the name of the series. `result.gxe` keeps it.

    Returns
    -------
    Path
        The report's.

    Examples
    --------
    >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    >>> gx.write_report(result, "out").as_posix()
    'out/report.html'
    """
    if isinstance(result, evidence.Evidence):
        if title is not None:
            raise InputError("A crosscheck or a calibration has a title of its own: leave out `title`.")
        return evidence.write_report(result, out)
    if isinstance(result, Sequence) and not isinstance(result, str):
        write_page(report_path(out), dossier.render(result, title))
        return report_path(out)
    report_of(result)
    result = titled(result, title)
    if report_path(out) == Path(out):
        write_page(out, render(result))
        return Path(out)
    with claim(out, ANALYSIS, files_of(result.tables)) as folder:
        check_subject(folder.path, result.analysis, result.provenance["traits"])
        return write_into(folder, result)


def report_path(out: PathLike) -> Path:
    return Path(out) if Path(out).suffix.lower() == ".html" else Path(out, "report.html")


def files_of(tables: Iterable[str]) -> list[str]:
    """The files of a result with these tables."""
    return ["report.html", "tables.xlsx", "result.gxe", "analysis.R", *(f"tables/{name}.csv" for name in tables)]


def write_into(folder: Folder, result: Result) -> Path:
    """Hours of sampling must outlive a fault in a figure, or a file that has appeared or been opened meanwhile."""
    try:
        report = render(result)
    except Exception as error:
        error.add_note(f"The report could not be made. The result was saved as {_rescued(result, folder)}.")
        raise
    try:
        check_subject(folder.path, result.analysis, result.provenance["traits"])
        with folder.writing() as stage:
            result.save(stage("result.gxe"))
            for name, table in result.tables.items():
                stage(f"tables/{name}.csv").write_bytes(csv_text(table).encode())
            write_workbook(result, stage("tables.xlsx"))
            stage("analysis.R").write_bytes(result.r_script().encode())
            stage("report.html").write_bytes(signed(report).encode())
    except InputError as error:
        if isinstance(error, OccupiedError) or isinstance(error.__cause__, PermissionError):
            raise OccupiedError(f"{error} The result was saved as {_rescued(result, folder)}.") from None
        raise
    tables = folder.path / "tables"
    others = sorted(path.name for path in tables.glob("*.csv") if path.stem not in result.tables)
    if others:
        warn(f"{tables} also holds {listing(others)}. They are not part of this result.")
    return folder.path / "report.html"


def _rescued(result: Result, folder: Folder) -> Path:
    path = folder.path / f"result-{secrets.token_hex(4)}.gxe"
    result.save(path)
    return path
