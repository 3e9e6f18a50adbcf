"""Plots that hold no entry: fillers, borders, and gaps in the field."""

import re

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials import exports, words
from gxebridge.trials.columns import Columns
from gxebridge.trials.roles import ColumnName
from gxebridge.trials.table import Reading, row_list
from gxebridge.trials.values import is_missing

_FILLER = re.compile(
    r"fillers?([\W_].*|\d+)?|.*[\W_]filler\W?"
    r"|(fill|border|buffer|guard|bordadura|bordure|borde|relleno|enchimento|discard|blank|empty)s?"
    r"([ _-]?(plot|row|entry|left|right|north|south|east|west)s?)?([ _.#-]*\d+|[ _-][a-z])?"
)
_ALSO_CULTIVARS = ("guard",)
_MARKING_HEADERS = ("filler", "isfiller", "border", "isborder", "discarded", "plotdiscarded")
_YES = ("yes", "y", "true", "1", "x")


def without_fillers(data: pd.DataFrame, genotype: ColumnName, reading: Reading) -> pd.DataFrame:
    columns = Columns(data)
    coded = columns.coded(genotype)
    fillers = _named_so(coded.texts, np.bincount(coded.codes, minlength=len(coded.texts)))[coded.codes]
    reasons = [listing(pd.unique(coded.texts[coded.codes[fillers]]), 4)] if fillers.any() else []
    for name in columns.names:
        marked = _marked(columns, name)
        if marked.any() and not marked.all():
            fillers = fillers | marked
            reasons.append(f"marked in {name!r}")
    if fillers.any() and not fillers.all():
        text = f"Left out as fillers, borders or discards ({'; '.join(reasons)}): {row_list(data.index[fillers])}."
        fillers &= reading.mends("fillers", text)
    gaps = _gaps(columns, genotype)
    if gaps.any() and not gaps.all():
        reading.add("layout", f"Left out as gaps, with no genotype or value: {row_list(data.index[gaps])}.")
    unwanted = fillers | gaps
    return data if unwanted.all() else data[~unwanted]


def _named_so(labels: np.ndarray, plots: np.ndarray) -> np.ndarray:
    """A Guard that has as many plots as the others is the wheat of that name."""
    folded = [words.fold(label) for label in labels]
    is_an_entry = np.isin(folded, _ALSO_CULTIVARS) & (plots == np.median(plots))
    return np.array([_FILLER.fullmatch(label[:80]) is not None for label in folded]) & ~is_an_entry


def _marked(columns: Columns, name: ColumnName) -> np.ndarray:
    asks = words.squashed(name) in _MARKING_HEADERS
    if not asks and name not in exports.entry_types(columns):
        return np.zeros(columns.rows, dtype=bool)
    coded = columns.coded(name)
    folded = [words.fold(text)[:80] for text in coded.texts]
    if asks and columns.is_numeric(name) and not set(folded) <= {"", "0", "1"}:
        return np.zeros(columns.rows, dtype=bool)  # a count of discarded plants
    return np.array([(asks and text in _YES) or _FILLER.fullmatch(text) is not None for text in folded])[coded.codes]


def _gaps(columns: Columns, genotype: ColumnName) -> np.ndarray:
    """The rows of a genotype such as NA, if it has no value of anything."""
    coded = columns.coded(genotype)
    unnamed = np.array([bool(text) and is_missing(text) for text in coded.texts])[coded.codes]
    for name in columns.of_kind("") if unnamed.any() else []:
        if name != genotype and columns.is_numeric(name):
            unnamed &= ~np.isin(coded.codes, coded.codes[~columns.lacking(name)])
    return unnamed
