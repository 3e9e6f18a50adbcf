"""Which column holds the genotypes, where the headers suggest several or none."""

from collections.abc import Sequence
from itertools import filterfalse

from gxebridge.errors import InputError, listing
from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName

# Headers that may head the genotypes, or something else. The likeliest come first.
_NAMES = ("name", "nome", "nombre", "nom", "var", "cv")
_FAMILIES = ("pedigree", "cross", "family", "genealogia")  # sister lines may share one
_KEYS = ("gid", "id", "code", "codigo")
_ENTRIES = ("entry", "entrie", "entrada", "ent")
_PLACES = ("environment", "site", "year", "trial year", "trial", "season")
_SLIPS = 1.05  # so many times more combinations than labels, and one column still determines the other


def unsure_headers(columns: Columns, free: Sequence[ColumnName]) -> list[ColumnName]:
    """Those such as name, Pedigree or id, whose cells are as a genotype's would be. The likeliest come first."""
    likeliest = (*_NAMES, *_FAMILIES, *_KEYS)
    headed = [name for name in free if words.squashed(name) in likeliest and _could_be(columns, name)]
    return sorted(headed, key=lambda name: likeliest.index(words.squashed(name)))


def _could_be(columns: Columns, name: ColumnName) -> bool:
    """Genotypes differ within a place, and recur from block to block or from place to place."""
    is_measured = columns.is_numeric(name) and words.squashed(name) not in (*_KEYS, "name", "family")
    if is_measured or not is_filled(columns, name) or not columns.splits(name, _places(columns)):
        return False
    in_a_place = columns.levels(*_places(columns), name)
    is_blocked = any(columns.splits(block, _places(columns)) for block in columns.of_kind("replicate", "block"))
    if columns.levels(name) < columns.rows * (0.75 if columns.is_numeric(name) else 1):
        return in_a_place < columns.rows or not is_blocked  # or else it numbers the plots of each place
    is_one_list = columns.levels(*_places(columns)) == 1 and not is_blocked and not columns.of_kind("treatment")
    return is_one_list and any(words.names_a_trait(str(other)) for other in columns.names)


def is_filled(columns: Columns, name: ColumnName) -> bool:
    return columns.levels(name) > 1 and columns.blank(name).mean() < 0.5


def _places(columns: Columns) -> list[ColumnName]:
    return [name for name in columns.of_kind(*_PLACES) if columns.is_factor(name)]


def borne_out(
    columns: Columns, surest: ColumnName, others: Sequence[ColumnName], free: Sequence[ColumnName]
) -> ColumnName:
    """The column with the surest header, unless the cells show that it only numbers or groups the genotypes."""
    for name in sorted((name for name in others if name != surest), key=columns.is_numeric):
        if _groups_of(columns, surest, name) or _numbers(columns, surest, name):
            return name
    is_replicated = 3 * columns.levels(*_places(columns), surest) <= 2 * columns.rows
    unknown = [name for name in free if not words.kind_of(name) and name not in others]
    for name in filterfalse(columns.is_numeric, unknown) if _is_entry(surest) and is_replicated else []:
        is_renumbered = columns.levels(surest, name) > 1.5 * max(columns.levels(surest), columns.levels(name))
        if is_renumbered and _share_named(columns, surest, name) > 0.9:
            raise InputError(
                f"{listing([surest, name])} could each be the genotype, as they are paired anew in each environment. "
                "Choose one with --genotype."
            )
    return surest


def is_number_of(columns: Columns, number: ColumnName, name: ColumnName) -> bool:
    """Whether each of the one's numbers stands, in a place, for one of the other's names."""
    return columns.is_numeric(number) and not columns.is_numeric(name) and _share_named(columns, number, name) >= 0.5


def _is_entry(name: ColumnName) -> bool:
    return words.stem(name) in _ENTRIES


def _groups_of(columns: Columns, group: ColumnName, name: ColumnName) -> bool:
    """A "gen" that is the generation of each line."""
    is_a_line = words.kind_of(name) == "genotype" and not (_is_entry(name) or columns.is_numeric(name))
    is_a_line &= columns.levels(name) < columns.rows
    return is_a_line and 3 * columns.levels(group) <= columns.levels(name) and not columns.splits(group, [name])


def _numbers(columns: Columns, number: ColumnName, name: ColumnName) -> bool:
    """Whether the one is an entry number of the other. A check may have several."""
    is_a_number = _is_entry(number) or (columns.is_numeric(number) and not columns.is_numeric(name))
    if not is_a_number or _is_entry(name) or _share_named(columns, number, name) < 0.5:
        return False
    if columns.levels(number, name) > 1.2 * columns.levels(number):
        return True  # the entries are numbered afresh in each environment
    may_group = words.squashed(name) in _FAMILIES or words.kind_of(name) == "treatment"
    has_sisters = may_group and columns.levels(name) < columns.levels(number)
    return _is_entry(number) and not has_sisters and not columns.is_numeric(name)


def _share_named(columns: Columns, number: ColumnName, name: ColumnName) -> float:
    """The names for each number in a place, or 0 if a number has several, or none."""
    places = _places(columns)
    numbers = columns.levels(*places, number)
    if (columns.blank(name) & ~columns.blank(number)).any() or columns.levels(*places, number, name) > _SLIPS * numbers:
        return 0
    return columns.levels(*places, name) / numbers
