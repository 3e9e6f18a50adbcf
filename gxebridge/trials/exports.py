"""What is particular to the downloads of breeding databases."""

import re

import numpy as np

from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.grid import kinds_of
from gxebridge.trials.roles import ColumnName
from gxebridge.trials.table import Table

PREAMBLE = ("Date of Download", "Search Parameters")  # the lines above Breedbase's header
_STAMPED = re.compile(r"(.*),\d{4}-\d\d-\d\d[ T_]\d\d:\d\d.*")
_CHECK_MARKS = frozenset(("check", "c", "check entry", "control", "1", "true", "yes"))


def drop_time_stamps(table: Table) -> None:
    """Asked for time stamps, Breedbase writes them into the cells: "12.5,2021-08-05 11:52:45"."""
    grid = table.grid
    traits = [name for name in table.columns if words.ontology_id(name)]
    codes = {code for name in traits for code in table.distinct(name)[1].tolist()}
    stamped = {code: _STAMPED.fullmatch(grid.texts[code]) for code in codes}
    values = {code: match[1] for code, match in stamped.items() if match}
    if values:
        grid.texts[list(values)] = list(values.values())
        grid.kinds[list(values)] = kinds_of(grid.texts[list(values)])
        table.reading.add("layout", "The time stamps after the traits' values were left out.")


def entry_types(columns: Columns) -> list[ColumnName]:
    return columns.of_kind("entry type")[:1]


def check_rows(columns: Columns) -> np.ndarray:
    """Which rows the file marks as those of a check."""
    for name in entry_types(columns):
        coded = columns.coded(name)
        return np.array([words.fold(text) in _CHECK_MARKS for text in coded.texts])[coded.codes]
    return np.zeros(columns.rows, dtype=bool)
