"""A file of marker calls, as a table with a row for each genotype."""

import gzip
import io
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge.errors import InputError
from gxebridge.trials.decoding import decode
from gxebridge.trials.text_files import rows_of, separator_of

MOST_BYTES = 2_000_000_000  # of a table, once it is unpacked
_PLINK_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]  # that lead a table from --recode A


def read_calls(path: PathLike) -> pd.DataFrame:
    file = Path(path).absolute()
    name = file.name.lower()
    if not file.is_file():
        raise InputError(f"There is no file of markers at {path}.")
    try:
        if name.endswith((".bed", ".bim", ".fam")):
            return _from_plink(file.with_suffix(".bed"))
        if name.endswith((".vcf", ".vcf.gz", ".bcf")):
            return _from_vcf(file)
        return _from_table(file)
    except InputError:
        raise
    except Exception as error:  # gzip, pandas, htslib and the PLINK reader each have their own ways to fail
        raise InputError(f"Can't read the markers in {path}: {str(error).strip()}") from error


def companions(file: Path) -> list[Path]:
    """The files that may be read with this one."""
    suffixes = (".bed", ".bim", ".fam")
    return [file.with_suffix(suffix) for suffix in suffixes if file.suffix.lower() in suffixes]


def _from_table(file: Path) -> pd.DataFrame:
    with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as opened:
        content = opened.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"{file.name} holds over {MOST_BYTES / 1e9:g} GB, which is the limit. Use PLINK's .bed.")
    text = decode(content, file).text
    separator = separator_of(text)
    if text.startswith("sep="):  # Excel's hint
        text = text.partition("\n")[2]
    header = next(rows_of(text, separator, file), [])
    if len(header) < 2:
        return pd.DataFrame()
    names, first = (1, len(_PLINK_COLUMNS)) if header[:6] == _PLINK_COLUMNS else (0, 1)
    table = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator if separator.strip(" ") else r"\s+",
        header=None,
        skiprows=1,
        dtype={names: str},  # a genotype may be called 007 or NA
        keep_default_na=False,
        na_values=dict.fromkeys(range(first, len(header)), ("", "NA", "NaN", ".", "-")),
        low_memory=False,
    )
    if table.shape[1] != len(header):
        raise InputError(f"The header of {file.name} has {len(header):,} cells, but its rows have {table.shape[1]:,}.")
    return table.iloc[:, first:].set_axis(header[first:], axis=1).set_axis(table[names], axis=0)


def _library(name: str, file: Path) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise InputError(f'Reading {file.name} needs the extra `markers`: pip install ".[markers]".') from error


def _from_plink(file: Path) -> pd.DataFrame:
    with _library("bed_reader", file).open_bed(file) as bed:
        return pd.DataFrame(bed.read(dtype="float32"), index=bed.iid, columns=bed.sid, copy=False)


def _from_vcf(file: Path) -> pd.DataFrame:
    """The dosage is the number of alleles other than the reference."""
    variants = _library("cyvcf2", file).VCF(str(file))
    names = []
    columns = []
    for variant in variants:
        alleles = variant.genotype.array()[:, :-1]  # −1 is a missing call, and −2 pads a lower ploidy
        names.append(variant.ID or f"{variant.CHROM}:{variant.POS}")
        columns.append(np.where((alleles == -1).any(axis=1), np.nan, (alleles > 0).sum(axis=1)).astype("float32"))
    dosages = np.reshape(columns, (len(names), len(variants.samples)))
    return pd.DataFrame(dosages.T, index=variants.samples, columns=names, copy=False)
