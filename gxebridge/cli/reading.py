"""Read a trial as the flags say, and the command `read`."""

import io
import sys
import warnings
from argparse import Namespace
from typing import Any

from gxebridge._output import csv_text
from gxebridge.cli.flags.trial import READING
from gxebridge.cli.main import say
from gxebridge.errors import GxEWarning, InputError, listing
from gxebridge.trials import checks, words
from gxebridge.trials.book import Book
from gxebridge.trials.roles import ROLES, columns_of
from gxebridge.trials.summary import roles_sentence, summarise
from gxebridge.trials.trial import Trial, book_of

_HEADERS = ["Trait", "Values", "Mean", "Least", "Greatest", "Lost plots", "Empty cells", "Suspect values"]


def read_trial(arguments: Namespace) -> Trial:
    flags = {name: getattr(arguments, name) for name in (*ROLES, *READING, "trait")}
    return Trial.read(arguments.file, **flags)


def announce(trial: Trial) -> None:
    """Before an analysis, say whatever was not stated outright."""
    book = book_of(trial)
    reading = book.reading
    guess = [roles_sentence(book)] if reading.guessed else []
    for text in (f"{reading.file}: {reading.source}.", *reading.remarks, *reading.hints, *guess):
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
    """The columns of numbers, and those that would be but for a slip. Labels and identifiers are none."""
    has_header = any(not name.startswith("column ") for name in book.reading.positions)
    row_numbers = ["column 1"] if has_header else []  # as R and pandas write them
    return [
        name
        for name, column in book.data.items()
        if name in book.reading.problems or (column.dtype == float and column.notna().any())
        if not words.kind_of(name) and name not in (*columns_of(book.roles), *row_numbers)
    ]


def read(arguments: Namespace) -> int:
    """Exits with 2 if a named trait can't be analysed as it is, or if there are traits and none can."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GxEWarning)  # they are all in the summary
        trial = read_trial(arguments)
    book = book_of(trial)
    traits = traits_of(trial, arguments) if arguments.trait else _measured(book)
    summary = summarise(book, [name for name in traits if name not in book.reading.problems])
    faults = {}
    for trait in traits:
        try:
            checks.refuse_contradictions(book, trait)
        except InputError as error:
            faults[trait] = error
    if arguments.csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.write(csv_text(book.table, _shortest))
    fatal = bool(faults) and (bool(arguments.trait) or len(faults) == len(traits))
    doubts = [*summary["warnings"], *(text for facts in summary["traits"].values() for text in facts["warnings"])]
    doubts += [] if fatal else [str(error) for error in faults.values() if str(error) not in doubts]
    doubts += [] if traits else ["No column holds a trait's numbers, so there is nothing to analyse."]
    lines = _lines(summary) + [f"warning: {text}" for text in doubts]
    if not (doubts or faults or book.reading.hints):
        lines.append("Nothing looks wrong.")
    (say if arguments.csv else print)("\n".join(lines))
    if fatal:
        raise next(iter(faults.values()))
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
