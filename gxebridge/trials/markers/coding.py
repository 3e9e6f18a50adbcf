"""Judge from most markers what a table's numbers mean, so that an odd column can't change it."""

from dataclasses import dataclass

import numpy as np

from gxebridge.errors import InputError

MISSING_CODES = (-9, -99, -999, -9999, 9, 99, 999, 9999)
HIGHEST_PLOIDY = 8
_ROUNDING = 0.006  # of a third that is written as 0.33


@dataclass(frozen=True)
class Coding:
    """A dosage is (number − lowest) × scale."""

    lowest: int
    ploidy: int
    scale: int = 1
    missing_codes: tuple[int, ...] = ()  # beside the usual ones

    def dosages(self, numbers: np.ndarray) -> np.ndarray:
        """NaN for a missing call, and infinite for a number that is no dosage. An imputed one may overshoot."""
        dosages = (numbers - self.lowest) * self.scale
        overshoot = np.maximum(-dosages, dosages - self.ploidy)
        dosages[(overshoot >= 1) | ((overshoot > 0) & (numbers == np.round(numbers)))] = np.inf
        dosages[np.isin(numbers, (*MISSING_CODES, *self.missing_codes))] = np.nan
        return dosages.astype(np.float32)

    def __str__(self) -> str:
        steps = [f"{self.lowest + dosage / self.scale:.2g}".replace("-", "−") for dosage in range(self.ploidy + 1)]
        missing = "".join(f", with {code} for no call".replace("-", "−") for code in self.missing_codes)
        return "/".join(steps) + missing


class _Evidence:
    """The whole numbers in a sample of markers × genotypes. Where most are fractions, the nearest whole ones."""

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = np.where(np.isin(numbers, MISSING_CODES), np.nan, numbers)
        rounded = np.round(self.numbers)
        is_whole = rounded == self.numbers
        self.is_continuous = 2 * is_whole.sum() < np.isfinite(self.numbers).sum()
        self.whole = rounded if self.is_continuous else np.where(is_whole, rounded, np.nan)
        self.markers, self.genotypes = numbers.shape

    def markers_with(self, *codes: int) -> int:
        """None count if only a genotype or two have the code: those may be a map's columns."""
        cells = np.isin(self.whole, codes)
        return int(cells.any(axis=1).sum()) if cells.any(axis=0).sum() >= min(self.genotypes / 3, 3) else 0

    def has(self, *codes: int) -> bool:
        """In more markers than a slip or a column of families would explain."""
        return self.markers_with(*codes) >= min(self.markers / 10, 3)

    def reaches(self, code: int, lowest: int) -> bool:
        """Whether a marker has the code, and no others than those of a diploid that start at `lowest`."""
        is_beyond = (self.whole < lowest) | (self.whole > lowest + 2)
        return bool(((self.whole == code).any(axis=1) & ~is_beyond.any(axis=1)).any())

    def has_widely(self, *codes: int) -> bool:
        return self.markers_with(*codes) >= min(self.markers / 3, max(10, self.markers / 50))

    def stands_for_no_call(self, code: int, highest_other: int) -> bool:
        """A dosage is common only where its allele is. A code for no call is as common where that allele is rare."""
        is_code = self.whole == code
        is_dosage = (self.whole >= 0) & (self.whole <= highest_other)
        calls = is_dosage.sum(axis=1)
        frequencies = np.where(is_dosage, self.whole, 0).sum(axis=1) / np.maximum(calls, 1) / highest_other
        order = [marker for marker in np.argsort(frequencies) if calls[marker]]
        if len(order) < 30 or is_code.mean() > 0.2:
            return False
        rare, _, common = np.array_split(order, 3)
        spread = frequencies[common].mean() - frequencies[rare].mean()
        counts = sorted([is_code[rare].sum(), is_code[common].sum()])
        beyond_chance = max(0.25, 2 / np.sqrt(self.genotypes))
        return bool(spread > beyond_chance and counts[0] >= max(5, counts[1] / 2))


def coding_of(numbers: np.ndarray, source: str, ploidy: int | None = None) -> Coding:
    """From a sample of markers × genotypes, and the ploidy if it is known."""
    evidence = _Evidence(numbers)
    if evidence.has(-1) or evidence.reaches(-1, lowest=-1):
        signed = _signed(evidence, source)
        if signed:
            return signed
    highest, missing = _highest_and_missing(evidence, ploidy)
    if highest == 1:
        ploidy = ploidy or _ploidy_of_shares(evidence.numbers)
        return Coding(0, ploidy, ploidy, missing)
    if ploidy:
        return Coding(0, ploidy, 1, missing)
    if highest == 3 and numbers.size >= 100 and not (evidence.numbers < 1).any():
        return Coding(1, 2, 1, missing)
    if highest % 2 and (evidence.whole == highest + 1).any():
        highest += 1
    skips_a_dosage = highest > 2 and evidence.has(1) and not evidence.has(highest - 1)
    if highest % 2 or skips_a_dosage:
        raise InputError(
            f"The highest code in {source} is {highest}, which could be a dosage or a missing call. Leave missing "
            "calls blank. If it is a dosage, divide all by the ploidy, or give `ploidy` to gxebridge.kinship."
        )
    return Coding(0, highest, 1, missing)


def _highest_and_missing(evidence: _Evidence, ploidy: int | None) -> tuple[int, tuple[int, ...]]:
    """The highest dosage, and the codes above it and below 0 that stand for no call."""
    missing = [-1] if (evidence.whole == -1).any() else []
    dosages = [
        2 if evidence.has(2) or evidence.reaches(2, lowest=0) else 1,
        *filter(evidence.has_widely, range(3, HIGHEST_PLOIDY + 1)),
    ]
    while dosages[-1] > 2:
        below, code = dosages[-2:]
        stands_apart = code - below > 2 and evidence.has(1, 2)
        if not (stands_apart or code > (ploidy or code) or evidence.stands_for_no_call(code, max(below, 2))):
            break
        missing.append(dosages.pop())
    if 5 not in missing and dosages[-1] <= 2 and set(evidence.whole[evidence.whole > 2]) == {5}:
        missing.append(5)  # BLUPF90's, however rare
    return dosages[-1], tuple(missing)


def _signed(evidence: _Evidence, source: str) -> Coding | None:
    """None if −1 is no dosage."""
    if evidence.is_continuous and np.median(np.abs(np.nansum(evidence.numbers, axis=1))) < 0.01 * evidence.genotypes:
        raise InputError(
            f"The markers in {source} are centred or scaled, which hides their alleles' frequencies. Give the calls."
        )
    if evidence.has_widely(-2) and not evidence.has_widely(3):
        return Coding(-2, 4)
    above_one = range(2, HIGHEST_PLOIDY + 1)
    with_more, with_less = (np.isin(evidence.whole, codes).any(axis=1).sum() for codes in (above_one, [-1]))
    if evidence.has_widely(*above_one) or (with_more > max(1, with_less / 4) and evidence.reaches(2, lowest=0)):
        return None
    return None if evidence.stands_for_no_call(-1, 1) else Coding(-1, 2)


def _ploidy_of_shares(numbers: np.ndarray) -> int:
    """Halves among 0 and 1 are a diploid's heterozygotes, and quarters a tetraploid's. Imputed means tell nothing."""
    calls = np.maximum(np.isfinite(numbers).sum(axis=1, keepdims=True), 1)
    means = np.nansum(numbers, axis=1, keepdims=True) / calls
    is_fraction = (numbers > 0) & (numbers < 1)
    shares = numbers[is_fraction & (np.abs(numbers - means) > _ROUNDING)]
    for ploidy in range(2, HIGHEST_PLOIDY + 1):
        on_a_step = np.abs(shares - np.round(shares * ploidy) / ploidy) < _ROUNDING
        if on_a_step.sum() > 0.9 * len(shares):
            return ploidy
    return 1
