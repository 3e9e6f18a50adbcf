"""How closely are the genotypes related, by their markers?"""

from os import PathLike as OsPathLike

import numpy as np
import pandas as pd

from gxebridge._files import PathLike
from gxebridge._memory import total_memory
from gxebridge.errors import InputError, listing, warn
from gxebridge.trials.marker_codes import Dosages, dosages_of
from gxebridge.trials.marker_files import read_calls

_MARKERS_AT_ONCE = 2000
_LEAST_CALLED = 0.5  # of a genotype's markers
_COPIES = 4  # of the matrix, while it is made and used


def kinship(markers: pd.DataFrame | PathLike) -> pd.DataFrame:
    """The genomic relationship matrix of VanRaden (2008, J Dairy Sci 91:4414), by his first method.

    K = ZZᵀ / (ploidy·Σp(1 − p)), where Z holds the dosages less their means. A missing call counts as the mean, and
    markers that do not vary are dropped. Markers coded 0/1 count as haploid, which puts the mean diagonal near 1.

    Parameters
    ----------
    markers
        A table with a row for each genotype, named in its index or first column, and a column for each marker. Or a
        file: such a table as CSV, which may be gzipped; PLINK's .bed; or VCF. The last two need the extra `markers`.
        Calls are 0/1/2, −1/0/1, 0/1, dosages up to an even ploidy, or letters such as AG, A/G, A/H/B and IUPAC's.

    Returns
    -------
    pandas.DataFrame
        Labelled by genotype in both directions. It is singular: for `ginverse`, add a little to its diagonal.

    Examples
    --------
    >>> calls = pd.DataFrame({"m1": [0, 2, 2], "m2": ["AA", "AA", "GG"]}, index=["Ana", "Bea", "Cleo"])
    >>> gx.kinship(calls).loc["Ana"].round(2).tolist()
    [2.5, -0.5, -2.0]
    """
    dosages = dosages_of(_table(markers))
    count = len(dosages.genotypes)
    if 8 * _COPIES * count**2 > total_memory():
        raise InputError(
            f"The markers have {count:,} rows, and the kinship of so many genotypes would not fit in memory. If the "
            "rows are markers, transpose the table."
        )
    return pd.DataFrame(_van_raden(dosages), index=dosages.genotypes, columns=dosages.genotypes, copy=False)


def _table(markers: pd.DataFrame | PathLike) -> pd.DataFrame:
    if isinstance(markers, str | OsPathLike):
        return read_calls(markers)
    if not isinstance(markers, pd.DataFrame):
        raise InputError(f"markers must be a file or a DataFrame of genotypes × markers, not {type(markers).__name__}.")
    if isinstance(markers.index, pd.RangeIndex) and markers.shape[1]:
        first = markers.iloc[:, 0]
        if first.is_unique and (len(first) > 3 or not pd.api.types.is_numeric_dtype(first)):
            return markers.set_index(markers.columns[0])
    return markers


def _van_raden(dosages: Dosages) -> np.ndarray:
    count = len(dosages.genotypes)
    products, variance = np.zeros((count, count)), 0.0
    called, used = np.zeros(count), 0
    for start in range(0, dosages.values.shape[1], _MARKERS_AT_ONCE):
        part = dosages.values[:, start : start + _MARKERS_AT_ONCE]
        part = part[:, np.fmax.reduce(part) > np.fmin.reduce(part)].astype(float)
        means = np.nanmean(part, axis=0)
        centred = np.nan_to_num(part - means)
        products += centred @ centred.T
        variance += (means * (1 - means / dosages.ploidy)).sum()
        called += (~np.isnan(part)).sum(axis=1)
        used += part.shape[1]
    if not used:
        raise InputError("No marker differs between the genotypes, so they say nothing of kinship.")
    poorly_called = np.array(dosages.genotypes)[called < _LEAST_CALLED * used]
    if len(poorly_called):
        warn(f"Over half of the calls are missing for {listing(poorly_called)}, which hides their kinship.")
    return products / variance
