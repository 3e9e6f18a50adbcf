"""Find the calls in a sheet: its header, its names, and which way round it lies."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.trials import words
from gxebridge.trials.markers import headers
from gxebridge.trials.markers.calls import Kind
from gxebridge.trials.markers.coding import MISSING_CODES
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.orientation import Clues, has_markers_in_rows
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import BLANK, Sheet

_SAMPLE = 300  # rows or columns, from which a layout is judged
_MOST_LEADING_COLUMNS = 40  # that may hold names or a map


@dataclass(frozen=True, eq=False)
class Calls:
    """A sheet's codes, as markers × genotypes."""

    markers: list[str]
    genotypes: list[str]
    codes: np.ndarray

    def only(self, markers: np.ndarray, genotypes: np.ndarray) -> "Calls":
        """Those that the two masks keep."""
        if markers.all() and genotypes.all():
            return self
        return Calls(
            [name for name, is_kept in zip(self.markers, markers, strict=True) if is_kept],
            [name for name, is_kept in zip(self.genotypes, genotypes, strict=True) if is_kept],
            self.codes[np.ix_(markers, genotypes)],
        )


def evenly(count: int, most: int = _SAMPLE) -> np.ndarray:
    """So many positions, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).astype(int))


def find_calls(sheet: Sheet, kinds: np.ndarray, tested: Tested, remarks: Remarks) -> Calls:
    """`kinds` are those of the sheet's codes."""
    layout = _Layout(sheet, kinds, tested)
    return layout.from_long() or layout.calls(remarks)


class _Layout:
    def __init__(self, sheet: Sheet, kinds: np.ndarray, tested: Tested) -> None:
        self.sheet = sheet
        self.kinds = kinds
        self.tested = tested
        is_small = (np.abs(sheet.numbers) < 10) | np.isin(sheet.numbers, MISSING_CODES)
        self.is_call = (kinds == Kind.LETTERS) | is_small  # by code
        self.header_rows, self.rows = self._split_rows()
        self.titles = self._titles()

    def _split_rows(self) -> tuple[list[int], np.ndarray]:
        """The rows of the header and those of the table, without titles, notes and repeats of the header."""
        sheet = self.sheet
        filled = np.count_nonzero(sheet.codes, axis=1)
        if sheet.is_frame:
            header_rows, rows = [0], np.flatnonzero(filled[1:]) + 1
        else:
            is_comment = np.array([cell.startswith(("##", "# ")) for cell in sheet.cells(sheet.codes[:, 0])])
            is_wide = (filled > 1) & ~is_comment
            usual = np.median(filled[is_wide]) if is_wide.any() else np.inf
            rows = np.flatnonzero(np.logical_or.accumulate(is_wide & (2 * filled > usual)) & (filled > 0) & ~is_comment)
            header_rows = self._header_among(rows.tolist())
            rows = rows[len(header_rows) :]
            rows = rows[~self._are_notes(rows, filled)]
        if not len(rows) or sheet.codes.shape[1] < 2:
            raise InputError(
                f"There is no table of calls in {sheet.source}. It needs the names of the genotypes along one side, "
                "and those of the markers along the other."
            )
        if header_rows and not sheet.is_frame:
            header = sheet.codes[header_rows[-1]]
            like_the_header = rows[sheet.codes[rows, 1] == header[1]]
            rows = np.setdiff1d(rows, [row for row in like_the_header if (sheet.codes[row] == header).all()])
            sheet.align_header(header_rows[-1], rows)
        sheet.check_lengths(header_rows[-1] if header_rows else None, rows)
        return header_rows, rows

    def _header_among(self, rows: list[int]) -> list[int]:
        """The first row, and those below it that have no name, such as DArT's plates or R/qtl's positions."""

        def is_unnamed(row: int) -> bool:
            return self.sheet.cells(self.sheet.codes[row, :1])[0] in ("", "*")

        if not rows:
            return []
        (corner,) = self.sheet.cells(self.sheet.codes[rows[0], :1])
        is_named = headers.names_genotypes(corner) or headers.names_markers(corner)
        if not (is_named or is_unnamed(rows[0]) or not self._holds_calls(rows[0])):
            return []
        header_rows = [rows[0], *takewhile(is_unnamed, rows[1:])]
        following = rows[len(header_rows) :][:1]
        return header_rows + (following if corner == "*" else [])

    def _holds_calls(self, row: int) -> bool:
        """Markers may be numbered 0, 1, 2, … but they are not numbered alike, or in fractions."""
        cells = self.sheet.codes[row, 1:]
        cells = cells[self.kinds[cells] != Kind.GAP]
        calls = cells[self.is_call[cells]]
        is_no_list = len(set(calls.tolist())) < len(calls) or (self.sheet.numbers[calls] % 1 > 0).any()
        return bool(2 * len(calls) > len(cells) and is_no_list)

    def _are_notes(self, rows: np.ndarray, filled: np.ndarray) -> np.ndarray:
        """Rows with a remark or two and no call. A name with nothing beside it is a sample that failed."""
        are_notes = np.zeros(len(rows), dtype=bool)
        for position in np.flatnonzero(2 * filled[rows] <= filled.max()):
            row = rows[position]
            (name,) = self.sheet.cells(self.sheet.codes[row, :1])
            is_whole = self.sheet.lengths is None or self.sheet.lengths[row] == self.sheet.codes.shape[1]
            may_be_a_sample = name in self.tested or (is_whole and " " not in name)
            are_notes[position] = not (may_be_a_sample or self.is_call[self.sheet.codes[row, 1:]].any())
        return are_notes

    def _titles(self) -> list[str]:
        """Of several rows of header, the one with the trial's names, or else with distinct words."""
        width = self.sheet.codes.shape[1]
        if not self.header_rows:
            return ["", *(f"column {column}" for column in range(2, width + 1))]

        def merit(row: int) -> tuple[int, bool, bool]:
            codes = self.sheet.codes[row]
            named = codes[self.kinds[codes] != Kind.GAP]
            is_distinct = len(set(named.tolist())) > 0.8 * len(named) > 0
            is_words = is_distinct and (self.kinds[named] != Kind.NUMBER).mean() > 0.9
            return self.tested.count_among(self.sheet.cells(named)) if is_distinct else 0, is_words, is_distinct

        return self.sheet.cells(self.sheet.codes[max(self.header_rows, key=merit)])

    def _column(self, column: int) -> list[str]:
        return self.sheet.cells(self.sheet.codes[self.rows, column])

    def _leading_titles(self) -> list[str]:
        """Those of the header's last row, which names the columns of a map."""
        last = self.sheet.codes[self.header_rows[-1], :_MOST_LEADING_COLUMNS] if self.header_rows else np.array([BLANK])
        return self.sheet.cells(last)

    def _names_column(self) -> int:
        """Among the first column and those of words, the one with the trial's names, or else with distinct ones."""
        sample = self.sheet.codes[self.rows[evenly(len(self.rows))]]
        has_words = 2 * np.count_nonzero(self.kinds[sample] == Kind.OTHER, axis=0) > len(sample)
        leading = enumerate(self.titles[:_MOST_LEADING_COLUMNS])
        candidates = {0, *np.flatnonzero(has_words)[:_MOST_LEADING_COLUMNS].tolist()}
        candidates |= {column for column, title in leading if headers.names_genotypes(title)}
        is_numbered = headers.keeps_row_numbers(self.titles[0], self._column(0))
        second = self._column(1)
        if (
            headers.counts_rows(self.titles[0], self._column(0))
            and len(set(second)) == len(second)
            and not (self.sheet.numbers[sample[:, 1]] % 1 > 0).any()
        ):
            candidates |= {1} if len(second) > 3 or (self.kinds[sample[:, 1]] != Kind.NUMBER).all() else set()

        def merit(column: int) -> tuple[bool, bool, bool, int, bool]:
            names = self._column(column)
            known = self.tested.count_among(names)
            is_distinct = len(set(names)) > 0.8 * len(names)
            only_counts = column == 0 and is_numbered
            return is_distinct, known > 0, not only_counts, known, headers.names_genotypes(self.titles[column])

        return max(sorted(candidates), key=merit)

    def from_long(self) -> Calls | None:
        """A row for each genotype and marker, with the call or its two alleles."""
        codes = self.sheet.codes
        columns = np.flatnonzero(codes[self.rows[evenly(len(self.rows))]].any(axis=0)).tolist()
        if len(columns) > 5 or not self.header_rows:
            return None
        if headers.counts_rows(self.titles[0], self._column(0)):
            columns = columns[1:]
        if len(columns) not in (3, 4):
            return None
        sides = [pd.factorize(codes[self.rows, column]) for column in columns[:2]]
        sizes = [len(distinct) for _, distinct in sides]
        is_repeated = pd.DataFrame({side: positions for side, (positions, _) in enumerate(sides)}).duplicated().any()
        if is_repeated or 2 * max(sizes) > len(self.rows) or sizes[0] * sizes[1] > 10 * len(self.rows):
            return None
        names = [self.sheet.cells(distinct) for _, distinct in sides]
        first_title, second_title = (self.titles[column] for column in columns[:2])
        known = [self.tested.count_among(side) for side in names]
        markers_come_first = headers.names_markers(first_title) or headers.names_genotypes(second_title)
        of_markers = 0 if known[1] > known[0] or (known[1] == known[0] and markers_come_first) else 1
        alleles = len(columns) - 2
        wide = np.full((sizes[of_markers], alleles, sizes[1 - of_markers]), BLANK, np.int32)
        wide[sides[of_markers][0], :, sides[1 - of_markers][0]] = codes[self.rows][:, columns[2:]]
        markers = [name for name in names[of_markers] for _ in range(alleles)]
        return Calls(markers, names[1 - of_markers], wide.reshape(len(markers), -1))

    def calls(self, remarks: Remarks) -> Calls:
        sheet = self.sheet
        names_column = self._names_column()
        names = self._column(names_column)
        is_used = sheet.codes[self.rows[evenly(len(self.rows))]].any(axis=0) | np.array(list(map(bool, self.titles)))
        is_used[names_column] = False
        is_used[0] &= self.titles[0] != "" and not headers.counts_rows(self.titles[0], self._column(0))
        for row in self.header_rows[:1]:  # DArT puts stars over the markers' details
            stars = [column for column, cell in enumerate(sheet.cells(sheet.codes[row])) if cell == "*"]
            is_used[: max(stars, default=-1) + 1] = False
        columns = np.flatnonzero(is_used)
        titles = [self.titles[column] for column in columns]
        if (
            len(set(names)) <= min(len(names) / 2, 12)
            and self.is_call[sheet.codes[self.rows, names_column]].mean() > 0.5
        ):
            raise InputError(f"No column of {sheet.source} holds names: its first has calls. Add the genotypes' names.")
        if not len(columns):
            raise InputError(f"There are names but no calls in {sheet.source}.")
        sample = sheet.codes[np.ix_(self.rows[evenly(len(self.rows))], columns[evenly(len(columns))])]
        leading_titles = self._leading_titles()
        corner = leading_titles[names_column] if names_column < len(leading_titles) else self.titles[names_column]
        clues = Clues(sheet, self.kinds, corner, leading_titles, names, titles, sample)
        if has_markers_in_rows(clues, self.tested):
            calls = Calls(names, titles, sheet.part(self.rows, columns))
        else:
            calls = Calls(titles, names, sheet.part(self.rows, columns).T)
        return self._without_descriptions(calls, remarks)

    def _without_descriptions(self, calls: Calls, remarks: Remarks) -> Calls:
        """A map's or a sample's details can look like calls, as chromosome 1 and family 2 do."""
        no_markers = _descriptions_among(calls.markers, headers.describes_samples)
        no_markers |= {name for name in calls.markers if name.endswith("_HET")}  # PLINK's, for dominance
        no_genotypes = _descriptions_among(calls.genotypes, headers.describes_markers)
        no_genotypes = {name for name in no_genotypes if name not in self.tested}
        left_out = [name for name in calls.markers if name in no_markers]
        left_out += [name for name in calls.genotypes if name in no_genotypes]
        if left_out:
            remarks.notes.append(f"Left out of {self.sheet.source}, as they hold no calls: {listing(left_out, 12)}.")
        return calls.only(
            np.array([name not in no_markers for name in calls.markers]),
            np.array([name not in no_genotypes for name in calls.genotypes]),
        )


def _descriptions_among(names: list[str], describes: Callable[[str], bool]) -> set[str]:
    """Details stand at either end of a table, and a mean or a total at its very end."""
    ends = [*names[:_MOST_LEADING_COLUMNS], *names[-_MOST_LEADING_COLUMNS:]]
    return {*filter(describes, ends), *takewhile(words.names_a_margin, reversed(names))}
