"""From the columns that a user names, and those that are guessed, to a Book."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import environments, observations
from gxebridge.trials.book import Book, factor_columns
from gxebridge.trials.checks import label_doubts
from gxebridge.trials.columns import Columns
from gxebridge.trials.guessing import Guess
from gxebridge.trials.roles import NONE, ROLES, ColumnName, Roles, columns_of, in_order
from gxebridge.trials.table import Reading, find_column
from gxebridge.trials.values import labels, numbers


def columns_named(
    role: str, names: list[ColumnName], columns: Collection[ColumnName], reading: Reading
) -> list[ColumnName]:
    """The columns that the user means for a role. The name "none" rules the role out."""
    if len(names) > 1 and not ROLES[role].several:
        raise InputError(f"The {role} is one column, not {listing(names)}. Choose one, or join them in a new column.")
    wanted = [name for name in names if name != NONE or name in columns]
    return [find_column(name, columns, reading.positions, f"given as the {role}") for name in wanted]


def book_of_frame(data: pd.DataFrame, given: Roles) -> Book:
    """Unless the genotype is given, the roles that are not given are guessed."""
    reading = Reading("", design_stated="genotype" in given)
    named = {role: columns_named(role, names, data.columns, reading) for role, names in given.items()}
    if "genotype" in named:
        return assembled(data, named, reading)
    columns = Columns(data)
    long = observations.find(columns)
    guessed = Guess(columns, named, long.columns if long else ()).design()
    if "genotype" not in guessed:
        raise InputError(
            "No column's name says that it holds the genotypes. Name it with genotype=, and the other roles likewise. "
            f"The columns are {listing(data.columns, 30)}."
        )
    reading.guessed = list(guessed)
    if long is not None and not long.is_taken_apart_by(columns_of(named)):
        by_trait = {} if long.trait is None else observations.rows_by_trait(columns, long)
        values = {
            trait: _numbers_if_all(data[long.value].iloc[rows]).set_axis(rows) for trait, rows in by_trait.items()
        }
        data = observations.spread(data, long, values, named | guessed, reading)
    return assembled(data, named | guessed, reading)


def _numbers_if_all(values: pd.Series) -> pd.Series:
    try:
        return numbers(values)
    except InputError:
        return values


def assembled(data: pd.DataFrame, roles: Roles, reading: Reading, traits: Collection[ColumnName] = ()) -> Book:
    """A Book with a copy of the data. `roles` are the factors, and whatever else was named."""
    if not roles.get("genotype"):
        raise InputError("A trial needs its genotype column.")
    if roles.get("subblock") and not roles.get("block"):
        raise InputError("Sub-blocks lie within blocks: name the block column too.")
    columns = Columns(data)
    with_a_role = columns_of(roles)
    roles = environments.completed(columns, roles)
    parts = environments.parts_of_labels(columns, roles)
    roles |= {part.role: [part.name] for part in parts}
    reading = replace(
        reading,
        parts={part.name: part.source for part in parts},
        aliases=reading.aliases | {part.role: part.name for part in parts},
        guessed=reading.guessed + [role for role in ("site", "year") if set(roles.get(role, [])) - set(with_a_role)],
    )
    data = data.assign(**{part.name: part.labels for part in parts})
    columns = Columns(data)
    in_the_field: Roles = {}
    if not reading.design_stated:
        guess = Guess(columns, roles, traits)
        in_the_field = guess.field()
        reading = replace(reading, remarks=reading.remarks + guess.remarks)
    roles = in_order(roles | in_the_field)
    role_of = _role_by_column(roles)
    doubts: list[str] = []
    for name in factor_columns(roles):
        data[name] = labels(data[name]).array
        doubts += label_doubts(role_of[name], name, data[name])
    guessed = [role for role in roles if role in reading.guessed or role in in_the_field]
    return Book(data, roles, replace(reading, guessed=guessed, warnings=reading.warnings + doubts))


def _role_by_column(roles: Roles) -> dict[ColumnName, str]:
    """Each column's first role. A second is refused, unless the table of roles allows it."""
    roles_of: dict[ColumnName, list[str]] = defaultdict(list)
    for role, names in roles.items():
        for name in names:
            for earlier in roles_of[name]:
                if earlier not in ROLES[role].may_share:
                    raise InputError(f"The column {name!r} can't be both the {earlier} and the {role}.")
            roles_of[name].append(role)
    return {name: its_roles[0] for name, its_roles in roles_of.items()}
