"""The factors in mm(), str() and mult.memb() name the same individuals, and so get the same levels."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.models.formula import Formula, members_of
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, walk
from gxebridge.support.labels import as_factor, label


def with_shared_levels(
    frame: pd.DataFrame, table: pd.DataFrame, formula: Formula, terms: Sequence[Term], kinships: Mapping[str, Kinship]
) -> pd.DataFrame:
    """R wants identical levels in the `table`. Where they are not, each member gets all that any has."""
    nodes = [node for tree in (formula.right, *(term.tree for term in terms)) for node in walk(tree)]
    sets = [members_of(node) for node in nodes if isinstance(node, Call) and node.function == "mult.memb"]
    sets += [list(term.members) for term in terms if term.link]
    for members in _merged(sets):
        if reserved := [name for name in members if name not in frame]:
            raise InputError(f"{listing(reserved)} can't be a member of mm() or str(). Give columns of the data.")
        related = [kinships[name] for name in members if name in kinships]
        if not all(_is_same(related[0], other) for other in related[1:]):
            raise InputError(f"{listing(members)} share their effects, so ginverse must give them one matrix.")
        levels = related[0].levels if related else _levels([table[name] for name in members])
        for name in members:
            factor = as_factor(frame[name])
            if absent := factor.cat.categories.difference(levels).tolist():
                raise InputError(f"The pedigree or ginverse lacks these levels of {name!r}: {listing(absent)}.")
            frame = frame.assign(**{name: factor.cat.set_categories(levels, ordered=False)})
    return frame


def _merged(sets: Sequence[list[str]]) -> list[list[str]]:
    """Sets that have a member in common become one."""
    merged: list[list[str]] = []
    for members in sets:
        touching = [other for other in merged if set(other) & set(members)]
        merged = [other for other in merged if other not in touching]
        merged.append(list(dict.fromkeys(name for part in (*touching, members) for name in part)))
    return merged


def _is_same(first: Kinship, second: Kinship) -> bool:
    if first.levels != second.levels:
        return False
    return bool(abs(first.inverse - second.inverse).max() <= 1e-8 * abs(first.inverse).max())


def _levels(columns: Sequence[pd.Series]) -> list[str]:
    declared = [list(map(label, column.cat.categories)) if is_factor(column) else None for column in columns]
    if declared[0] and all(levels == declared[0] for levels in declared):
        return list(dict.fromkeys(declared[0]))
    labels = pd.Series([level for column in columns for level in as_factor(column).cat.categories])
    are_numbers = all(map(pd.api.types.is_numeric_dtype, columns))
    return list(as_factor(labels, numeric_text=are_numbers).cat.categories)
