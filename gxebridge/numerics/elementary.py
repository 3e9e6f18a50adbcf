"""exp and log for use inside a kernel's loop.

A loop that calls libm's takes one number at a time. These are polynomials without branches, so the compiler takes a
vector of numbers at once. They are fitted to NumPy's as the module loads.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from gxebridge.numerics.compiling import inlined

_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_LOG_2 = float(np.log(2))


def fitted(function: Callable[[np.ndarray], np.ndarray], terms: int = 24) -> np.ndarray:
    """A polynomial's coefficients on [−1, 1], the lowest first."""
    points = chebyshev.chebpts1(terms)
    coefficients = chebyshev.cheb2poly(chebyshev.chebfit(points, function(points), terms - 1))
    return np.pad(coefficients, (0, terms - len(coefficients)))  # NumPy drops any last ones that are 0


_POWER = fitted(lambda t: 2 ** (t / 2), terms=12)
_LOGARITHM = fitted(lambda t: np.log((t + 3) / 2))

# Written out, as the compiler vectorises no loop that has another inside it.


@inlined
def _four_terms(c: np.ndarray, first: int, t: float) -> float:
    return float(c[first] + t * (c[first + 1] + t * (c[first + 2] + t * c[first + 3])))


@inlined
def _twelve_terms(c: np.ndarray, first: int, t: float) -> float:
    fourth = (t * t) * (t * t)
    higher = _four_terms(c, first + 4, t) + fourth * _four_terms(c, first + 8, t)
    return float(_four_terms(c, first, t) + fourth * higher)


@inlined
def polynomial(c: np.ndarray, t: float) -> float:
    """Of 24 terms."""
    fourth = (t * t) * (t * t)
    return float(_twelve_terms(c, 0, t) + fourth * fourth * fourth * _twelve_terms(c, 12, t))


@inlined
def exp(x: float) -> float:
    """Of a number between −708 and 708."""
    exponent = np.rint(x / _LOG_2)
    power_of_two = np.int64((np.int64(exponent) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return float(power_of_two * _twelve_terms(_POWER, 0, 2 * (x / _LOG_2 - exponent)))


@inlined
def log(x: float) -> float:
    """Of a positive number that is not subnormal."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits >> _MANTISSA_BITS) - _EXPONENT_BIAS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    return float(exponent * _LOG_2 + polynomial(_LOGARITHM, 2 * mantissa - 3))
