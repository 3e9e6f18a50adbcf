"""A random term and a residual term that have one covariance matrix: MCMCglmm's `covu`.

An individual's effect on a repeated trait may covary with its residual in a trait that it has once. Each such effect u
gets a row that stands in for it, 0 = −u + e. That row's error is u, and it is one more column of the residual term.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gxebridge.errors import InputError, not_on_pymc
from gxebridge.models.mixed.covariances.flat import Flat
from gxebridge.models.mixed.covariances.wishart_matrix import WishartMatrix
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.system import ABSENT, Residuals, System
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name


def apart(model: MixedModel) -> MixedModel:
    """The model with independent terms in place of the joined ones."""
    return replace(model, residual=(model.residual[0].changed(prior=None), *model.residual[1:]))


def joined(model: MixedModel, system: System) -> System:
    """From the system of the model `apart`."""
    assert model.joined is not None
    random, residual = model.joined
    _refuse_the_unsupported(model, random, residual)
    place = len(model.terms) - 1
    effects, errors, layout = system.random[place], system.residuals[0], model.layouts[random]
    levels = model.evaluator.factor(Name(residual.groups[0])).cat
    stand_ins = len(system.y) + np.arange(effects.count)
    width = effects.covariance.size
    rows = np.full((len(levels.categories), width + errors.rows.shape[1]), ABSENT)
    rows[layout.groups.codes[layout.group, 0], layout.column] = stand_ins
    rows[levels.codes.to_numpy()[errors.rows.max(axis=1)], width:] = errors.rows

    prior = residual.prior
    assert isinstance(prior, WishartPrior)
    if len(prior.V) != rows.shape[1]:
        raise InputError(
            f"With covu, the prior of {residual.label} is also that of {random.label}. So its V must be "
            f"{rows.shape[1]} × {rows.shape[1]}."
        )
    scale = np.r_[effects.covariance.scale, errors.covariance.scale]
    others = {key: value for key, value in prior.others.items() if key != "covu"}
    covariance = WishartMatrix(f"{random.label} with {residual.label}", scale, replace(prior, others=others))
    both = Residuals(covariance, rows[(rows != ABSENT).any(axis=1)], np.arange(len(scale)))

    design = sparse.vstack([effects.design, -sparse.eye_array(effects.count)], "csr")
    flat = replace(effects, covariance=Flat(random.label, effects.covariance.scale), design=design)
    is_stand_in = np.arange(len(system.y) + effects.count) >= len(system.y)
    system = system.with_missing_rows(effects.count)
    return replace(
        system,
        y=np.where(is_stand_in, 0.0, system.y),
        random=(*system.random[:place], flat, *system.random[place + 1 :]),
        residuals=(both, *system.residuals[1:]),
        stand_ins=is_stand_in,
    )


def _refuse_the_unsupported(model: MixedModel, random: Term, residual: Term) -> None:
    for term in (random, residual):
        is_one_variance = isinstance(term.variance, Diagonal) and len(model.columns(term).names) == 1
        is_of_one_factor = len(term.members) == 1 and term.members[0] in model.frame and not term.knowns
        if not (is_of_one_factor and (is_one_variance or type(term.variance) is Unstructured)):
            raise not_on_pymc(f"covu with the term {term.label}")
    first, second = (list(model.evaluator.factor(Name(term.groups[0])).cat.categories) for term in (random, residual))
    if first != second:
        raise not_on_pymc(f"covu between {random.label} and {residual.label}, which have different levels")
