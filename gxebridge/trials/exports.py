"""What is particular to the exports of Breedbase and of BrAPI servers."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from gxebridge._files import PathLike
from gxebridge.errors import InputError
from gxebridge.trials import words
from gxebridge.trials.columns import Columns
from gxebridge.trials.grid import Grid, as_cell, grid_of, kinds_of
from gxebridge.trials.roles import ColumnName
from gxebridge.trials.table import Table

_STAMPED = re.compile(r"(.*),\d{4}-\d\d-\d\d[ T_]\d\d:\d\d.*")
_CHECK_MARKS = frozenset(("check", "c", "check entry", "control", "1", "true", "yes"))
_UNREPLICATED_DESIGNS = frozenset(("Augmented", "MAD"))


def brapi_grid(text: str, path: PathLike) -> Grid:
    """The JSON of a BrAPI table of observations or of observation units."""
    try:
        response = json.loads(text)
        table = response.get("result", response)
        variables = table.get("observationVariableNames") or [
            variable.get("observationVariableName") or variable["observationVariableDbId"]
            for variable in table["observationVariables"]
        ]
        rows = [[*table["headerRow"], *variables], *table["data"]]
        pages = (response.get("metadata", {}).get("pagination") or {}).get("totalPages") or 1
        cells = [[_cell(value) for value in row] for row in rows]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is JSON, but not a BrAPI table with headerRow, observationVariables and data. "
            "Ask the server for /observations/table, or save the trial as CSV."
        ) from error
    if pages != 1:
        raise InputError(f"{path} is one page of {pages}. Ask the server for all rows, with a larger pageSize.")
    if any(len(row) != len(cells[0]) for row in cells):
        raise InputError(f"In {path}, not every row of data has a value for each of the {len(cells[0])} columns.")
    return replace(grid_of(cells, path, "a BrAPI table in JSON"), first_row=0)


def _cell(value: Any) -> Any:
    return "" if value is None else as_cell(value)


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
        table.reading.remarks.append("The time stamps after the traits' values were left out.")


def replicates_are_blocks(columns: Columns) -> bool:
    """In an augmented design, Breedbase's "replicate" only counts how often a genotype has occurred."""
    designs = [name for name in columns.names if words.squashed(name) == "studydesign"]
    return not any(set(columns.coded(name).texts) <= _UNREPLICATED_DESIGNS for name in designs)


def entry_types(columns: Columns) -> list[ColumnName]:
    return columns.of_kind("entry type")[:1]


def check_rows(columns: Columns) -> np.ndarray:
    """Which rows the file marks as those of a check."""
    for name in entry_types(columns):
        coded = columns.coded(name)
        return np.array([words.fold(text) in _CHECK_MARKS for text in coded.texts])[coded.codes]
    return np.zeros(columns.rows, dtype=bool)
