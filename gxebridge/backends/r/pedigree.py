"""MCMCglmm's inverseA, rbv and prunePed, run in R."""

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.r.client import call
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.phylogeny import Phylogeny
from gxebridge.models.relationships import Relationships


def _numbered(descent: Kinship | Phylogeny) -> dict[str, np.ndarray | int]:
    if isinstance(descent, Phylogeny):
        return {"parent": descent.parents + 1, "length": descent.lengths, "tips": descent.tips}
    assert descent.parents is not None
    return {"dam": descent.parents[:, 0] + 1, "sire": descent.parents[:, 1] + 1}


def relationships(descent: Kinship | Phylogeny, chosen: np.ndarray | None) -> Relationships:
    arguments = {"descent": _numbered(descent), "nodes": None if chosen is None else chosen + 1}
    # R warns where a plant is both a dam and a sire, which is no fault.
    result = call("gx_inverse_a", arguments, packages=["MCMCglmm"]).value
    size = len(result["starts"]) - 1
    inverse = sparse.csc_array((result["values"], result["rows"], result["starts"]), (size, size))
    return Relationships(inverse, result["inbreeding"], result["dii"])


def breeding_values(
    descent: Kinship | Phylogeny,
    covariance: np.ndarray,
    groups: pd.Categorical | None,
    means: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    arguments = {
        "descent": _numbered(descent),
        "covariance": covariance,
        "groups": groups,
        "means": means,
        "seed": seed,
    }
    return call("gx_rbv", arguments, packages=["MCMCglmm"]).value


def needed(parents: np.ndarray, is_wanted: np.ndarray, *, make_base: bool) -> np.ndarray:
    dam, sire = parents.T + 1
    arguments = {"dam": dam, "sire": sire, "keep": np.flatnonzero(is_wanted) + 1, "make_base": make_base}
    return np.isin(np.arange(len(dam)) + 1, call("gx_prune_ped", arguments, packages=["MCMCglmm"]).value)
