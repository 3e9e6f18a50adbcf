"""Every finding has one of three outcomes. Nothing heavy is imported here, so that `--help` is instant."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from gxebridge.errors import InputError, check_choice


class Outcome(Enum):
    NOTE = auto()  # it has one sensible reading, which is taken
    STOP = auto()  # it has two readings, and they could change the answer
    WARNING = auto()  # the answer is right, but limited


_OUTCOMES = {
    "layout": Outcome.NOTE,  # titles, units, margins, wide or stacked tables, notation
    "unused": Outcome.NOTE,  # a column that looks like a factor, beside a design that was stated without it
    "roles": Outcome.NOTE,  # a role that the cells gave, against or without the header
    "samples": Outcome.NOTE,  # plants or subplots are averaged to their plots
    "positions": Outcome.NOTE,  # they start again in each replicate, or a plot's can't be right
    "codes": Outcome.NOTE,  # -9 among yields is a lost plot
    "spelling": Outcome.NOTE,  # G1 in one year and g1 in the next are one genotype
    "fillers": Outcome.NOTE,  # fillers and borders are left out
    "names": Outcome.STOP,  # G1 and g1 never meet, in a trial where A1 and a1 do
    "strays": Outcome.STOP,  # a few plots have a year or a site of their own
    "seasons": Outcome.STOP,  # the labels don't say which season came last
    "repeats": Outcome.STOP,  # most plots repeat a genotype in a block, so a factor is missing
    "margins": Outcome.STOP,  # a row called Mean is not the mean of the others
    "tables": Outcome.STOP,  # a second table of plots can't be joined to the first
    "pages": Outcome.STOP,  # some pages of a BrAPI response are missing
    "units": Outcome.STOP,  # one site is in kg/ha, and the others in t/ha
    "copies": Outcome.STOP,  # an environment, block, replicate or trait is a pasted copy
    "constant": Outcome.STOP,  # every plot of an environment has one value
    "lost": Outcome.STOP,  # a zero or a 999, far from the rest, may stand for a lost plot
    "outliers": Outcome.WARNING,  # a value that is far from the rest, and possible
    "uniform": Outcome.WARNING,  # a score does not vary, as where the disease never came
    "duplicates": Outcome.WARNING,  # a few plots repeat a genotype in a block
    "ignored": Outcome.WARNING,  # results are means over a column that has no role
    "unmapped": Outcome.WARNING,  # a field's positions are no map, so it gets no trend
    "untested": Outcome.WARNING,  # a genotype has no value
    "disconnected": Outcome.WARNING,  # groups of environments share no genotype
    "labels": Outcome.WARNING,  # a label looks like a missing value or a date
    "cells": Outcome.WARNING,  # the encoding is a guess, or some rows or cells are odd
}
OF_THE_FILE = ("layout", "unused")  # told when the file is read, and not again among the notes of a result
_CHANGE_THE_DATA = ("codes", "spelling", "fillers")
ACCEPTABLE = (*(kind for kind, outcome in _OUTCOMES.items() if outcome is Outcome.STOP), *_CHANGE_THE_DATA)


@dataclass(frozen=True)
class Finding:
    """`text` names the cause and the rows and, for a stop, the remedy. With no `traits`, it concerns them all."""

    kind: str
    text: str
    traits: tuple[str, ...] = ()
    accepted: bool = False

    @property
    def outcome(self) -> Outcome:
        return Outcome.NOTE if self.accepted else _OUTCOMES[self.kind]

    def __str__(self) -> str:
        if self.accepted:
            return f"Accepted as meant ({self.kind}): {self.text}"
        if self.kind in ACCEPTABLE:
            return f"{self.text} Add --accept {self.kind} if the data are as meant."
        return self.text


def accepted_kinds(kinds: Iterable[str]) -> tuple[str, ...]:
    for kind in kinds:
        check_choice("accept", kind, ACCEPTABLE)
    return tuple(sorted(set(kinds)))


def with_outcome(findings: Iterable[Finding], outcome: Outcome) -> list[Finding]:
    return [finding for finding in findings if finding.outcome is outcome]


def stop_at(findings: Collection[Finding]) -> None:
    """All the stops at once, so that one round of corrections is enough."""
    stops = with_outcome(findings, Outcome.STOP)
    if stops:
        raise InputError("\n".join(map(str, stops)))
