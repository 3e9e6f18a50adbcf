"""What an analysis reads beside its traits and the trial's roles. A batch gives a job that much, and watches it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gxebridge.results.result import Result

_Analysis = TypeVar("_Analysis", bound=Callable[..., Result])


@dataclass(frozen=True)
class Reads:
    """An analysis's declaration, written as its decorator: `@Reads(columns=("release_year",))`.

    Attributes
    ----------
    columns
        The options that name a column, or that are keyed by columns.
    traits
        The options that list some of the traits analysed.
    files
        The options that may be a file's path.
    """

    columns: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    def __call__(self, analysis: _Analysis) -> _Analysis:
        _DECLARED[analysis] = self
        return analysis


_DECLARED: dict[Callable[..., Result], Reads] = {}


def reads_of(analysis: Callable[..., Result]) -> Reads:
    return _DECLARED.get(analysis, Reads())
