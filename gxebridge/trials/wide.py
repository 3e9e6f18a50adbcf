"""Tables with a column per genotype, environment, block or treatment."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing, suggestion
from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.grid import TEXT
from gxebridge.trials.header import YEAR
from gxebridge.trials.roles import Roles, columns_of, design_of
from gxebridge.trials.table import Table
from gxebridge.trials.values import Spellings

ACROSS = ("genotype", "environment", "block", "treatment", "none")
VALUE = "value"
_NUMBERED = {
    "block": re.compile(r"(r|b|rep\w*|blo\w+|blk)[ ._-]*(\d+|[ivx]+)|i{1,3}|i?vi{0,3}"),
    "environment": re.compile(r"(e|a|l|s|env\w*|amb\w*|loc\w*|sit\w+|ano|year|safra|harvest|colheita)[ ._-]*\d+"),
    "genotype": re.compile(r"(g|v|gen\w*|var\w*|cultivar|lin\w+|clon\w*|h[iy]b\w+)[ ._-]*\d+"),
}


@dataclass(frozen=True)
class Wide:
    role: str
    columns: list[str]
    margins: list[str]


def value_columns(table: Table, roles: Roles) -> tuple[list[str], list[str]]:
    """The columns of measurements, and those of their means and totals."""
    taken = columns_of(roles)
    cells = Columns(table)
    names = [
        name
        for name in table.columns
        if name not in taken
        and (table.header is None or not name.startswith("column "))
        and not words.is_identifier(name)
        and (not words.kind_of(name) or (words.names_a_role(name) and not cells.is_factor(name)))
        and (table.is_numeric(name) or not (table.kinds(name) == TEXT).any())
    ]
    own = {name: table.tiers.get(name, (name,)) for name in names}
    margins = [name for name in names if any(map(words.names_a_margin, own[name]))]
    if margins:  # Max is a statistic only in the company of a mean
        after = names[names.index(margins[0]) :]
        margins = [name for name in after if name in margins or (len(name) > 1 and words.names_a_statistic(name))]
    return [name for name in names if name not in margins], margins


def detect(table: Table, roles: Roles, across: str | None, traits: list[str]) -> Wide | None:
    """`traits` are the wanted traits that are not among the columns."""
    columns, margins = value_columns(table, roles)
    if across not in (None, "none"):
        if not columns:
            raise InputError(f"{table.reading.file} has no columns of numbers for --across {across} to gather.")
        return Wide(str(across), columns, margins)
    if across or len(columns) < 2 or table.header is None:
        return None
    role = _role_across(table, design_of(roles), columns, traits)
    return Wide(role, columns, margins) if role else None


def _pattern(labels: list[str]) -> str | None:
    folded = [words.bare(label) for label in labels]
    for role, pattern in _NUMBERED.items():
        if all(map(pattern.fullmatch, folded)):
            return role
    stems = {YEAR.sub("", label) for label in folded}
    dated = all(map(YEAR.search, folded)) and (len(stems) == 1 or not any(map(words.names_a_trait, stems)))
    return "environment" if dated else None


def _role_across(table: Table, roles: Roles, columns: list[str], traits: list[str]) -> str | None:
    labelling = columns_of(roles) or _row_labels(table)
    heads = list(dict.fromkeys(table.tiers.get(name, (name,))[0] for name in columns))
    evident = _pattern(heads)
    if evident == "block" and roles.get("genotype") and not roles.get("block"):
        return evident
    if not labelling or 10 * table.levels(*labelling) < 9 * len(table.rows):
        return None  # rows that share their labels are told apart by something else
    if evident == "environment" and (roles.get("genotype") or not roles):
        return None if roles.get("environment") and table.reading.design_stated else evident
    # Among many genotypes, one may well be called Flora.
    if evident != "genotype" and sum(map(words.names_a_trait, heads)) > (
        0 if roles.get("genotype") else len(heads) / 3
    ):
        return None
    tiered = all(name in table.tiers for name in columns)
    if not (tiered or evident or _alike(table, columns)):
        return None
    if not roles:
        rows = _pattern(table.grid.texts[table.distinct(labelling[0])[1]].tolist())
        return "genotype" if evident == "genotype" or rows == "environment" else "environment" if rows else None
    if not roles.get("genotype"):
        return "genotype"
    # Sites and traits look alike as headers. A wanted trait that is none of them can only be what they all hold.
    names_values = len(traits) == 1 and words.names_a_trait(traits[0]) and not suggestion(traits[0], columns)
    return "environment" if not roles.get("environment") and (tiered or names_values) else None


def _row_labels(table: Table) -> list[str]:
    first = next(iter(table.columns))
    return [first] if first.startswith("column ") or not table.is_numeric(first) else []


def _alike(table: Table, columns: list[str]) -> bool:
    """Whether the columns could be one trait, by the size of their values."""
    sizes = []
    for name in columns:
        values = np.fmin(*Spellings.of(table.grid.texts[table.distinct(name)[1][:200]]).values.values())
        magnitudes = np.abs(values[np.abs(values) > 0])
        if magnitudes.size:
            sizes.append(np.median(magnitudes))
    return bool(sizes) and max(sizes) < 20 * min(sizes)


def complete_roles(table: Table, roles: Roles, wide: Wide) -> Roles:
    """What runs down a table of genotypes × environments is the one that does not run across."""
    down = "environment" if wide.role == "genotype" else "genotype"
    if down in roles or (down == "environment" and roles):
        return {}
    first = next(iter(table.columns))
    if table.header is None and first in wide.columns and table.is_numeric(first):
        raise InputError(
            f"{table.reading.file} has no header, and its first column holds numbers, which could be labels or values. "
            f"Add a header and a column of names; or, if those numbers name each {down}, add --{down} 1."
        )
    taken = {*wide.columns, *columns_of(roles)}
    names = [name for name in _row_labels(table) if name not in taken]
    return {down: names} if names else {}


def gather(
    table: Table, data: dict[str, pd.Series], wide: Wide, name: str, traits: list[str]
) -> tuple[pd.DataFrame, Roles]:
    """A row per cell, under its row number in the file, and the roles of the new columns."""
    reading = table.reading
    problems = [reading.problems[column] for column in wide.columns if column in reading.problems]
    if problems:
        raise InputError(problems[0])
    gone = {*wide.columns, *wide.margins}
    kept = pd.DataFrame({column: values for column, values in data.items() if column not in gone})
    keys = [table.tiers.get(column, (column, "")) for column in wide.columns]
    lower = list(dict.fromkeys(low for _, low in keys))
    blocks = lower != [""] and (_pattern(lower) == "block" or all(low.isdigit() and len(low) < 3 for low in lower))
    years = all(map(YEAR.fullmatch, lower))

    def fresh(wanted: str) -> str:
        return fresh(f"{wanted} (across)") if wanted in kept else wanted

    new = {wide.role: [fresh(name)]}
    second = fresh("block" if blocks else "year")
    if blocks or years:
        new.setdefault("block" if blocks else "environment", []).append(second)
    value = fresh(traits[0] if len(traits) == 1 else VALUE)
    parts: dict[tuple[str, ...], dict[str, np.ndarray]] = {}
    for column, (top, low) in zip(wide.columns, keys, strict=True):
        key, trait = ((top, low), value) if blocks or years else ((top,), fresh(low) if low else value)
        parts.setdefault(key, {})[trait] = data[column].to_numpy()
    count = len(table.rows)
    long = kept.iloc[np.tile(np.arange(count), len(parts))] if len(kept.columns) else pd.DataFrame()
    long = long.set_axis(pd.Index(np.tile(table.grid.numbered(table.rows), len(parts)), name="row"))
    for column, labels in zip((new[wide.role][0], second), zip(*parts, strict=True), strict=False):
        long[column] = np.repeat(np.array(labels, dtype=object), count)
    for trait in dict.fromkeys(trait for part in parts.values() for trait in part):
        long[trait] = np.concatenate([part.get(trait, np.full(count, np.nan)) for part in parts.values()])
    reading.add(
        "layout",
        f"The table is wide: each of the {len(wide.columns):,} columns {listing(wide.columns, 4)} is "
        f"{'an' if wide.role == 'environment' else 'a'} {wide.role}, so {count:,} rows give {len(long):,}. "
        "If not, see --across.",
    )
    if wide.margins:
        reading.add("layout", f"Left out as means, totals or other statistics: the columns {listing(wide.margins)}.")
    return long, new
