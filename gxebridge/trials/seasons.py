"""Years and seasons as people write them: 2023, 98/99, 2021-22, Fall 2022, 2022B, Y3."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gxebridge.trials.words import fold

_FULL_YEAR = r"(?:18|19|20)\d\d"
_SPAN = re.compile(rf"(?<!\d)({_FULL_YEAR}|\d\d) ?[/_–-] ?({_FULL_YEAR}|\d\d)(?![/_–-]?\d)")
_YEAR = re.compile(rf"(?<!\d){_FULL_YEAR}(?!\d)")
_NUMBER = re.compile(r"\d+")
_SAYS_NOTHING = frozenset(("y", "yr", "year", "season", "crop", "ano", "jahr", "annee", "safra", "ciclo", "campana"))
# What follows what within a year. Winter is in none, as it may open the year or close it; nor are the seasons of
# Spanish and Portuguese, whose order depends on the hemisphere, or wet and dry.
_SEQUENCES = (
    "spring summer fall|autumn",
    "jan|january feb|february mar|march apr|april may jun|june jul|july aug|august sep|sept|september oct|october "
    "nov|november dec|december",
    "kharif rabi",
    "early late",
    "first|1st second|2nd third|3rd fourth|4th fifth|5th",
    "i ii iii iv v vi vii viii ix x",
    "a b c d",
)
_PLACES = [
    {word: place for place, same in enumerate(sequence.split()) for word in same.split("|")} for sequence in _SEQUENCES
]
_SEASON_WORDS = frozenset(("winter", "wet", "dry", "ws", "ds", "rainy", "safrinha", *_PLACES[0], *_PLACES[2]))


@dataclass(frozen=True)
class Season:
    """Two labels that give equal Seasons are spellings of one."""

    year: int | None  # in which it starts, or just its number
    spans_two_years: bool
    rest: tuple[str, ...]  # its other words and numbers


@dataclass(frozen=True)
class Chronology:
    order: list[str]
    unclear: list[list[str]]  # groups of labels that could follow each other in any order


def year_in(label: str) -> re.Match[str] | None:
    """Where a label has a calendar year, or two that follow each other."""
    spans = (match for match in _SPAN.finditer(label) if (int(match[2]) - int(match[1])) % 100 == 1)
    return next(spans, None) or _YEAR.search(label)


def is_dated(label: str) -> bool:
    """Whether the label is a year or a season of one, and names nothing else."""
    season = _season(label)
    has_a_year = year_in(label) is not None or bool(season.rest and re.search(r"\d\d", label))
    return has_a_year and set(season.rest) <= _SEASON_WORDS


def seasons_of(labels: Iterable[str]) -> dict[str, Season]:
    """Years of two digits get the century that keeps the series together: 98, 99, 00, 01."""
    seasons = {label: _season(label) for label in labels}
    years = {season.year for season in seasons.values() if season.year is not None}
    in_full = [year for year in years if year >= 100]
    if not years:
        return seasons
    earliest = max(in_full) - 50 if in_full else _after_the_widest_gap(sorted(years))
    for label, season in seasons.items():
        if season.year is not None and season.year < 100:
            seasons[label] = replace(season, year=earliest + (season.year - earliest) % 100)
    return seasons


def chronology(labels: Sequence[str]) -> Chronology:
    """Labels whose order is unclear keep the one that they come in."""
    seasons = seasons_of(labels)
    undated = [season.year is None for season in seasons.values()]
    if any(undated) and not all(undated):
        return Chronology(list(labels), [list(labels)])
    by_year = defaultdict(list)
    for label, season in seasons.items():
        by_year[season.year or 0, season.spans_two_years].append(label)
    order = []
    unclear = []
    for _, of_one_year in sorted(by_year.items()):
        places = _places_in_the_year([seasons[label].rest for label in of_one_year])
        if places is None:
            unclear.append(of_one_year)
            order += of_one_year
        else:
            order += [label for _, label in sorted(zip(places, of_one_year, strict=True))]
    return Chronology(order, unclear)


def _season(label: str) -> Season:
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", fold(label))
    text = re.sub(r"^([12])[ ,.]([09]\d\d)$", r"\1\2", text)  # a spreadsheet's thousands mark
    dated = year_in(text)
    match = dated or _NUMBER.search(text)
    rest = text if match is None else f"{text[: match.start()]} {text[match.end() :]}"
    others = tuple(word for word in re.findall(r"\d+|[^\W\d_]+", rest) if word not in _SAYS_NOTHING)
    if match is None:
        return Season(None, False, others)
    first, *second = _NUMBER.findall(match[0])
    return Season(int(first[:18]), bool(second), others)


def _after_the_widest_gap(years: list[int]) -> int:
    gaps = [(year - before) % 100 for before, year in zip([years[-1], *years], years, strict=False)]
    return years[gaps.index(max(gaps))]


def _places_in_the_year(rests: list[tuple[str, ...]]) -> list[tuple[int, ...]] | None:
    """None if nothing says which comes first."""
    common = set(rests[0]).intersection(*rests)
    telling = [[word for word in rest if word not in common] for rest in rests]
    if not any(telling):
        return [() for _ in rests]
    if not all(telling):
        return None
    if all(word.isdecimal() for words in telling for word in words):
        return [tuple(map(int, words)) for words in telling]
    for places in _PLACES:
        if all(word in places for words in telling for word in words):
            return [tuple(places[word] for word in words) for words in telling]
    return None
