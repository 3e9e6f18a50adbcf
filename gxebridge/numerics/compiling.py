"""How our numba routines are compiled."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any

LANES = 16  # matrices that are factorised together


class _Kernel:
    """numba takes long to import, and many commands never need it. So it is loaded at a kernel's first call."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        self._function = function
        self._options = options
        update_wrapper(self, function)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        # Not all of fastmath: a matrix that is not positive definite must still give NaN.
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"}, **self._options)
        return jit(self._function)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return _Kernel(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of single numbers. A loop that still had to call it could not be vectorised."""
    return _Kernel(function, forceinline=True)
