"""Spread a table with a row per observation into one with a row per plot and a column per trait."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import rounds, words
from gxebridge.trials.checks.codes import without_codes
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.table import Reading
from gxebridge.trials.values import is_missing

_TRAIT_HEADER = re.compile(
    r"(trait|(observation)?variable|parameter|measure(ment)?|character|variavel|caracteristica|caracter|merkmal)(name)?"
)
_TRAIT_ID_HEADER = re.compile(r"(trait|observationvariable)(db)?id")
_VALUE_HEADER = re.compile(r"(trait|phenotype|observation)?value|valor|valeur|wert")
_COORDINATES = re.compile(r"-?\d+[.,]\d+|\{")  # "42.44 ; -76.46", or GeoJSON
_OF_THE_UNIT = ("plot", "subsample", "level", "row", "column", "range")  # kinds of header


@dataclass(frozen=True)
class Observations:
    """How a table holds its observations.

    Attributes
    ----------
    trait, value
        The columns of the traits' names and of their values. Both are None in BrAPI's sparse table, which has a
        column per trait but a row per moment of observation.
    bookkeeping
        The columns that say when, how and by whom each was taken.
    """

    trait: ColumnName | None
    value: ColumnName | None
    bookkeeping: list[ColumnName]

    @property
    def columns(self) -> list[ColumnName]:
        """They say nothing of the plot, so none of them is guessed to have a role."""
        return [name for name in (self.trait, self.value, *self.bookkeeping) if name is not None]

    def is_taken_apart_by(self, names: Collection[ColumnName]) -> bool:
        """Whoever names the column of traits or of values wants the table as it is."""
        return self.trait is not None and (self.trait in names or self.value in names)


def find(columns: Columns) -> Observations | None:
    """None if the table has a column per trait and a row per plot or plant."""
    spelt = {name: words.squashed(name) for name in columns.names}
    names = [name for name in spelt if _TRAIT_HEADER.fullmatch(spelt[name]) and not columns.is_numeric(name)]
    ids = [name for name in spelt if _TRAIT_ID_HEADER.fullmatch(spelt[name])]
    values = [name for name in spelt if _VALUE_HEADER.fullmatch(spelt[name])]
    bookkeeping = columns.of_kind("time stamp", "observer")
    if len(values) != 1 or not names + ids:
        units = [name for name in spelt if spelt[name] == "observationunitdbid"]
        sparse = units and "observationtimestamp" in spelt.values() and columns.levels(*units) < columns.rows
        return Observations(None, None, bookkeeping) if sparse else None
    if {"timestamp", "person"} <= set(spelt.values()):
        # In Field Book, "number" counts repeated values, and the app's own "location" is where the device was.
        bookkeeping += [name for name in spelt if spelt[name] == "number"]
        bookkeeping += [name for name in spelt if spelt[name] == "location" and _holds_coordinates(columns, name)]
    trait, *other_names = names + ids
    return Observations(trait, values[0], bookkeeping + other_names)


def _holds_coordinates(columns: Columns, name: ColumnName) -> bool:
    return all(_COORDINATES.match(text) or is_missing(text) for text in columns.coded(name).texts)


def rows_by_trait(columns: Columns, observations: Observations) -> dict[str, np.ndarray]:
    """The positions of each trait's rows, under a name that no column of the table has."""
    coded = columns.coded(observations.trait)
    taken = set(columns.names) - set(observations.columns)
    spellings: dict[str, str] = {}  # the first of each trait's, such as height and HEIGHT
    names = [spellings.setdefault(words.fold(text).rstrip("."), text) or "unnamed trait" for text in coded.texts]
    by_row = np.array([f"{name} (trait)" if name in taken else name for name in names], dtype=object)[coded.codes]
    return pd.Series(by_row).groupby(by_row, sort=False).indices


def spread(
    frame: pd.DataFrame, observations: Observations, values: Mapping[str, pd.Series], roles: Roles, reading: Reading
) -> pd.DataFrame:
    """A row per plot or plant, under the label of its first row.

    `values` are each trait's, indexed by their positions in the frame. A sparse table has them in its columns.
    """
    columns = Columns(frame)
    if observations.trait is None:
        values = _sparse_values(frame, columns, roles)
    unit = _units(columns, observations, roles)
    first_rows = np.unique(unit, return_index=True)[1]
    observed = [name for name in observations.columns if name not in columns_of(roles)]
    dropped = observed + (list(values) if observations.trait is None else [])
    varying = [name for name in columns.names if name not in dropped and _varies(columns, name, first_rows[unit])]
    plots = frame.drop(columns=dropped + varying).iloc[first_rows]
    visits = pd.DataFrame({"unit": unit, "environment": columns.groups(*columns_of(roles, "environment"))})
    visits["day"] = None if roles.get("plot") else rounds.days_of(columns)
    traits = {}
    for trait, trait_values in values.items():
        for name, part in _by_round(trait, trait_values, visits, reading).items():
            by_unit = _one_per_unit(name, part.set_axis(frame.index[part.index]), unit[part.index], reading)
            traits[name] = by_unit.reindex(range(len(plots))).set_axis(plots.index)
    reading.add(
        "layout",
        f"The table has a row per observation. Its {len(frame):,} rows were spread into {len(plots):,}, with the "
        f"traits {listing(traits)}. Each is numbered as the first of its rows.",
    )
    if varying:
        reading.add("layout", f"Left out, as they change from one observation to the next: {listing(varying)}.")
    if observations.value is not None and len(traits) == 1:
        reading.aliases[str(observations.value)] = next(iter(traits))
    reading.positions = {name: at for name, at in reading.positions.items() if name in plots}
    return pd.concat([plots, pd.DataFrame(traits)], axis=1)


def _sparse_values(frame: pd.DataFrame, columns: Columns, roles: Roles) -> dict[str, pd.Series]:
    """The columns with unknown headers and gaps, or numbers, are the traits."""
    unknown = [name for name in columns.of_kind("") if name not in columns_of(roles)]
    traits = [name for name in unknown if columns.is_numeric(name) or columns.blank(name).any()]
    return {str(name): frame[name].reset_index(drop=True)[~columns.blank(name)] for name in traits}


def _units(columns: Columns, observations: Observations, roles: Roles) -> np.ndarray:
    """For each row, the number of its plot or plant, from 0 in the order of the table."""
    key = [*columns_of(roles), *columns.of_kind(*_OF_THE_UNIT)]
    if observations.trait is None:
        return columns.groups(*key)
    identified = bool(roles.get("plot") or columns.of_kind("plot"))
    others = [name for name in columns.names if name not in key and name not in observations.columns]
    for name in sorted(others, key=columns.levels):
        is_label = columns.levels(name) < columns.rows and columns.is_factor(name)
        if is_label and columns.splits(name, [*key, observations.trait]):
            key.append(name)
    unit = columns.groups(*key)
    if identified:
        return unit
    # With nothing to say that they are of one plot, a trait's repeats stay apart, as they would in rows of their own.
    occurrence = pd.Series(unit).groupby(columns.groups(*key, observations.trait)).cumcount().to_numpy()
    return pd.factorize(unit * (occurrence.max() + 1) + occurrence)[0]


def _varies(columns: Columns, name: ColumnName, first_row_of_unit: np.ndarray) -> bool:
    codes = columns.coded(name).codes
    return bool((codes != codes[first_row_of_unit]).any())


def _by_round(trait: str, values: pd.Series, visits: pd.DataFrame, reading: Reading) -> dict[str, pd.Series]:
    """A plant's height in June and in July are two traits, and their mean is neither."""
    observed = values[values.notna() & (values != "")]
    if visits["day"].isna().all() or observed.empty or trait in reading.problems:
        return {trait: observed}
    names = rounds.rounds_of(visits.loc[observed.index])
    if not visits.loc[observed.index, "unit"].duplicated().any() or names.nunique() == 1:
        return {trait: observed}
    reading.add(
        "layout",
        f"{trait!r} was observed in {names.nunique()} rounds, and each is a trait. To average them, name the plots "
        "with --plot.",
    )
    return {f"{trait} ({name})": part for name, part in observed.groupby(names)}


def _one_per_unit(trait: str, values: pd.Series, unit: np.ndarray, reading: Reading) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        return values.groupby(unit).last()
    units = len(np.unique(unit))
    if units < len(values):
        reading.add("layout", f"The {len(values):,} values of {trait!r} were averaged to {units:,} plots.")
        values = without_codes(values, trait, reading)
    return values.groupby(unit).mean()
