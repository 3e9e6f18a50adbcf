"""Codes such as -9 and 9999, which some programs write for a lost plot."""

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.trials.table import Reading, row_list

_NINES = [float("9" * digits + fraction) for digits in range(1, 10) for fraction in ("", ".9", ".99")]
NEGATIVE = [-code for code in _NINES]
POSITIVE = [code for code in _NINES if code >= 999]


def without_codes(values: pd.Series, trait: str, reading: Reading) -> pd.Series:
    """Blank where a code could be nothing else. One that could be a value is left for the checks."""
    is_code = _sure_codes(values.to_numpy(dtype=float, na_value=np.nan))
    if not is_code.any():
        return values
    codes = listing((f"{code:.12g}" for code in values[is_code].unique()), quote=False)
    text = f"{trait}: {codes} in {row_list(values.index[is_code].unique())} is a code for a lost plot."
    return values.mask(is_code) if reading.mends("codes", text, trait) else values


def _sure_codes(y: np.ndarray) -> np.ndarray:
    coded = np.isin(y, [*NEGATIVE, *POSITIVE, 99])
    rest = y[~coded & np.isfinite(y)]
    if not coded.any() or len(rest) < 2:
        return coded & False
    least, greatest = rest.min(), rest.max()
    too_low = (y < 0) & ((least >= 0) | (y < least - 3 * (greatest - least)))
    too_high = y > np.abs(rest).max() * np.where(y == 99, 9, 3)  # 99 may be a percentage, unless among scores
    return coded & (too_low | too_high)
