"""An environment is a site in a year, or one named trial there."""

import re

from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName, Roles, columns_of

_YEAR = re.compile(r"(19|20)\d\d([/_-](19|20)?\d\d)?|")  # 2023, 2023/24 or a blank


def holds_years(columns: Columns, name: ColumnName) -> bool:
    return all(map(_YEAR.fullmatch, columns.coded(name).texts))


def completed(columns: Columns, roles: Roles) -> Roles:
    """The roles with the environment made of the site and year, and the site and year found in the environment."""
    given = roles.get("environment", [])
    parts = list(given)
    for name in columns_of(roles, "site", "year"):
        if not given or columns.splits(name, parts):
            parts.append(name)
    taken = columns_of(roles, "site", "year")
    free = [name for name in parts if name not in taken]
    years = roles.get("year", _years(columns, free))
    sites = roles.get("site", [name for name in free if words.kind_of(name) == "site"])
    if "site" not in roles and not sites and years and len(parts) == 2:
        sites = [name for name in free if name not in years and not words.kind_of(name)]
    # Two columns that could each be the site leave it unknown.
    known = {role: names for role, names in (("site", sites), ("year", years)) if len(names) == 1}
    return roles | known | {"environment": parts}


def _years(columns: Columns, names: list[ColumnName]) -> list[ColumnName]:
    """By the header or, failing that, by labels that are all years."""
    by_header = [name for name in names if words.kind_of(name) in ("year", "trial year")]
    return by_header or [name for name in names if words.kind_of(name) != "site" and holds_years(columns, name)]
