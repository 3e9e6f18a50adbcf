"""The one reader of trial files. Cells are text first, so that `1.10` stays apart from `1.1` and `NA` can be a name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, check_choice, listing, warn
from gxebridge.support.files import PathLike
from gxebridge.support.labels import label
from gxebridge.trials import exports, observations, rows, wide, words
from gxebridge.trials.assignment import assembled, columns_named
from gxebridge.trials.book import Book, factor_columns
from gxebridge.trials.checks.findings import Finding, Outcome
from gxebridge.trials.columns import Columns
from gxebridge.trials.guessing import Guess, by_position, states_the_design
from gxebridge.trials.notation import read_numbers
from gxebridge.trials.observations import Observations
from gxebridge.trials.roles import ColumnName, Roles, columns_of, design_of, in_order
from gxebridge.trials.sheets import table_in
from gxebridge.trials.table import Reading, Table, find_column
from gxebridge.trials.values import MARKS

_WHOLE = re.compile(r"0|[1-9][0-9]*|")


@dataclass(frozen=True)
class FileOptions:
    """What settles an ambiguous file. `Trial.read` describes each."""

    sheet: str | None
    across: str | None
    decimal: str | None
    missing: Sequence[str]
    separator: str | None
    encoding: str | None
    accepted: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.across is not None:
            check_choice("across", self.across, wide.ACROSS)
        if self.decimal is not None:
            check_choice("decimal", MARKS.get(self.decimal, self.decimal), MARKS.values())

    @property
    def decimal_mark(self) -> str | None:
        return next((mark for mark, name in MARKS.items() if self.decimal in (mark, name)), None)


def read_table(path: PathLike, sheet: str | None = None) -> pd.DataFrame:
    """A table that needs no roles, as text. Its index holds the row numbers that a spreadsheet shows."""
    table = table_in(path, sheet=sheet)
    rows.drop_notes(table, of_plots=False)
    rows.check_lengths(table)
    reading = table.reading
    frame = pd.DataFrame({name: table.text(name) for name in table.columns})
    doubts = [f.text for f in reading.findings if f.outcome is not Outcome.NOTE or f.text.startswith("Left out")]
    if table.grid.separator != ",":
        # Only the whole file can tell that its 1.234 is a thousand and more.
        numeric = [name for name in table.columns if table.is_numeric(name) and not words.kind_of(name)]
        numbers = read_numbers(table, numeric, None, ())
        if reading.source.endswith("decimal comma"):
            for name, values in numbers.items():
                frame[name] = pd.Series(values, frame.index).map(label).replace("nan", "")
        doubts += [f"In {name!r}, decimal and thousands marks can't be told apart." for name in reading.ambiguous]
    for text in doubts:
        warn(f"{reading.file}: {text}")
    return frame


def read_trial(paths: Sequence[PathLike], given: Roles, traits: Sequence[str], options: FileOptions) -> Book:
    """A row per plot or plant, the columns by role, and the record of how they were found."""
    table = table_in(
        paths[0],
        sheet=options.sheet,
        encoding=options.encoding,
        separator=options.separator,
        further_pages=paths[1:],
        accepted=options.accepted,
    )
    exports.drop_time_stamps(table)
    rows.drop_notes(table, of_plots=True)
    reading = table.reading
    across = options.across
    name_across = across
    if across in given and not _columns_meant(table, given[across]):
        name_across = str(given[across][0])
        given = {role: names for role, names in given.items() if role != across}
    trait_columns = _columns_meant(table, traits)
    long = observations.find(Columns(table)) if across is None else None
    reserved = [*trait_columns, *(long.columns if long else [])]
    named = _named(table, given, may_be_wide=not reserved)
    reading.design_stated = states_the_design(named)
    guessed = _plots_and_guesses(table, named, reserved, across)
    roles = in_order(named | guessed)
    other_traits = [trait for trait in traits if not _columns_meant(table, [trait])]
    layout = wide.detect(table, roles, across, other_traits) if across or not reserved else None
    if layout is not None:
        down = wide.complete_roles(table, roles, layout)
        roles |= down
        data, _ = _typed(table, roles, [*trait_columns, *layout.columns], options)
        frame, gathered = wide.gather(table, data, layout, name_across or layout.role, other_traits)
        for role, names in gathered.items():
            roles[role] = roles.get(role, []) + names
        guessed |= down if across else down | gathered
        reading.positions = {name: at for name, at in reading.positions.items() if name in frame}
    elif long is not None and not long.is_taken_apart_by([*trait_columns, *columns_of(named)]):
        frame = _spread(table, long, roles, options)
    else:
        frame = pd.DataFrame(_typed(table, roles, trait_columns, options)[0])
    if "genotype" not in roles:
        raise _no_genotype(table)
    if layout is None:
        _hint_at_unused(table, named | roles, reserved)
    reading.guessed = list(guessed)
    frame = _as_asked(frame, reading, traits, roles)
    return assembled(frame, named | roles, reading, traits)


def _spread(table: Table, long: Observations, roles: Roles, options: FileOptions) -> pd.DataFrame:
    """Each trait's values are read as a column of their own, so that a slip in one spoils no other."""
    by_trait = {} if long.trait is None else observations.rows_by_trait(Columns(table), long)
    parts = {
        trait: replace(table, rows=table.rows[rows], columns={trait: table.columns[str(long.value)]})
        for trait, rows in by_trait.items()
    }
    as_text = [name for name in long.columns if name not in columns_of(roles)]
    data, numbers = _typed(table, roles, [], options, as_text, list(parts.values()))
    values = {}
    for trait, part in parts.items():
        values[trait] = pd.Series(numbers[trait] if trait in numbers else part.text(trait).array, by_trait[trait])
        if not part.is_numeric(trait):
            table.reading.problems.pop(trait, None)
    return observations.spread(pd.DataFrame(data), long, values, roles, table.reading)


def _columns_meant(table: Table, names: Sequence[object]) -> list[str]:
    """Every column that one of the names could stand for."""
    meant = []
    for name in names:
        try:
            meant.append(find_column(name, table.columns, table.reading.positions, ""))
        except InputError:
            meant += [column for column in table.columns if words.bare(column) == words.fold(str(name))]
    return meant


def _named(table: Table, given: Roles, *, may_be_wide: bool) -> Roles:
    named = {}
    for role, names in given.items():
        try:
            named[role] = columns_named(role, names, table.columns, table.reading)
        except InputError as error:
            if may_be_wide and role in ("genotype", "environment"):
                raise InputError(f"{error} If each {role} has a column of its own, add --across {role}.") from None
            raise
    return named


def _plots_and_guesses(table: Table, named: Roles, reserved: list[ColumnName], across: str | None) -> Roles:
    """Leave only the plots in the table, and guess the factors that were not named."""
    if table.reading.design_stated:
        rows.keep_plots(table, columns_of(design_of(named)))
        return {}
    settled = dict(named)
    if across in ("genotype", "block", "treatment"):
        settled[across] = []
    first_look, _ = _guessed(table, settled, reserved)
    rows.keep_plots(table, columns_of(design_of(named | first_look)))
    guessed, findings = _guessed(table, settled, reserved)  # margins and blanks can mislead a first look
    table.reading.findings += findings
    if table.header is None:
        assumed = "its first columns were taken as environment, genotype and block, as in the GENES program"
        table.reading.add(
            "cells",
            f"The file has no header, so {assumed if guessed else 'no role was guessed'}. "
            "Roles can be given by position, as in --genotype 1 --environment 2 --block 3.",
        )
    return guessed


def _guessed(table: Table, named: Roles, reserved: list[ColumnName]) -> tuple[Roles, list[Finding]]:
    columns = Columns(table)
    if table.header is None:
        return {} if named else by_position(columns), []
    made_of_titles = rows.SECTION in table.columns and rows.SECTION not in table.reading.positions
    guess = Guess(columns, named, reserved, rows.SECTION if made_of_titles else None)
    try:
        return guess.design(), guess.findings
    except InputError as error:
        raise InputError(f"In {table.reading.file}, {error}") from None


def _no_genotype(table: Table) -> InputError:
    example = "its position, as in --genotype 2" if table.header is None else "--genotype"
    return InputError(
        f"No header in {table.reading.file} says which column holds the genotypes. Name it with {example}, and the "
        f"other roles likewise; if each genotype has a column, add --across genotype. The columns are "
        f"{listing(table.columns, 30)}."
    )


def _typed(
    table: Table,
    roles: Roles,
    measures: Collection[str],
    options: FileOptions,
    as_text: Collection[ColumnName] = (),
    parts: Sequence[Table] = (),
) -> tuple[dict[str, pd.Series], dict[str, np.ndarray]]:
    """Each column as numbers if it is all numbers, and otherwise as text; and the numbers of the `parts`."""
    factors = factor_columns(roles)
    columns = Columns(table)

    def holds_codes(name: str) -> bool:
        """Such a column keeps 1.10 and 007, since it may get a role later."""
        labelling = name in columns_of(roles) or (words.names_a_role(name) and columns.is_factor(name))
        return labelling and name not in measures and not all(map(_WHOLE.fullmatch, columns.coded(name).texts))

    others = [name for name in table.columns if name not in (*factors, *as_text) and not holds_codes(name)]
    numbers = read_numbers(table, others, options.decimal_mark, options.missing, parts)
    index = pd.Index(table.grid.numbered(table.rows), name="row")
    data = {}
    for name in table.columns:
        data[name] = pd.Series(numbers[name], index) if name in others and name in numbers else table.text(name)
        if name in factors and name in table.grid.levels:
            data[name] = data[name].astype(pd.CategoricalDtype(list(dict.fromkeys(["", *table.grid.levels[name]]))))
        if name in others and name not in measures and (words.is_identifier(name) or not table.is_numeric(name)):
            table.reading.problems.pop(name, None)  # plain text needs no explaining
    return data, numbers


def _as_asked(frame: pd.DataFrame, reading: Reading, traits: Sequence[str], roles: Roles) -> pd.DataFrame:
    """The wanted traits must be there and hold numbers. They take the user's spelling."""
    spelling = {}
    for trait in traits:
        try:
            name = find_column(trait, frame.columns, reading.positions, "given as a trait")
        except InputError as error:
            one_row_each = not frame[roles["genotype"][0]].duplicated().any()
            hint = " If those are environments, add --across environment." if one_row_each else ""
            raise InputError(f"{error}{hint}") from None
        if name in reading.problems:
            raise InputError(reading.problems[name])
        if not trait.isdigit() and name not in columns_of(roles):
            spelling[name] = trait
    if not traits:  # any column may become one
        unsettled = [name for name in reading.ambiguous if not words.kind_of(name)]
        if unsettled:
            raise InputError(reading.problems[unsettled[0]])
        for problem in reading.problems.values():
            reading.add("cells", problem)
    reading.positions = {spelling.get(name, name): at for name, at in reading.positions.items()}
    return frame.rename(columns=spelling)


def _hint_at_unused(table: Table, roles: Roles, traits: list[ColumnName]) -> None:
    try:
        unused, _ = _guessed(table, roles, traits)
    except InputError:
        return
    hint = partial(table.reading.add, "unused")
    for role in ("environment", "block", "treatment"):
        if role in unused and not set(unused[role]) <= set(columns_of(roles)) and table.levels(*unused[role]) > 1:
            hint(f"No {role} was named. If {listing(unused[role])} is one, add --{role}.")
    columns = [name for name in wide.value_columns(table, roles)[0] if table.is_numeric(name)]
    factors = [name for name in columns if words.names_a_role(name) and words.kind_of(name) != "genotype"]
    measured = [name for name in factors if name not in traits]
    if measured:
        hint(f"No role was guessed for {listing(measured)}, whose values look measured.")
    one_row_each = table.levels(*roles["genotype"]) == len(table.rows)
    if one_row_each and len(columns) > 1 and not traits and not any(map(words.names_a_trait, columns)):
        hint(f"The columns {listing(columns, 4)} count as traits. If they are environments, add --across environment.")
