"""What to make of the cells that do not fit a table's coding.

| Odd cells among a marker's or a genotype's | It is | Outcome |
|---|---|---|
| Half or more | Something else, such as a column of heights | Left out, and named |
| One, or up to a tenth | What it seems, with slips | The cells count as missing, with a warning |
| Between those, or a dosage of another ploidy | Either | A stop |
"""

import numpy as np

from gxebridge.errors import InputError, listing
from gxebridge.trials.markers.coding import HIGHEST_PLOIDY
from gxebridge.trials.markers.layout import Calls
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import BLANK, Sheet, look_up

_CODINGS = "Calls are 0/1/2, −1/0/1, 0/0.5/1, dosages up to the ploidy, or alleles such as AG or A/G."


def without_odd_cells(
    sheet: Sheet, calls: Calls, is_odd: np.ndarray, is_missing: np.ndarray, tested: Tested, remarks: Remarks
) -> tuple[Calls, np.ndarray]:
    """The calls that are left, and which markers are. `is_odd` is by cell, and `is_missing` by code."""
    if not is_odd.any():
        return calls, np.ones(len(is_odd), dtype=bool)
    is_filled = look_up(~is_missing, calls.codes)
    is_marker, is_genotype = (2 * is_odd.sum(axis) < np.maximum(is_filled.sum(axis), 1) for axis in (1, 0))
    is_genotype |= np.array([name in tested for name in calls.genotypes])
    if 2 * is_marker.sum() < len(is_marker):
        raise InputError(f"Most cells of {sheet.source} are no calls: {_first(sheet, calls, is_odd)}. {_CODINGS}")
    left_out = [
        name or "one with no name"
        for names, is_kept in ((calls.markers, is_marker), (calls.genotypes, is_genotype))
        for name in np.array(names, dtype=object)[~is_kept]
    ]
    if left_out:
        remarks.warnings.append(f"Left out of {sheet.source}, as their cells are no calls: {listing(left_out)}.")
    calls = calls.only(is_marker, is_genotype)
    is_odd, is_filled = (cells[np.ix_(is_marker, is_genotype)] for cells in (is_odd, is_filled))
    may_be_a_dosage = is_odd & look_up(np.isin(sheet.numbers, range(HIGHEST_PLOIDY + 1)), calls.codes)
    for axis, names in ((1, calls.markers), (0, calls.genotypes)):
        is_in_doubt = (is_odd.sum(axis) > np.maximum(is_filled.sum(axis) / 10, 1)) | may_be_a_dosage.any(axis)
        if is_in_doubt.any():
            example = _first(sheet, calls, is_odd & np.expand_dims(is_in_doubt, axis))
            raise InputError(
                f"In {sheet.source}, {listing(np.array(names, dtype=object)[is_in_doubt])} can't be coded as the rest "
                f"are: {example}. Correct those cells, leave them blank, or remove what is no marker. {_CODINGS}"
            )
    if is_odd.any():
        remarks.warnings.append(
            f"In {sheet.source}, cells that are no calls count as missing ({is_odd.sum():,} in all): "
            f"{_first(sheet, calls, is_odd)}."
        )
        calls.codes[is_odd] = BLANK
    return calls, is_marker


def _first(sheet: Sheet, calls: Calls, is_odd: np.ndarray) -> str:
    marker, genotype = np.unravel_index(is_odd.argmax(), is_odd.shape)
    (cell,) = sheet.cells(calls.codes[marker, [genotype]])
    return f"{calls.genotypes[genotype]!r} has {cell[:40]!r} for {calls.markers[marker]!r}"
