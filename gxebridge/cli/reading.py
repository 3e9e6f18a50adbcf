"""Read a trial as the flags say, and the command `read`."""

import io
import sys
import warnings
from argparse import Namespace
from typing import Any

from gxebridge.cli.flags.trial import READING
from gxebridge.cli.main import say
from gxebridge.errors import GxEWarning, InputError, listing
from gxebridge.trials import words
from gxebridge.trials.roles import ROLES
from gxebridge.trials.summary import roles_sentence, summarise
from gxebridge.trials.trial import Trial, book_of


def read_trial(arguments: Namespace) -> Trial:
    flags = {name: getattr(arguments, name) for name in (*ROLES, *READING, "trait")}
    return Trial.read(arguments.file, **flags)


def announce(trial: Trial) -> None:
    """Before an analysis, say whatever was not stated outright."""
    reading = book_of(trial).reading
    guess = [roles_sentence(book_of(trial))] if reading.guessed else []
    for text in (f"{reading.file}: {reading.source}.", *reading.remarks, *guess):
        say(f"note: {text}")


def traits_of(trial: Trial, arguments: Namespace) -> list[str]:
    """The traits that were named, or else the only one that there is."""
    found = arguments.trait or _measured(trial)
    if len(found) != 1 and not arguments.trait:
        raise InputError(f"Name the traits with --trait. The columns of numbers are: {listing(found, 30) or 'none'}.")
    if not arguments.trait:
        say(f"note: The trait is {found[0]!r}.")
    return list(dict.fromkeys(book_of(trial).name(trait, "given as a trait") for trait in found))


def _measured(trial: Trial) -> list[str]:
    """The columns of numbers, and those that would be but for a slip."""
    return [
        name
        for name, column in book_of(trial).data.items()
        if name in book_of(trial).reading.problems or (column.dtype == float and column.notna().any())
        if not words.kind_of(name)
    ]


def read(arguments: Namespace) -> int:
    """Exits with 2 if there are columns of measurements, and none of them can be analysed as it is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GxEWarning)  # they are all in the summary
        trial = read_trial(arguments)
    measured = traits_of(trial, arguments) if arguments.trait else _measured(trial)
    usable = [name for name in measured if name not in book_of(trial).reading.problems]
    summary = summarise(book_of(trial), usable)
    if arguments.csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        book_of(trial).data.to_csv(sys.stdout, index=False, lineterminator="\n", float_format=_shortest)
    (say if arguments.csv else print)("\n".join(_lines(summary)))
    if measured and not usable:
        raise InputError(book_of(trial).reading.problems[measured[0]])
    return 0


def _shortest(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _lines(summary: dict[str, Any]) -> list[str]:
    lines = [summary["source"], *(f"  {text}" for text in summary["remarks"]), summary["roles"]]
    lines += [
        f"Design: {summary['design']}",
        f"Plots: {summary['rows']:,}. Duplicate plots: {summary['duplicates']:,}.",
    ]
    rows = [("Trait", "Values", "Mean", "Least", "Greatest", "Lost plots", "Empty cells", "Suspect values")]
    for trait, facts in summary["traits"].items():
        sizes = (f"{facts[key]:.7g}" for key in ("mean", "least", "greatest"))
        counts = (f"{facts[key]:,}" for key in ("lost", "empty_cells", "suspects"))
        rows.append((trait, f"{facts['values']:,}", *sizes, *counts))  # type: ignore[arg-type]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows]
    lines += ["", *map("  ".join, aligned), ""] if summary["traits"] else []
    lines += [f"{trait}: no value in {f['lost_rows']}" for trait, f in summary["traits"].items() if f["lost"]]
    warned = [*summary["warnings"], *(text for facts in summary["traits"].values() for text in facts["warnings"])]
    return lines + ([f"warning: {text}" for text in warned] or ["Nothing looks wrong."])
