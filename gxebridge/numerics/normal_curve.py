"""The standard normal's distribution function and its inverse, for use inside a kernel's loop.

They are polynomials like those of `elementary.py`, and five times as fast as SciPy's. They are fitted to those as the
module loads, and agree with them to 12 digits.
"""

import numpy as np
from scipy import special

from gxebridge.numerics.compiling import inlined
from gxebridge.numerics.elementary import exp, fitted, log, polynomial

SMALLEST = 1e-300  # probability that has a quantile of its own
_FARTHEST = 37.0  # SDs, beyond which a tail counts as 0. Subnormal numbers, which are slow, start at 37.5
_BEND = 4.0  # SDs: a tail over its density is nearly a polynomial in 1/(x + this)
# The range of log(−2·log p).
_LOW, _HIGH = float(np.log(2 * np.log(2))), float(np.log(-2 * np.log(SMALLEST)))


def _scaled_tail(t: np.ndarray) -> np.ndarray:
    x = _BEND * (1 + t) / (1 - t)
    return special.erfcx(x / np.sqrt(2)) / 2 * (x + _BEND)


def _scaled_quantile(t: np.ndarray) -> np.ndarray:
    square = np.exp(_LOW + (t + 1) * (_HIGH - _LOW) / 2)
    return special.ndtri_exp(-square / 2) / np.sqrt(square)


_TAIL = fitted(_scaled_tail)
_QUANTILE = fitted(_scaled_quantile)


@inlined
def probability_below(x: float) -> float:
    distance = _FARTHEST if abs(x) > _FARTHEST else abs(x)
    reciprocal = 1 / (distance + _BEND)
    tail = exp(-distance * distance / 2) * reciprocal * polynomial(_TAIL, (distance - _BEND) * reciprocal)
    tail = 0.0 if abs(x) > _FARTHEST else tail
    return 1 - tail if x > 0 else tail


@inlined
def quantile(probability: float) -> float:
    square = -2 * log(max(min(probability, 1 - probability), SMALLEST))
    left = np.sqrt(square) * polynomial(_QUANTILE, (log(square) - _LOW) * (2 / (_HIGH - _LOW)) - 1)
    return float(-left if probability > 0.5 else left)
