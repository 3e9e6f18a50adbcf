"""The errors and the warning that gxebridge raises, and helpers for wording them."""

import difflib
import numbers
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class GxEError(Exception):
    """Base of every error that gxebridge raises on purpose.

    Examples
    --------
    >>> try:
    ...     gx.anova(gx.examples.barley(), "height", backend="pymc")
    ... except gx.GxEError as error:
    ...     print(type(error).__name__)
    InputError
    """


class InputError(GxEError, ValueError):
    """The data or an argument is wrong. The message names the cause, the place and the remedy.

    Examples
    --------
    >>> gx.anova(gx.examples.barley(), "yeild", backend="pymc")
    Traceback (most recent call last):
    gxebridge.errors.InputError: ...Did you mean 'yield'?...
    """


class UnsupportedError(GxEError):
    """The chosen backend can't do what was asked.

    Examples
    --------
    >>> gx.MCMCglmm("yield ~ 1", data=gx.examples.oats().data, theta_scale={}, backend="pymc")
    Traceback (most recent call last):
    gxebridge.errors.UnsupportedError: ...
    """


class BackendError(GxEError, RuntimeError):
    """R or PyMC is missing, failed or was killed.

    Examples
    --------
    >>> try:
    ...     result = gx.anova(gx.examples.barley(), "yield", backend="r")
    ... except gx.BackendError:  # R is not installed
    ...     result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    >>> result.analysis
    'anova'
    """


class GxEWarning(UserWarning):
    """The call went through, but its result needs care.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=gx.GxEWarning):
    ...     result = gx.bisegmented(gx.examples.simulate_bisegmented(genotypes=5).trial, "yield", backend="pymc")
    >>> any(note.startswith("Warning: ") for note in result.notes)
    True
    """


MUTED = ContextVar("muted", default=False)


@contextmanager
def muted() -> Iterator[None]:
    """No warnings and no progress bars in this thread. A result still keeps its warnings as notes."""
    token = MUTED.set(True)
    try:
        yield
    finally:
        MUTED.reset(token)


def warn(message: str) -> None:
    """Raise a GxEWarning that points at the first caller outside the package."""
    if MUTED.get():
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("gxebridge."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GxEWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8, *, quote: bool = True) -> str:
    """Name the first few items and count the rest."""
    names = [repr(str(item)) if quote else str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence, with its leading space, offering the known name nearest to a misspelt one."""
    folded = {str(item).casefold(): str(item) for item in known}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def not_on_pymc(feature: str) -> UnsupportedError:
    return UnsupportedError(f"The PyMC backend does not support {feature}. Use backend='r'.")


def missing_column(name: object, role: str, columns: Collection[object]) -> InputError:
    return InputError(
        f"There is no column {name!r} ({role}).{suggestion(name, columns)} The columns are {listing(columns, 30)}."
    )


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> int:
    """Return a whole number. As in R, 1e5 counts as one."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if number.is_integer() and number >= least:
            return int(number)
    raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_between(name: str, value: object, low: float, high: float) -> float:
    """Return a number that lies strictly between two limits."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and low < float(value) < high:
        return float(value)
    limits = f"above {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
    raise InputError(f"{name} must be a number {limits}, not {value!r}.")
