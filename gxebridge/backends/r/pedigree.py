"""MCMCglmm's inverseA and prunePed, run in R."""

import numpy as np
from scipy import sparse

from gxebridge.backends.r.client import call
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.relationships import Relationships


def relationships(pedigree: Kinship) -> Relationships:
    assert pedigree.parents is not None
    dam, sire = pedigree.parents.T + 1
    # R warns where a plant is both a dam and a sire, which is no fault.
    result = call("gx_inverse_a", {"dam": dam, "sire": sire}, packages=["MCMCglmm"]).value
    inverse = sparse.csc_array((result["values"], result["rows"], result["starts"]), (len(dam), len(dam)))
    return Relationships(inverse, result["inbreeding"], result["dii"])


def needed(parents: np.ndarray, is_wanted: np.ndarray, *, make_base: bool) -> np.ndarray:
    dam, sire = parents.T + 1
    arguments = {"dam": dam, "sire": sire, "keep": np.flatnonzero(is_wanted) + 1, "make_base": make_base}
    return np.isin(np.arange(len(dam)) + 1, call("gx_prune_ped", arguments, packages=["MCMCglmm"]).value)
