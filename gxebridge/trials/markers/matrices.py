"""A kinship matrix from a file or a DataFrame: whole, as a triangle, or as a list of pairs."""

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import words
from gxebridge.trials.markers import headers
from gxebridge.trials.markers.names import Tested, key_of, matches
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import BLANK, Sheet, Source, look_up, read_from
from gxebridge.trials.values import is_missing

_ASYMMETRY = 1e-4  # of the largest entry, that rounding may leave


def read_matrix(matrix: Source, tested: Tested, remarks: Remarks) -> pd.DataFrame:
    """Symmetric, and labelled as the trial spells its genotypes."""

    def read(sheet: Sheet) -> tuple[str, list[str], np.ndarray]:
        names, values = _entries(sheet, tested)
        return sheet.source, names, _symmetric(values, names, sheet.source)

    source, names, values = read_from(matrix, "kinship matrix", "kin|grm|relat|matri", read, remarks)
    names = tested.respelt(names, source, remarks)
    return pd.DataFrame(values, names, names, copy=False)


def _entries(sheet: Sheet, tested: Tested) -> tuple[list[str], np.ndarray]:
    header, rows = _split_rows(sheet)
    if header is not None:
        sheet.align_header(header, rows)
    used = np.flatnonzero(sheet.codes[rows].any(axis=0) | (header is not None and sheet.codes[header] != BLANK))
    titles = [""] * len(used) if header is None else sheet.cells(sheet.codes[header, used])
    codes = sheet.codes[np.ix_(rows, used)]
    names_follow = len(used) > 2 and (np.isnan(sheet.numbers[codes[:, 1]]).all() or len(used) == len(rows) + 2)
    if names_follow and headers.counts_rows(titles[0], sheet.cells(codes[:, 0])):
        titles, codes = titles[1:], codes[:, 1:]
    if header is not None and len(titles) > 3:
        titles, codes = _names_and_entries(sheet, titles, codes)
    names = sheet.cells(codes[:, 0])
    if codes.shape[1] == 3 and len(names) > 2 and len(set(names)) < len(names):
        return _from_pairs(sheet, codes)
    is_all_numbers = codes.shape[1] == len(names) and np.isfinite(sheet.numbers[codes[:, 0]]).all()
    if header is not None and is_all_numbers and not set(names) & set(titles):
        return _distinct(titles, sheet.source), _values(sheet, codes, titles)
    names = _distinct(names, sheet.source)
    titles, codes = titles[1:], codes[:, 1:]
    spelling = matches(set(titles) - set(names), set(names) - set(titles), sheet.source)
    titles = [spelling.get(title, title) for title in titles]
    if sorted(titles) == sorted(names):
        return names, _values(sheet, codes, names)[:, pd.Index(titles).get_indexer(names)]
    if len(titles) != len(names) or set(titles) & set(names):
        one_sided = sorted((set(names) ^ set(titles)) - {""}) if header is not None else []
        detail = f"These are on one side only: {listing(one_sided)}." if one_sided else ""
        raise InputError(
            f"The kinship matrix must have a row and a column for each genotype, and their names. In {sheet.source} "
            f"there are {len(names):,} rows and {len(titles):,} columns. {detail}".strip()
        )
    # One side is only numbered, as by R's V1, V2, … Symmetry will show whether the order is the same.
    if tested.count_among(titles) > tested.count_among(names):
        names = _distinct(titles, sheet.source)
    return names, _values(sheet, codes, names)


def _names_and_entries(sheet: Sheet, titles: list[str], codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """With the column of names first, and without other columns of text, or margins such as a row of means."""
    keys = set(map(key_of, titles))
    is_text = sheet.by_code(lambda text: not is_missing(text), False, bool) & np.isnan(sheet.numbers)
    of_text = np.flatnonzero(
        look_up(is_text, codes).any(axis=0) & ~look_up(np.isfinite(sheet.numbers), codes).any(axis=0)
    )
    first = max([0, *of_text], key=lambda column: len(keys & set(map(key_of, sheet.cells(codes[:, column])))))
    names = sheet.cells(codes[:, first])
    margins = {name for name in (titles[-1], names[-1]) if words.names_a_margin(name)} - (set(titles) & set(names))
    columns = [
        column for column, title in enumerate(titles) if column not in (first, *of_text) and title not in margins
    ]
    rows = [row for row, name in enumerate(names) if name not in margins]
    return [titles[column] for column in (first, *columns)], codes[rows][:, [first, *columns]]


def _split_rows(sheet: Sheet) -> tuple[int | None, np.ndarray]:
    """The header's row, if there is one, and the matrix's. TASSEL's count of genotypes is no more than a title."""
    filled = np.count_nonzero(sheet.codes, axis=1)
    firsts = sheet.cells(sheet.codes[:, 0])
    rows = [row for row in np.flatnonzero(filled > 1).tolist() if not firsts[row].startswith(("##", "# "))]
    widest = next((row for row in rows if filled[row] >= filled.max() - 2), None)
    header = None
    if sheet.is_frame:
        header = 0
    elif widest is not None:
        titles = sheet.codes[widest][sheet.codes[widest] != BLANK][1:]
        keys = set(map(key_of, firsts))
        are_words = np.isnan(sheet.numbers[titles]) & ~np.array(list(map(is_missing, sheet.cells(titles))))
        are_names = widest == rows[0] and all(key_of(title) in keys for title in sheet.cells(titles))
        is_a_list_of_names = are_names and len(set(titles.tolist())) == len(titles) and filled.max() != 3
        if (
            not firsts[widest]
            or 2 * are_words.sum() > len(titles)
            or is_a_list_of_names
            or headers.names_genotypes(firsts[widest])
        ):
            header = widest
    rows = [row for row in rows if header is None or row > header]
    rows = [row for row in rows if np.isfinite(sheet.numbers[sheet.codes[row, 1:]]).any()]
    if not rows:
        raise InputError(f"There is no matrix of numbers in {sheet.source}.")
    return header, np.array(rows)


def _distinct(names: list[str], source: str) -> list[str]:
    index = pd.Index(names, dtype=object)
    if index.has_duplicates or "" in names:
        raise InputError(
            f"The kinship matrix must name each genotype once, in its first column or its header. {source} has "
            f"{listing(index[index.duplicated() | (index == '')].unique())} there more than once, or no name."
        )
    return names


def _values(sheet: Sheet, codes: np.ndarray, names: list[str]) -> np.ndarray:
    values = sheet.numbers[codes]
    is_gap = sheet.by_code(is_missing, False, bool)
    for row, column in np.argwhere(~np.isfinite(values) & ~is_gap[codes])[:1]:
        (cell,) = sheet.cells(codes[row, [column]])
        raise InputError(f"In {sheet.source}, the row of {names[row]!r} has {cell[:40]!r}, which is no number.")
    return values


def _from_pairs(sheet: Sheet, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """A pair that is not listed is unrelated."""
    positions, distinct = pd.factorize(codes[:, :2].ravel())
    names = sheet.cells(distinct)
    first, second = positions.reshape(-1, 2).T
    entries = _values(sheet, codes[:, 2:], sheet.cells(codes[:, 0]))[:, 0]
    values = np.diag(np.full(len(names), np.nan))
    values[second, first] = entries
    values[first, second] = entries
    return names, values


def _symmetric(values: np.ndarray, names: list[str], source: str) -> np.ndarray:
    """Either triangle will do for both."""
    for triangle in (np.triu_indices(len(names), 1), np.tril_indices(len(names), -1)):
        if np.isnan(values[triangle]).all():
            values[triangle] = values.T[triangle]
    tolerance = _ASYMMETRY * np.abs(np.nan_to_num(values)).max()
    faults = np.argwhere(np.isnan(values)) if np.isnan(values).any() else np.argwhere(values - values.T > tolerance)
    for row, column in faults[:1]:
        raise InputError(
            f"The kinship matrix must be symmetric and have no gaps. In {source}, {names[row]!r} with "
            f"{names[column]!r} is {values[row, column]:g}, and the other way round {values[column, row]:g}."
        )
    return (values + values.T) / 2
