"""Figures and files from a Result."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib

from gxebridge._files import PathLike, replacing_all, write_text
from gxebridge.errors import InputError, check_choice, listing, warn
from gxebridge.report import data, dossier, evidence, style
from gxebridge.report.catalogue import is_joint, report_of
from gxebridge.report.document import figures_of, render
from gxebridge.report.spreadsheet import write_workbook
from gxebridge.results.result import Result


def plot(result: Result | evidence.Evidence, name: str | None = None, *, trait: str | None = None) -> Any:
    """The named figure of the report as a matplotlib Figure or, without a name, a dict of all of them.

    `trait` is needed only if the result has several, analysed one by one.
    """
    if isinstance(result, evidence.Evidence):
        if trait is not None:
            raise InputError("A crosscheck or a calibration has no traits: leave out `trait`.")
        return evidence.plot(result, name)
    figures, traits = figures_of(result), result.provenance["traits"]
    if not is_joint(result.analysis) and name != data.FIGURE:
        trait = traits[0] if trait is None and len(traits) == 1 else trait
        check_choice("trait", trait, traits)
    elif trait is not None and is_joint(result.analysis):
        raise InputError(f"The figures of {result.analysis} show all traits together: leave out `trait`.")
    with matplotlib.rc_context(style.SETTINGS):
        if name is None:
            return {each: drawn.figure for each, draw in figures.items() if (drawn := draw(result, trait))}
        check_choice("name", name, figures)
        if (drawn := figures[name](result, trait)) is None:
            raise InputError(f"This result has nothing for the figure {name!r} to show. Its notes say why.")
        return drawn.figure


def write_report(result: Result | Sequence[Result] | evidence.Evidence, out: PathLike) -> Path:
    """Write what the command line writes into the folder `out`, and return the report's path.

    That is `report.html`, `tables.xlsx`, `tables/NAME.csv`, `result.gxe` and `analysis.R`.
    If `out` ends in `.html`, only the report is written, under that name.
    Earlier files are replaced only once all the new ones are whole.
    A list of results is joined into one dossier, and then only the report is written.
    """
    if isinstance(result, evidence.Evidence):
        return evidence.write_report(result, out)
    folder = Path(out)
    if isinstance(result, Sequence) and not isinstance(result, str):
        path = folder if folder.suffix.lower() == ".html" else folder / "report.html"
        write_text(path, dossier.render(result))
        return path
    report_of(result)
    if folder.suffix.lower() == ".html":
        write_text(folder, render(result))
        return folder
    try:
        report = render(result)
    except Exception as error:  # hours of sampling must outlive a fault in a figure
        result.save(kept := folder / f"result-{secrets.token_hex(4)}.gxe")
        error.add_note(f"The report could not be made. The result was saved as {kept}.")
        raise
    tables = {folder / "tables" / f"{name}.csv": table for name, table in result.tables.items()}
    with replacing_all() as stage:
        result.save(stage(folder / "result.gxe"))
        for path, table in tables.items():
            table.to_csv(stage(path), index=False, lineterminator="\n", encoding="utf-8", compression=None)
        write_workbook(result, stage(folder / "tables.xlsx"))
        stage(folder / "analysis.R").write_text(result.r_script(), encoding="utf-8", newline="")
        stage(folder / "report.html").write_text(report, encoding="utf-8", newline="")
    if others := sorted(path.name for path in (folder / "tables").glob("*.csv") if path not in tables):
        warn(f"{folder / 'tables'} also holds {listing(others)}, from before. They are not part of this result.")
    return folder / "report.html"
