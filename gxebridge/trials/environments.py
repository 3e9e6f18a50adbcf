"""An environment is a site in a year, or one named trial there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gxebridge.trials import seasons, words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of
from gxebridge.trials.values import is_missing

_TWO_DIGITS = re.compile(r"(?<!\d)\d\d(?!\d)")
_DAY_AND_MONTH = re.compile(r"\d\d?[-/.]\d\d?( \d\d?:.*)?")
_SEPARATORS = " _-./:,()"


@dataclass(frozen=True, eq=False)
class Part:
    """The site or the year in the labels of a column of environments."""

    role: str
    source: ColumnName
    labels: np.ndarray  # by row

    @property
    def name(self) -> str:
        return f"{self.role} in {self.source}"


def holds_years(columns: Columns, name: ColumnName) -> bool:
    """Under a header such as season, 2022B is one. Elsewhere it may be a site in a year."""
    of_seasons = words.kind_of(name) == "season"
    labels = filter(None, columns.coded(name).texts)
    return all(seasons.is_dated(label) or (of_seasons and seasons.year_in(label)) for label in labels)


def describes(columns: Columns, name: ColumnName, parts: Sequence[ColumnName]) -> bool:
    """Whether the column has one label for each environment."""
    if name in parts:
        return True
    return bool(parts) and not columns.splits(name, parts) and not any(map(is_missing, columns.coded(name).texts))


def completed(columns: Columns, roles: Roles) -> Roles:
    """The roles with the environment made of the site and year, and the site and year found for the environment.

    They may be among its columns, or in others that describe it.
    """
    named = roles.get("environment", [])
    parts = list(named)
    for name in columns_of(roles, "site", "year"):
        if not named or columns.splits(name, parts):
            parts.append(name)
    free = [name for name in parts if name not in columns_of(roles, "site", "year")]
    beside = [name for name in columns.of_kind("site", "year", "trial year") if name not in columns_of(roles)]
    beside = [name for name in beside if describes(columns, name, parts)]
    years = roles.get("year", _years(columns, free) or _years(columns, beside))
    sites = roles.get("site", _sites(free) or _sites(beside))
    if "site" not in roles and not sites and years and len(parts) == 2:
        sites = [name for name in free if name not in years and not words.kind_of(name)]
    # Two columns that could each be the site leave it unknown.
    known = {role: names for role, names in (("site", sites), ("year", years)) if len(names) == 1}
    return roles | known | {"environment": parts}


def parts_of_labels(columns: Columns, roles: Roles) -> list[Part]:
    """The site and year in labels such as Ames_2023, unless they are ruled out or have columns of their own."""
    for name in roles["environment"]:
        by_role = _in_labels(columns, name, roles.get("year", []))
        parts = [Part(role, name, labels) for role, labels in by_role.items() if roles.get(role, [name]) == [name]]
        if parts and roles.get("year") != []:
            return [part for part in parts if part.name not in columns.names]
    return []


def _sites(names: list[ColumnName]) -> list[ColumnName]:
    return [name for name in names if words.kind_of(name) == "site"]


def _years(columns: Columns, names: list[ColumnName]) -> list[ColumnName]:
    """By the header or, failing that, by labels that are all years."""
    by_header = [name for name in names if words.kind_of(name) in ("year", "trial year")]
    return by_header or [name for name in names if words.kind_of(name) != "site" and holds_years(columns, name)]


def _in_labels(columns: Columns, name: ColumnName, year: list[ColumnName]) -> dict[str, np.ndarray]:
    """Each row's site and year, if every label is made of the two, as Ames_2023 is."""
    coded = columns.coded(name)
    labels = [text for text in coded.texts if text]
    matches = [match for match in map(seasons.year_in, labels) if match] or _short_years(labels)
    if not labels or len(matches) < len(labels):
        return {}
    parts = {"site": {match.string: _without(match) for match in matches}}
    parts["year"] = {match.string: match[0] for match in matches}
    headed_as_year = words.kind_of(name) in ("year", "trial year", "season")
    if headed_as_year or holds_years(columns, name) or not all(parts["site"].values()):
        return {}
    by_row = {
        role: np.array([part.get(text, "") for text in coded.texts], dtype=object)[coded.codes]
        for role, part in parts.items()
    }
    in_both = set(zip(by_row["year"], columns.groups(*year), strict=True))
    if year != [name] and len(in_both) > len(set(by_row["year"])):
        return {}  # the column of years says that those numbers are something else
    are_dates = all(map(_DAY_AND_MONTH.fullmatch, parts["site"].values()))
    return {"year": by_row["year"]} if are_dates else by_row


def _without(year: re.Match[str]) -> str:
    sides = (year.string[: year.start()], year.string[year.end() :])
    return " ".join(filter(None, (side.strip(_SEPARATORS) for side in sides)))


def _short_years(labels: list[str]) -> list[re.Match[str]]:
    """Those of Ames22, Ames23 and Boone23, but not the numbers of E11 and E12, or of Ames01 and Ames02."""
    found = [list(_TWO_DIGITS.finditer(label)) for label in labels]
    if not found or any(len(matches) != 1 for matches in found):
        return []
    matches = [matches[0] for matches in found]
    numbers = {int(match[0]) for match in matches}
    stems = {_without(match) for match in matches}
    only_counted = min(numbers) <= 1 and max(numbers) < 90
    plausible = not any(40 <= number < 60 for number in numbers)
    named_sites = not any(map(words.kind_of, stems)) and (len(stems) > 1 or len(min(stems)) > 3)
    sites_recur = len(stems) < len(labels)
    return matches if plausible and named_sites and sites_recur and not only_counted else []
