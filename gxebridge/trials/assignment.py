"""From the columns that a user names, and those that are guessed, to a Book."""

from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import environments, fields, management, observations, words
from gxebridge.trials.book import Book, factor_columns
from gxebridge.trials.checks.codes import without_codes
from gxebridge.trials.checks.fillers import without_fillers
from gxebridge.trials.checks.spelling import spelt_alike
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


def book_of_frame(data: pd.DataFrame, given: Roles, accepted: tuple[str, ...]) -> Book:
    """Unless the genotype is given, the roles that are not given are guessed."""
    reading = Reading("", accepted, design_stated="genotype" in given)
    named = {role: columns_named(role, names, data.columns, reading) for role, names in given.items()}
    if "genotype" in named:
        return assembled(data, named, reading)
    columns = Columns(data)
    long = observations.find(columns)
    guess = Guess(columns, named, long.columns if long else ())
    guessed = guess.design()
    reading.findings += guess.findings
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
    stated = [role for role in roles if role not in reading.guessed]
    with_a_role = columns_of(roles)
    data = without_fillers(data, roles["genotype"][0], reading).copy()
    roles = environments.completed(Columns(data), roles)
    data = _without_codes(spelt_alike(data, roles, reading), roles, reading)
    if not reading.design_stated:
        data, roles = _with_further_factors(data, roles, stated, traits, reading)
    parts = environments.parts_of_labels(Columns(data), roles)
    data = data.assign(**{part.name: part.labels for part in parts})
    roles |= {part.role: [part.name] for part in parts}
    reading.parts = {part.name: part.source for part in parts}
    reading.aliases |= {part.role: part.name for part in parts}
    if not reading.design_stated:
        guess = Guess(Columns(data), roles, traits)
        in_the_field = guess.field()
        roles |= in_the_field
        reading.guessed += in_the_field
        reading.findings += guess.findings
    roles = in_order(roles)
    _refuse_shared_columns(roles)
    for name in factor_columns(roles):
        data[name] = labels(data[name]).array
    reading.guessed = [role for role in roles if role in reading.guessed or set(roles[role]) - set(with_a_role)]
    return Book(data, roles, reading)


def _without_codes(data: pd.DataFrame, roles: Roles, reading: Reading) -> pd.DataFrame:
    """In each column that could be a trait. One of numbers that a DataFrame holds as text becomes numbers."""
    labelling = columns_of(roles)
    for name in Columns(data).names:
        if name in labelling or words.kind_of(name) not in ("", "season", "harvest", "management", "time"):
            continue
        values = data[name] if reading.file else _numbers_if_all(data[name])
        if pd.api.types.is_float_dtype(values):
            mended = without_codes(values, str(name), reading)
            if mended is not values:
                data[name] = mended.array
    return data


def _with_further_factors(
    data: pd.DataFrame, roles: Roles, stated: list[str], traits: Collection[ColumnName], reading: Reading
) -> tuple[pd.DataFrame, Roles]:
    """Those that no header names: Breedbase's management factors, and columns that the cells show to be factors."""
    if "treatment" not in roles:
        data, treatment = management.with_treatment(data, roles, reading)
        roles = roles | treatment
    columns = Columns(data)
    axes = Guess(columns, roles, traits).axes()
    long = observations.find(columns)
    reserved = [*traits, *(long.columns if long else [])]
    while (factor := fields.unnamed_factor(columns, roles | axes, reserved)) and factor.role not in stated:
        _refuse_two_genotypes(columns, roles["genotype"][0], factor.name, reading)
        roles = environments.completed(columns, roles | {factor.role: [*roles.get(factor.role, []), factor.name]})
        reading.add(
            "roles",
            f"{factor.name!r} divides the plots into parts with their own {factor.evidence}, so it is taken for "
            f"{'the blocks' if factor.role == 'block' else f'part of the {factor.role}'}. If not, state the roles.",
        )
    return data, roles


def _refuse_two_genotypes(columns: Columns, genotype: ColumnName, factor: ColumnName, reading: Reading) -> None:
    """Treatments were taken for the genotypes for want of others, and a larger factor may well be those."""
    is_a_stopgap = "genotype" in reading.guessed and words.kind_of(genotype) == "treatment"
    if is_a_stopgap and columns.levels(factor) > columns.levels(genotype):
        raise InputError(f"{listing([genotype, factor])} could each be the genotype. Choose one with --genotype.")


def _refuse_shared_columns(roles: Roles) -> None:
    """A column may have a second role only where the table of roles allows it."""
    roles_of: dict[ColumnName, list[str]] = defaultdict(list)
    for role, names in roles.items():
        for name in names:
            for earlier in roles_of[name]:
                if earlier not in ROLES[role].may_share:
                    raise InputError(f"The column {name!r} can't be both the {earlier} and the {role}.")
            roles_of[name].append(role)
