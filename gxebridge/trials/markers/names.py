"""Match the names of genotypes across files, which seldom spell them alike."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from gxebridge.errors import InputError, listing
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.words import fold

_ADDED_BY_PROGRAMS = re.compile(r"^x(?=\d)|(?<=\d)\.0$")  # by R's read.csv, and by a column of floats
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_.\-–]+(?=\d)")
_SEPARATORS_AND_PADDING = re.compile(r"[\s_.\-–]+|(?<!\d)0+(?=\d)")


def key_of(name: str) -> str:
    """The same for G1, g01 and G-1, and for 33-16 and R's X33.16; but not for 1-11 and 11-1."""
    plain = _ADDED_BY_PROGRAMS.sub("", fold(name))
    return _SEPARATORS_AND_PADDING.sub("", _BETWEEN_DIGITS.sub("\0", plain))


class Tested:
    """The names of the trial's genotypes. There are none if a file is read by itself."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._keys = set(map(key_of, self.names))

    def __contains__(self, name: str) -> bool:
        return bool(self._keys) and key_of(name) in self._keys

    def count_among(self, names: Iterable[str]) -> int:
        return sum(name in self for name in set(names))

    def respelt(self, names: Sequence[str], source: str, remarks: Remarks) -> list[str]:
        """The names, with the trial's spelling of those that it has."""
        spelling = matches(set(names) - set(self.names), set(self.names) - set(names), source)
        if spelling:
            remarks.notes.append(f"Names in {source} were matched to the trial's: {described(spelling)}.")
        return [spelling.get(name, name) for name in names]


def matches(names: Collection[str], targets: Collection[str], source: str) -> dict[str, str]:
    """For each name that has one, the target that differs from it only in case, spaces, punctuation or padding."""
    names_by_key = by_key(names)
    spelling: dict[str, str] = {}
    for key, alike in by_key(targets).items():
        candidates = names_by_key.get(key, [])
        if candidates and len(candidates) + len(alike) > 2:
            raise InputError(
                f"{listing(candidates)} in {source} could be {listing(alike)}: they differ only in case, spaces or "
                "padding. Spell each genotype in one way."
            )
        spelling |= dict.fromkeys(candidates, alike[0])
    return spelling


def by_key(names: Collection[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[key_of(name)].append(name)
    return groups


def described(spelling: dict[str, str]) -> str:
    return listing((f"{name!r} as {target!r}" for name, target in spelling.items()), 4, quote=False)
