"""What MCMCglmm's inverseA, rbv and prunePed give, without R."""

import numpy as np
import pandas as pd

from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.phylogeny import Phylogeny
from gxebridge.models.relationships import Relationships, inverse_among


def relationships(descent: Kinship | Phylogeny, chosen: np.ndarray | None) -> Relationships:
    """A phylogeny has its branch lengths in place of both the inbreeding and the Mendelian variances."""
    inverse = descent.inverse if chosen is None else inverse_among(descent.inverse, chosen)
    if isinstance(descent, Phylogeny):
        return Relationships(inverse, descent.lengths, descent.lengths)
    own_relationship, mendelian = descent.own_and_mendelian
    return Relationships(inverse, own_relationship - 1, mendelian)


def breeding_values(
    descent: Kinship | Phylogeny,
    covariance: np.ndarray,
    groups: pd.Categorical | None,
    means: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    """(individuals, traits). An unknown parent has the mean of its offspring's group."""
    assert descent.parents is not None
    parents = descent.parents.reshape(len(descent.parents), -1)
    deviates = np.random.default_rng(seed).standard_normal((len(parents), len(covariance)))
    values = np.sqrt(relationships(descent, None).mendelian)[:, None] * deviates @ np.linalg.cholesky(covariance).T
    if groups is not None and means is not None:
        values += (parents < 0).mean(axis=1)[:, None] * means[groups.codes]
    values = np.vstack([values, np.zeros(len(covariance))])  # the last row is that of an unknown parent
    for individual, own in enumerate(parents):
        values[individual] += values[own].mean(axis=0)
    return values[:-1]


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
