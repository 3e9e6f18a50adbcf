"""Figures and files from a Result."""

from pathlib import Path
from typing import Any

import matplotlib

from gxebridge._files import PathLike, write_text
from gxebridge.errors import InputError, check_choice
from gxebridge.report import style
from gxebridge.report.catalogue import is_joint, report_of
from gxebridge.report.document import render
from gxebridge.report.spreadsheet import write_workbook
from gxebridge.results.result import Result


def plot(result: Result, name: str | None = None, *, trait: str | None = None) -> Any:
    """The named figure of the report as a matplotlib Figure or, without a name, a dict of all of them.

    `trait` is needed only if the result has several, analysed one by one.
    """
    figures, traits = report_of(result).FIGURES, result.provenance["traits"]
    if not is_joint(result):
        trait = traits[0] if trait is None and len(traits) == 1 else trait
        check_choice("trait", trait, traits)
    elif trait is not None:
        raise InputError(f"The figures of {result.analysis} show all traits together: leave out `trait`.")
    with matplotlib.rc_context(style.SETTINGS):
        if name is None:
            return {each: drawn.figure for each, draw in figures.items() if (drawn := draw(result, trait))}
        check_choice("name", name, figures)
        if (drawn := figures[name](result, trait)) is None:
            raise InputError(f"This result has nothing for the figure {name!r} to show. Its notes say why.")
        return drawn.figure


def write_report(result: Result, out: PathLike) -> Path:
    """Write what the command line writes into the folder `out`, and return the report's path.

    That is `report.html`, `tables.xlsx`, `tables/NAME.csv`, `result.gxe` and `analysis.R`.
    If `out` ends in `.html`, only the report is written, under that name.
    """
    report_of(result)
    path = Path(out)
    if path.suffix.lower() != ".html":
        result.save(path / "result.gxe")  # first, as the rest can be made again from it
        for name, table in result.tables.items():
            write_text(path / "tables" / f"{name}.csv", table.to_csv(index=False, lineterminator="\n"))
        write_workbook(result, path / "tables.xlsx")
        write_text(path / "analysis.R", result.r_script())
        path /= "report.html"
    write_text(path, render(result))
    return path
