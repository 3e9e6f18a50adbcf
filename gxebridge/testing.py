"""Assertions for the tests of your own sampler."""

from collections.abc import Mapping

from gxebridge.errors import warn
from gxebridge.validation.crosscheck import Crosscheck, crosscheck

__all__ = ["assert_agrees"]


def assert_agrees(a: object, b: object, *, margin: float = 0.25, rename: Mapping[str, str] | None = None) -> Crosscheck:
    """Raise AssertionError unless `crosscheck` says *agree*, and otherwise return its outcome.

    *Inconclusive* fails too, or a short or stuck run would pass. Parameters that only one side has raise a warning.

    Parameters
    ----------
    a, b
        Draws, in any form that `crosscheck` takes.
    margin
        The largest difference that counts as agreement, in posterior SDs.
    rename
        Maps a parameter's name on one side to its name on the other.

    Returns
    -------
    Crosscheck
        The outcome, whose verdict is "agree".

    Examples
    --------
    >>> rng = np.random.default_rng(1)
    >>> ours, theirs = {"mu": rng.normal(size=5000)}, {"mu": rng.normal(size=5000)}
    >>> gx.testing.assert_agrees(ours, theirs).verdict
    'agree'
    """
    __tracebackhide__ = True  # pytest then points at the caller
    check = crosscheck(a, b, margin=margin, rename=rename)
    if check.verdict != "agree":
        raise AssertionError(repr(check))
    for note in check.notes:
        if note.startswith("Only in"):
            warn(note)
    return check
