"""Read a trial as the flags say, and the command `read`."""

import io
import sys
import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from gxebridge.cli.common import say
from gxebridge.cli.flags.trial import READING
from gxebridge.errors import GxEWarning, InputError, listing
from gxebridge.support.output import csv_text
from gxebridge.trials import words
from gxebridge.trials.book import Book
from gxebridge.trials.checks.examination import examine, refuse_pooled_traits
from gxebridge.trials.checks.findings import OF_THE_FILE, Outcome, with_outcome
from gxebridge.trials.roles import ROLES, columns_of
from gxebridge.trials.summary import roles_sentence, summarise
from gxebridge.trials.trial import Trial, book_of

_HEADERS = ["Trait", "Values", "Mean", "Least", "Greatest", "Lost plots", "Empty cells", "Suspect values"]


def read_trial(arguments: Namespace) -> Trial:
    flags = {name: getattr(arguments, name) for name in (*ROLES, *READING, "trait")}
    return Trial.read(arguments.files, **flags)


def announce(trial: Trial) -> None:
    """Before an analysis, say whatever was not stated outright."""
    book = book_of(trial)
    reading = book.reading
    guess = [roles_sentence(book)] if reading.guessed else []
    of_the_file = [finding for finding in reading.findings if finding.kind in OF_THE_FILE]
    for text in (f"{reading.file}: {reading.source}.", *of_the_file, *guess):
        say(f"note: {text}")


def traits_of(trial: Trial, arguments: Namespace) -> list[str]:
    """The traits that were named, or else the only one that there is."""
    book = book_of(trial)
    if arguments.trait:
        return list(dict.fromkeys(book.name(trait, "given as a trait") for trait in arguments.trait))
    measured = _measured(book)
    if len(measured) != 1:
        raise InputError(
            f"Name the traits with --trait. The columns of numbers are: {listing(measured, 30) or 'none'}."
        )
    say(f"note: The trait is {measured[0]!r}.")
    return measured


def _measured(book: Book) -> list[str]:
    numeric = _numeric(book)
    return [name for name in numeric if not _describes_the_design(book, name)] or numeric


def _numeric(book: Book) -> list[str]:
    """The columns of numbers, and those that would be but for a slip. Labels and identifiers are none."""
    has_header = any(not name.startswith("column ") for name in book.reading.positions)
    row_numbers = ["column 1"] if has_header else []  # as R and pandas write them
    return [
        name
        for name, column in book.data.items()
        if name in book.reading.problems or (column.dtype == float and column.notna().any())
        if words.kind_of(name) in ("", "time") and name not in (*columns_of(book.roles), *row_numbers)
    ]


def _describes_the_design(book: Book, name: str) -> bool:
    """A plot's size goes with its environment, and a year of release with its genotype."""
    columns = book.columns
    place = columns_of(book.roles, "environment", "treatment")
    is_valued = ~columns.lacking(name)
    for names, least_share in ((place, 0.8), (book.roles["genotype"], 1)):
        cells = pd.Series(columns.coded(name).codes[is_valued]).groupby(columns.groups(*names)[is_valued])
        if (cells.nunique() == 1).mean() >= least_share and is_valued.sum() >= 3 * cells.ngroups:
            return True
    return False


def read(arguments: Namespace) -> int:
    """Exits with 2 if a named trait can't be analysed as it is, or if there are traits and none can."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GxEWarning)  # they are all in the summary
        trial = read_trial(arguments)
    book = book_of(trial)
    traits = traits_of(trial, arguments) if arguments.trait else _measured(book)
    faults = {}
    for trait in traits:
        try:
            refuse_pooled_traits(book, trait)
        except InputError as error:
            faults[trait] = str(error)
    readable = [name for name in traits if name not in book.reading.problems]
    summary = summarise(book, readable)
    findings = examine(book, readable, also=["year"])
    if arguments.csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.write(csv_text(book.table, _shortest))
    stops = with_outcome(findings, Outcome.STOP)
    stopped = {*faults, *(trait for stop in stops if len(stop.traits) < 2 for trait in stop.traits or traits)}
    fatal = bool(stops or faults) if arguments.trait else bool(stopped) and stopped == set(traits)
    notes = [str(note) for note in with_outcome(findings, Outcome.NOTE) if str(note) not in summary["remarks"]]
    unlisted = [] if arguments.trait else [name for name in _numeric(book) if name not in traits]
    notes += [f"Not listed, as they go with the environment or the genotype: {listing(unlisted)}."] if unlisted else []
    doubts = [str(finding) for finding in with_outcome(findings, Outcome.WARNING)]
    doubts += [] if traits else ["No column holds a trait's numbers, so there is nothing to analyse."]
    obstacles = [*faults.values(), *map(str, stops)]
    lines = _lines(summary) + [f"note: {text}" for text in notes] + [f"warning: {text}" for text in doubts]
    lines += [] if fatal else [f"stop: {text}" for text in obstacles if text not in doubts]
    if not (doubts or obstacles or any(finding.kind == "unused" for finding in findings)):
        lines.append("Nothing looks wrong.")
    (say if arguments.csv else print)("\n".join(lines))
    if fatal:
        raise InputError("\n".join(obstacles))
    return 0


def _shortest(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _lines(summary: dict[str, Any]) -> list[str]:
    traits = summary["traits"]
    return [
        summary["source"],
        *(f"  {text}" for text in summary["remarks"]),
        summary["roles"],
        f"Design: {summary['design']}",
        f"Plots: {summary['rows']:,}. Duplicate plots: {summary['duplicates']:,}.",
        *(["", *_table(traits), ""] if traits else []),
        *(f"{trait}: no value in {facts['lost_rows']}" for trait, facts in traits.items() if facts["lost"]),
    ]


def _table(traits: dict[str, dict[str, Any]]) -> list[str]:
    rows = [_HEADERS]
    for trait, facts in traits.items():
        sizes = [f"{facts[key]:.7g}" for key in ("mean", "least", "greatest")]
        counts = [f"{facts[key]:,}" for key in ("lost", "empty_cells", "suspects")]
        rows.append([trait, f"{facts['values']:,}", *sizes, *counts])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
