"""VCF, by its specification, a site at a time.

htslib can't serve for the text: it refuses version 4.4's calls, reads a cut file as whole, and lacks a build for
Windows. It reads BCF.
"""

import bz2
import gzip
import lzma
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from gxebridge.errors import InputError
from gxebridge.formats.decoding import decode
from gxebridge.trials.grid import tidy
from gxebridge.trials.markers.dosages import Call, Dosages, Marker, marker_of
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import name_of

_FILTER, _FORMAT, _FIRST_SAMPLE = 6, 8, 9  # columns
_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*"?(##fileformat=VCF|(##.*+\s++)*+#CHROM\tPOS)')
_GENOTYPE = re.compile(r"[/|]?(\d+|\.)([/|](\d+|\.))*")
_NO_VALUE = (b"", b".", b"NA")
_UNKNOWN_PLOIDY = 0


@dataclass(frozen=True, eq=False)
class _Site:
    has_passed: bool
    calls: Sequence[Call] = ()  # the distinct ones of GT, with "." for an allele that is missing
    positions: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # of each sample's among those
    dosages: np.ndarray | None = None  # DS: alternative alleles × samples


def _opened(file: Path) -> BufferedIOBase:
    with file.open("rb") as raw:
        start = raw.read(6)
    for magic, packer in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ\0", lzma)):
        if start.startswith(magic):
            return packer.open(file)
    return file.open("rb")


def is_vcf(file: Path) -> bool:
    """Or BCF. By its content, whatever its name."""
    with _opened(file) as stream:
        start = stream.read(1 << 16)
    return start.startswith(b"BCF\2") or _OPENING.match(start) is not None


def vcf_dosages(file: Path, ploidy: int | None, remarks: Remarks) -> Dosages:
    source = name_of(file)
    _refuse_a_cut_bgzf(file)
    with _opened(file) as stream:
        is_binary = stream.read(4) == b"BCF\2"
        stream.seek(0)
        samples, sites = _binary_sites(file) if is_binary else _text_sites(stream, source)
        markers = []
        failed = 0
        has_dosages = False
        for site in sites:
            if site.has_passed:
                markers.append(_marker(site))
                has_dosages |= site.dosages is not None
            else:
                failed += 1
    if failed and not markers:
        raise InputError(f"Every site of {source} has failed a filter. Put PASS or . in FILTER for those to be used.")
    if failed:
        remarks.notes.append(f"Left out of {source}: {failed:,} sites that failed a filter.")
    dosages = Dosages.of_markers(samples, markers, "as VCF's DS" if has_dosages else "as VCF's GT")
    is_unknown = dosages.ploidies == _UNKNOWN_PLOIDY
    if not is_unknown.any():
        return dosages
    highest = np.nan_to_num(np.fmax.reduce(dosages.values, axis=None))
    ploidy = ploidy or max(dosages.ploidies.max(), 2 * int(np.ceil(highest / 2 - 0.01)), 2)
    return replace(dosages, ploidies=np.where(is_unknown, ploidy, dosages.ploidies))


def _refuse_a_cut_bgzf(file: Path) -> None:
    """It is many gzip files end to end, so one that is cut between two still unpacks."""
    with file.open("rb") as raw:
        if _BGZF_START.match(raw.read(14)):
            raw.seek(max(raw.seek(0, os.SEEK_END) - len(_BGZF_END), 0))
            if raw.read() != _BGZF_END:
                raise InputError(f"{name_of(file)} is cut short: it lacks its end mark. Copy or download it again.")


def _marker(site: _Site) -> Marker:
    """DS where a sample has it, and otherwise GT."""
    if site.dosages is None:
        return marker_of([() if "." in call else call for call in site.calls], site.positions)
    alternatives = site.dosages.copy()
    ploidy = _UNKNOWN_PLOIDY
    if set(site.calls) - {(".",)}:
        ploidy = max(map(len, site.calls))
        alleles = [str(allele) for allele in range(1, len(alternatives) + 1)]
        counts = [[np.nan if "." in call else call.count(allele) for call in site.calls] for allele in alleles]
        alternatives = np.where(np.isnan(alternatives), np.array(counts)[:, site.positions], alternatives)
        alternatives *= np.array([1 if call == (".",) else ploidy / len(call) for call in site.calls])[site.positions]
    if len(alternatives) > 1:  # the reference's own row would be the ploidy less these, and varies as their sum does
        total = alternatives.sum(axis=0)
        alternatives = np.vstack([alternatives, total])
    return Marker(alternatives.astype(np.float32), ploidy)


def _text_sites(stream: BufferedIOBase, source: str) -> tuple[list[str], Iterator[_Site]]:
    lines = enumerate(stream, start=1)
    header = next((line for _, line in lines if line.lstrip(b'\xef\xbb\xbf"').startswith(b"#CHROM")), b"")
    columns = decode(header, source).text.rstrip().split("\t") if header else []
    samples = [tidy(name.strip('"')) for name in columns[_FIRST_SAMPLE:]]
    if not samples:
        raise InputError(f"{source} names no samples. A VCF has them after #CHROM and FORMAT, with tabs between.")

    def sites() -> Iterator[_Site]:
        for number, line in lines:
            try:
                if line.strip():
                    yield _text_site(line, len(samples))
            except ValueError as error:
                cause = f"is no site of a VCF: {error}" if line.endswith(b"\n") else "is cut short"
                raise InputError(f"Line {number:,} of {source} {cause}. Export or copy the file again.") from None

    return samples, sites()


def _text_site(line: bytes, samples: int) -> _Site:
    """A spreadsheet puts quotation marks around the cells that hold commas."""
    *columns, rest = line.rstrip().replace(b'"', b"").split(b"\t", _FIRST_SAMPLE)
    count = rest.count(b"\t") + 1 if len(columns) == _FIRST_SAMPLE else 0
    if count != samples:
        raise ValueError(f"it has {count:,} samples, and the header has {samples:,}")
    if columns[_FILTER] not in (b"PASS", *_NO_VALUE):
        return _Site(has_passed=False)
    keys = columns[_FORMAT].split(b":")
    if b"GT" not in keys and b"DS" not in keys:
        raise ValueError("it has neither GT nor DS")
    fields = _Fields(rest)
    site = _Site(has_passed=True)
    if b"GT" in keys:
        positions, distinct = fields.distinct(keys.index(b"GT"))
        site = replace(site, calls=list(map(_call, distinct)), positions=positions)
        if not line.endswith(b"\n") and np.count_nonzero(positions == positions[-1]) == 1 and distinct[-1].isdigit():
            raise ValueError("its last call has lost alleles")
    if b"DS" in keys:
        positions, distinct = fields.distinct(keys.index(b"DS"))
        if not site.calls or not set(distinct) <= set(_NO_VALUE):
            site = replace(site, dosages=_dosages(distinct)[:, positions])
    return site


class _Fields:
    """The samples' cells of one line, such as 0/1:12,9:21. Splitting each in Python would take five times as long."""

    _WORD = 8  # bytes

    def __init__(self, cells: bytes) -> None:
        self._text = b"\t" + cells + b"\t" + bytes(self._WORD)
        self._bytes = np.frombuffer(self._text, np.uint8)
        self._breaks = np.flatnonzero((self._bytes == ord("\t")) | (self._bytes == ord(":")))
        self._tabs = np.flatnonzero(self._bytes[self._breaks] == ord("\t"))  # among the breaks

    def distinct(self, key: int) -> tuple[np.ndarray, list[bytes]]:
        """Each sample's position among the distinct values of a key, and those. A cell may lack its last fields."""
        before = np.minimum(self._tabs[:-1] + key, self._tabs[1:] - 1)
        starts = self._breaks[before] + 1
        lengths = np.where(before == self._tabs[:-1] + key, self._breaks[before + 1] - starts, 0)
        words = sliding_window_view(self._bytes, self._WORD).view("<u8")[:, 0]
        positions = np.zeros(len(starts), dtype=np.intp)
        for offset in range(0, lengths.max(), self._WORD):
            bits = 8 * (lengths - offset).clip(0, self._WORD).astype(np.uint64)
            word = words[np.minimum(starts + offset, len(words) - 1)] & ((np.uint64(1) << bits) - np.uint64(1))
            of_word = pd.factorize(word)[0]
            positions = pd.factorize(positions * len(starts) + of_word)[0] if offset else of_word
        examples = np.empty(positions.max() + 1, dtype=np.intp)
        examples[positions] = np.arange(len(positions))
        spans = zip(starts[examples].tolist(), lengths[examples].tolist(), strict=True)
        return positions, [self._text[start : start + length] for start, length in spans]


@lru_cache(maxsize=4096)
def _call(value: bytes) -> Call:
    text = "." if value in _NO_VALUE else value.decode(errors="replace")
    if not _GENOTYPE.fullmatch(text):
        raise ValueError(f"{text!r} is no GT")
    return tuple(re.findall(r"\d+|\.", text))


def _dosages(values: list[bytes]) -> np.ndarray:
    """Alternative alleles × values."""
    alleles = max(value.count(b",") for value in values) + 1
    rows = [[b"nan"] * alleles if value in _NO_VALUE or b".," in value else value.split(b",") for value in values]
    return np.array(rows).astype(float).T


def _binary_sites(file: Path) -> tuple[list[str], Iterator[_Site]]:
    from cyvcf2 import VCF

    variants = VCF(str(file))

    def sites() -> Iterator[_Site]:
        for variant in variants:
            site = _Site(has_passed=variant.FILTER is None)
            if "GT" in variant.FORMAT:
                alleles = variant.genotype.array()[:, :-1]  # −1 is a missing allele, and −2 pads a lower ploidy
                keys = (alleles + 2) @ (len(variant.ALT) + 3) ** np.arange(alleles.shape[1])
                positions, distinct = pd.factorize(keys)
                examples = alleles[[np.argmax(keys == key) for key in distinct]].tolist()
                calls = [
                    tuple("." if allele < 0 else str(allele) for allele in call if allele > -2) for call in examples
                ]
                site = replace(site, calls=calls, positions=positions)
            if "DS" in variant.FORMAT:
                site = replace(site, dosages=variant.format("DS").T)
            yield site

    return list(variants.samples), sites()
