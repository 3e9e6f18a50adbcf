"""A trait that was observed several times in a season. A height in June and one in July are two traits."""

import re

import numpy as np
import pandas as pd

from gxebridge.trials.columns import Columns

_SORTABLE_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY = re.compile(rf"{_SORTABLE_DAY.pattern}|\d+[/.]\d+[/.]\d+")


def days_of(columns: Columns) -> np.ndarray | None:
    """The day of each row's time stamp."""
    for name in columns.of_kind("time stamp"):
        coded = columns.coded(name)
        matches = map(_DAY.match, coded.texts)
        return np.array([match[0] if match else "no date" for match in matches], dtype=object)[coded.codes]
    return None


def rounds_of(visits: pd.DataFrame) -> pd.Series:
    """The name of each visit's round, from its `environment`, `unit` and `day`. A round may take several days."""
    number = pd.Series(0, visits.index)
    for _, in_one in visits.groupby("environment"):
        number[in_one.index] = in_one["day"].map(_numbers_by_day(in_one))
    first_days = visits.groupby([number, visits["environment"]])["day"].min().groupby(level=0)
    if first_days.nunique().max() > 1:
        return "round " + number.astype(str)
    return number.map(first_days.first())


def _numbers_by_day(visits: pd.DataFrame) -> dict[str, int]:
    """A new round starts on a day that goes back to the plots of the one before."""
    can_be_sorted = all(map(_SORTABLE_DAY.fullmatch, visits["day"].unique()))
    numbers = {}
    number = 1
    seen: set[int] = set()
    for day, units in visits.groupby("day", sort=can_be_sorted)["unit"].agg(set).items():
        if seen and 2 * len(units & seen) >= min(len(units), len(seen)):
            number += 1
            seen = set()
        seen |= units
        numbers[day] = number
    return numbers
