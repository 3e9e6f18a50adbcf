"""Which column plays which role: as the user says, or as the headers suggest."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.trials import words
from gxebridge.trials.grid import NUMBER
from gxebridge.trials.rows import SECTION
from gxebridge.trials.table import Table, find_column

Roles = dict[str, list[str]]
ORDER = ("genotype", "environment", "block", "subblock", "treatment", "zone")


def as_lists(given: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {
        role: list(names) if role == "environment" and isinstance(names, list | tuple) else [names]
        for role, names in given.items()
        if names not in (None, [], ())
    }


def named(table: Table, given: Mapping[str, list[Any]], *, may_be_wide: bool) -> Roles:
    """The columns that the user named. The name "none" rules a role out."""
    found = {}
    for role, names in given.items():
        try:
            found[role] = [
                find_column(name, table.columns, table.reading.positions, f"given as the {role}")
                for name in names
                if name != "none" or name in table.columns
            ]
        except InputError as error:
            if may_be_wide and role in ("genotype", "environment"):
                raise InputError(f"{error} If each {role} has a column of its own, add --across {role}.") from None
            raise
    return found


def suggested(table: Table, given: Roles, traits: list[str]) -> Roles:
    """The roles that are not given, as far as the headers tell them."""
    if table.header is None:
        return {} if given else _by_position(table)
    taken = {*traits, *(name for names in given.values() for name in names)}
    ranked: dict[str, list[tuple[int, str]]] = {}
    for name in table.columns:
        if name not in taken and (kind := words.kind_of(name)) and table.codes(name).any():
            ranked.setdefault(kind[0], []).append((kind[1], name))

    def best(kind: str, role: str) -> list[str]:
        found = [(rank, name) for rank, name in ranked.get(kind, []) if role == "genotype" or is_factor(table, name)]
        names = [name for rank, name in found if rank == min(found)[0]]
        if role not in given and any(table.levels(*names) != table.levels(name) for name in names[1:] + names[:1]):
            raise InputError(
                f"In {table.reading.file}, {listing(names)} could each be the {role}. Choose one with --{role}."
            )
        return names[:1]

    found = {"genotype": best("genotype", "genotype")}
    treatments = best("treatment", "treatment")
    if not found["genotype"] and "genotype" not in given and _looks_long(table, ranked):
        found["genotype"], treatments = treatments, []  # in a variety trial, the treatments are the genotypes
    genotype = given.get("genotype") or found["genotype"]
    sections = [SECTION] if SECTION in table.columns and SECTION not in table.reading.positions else []
    places = [name for kind in ("environment", "site") for name in best(kind, "environment")] + sections
    times = [name for kind in ("year", "season") for name in best(kind, "environment")]
    found["environment"] = []
    for name in places + [name for name in times if _crosses(table, name, genotype)]:
        if not found["environment"] or table.levels(*found["environment"], name) > table.levels(*found["environment"]):
            found["environment"].append(name)
    treatments += best("management", "treatment")
    found["treatment"] = [name for name in treatments if table.levels(name) > 1 and _crosses(table, name, genotype)][:1]
    found["zone"] = best("zone", "zone") if found["environment"] or "environment" in given else []
    blocks = best("replicate", "block") + best("block", "block") + best("subblock", "subblock")
    blocks = [name for name in blocks if table.levels(name) > 1]
    if "block" in given:
        blocks = given["block"] and given["block"] + blocks
    outer = [name for role in ("environment", "treatment") for name in given.get(role, found[role])]
    found["block"] = blocks[:1]
    finer = [name for name in blocks[1:] if table.levels(*outer, blocks[0], name) > table.levels(*outer, blocks[0])]
    found["subblock"] = finer[-1:]
    return {role: names for role, names in found.items() if names and role not in given}


def is_factor(table: Table, name: str) -> bool:
    """A column called Harvest or Nitrogen, or a check called Local, may hold measurements."""
    if not table.is_numeric(name):
        return True
    inverse, distinct = table.distinct(name)
    texts, times = table.grid.texts[distinct], np.bincount(inverse)
    if 2 * sum(bool(re.search(r"[.,]0*[1-9]", text)) for text in texts) > len(texts):
        return bool(times.min() >= max(3, times.max() / 2))
    return 3 * len(texts) <= len(table.rows) or all(re.fullmatch(r"\d{0,2}|(19|20)\d\d|\d+0", text) for text in texts)


def _crosses(table: Table, name: str, genotype: list[str]) -> bool:
    """A year that never changes within a genotype is the year of its release."""
    return not genotype or table.levels(*genotype, name) > table.levels(*genotype)


def _looks_long(table: Table, ranked: Mapping[str, Any]) -> bool:
    """With many unknown columns of numbers and no trait among them, the genotypes may be those columns."""
    unknown = [name for name in table.columns if not words.kind_of(name)]
    treatments = max((table.levels(name) for _, name in ranked.get("treatment", [])), default=0)
    return len(unknown) <= max(treatments, 2) or any(map(words.names_a_trait, unknown))


def _by_position(table: Table) -> Roles:
    """The layout of the GENES program: whole numbers for environment, genotype and block, then the traits."""
    names = list(table.columns)[:3]
    if len(table.columns) < 4 or any((table.kinds(name) != NUMBER).any() for name in names):
        return {}
    whole = all(text.isdigit() for name in names for text in table.grid.texts[table.distinct(name)[1]])
    environments, genotypes, blocks = (table.levels(name) for name in names)
    crossed = table.levels(*names) == len(table.rows) >= environments * genotypes * blocks / 2
    if not (whole and crossed and blocks < genotypes):
        return {}
    return {role: [name] for role, name in zip(("environment", "genotype", "block"), names, strict=True)}
