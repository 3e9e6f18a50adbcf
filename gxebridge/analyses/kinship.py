"""How closely are the genotypes related, by their markers?"""

import numpy as np
import pandas as pd
from scipy.linalg import blas

from gxebridge.errors import InputError, check_count, warn
from gxebridge.support.console import tell
from gxebridge.support.files import PathLike
from gxebridge.support.memory import total_memory
from gxebridge.trials.markers.dosages import Dosages
from gxebridge.trials.markers.files import read_markers
from gxebridge.trials.markers.names import Tested
from gxebridge.trials.markers.remarks import Remarks

_MARKERS_AT_ONCE = 500
_COPIES = 4  # of the matrix, while it is made and used


def kinship(markers: pd.DataFrame | PathLike, *, ploidy: int | None = None) -> pd.DataFrame:
    """The genomic relationship matrix of VanRaden (2008, J Dairy Sci 91:4414), by his first method.

    K = ZZᵀ / (ploidy·Σp(1 − p)), where Z holds the dosages less their means. A missing call counts as the mean, and
    markers that do not vary are dropped. So are genotypes with almost no calls. Where a marker has several alleles,
    each counts as half a marker. Markers coded 0/1 count as haploid, which puts the mean diagonal near 1.

    Parameters
    ----------
    markers
        A table of genotypes and markers, either way round, with the names in its index or a column. Or a file: such a
        table as text, a workbook or R data; HapMap; TASSEL's numeric file; VCF; PLINK's .raw or .ped; and, with the
        extra `markers`, PLINK's .bed and BCF. Calls are 0/1/2, −1/0/1, 0/1, 0/0.5/1, dosages up to the ploidy, or
        letters such as AG, A/G, A/H/B and IUPAC's.
    ploidy
        Needed only where the calls do not show it, as in a table of dosages that reach no higher than 3.

    Returns
    -------
    pandas.DataFrame
        Labelled by genotype in both directions. It is singular: for `ginverse`, add a little to its diagonal. Its
        `attrs` have the `coding` and `ploidy` that were taken, the number of `markers`, the share of `missing` calls,
        and the `notes` that are also written to standard error.

    Examples
    --------
    >>> calls = pd.DataFrame({"m1": [0, 2, 2], "m2": ["AA", "AA", "GG"]}, index=["Ana", "Bea", "Cleo"])
    >>> gx.kinship(calls).loc["Ana"].round(2).tolist()
    [2.5, -0.5, -2.0]
    """
    ploidy = None if ploidy is None else check_count("ploidy", ploidy)
    remarks = Remarks()
    matrix = van_raden(read_markers(markers, Tested(), remarks, ploidy), ploidy)
    matrix.attrs["notes"] += remarks.notes
    for text in matrix.attrs["notes"]:
        tell(text)
    for text in remarks.warnings:
        warn(text)
    return matrix


def van_raden(dosages: Dosages, ploidy: int | None = None) -> pd.DataFrame:
    """K = ploidy·Σ w·(x − p)(x − p)ᵀ / Σ w·p(1 − p), where x is a row's dosages over its ploidy, and w its weight."""
    count = len(dosages.genotypes)
    if 8 * _COPIES * count**2 > total_memory():
        raise InputError(
            f"The markers have {count:,} genotypes, and the kinship of so many would not fit in memory. If those are "
            "the markers, head their names 'marker'."
        )
    products = np.zeros((count, count), order="F")  # its lower triangle
    variance = 0.0
    missing = 0
    for start in range(0, len(dosages.values), _MARKERS_AT_ONCE):
        part = slice(start, start + _MARKERS_AT_ONCE)
        values = dosages.values[part]
        varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
        weights = dosages.weights[part] * varies
        shares = values / np.maximum(dosages.ploidies[part, None], 1)
        is_missing = np.isnan(values)
        missing += int(np.count_nonzero(is_missing))
        shares[is_missing] = 0
        frequencies = shares.sum(axis=1) / np.maximum(count - is_missing.sum(axis=1), 1)
        shares -= frequencies[:, None]
        shares[is_missing] = 0
        shares *= np.sqrt(weights)[:, None]
        by_genotype = shares.flags.f_contiguous  # BLAS takes either order without a copy
        blas.dsyrk(1, shares if by_genotype else shares.T, 1, products, by_genotype, lower=True, overwrite_c=True)
        variance += weights @ (frequencies * (1 - frequencies))
    if variance <= 0:
        raise InputError("No marker differs between the genotypes, so they say nothing of kinship.")
    ploidy = ploidy or dosages.ploidy
    products += np.tril(products, -1).T
    products *= ploidy / variance
    matrix = pd.DataFrame(products, index=dosages.genotypes, columns=dosages.genotypes, copy=False)
    share_missing = missing / dosages.values.size
    summary = (
        f"The kinship of {count:,} genotypes rests on {dosages.markers:,} markers, coded {dosages.coding}. "
        f"The ploidy was taken as {ploidy}, and {share_missing:.1%} of the calls are missing."
    )
    matrix.attrs = {"coding": dosages.coding, "ploidy": ploidy, "markers": dosages.markers, "missing": share_missing}
    matrix.attrs["notes"] = [summary]
    return matrix
