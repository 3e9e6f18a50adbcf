"""MCMCglmm's inverseA, run in R."""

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
