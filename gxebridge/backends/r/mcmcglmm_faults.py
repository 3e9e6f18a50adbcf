"""The models that MCMCglmm 2.36 is known to get wrong. docs/departures.md has the evidence."""

from collections.abc import Iterator

import numpy as np

from gxebridge.errors import listing
from gxebridge.models.mixed.families.threshold import Threshold
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.structures.held_variances import HeldVariances
from gxebridge.models.mixed.term import Term

_FARTHEST = 3000  # SDs from 0. At 25,000, MCMCglmm gave a residual variance four times too large


def faults(model: MixedModel) -> Iterator[str]:
    """A sentence on each, with what the user can do about it in R."""
    correlations = [term.label for term in (*model.terms, *model.residual) if isinstance(term.variance, HeldVariances)]
    if correlations:
        yield (
            f"MCMCglmm draws the correlations of {listing(correlations)} as if the variances were free, which comes "
            "close only for the residuals of many yes-or-no scores."
        )
    if spoils_dic(model):
        yield (
            "MCMCglmm's DIC is wrong when a residual variance is fixed at anything but 1: its deviance has the "
            "log-variance with the wrong sign. It is right with nu=1e6 in place of fix."
        )
    if frozen := _with_frozen_cutpoints(model):
        yield (
            f"MCMCglmm never moves the cutpoints of {listing(frozen)}, which follow a threshold trait with two levels. "
            "It does if that trait comes last in cbind()."
        )
    if far := _far_from_zero(model):
        yield (
            f"The values of {listing(far)} lie far from 0 for their spread, which can make MCMCglmm's slopes and "
            "variances badly wrong. They are right if the covariate is centred, as by scale(x, scale = FALSE)."
        )


def spoils_dic(model: MixedModel) -> bool:
    return model.is_gaussian and any(map(_is_fixed_at_other_than_one, model.residual))


def _is_fixed_at_other_than_one(term: Term) -> bool:
    """Of a whole block. Each variance of `idh` is a block of its own."""
    if not isinstance(term.prior, WishartPrior) or not term.prior.fix:
        return False
    whole_block = term.prior.fix == 1 or not term.variance.couples_columns
    return whole_block and bool((term.prior.V.diagonal()[term.prior.fix - 1 :] != 1).any())


def _with_frozen_cutpoints(model: MixedModel) -> list[str]:
    frozen = []
    follows_two_levels = False
    for trait, family in zip(model.traits, model.latent_responses, strict=False):
        if isinstance(family, Threshold):
            has_cutpoints = len(family.start.cutpoints) > 0
            if has_cutpoints and follows_two_levels:
                frozen.append(trait)
            follows_two_levels |= not has_cutpoints
    return frozen


def _far_from_zero(model: MixedModel) -> list[str]:
    """Such as a northing or a date."""
    if not (model.has_known_traits or model.has_families_by_row):
        return []
    design = model.full_design
    largest = np.abs(design.values).max(axis=0)
    within_levels = np.array([column[column != 0].std() if column.any() else 0 for column in design.values.T])
    is_far = (within_levels > 1e-12 * largest) & (largest > _FARTHEST * within_levels)
    return np.array(design.names)[is_far].tolist()
