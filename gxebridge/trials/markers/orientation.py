"""Whether a table has its markers in rows or in columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.trials.markers import headers
from gxebridge.trials.markers.calls import Kind
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Clues:
    sheet: Sheet
    kinds: np.ndarray  # by code
    corner: str  # the header of the rows' names
    leading_titles: list[str]
    row_names: list[str]
    column_names: list[str]
    sample: np.ndarray  # of the codes


def has_markers_in_rows(clues: Clues, tested: Tested) -> bool:
    """The trial's names decide; failing them the headers, the look of the names, and the calls."""
    known_rows, known_columns = tested.count_among(clues.row_names), tested.count_among(clues.column_names)
    if max(known_rows, known_columns) > 2 * min(known_rows, known_columns):
        return known_columns > known_rows
    if sum(map(headers.names_the_map, clues.leading_titles[:12])) > 1:
        return True
    if headers.names_markers(clues.corner) or headers.names_markers(clues.leading_titles[0]):
        return True
    if headers.names_genotypes(clues.corner) and clues.corner.lower() != "name":
        return False
    in_rows, in_columns = _look_like_markers(clues, headers.is_usual_for_a_marker)
    if in_rows != in_columns:
        return in_rows
    if any(map(headers.names_the_map, clues.leading_titles[:4])) or _rows_share_their_letters(clues):
        return True
    # A DataFrame has its genotypes in rows, unless all that can be seen says otherwise.
    in_rows, in_columns = _look_like_markers(clues, headers.is_short_for_a_marker)
    if len(clues.row_names) <= len(clues.column_names) or in_columns:
        return False
    numbers = clues.sheet.numbers[clues.sample]
    rows_differ_most = _rows_differ_most(numbers)
    if clues.sheet.is_frame:
        return in_rows and rows_differ_most
    if rows_differ_most and not in_rows:
        raise InputError(
            f"The rows of {clues.sheet.source} ({listing(clues.row_names, 3)}) could be markers or genotypes. "
            "Head their names 'marker' or 'genotype'."
        )
    return in_rows and not _rows_differ_most(numbers.T)


def _look_like_markers(clues: Clues, look: Callable[[str], bool]) -> list[bool]:
    """Whether most names of the rows do, and most of the columns."""
    return [2 * sum(map(look, names)) > len(names) for names in (clues.row_names, clues.column_names)]


def _rows_share_their_letters(clues: Clues) -> bool:
    """A marker has two of the four bases, and a genotype has them all."""
    is_letters = clues.kinds[clues.sample] == Kind.LETTERS

    def usual_variety(codes: np.ndarray, wanted: np.ndarray) -> float:
        return float(np.median([len(set(line[mask].tolist())) for line, mask in zip(codes, wanted, strict=True)]))

    if 2 * is_letters.sum() < is_letters.size or min(is_letters.shape) < 6:
        return False
    return usual_variety(clues.sample, is_letters) + 1 < usual_variety(clues.sample.T, is_letters.T)


def _rows_differ_most(numbers: np.ndarray) -> bool:
    """Markers differ in their mean dosage far more than genotypes do, unless the markers are few and linked."""
    is_dosage = np.abs(numbers) < 9
    if not is_dosage.any() or min(numbers.shape) < 2:
        return False
    deviations = np.where(is_dosage, numbers - numbers[is_dosage].mean(), 0)
    total = deviations.var()
    among_rows = deviations.mean(axis=1).var() - total / numbers.shape[1]
    among_columns = deviations.mean(axis=0).var() - total / numbers.shape[0]
    return bool(among_rows > max(0.15 * total, 4 * among_columns))
