"""What MCMCglmm's inverseA and prunePed give, without R."""

import numpy as np

from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.relationships import Relationships


def relationships(pedigree: Kinship) -> Relationships:
    assert pedigree.parents is not None
    inbreeding = _inbreeding(pedigree.levels, pedigree.parents)
    own_relationship = np.append(1 + inbreeding, 0)  # an unknown parent, at −1, has none
    mendelian = 1 - own_relationship[pedigree.parents].sum(axis=1) / 4
    return Relationships(pedigree.inverse, inbreeding, mendelian)


def _inbreeding(levels: list[str], parents: np.ndarray) -> np.ndarray:
    """Give each individual a last child, of no other known parent. Its diagonal entry in A⁻¹ is 4/(3 − F)."""
    size = len(parents)
    children = np.column_stack([np.arange(size), np.full(size, -1)])
    extended = Kinship(levels * 2, np.vstack([parents, children]))
    return 3 - 4 / extended.inverse.diagonal()[size:]


def needed(parents: np.ndarray, is_wanted: np.ndarray, *, make_base: bool) -> np.ndarray:
    """Which individuals are wanted or are their ancestors. A base lacks the founders that are a parent only once."""
    stays = np.append(is_wanted, False)  # the last place is that of an unknown parent
    for individual in reversed(range(len(parents))):
        stays[parents[individual]] |= stays[individual]
    stays[-1] = False
    if make_base:
        offspring = np.bincount(parents[stays[:-1]].ravel() % len(stays), minlength=len(stays))
        for individual in np.flatnonzero(~is_wanted & (offspring[:-1] < 2)).tolist():  # parents come first
            stays[individual] &= stays[parents[individual]].any()
    return stays[:-1]
