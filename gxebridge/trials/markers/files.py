"""Markers from any file or DataFrame."""

import lzma
import zlib
from dataclasses import replace
from os import PathLike as OsPathLike
from pathlib import Path

from gxebridge.errors import InputError
from gxebridge.trials.markers import plink, vcf
from gxebridge.trials.markers.dosages import Dosages, with_usable_genotypes
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.remarks import Remarks
from gxebridge.trials.markers.sheet import Sheet, Source, name_of, read_from
from gxebridge.trials.markers.tables import table_dosages


def read_markers(markers: Source, tested: Tested, remarks: Remarks, ploidy: int | None = None) -> Dosages:
    """The genotypes that have calls, spelt as the trial spells them."""
    dosages = None
    source = "the markers"
    if isinstance(markers, str | OsPathLike):
        source = name_of(markers)
        dosages = _in_a_format_of_their_own(Path(markers), ploidy, remarks)
    if dosages is None:

        def read(sheet: Sheet) -> tuple[Dosages, Remarks]:
            of_this_sheet = Remarks()
            return table_dosages(sheet, tested, ploidy, of_this_sheet), of_this_sheet

        dosages, of_the_table = read_from(markers, "markers", "marker|snp|geno|call|dos", read, remarks)
        remarks.include(of_the_table)
    dosages = with_usable_genotypes(dosages, source, remarks)
    return replace(dosages, genotypes=tested.respelt(dosages.genotypes, source, remarks))


def companions(file: Path) -> list[Path]:
    """The files that may be read with this one."""
    return [file.with_suffix(suffix) for suffix in plink.BINARY if file.suffix.lower() in plink.BINARY]


def _in_a_format_of_their_own(file: Path, ploidy: int | None, remarks: Remarks) -> Dosages | None:
    """None for a table."""
    if not file.is_file():
        return None
    try:
        if file.suffix.lower() in plink.BINARY:
            return plink.bed_dosages(file)
        if ".ped" in map(str.lower, file.suffixes[-2:]):
            return plink.ped_dosages(file)
        return vcf.vcf_dosages(file, ploidy, remarks) if vcf.is_vcf(file) else None
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f'Reading {file.name} needs the extra `markers`: pip install ".[markers]".') from error
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{file.name} is cut short or damaged ({error}). Copy or download it again.") from error
    except Exception as error:  # htslib and the PLINK reader each have their own ways to fail
        raise InputError(f"Can't read the markers in {file}: {str(error).strip()}") from error
