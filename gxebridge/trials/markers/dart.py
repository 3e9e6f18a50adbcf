"""DArTseq's reports of SNPs, whose numbers look like dosages and are none."""

import numpy as np

from gxebridge.errors import InputError
from gxebridge.trials.markers.dosages import Dosages
from gxebridge.trials.markers.layout import Calls
from gxebridge.trials.markers.sheet import Sheet, look_up


def is_snp_report(sheet: Sheet) -> bool:
    return {"*", "OneRatioSnp"} <= set(sheet.texts)


def snp_dosages(sheet: Sheet, calls: Calls) -> Dosages:
    """With one row for a marker, 1 is the other homozygote and 2 the heterozygote. With two, each is an allele's."""
    scores = look_up(sheet.numbers.astype(np.float32), calls.codes)
    if (scores == 2).any():
        values = np.select([scores == 0, scores == 2, scores == 1], [0, 1, 2], np.nan).astype(np.float32)
        return Dosages.of_one_ploidy(calls.genotypes, values, 2, "as DArT's 0/2/1")
    if len(scores) % 2:
        raise InputError(f"{sheet.source} should have two rows for each of DArT's markers, and has {len(scores):,}.")
    reference, other = scores[::2], scores[1::2]
    values = np.where(reference + other > 0, 1 + other - reference, np.nan)
    return Dosages.of_one_ploidy(calls.genotypes, values, 2, "as DArT's two rows of 0/1")
