"""What MCMCglmm's inverseA gives, without R."""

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
