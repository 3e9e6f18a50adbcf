"""A pedigree from a file or a DataFrame: each individual once, with its parents spelt as they are in their own rows."""

import re
from typing import TypeAlias

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.support.labels import NUMBER, is_unknown_parent
from gxebridge.trials.markers.names import Tested, by_key, described, matches
from gxebridge.trials.markers.pedigree_columns import Entry, entries_in
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import Sheet, Source, read_from

_Family: TypeAlias = dict[str, list[str | None]]  # each individual's dam and sire
_SELFED = re.compile(r"self(ed|ing)?|autofecunda\w+", re.IGNORECASE)


def read_pedigree(pedigree: Source, tested: Tested, remarks: Remarks) -> pd.DataFrame:
    """Three columns: individual, dam and sire, with None for a parent that is not known."""

    def read(sheet: Sheet) -> tuple[str, _Family]:
        return sheet.source, _family(entries_in(sheet, tested), tested, sheet.source)

    source, family = read_from(pedigree, "pedigree", "ped|parent|genealog", read, remarks)
    spelling = _spelling_of_parents(family, source)
    if spelling:
        remarks.notes.append(f"Parents in {source} were matched by their names: {described(spelling)}.")
    parents = [parent for pair in family.values() for parent in pair if parent and parent not in spelling]
    names = list(dict.fromkeys([*family, *parents]))
    in_the_trial = dict(zip(names, tested.respelt(names, source, remarks), strict=True))
    rows = [
        [member and in_the_trial[spelling.get(member, member)] for member in (individual, *pair)]
        for individual, pair in family.items()
    ]
    return pd.DataFrame(rows, columns=["individual", "dam", "sire"], dtype=object)


def _family(entries: list[Entry], tested: Tested, source: str) -> _Family:
    marks = _marks_for_unknown(entries, tested)
    family: _Family = {}
    for entry in entries:
        dam, sire = (None if parent in marks else parent for parent in entry.parents)
        if sire and _SELFED.fullmatch(sire) and sire not in tested:
            sire = dam
        if entry.individual in marks:
            if dam or sire:
                raise InputError(f"Row {entry.row} of {source} has parents but no individual. Name it, or delete it.")
            continue
        earlier = family.setdefault(entry.individual, [dam, sire])
        if not any(earlier):
            earlier[:] = dam, sire
        elif (dam or sire) and earlier not in ([dam, sire], [sire, dam]):
            rows = [other.row for other in entries if other.individual == entry.individual]
            raise InputError(
                f"The pedigree lists {entry.individual!r} more than once, with other parents: see rows "
                f"{listing(rows, quote=False)} of {source}. Keep the right one."
            )
    if not family:
        raise InputError(f"There are no individuals in {source}.")
    return family


def _marks_for_unknown(entries: list[Entry], tested: Tested) -> set[str]:
    """A line may really be called NA or OP, and individuals may be numbered from 0."""
    marks = set(filter(is_unknown_parent, {name for entry in entries for name in (entry.individual, *entry.parents)}))
    real = set(tested.names)
    surely_marks = set()
    for entry in entries:
        dam, sire = entry.parents
        if entry.individual and (NUMBER.fullmatch(entry.individual) or not {dam, sire} <= marks):
            real.add(entry.individual)
        if dam == sire and (dam == entry.individual or not NUMBER.fullmatch(dam)):
            surely_marks.add(dam)  # what a founder has for both parents, even if a line shares it
    return marks - (real - surely_marks)


def _spelling_of_parents(family: _Family, source: str) -> dict[str, str]:
    """A parent with no row of its own would be a new founder, though it may be an individual in other letters."""
    strangers = {parent for pair in family.values() for parent in pair if parent and parent not in family}
    spelling: dict[str, str] = {}
    individuals = by_key(family)
    for key, alike in by_key(strangers).items():
        meant = matches(alike[:1], individuals.get(key, []), source).get(alike[0], alike[0])
        spelling |= {name: meant for name in alike if name != meant}
    return spelling
