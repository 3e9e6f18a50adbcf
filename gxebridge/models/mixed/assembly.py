"""From a model to its matrices."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, UnsupportedError, listing, not_on_pymc
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed import joining
from gxebridge.models.mixed.covariances.base import SMALLEST, Covariance
from gxebridge.models.mixed.covariances.free import PenalisedLoadings
from gxebridge.models.mixed.covariances.product import Factor, Product
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.layout import Groups, axes_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import AuxiliaryPrior, CentredPrior, NormalPrior, PooledPrior, WishartPrior
from gxebridge.models.mixed.structures.base import Axis
from gxebridge.models.mixed.structures.factor_analytic import ReducedRank
from gxebridge.models.mixed.system import ABSENT, FixedEffects, Glm, Outcome, RandomEffects, Residuals, System
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name

#: Gives a term's covariance between its columns, from the scale of each variance.
Chooser = Callable[[Term, np.ndarray], Covariance]
_UNNEEDED = -2
_MOST_PLACES = 20  # in the grid of a residual's positions, for each that has a row


def under_its_prior(term: Term, scale: np.ndarray) -> Covariance:
    return term.variance.covariance(term.label, scale, term.prior)


def assemble(model: MixedModel) -> System:
    """For sampling."""
    return _with_whole_groups(assemble_every_row(model)) if model.residual else _without_residual(model)


def assemble_every_row(model: MixedModel) -> System:
    """With a row for every missing response too."""
    _refuse_the_unsupported(model)
    if model.joined:
        return joining.joined(model, assemble_every_row(joining.apart(model)))
    if model.has_families_by_row:
        return _by_row(model)
    rows = len(model.frame)
    outcomes = []
    variances = np.nanvar((model.response - model.offset).reshape(-1, rows), axis=1, ddof=1)
    for trait, family in enumerate(model.latent_responses):
        if family is not None and family.observed.any():
            outcomes.append(Outcome(family, trait * rows + np.flatnonzero(family.observed)))
            variances[trait] = np.nan_to_num(variances[trait]) + family.hidden_variance
    return _system(model, _fixed_effects(model), np.repeat(variances, rows), under_its_prior, tuple(outcomes))


def assemble_without_priors(model: MixedModel) -> System:
    """For the maximum of a Gaussian likelihood. Of the priors, only held variances and pooled loadings are kept."""
    _refuse_the_unsupported(model)

    def without_a_prior(term: Term, scale: np.ndarray) -> Covariance:
        if isinstance(term.prior, WishartPrior) and term.prior.fix == 1:
            return under_its_prior(term, scale)
        if isinstance(term.prior, PooledPrior) and isinstance(term.variance, ReducedRank):
            return PenalisedLoadings(term.label, scale, term.variance.rank)
        free = term.variance.free_covariance(term.whole or term.label, scale, of_residuals=term in model.residual)
        return free if term in model.residual else free.for_columns(model.columns(term).values)

    x = model.design.values
    flat = FixedEffects(x, np.zeros(x.shape[1]), NormalPrior(), np.zeros(x.shape[1]), np.zeros((x.shape[1],) * 2))
    y = model.response - model.offset
    left = y - x @ System(y, flat, (), ()).least_squares
    variances = np.nanvar(left.reshape(-1, len(model.frame)), axis=1)
    if (variances <= 1e-24 * np.nanmean(y.reshape(-1, len(model.frame)) ** 2, axis=1)).any():
        raise InputError("The fixed effects fit the response exactly, and leave no variance to estimate.")
    return _with_whole_groups(_system(model, flat, np.repeat(variances, len(model.frame)), without_a_prior))


def _system(
    model: MixedModel, fixed: FixedEffects, spread: np.ndarray, choose: Chooser, outcomes: tuple[Outcome, ...] = ()
) -> System:
    """`spread` is the variance of each row's trait."""
    random = [_random_effects(model, term, spread, choose) for term in model.terms]
    if model.error_variances is not None:
        random.append(_known_errors(model.error_variances))
    relative = model.relative_variances
    residuals = _residuals(model, spread if relative is None else spread / relative, choose)
    y = model.response - model.offset
    return System(y, fixed, tuple(random), residuals, model.weights, outcomes, None, relative)


def _by_row(model: MixedModel) -> System:
    """Rows of several families, in one column."""
    if model.error_variances is not None:
        raise not_on_pymc("family=None together with mev")
    y = model.response.copy()
    spread = np.empty(len(y))
    outcomes = []
    for name in model.frame["family"].unique():
        distribution = Distribution.of(name)
        rows = np.flatnonzero(model.frame["family"] == name)
        spread[rows] = np.nanvar(y[rows])
        if not distribution.is_gaussian:
            (family,) = distribution.of_traits([model.fixed.response], Evaluator(model.frame.iloc[rows]))
            outcomes.append(Outcome(family, rows[family.observed]))
            y[rows] = family.rough_values()
            spread[rows] = np.nanvar(y[rows]) + family.hidden_variance
    random = tuple(_random_effects(model, term, spread, under_its_prior) for term in model.terms)
    return System(y, _fixed_effects(model), random, _residuals(model, spread, under_its_prior), None, tuple(outcomes))


def _without_residual(model: MixedModel) -> System:
    observations = model.observations
    prior = model.fixed_prior
    assert isinstance(prior, CentredPrior)
    if not observations.has_sampler:
        raise not_on_pymc(f"the family {observations.name!r} with the {observations.link.name} link")
    if observations.sign and not model.fixed.intercept:
        raise not_on_pymc(f"the {observations.link.name} link without an intercept")
    y = observations.link.predictor(observations.rough_means()) - model.offset
    random = tuple(_random_effects(model, term, np.ones(len(y)), under_its_prior) for term in model.terms)
    glm = Glm(observations, model.offset, AuxiliaryPrior(prior.auxiliary) if observations.auxiliary else None)
    return System(y, _fixed_effects(model), random, residuals=(), glm=glm)


def _known_errors(variances: np.ndarray) -> RandomEffects:
    """A standard normal effect for each row, which loads on it with its known SD."""
    rows = np.flatnonzero(variances)
    design = sparse.csr_array((np.sqrt(variances[rows]), (rows, np.arange(len(rows)))), (len(variances), len(rows)))
    covariance = Variances("known errors", np.ones(1), WishartPrior(np.eye(1), fix=1))
    return RandomEffects(covariance, design, np.zeros(len(rows), dtype=int))


def _refuse_the_unsupported(model: MixedModel) -> None:
    for distribution in () if model.has_families_by_row else model.distributions:
        if distribution.family is None:
            raise not_on_pymc(f"the family {distribution.name!r}")
        if distribution.limit and not distribution.family.takes_limit:
            raise not_on_pymc(f"trunc with the family {distribution.name!r}")
    for term in (*model.terms, *model.residual):
        if term.foreign:
            raise not_on_pymc(f"{term.foreign}(), in the term {term.label}")
    for term in model.residual:
        if not term.groups:
            raise not_on_pymc(f"a variance function without a grouping factor in the residual term {term.label}")
        if term.link:
            raise not_on_pymc(f"{term.link.keyword}() in the residual term {term.label}")
        if term.knowns:
            raise not_on_pymc(f"kinship in the residual term {term.label}")
        if term.correlations and not model.is_gaussian:
            raise UnsupportedError(f"Only a Gaussian trait can have the residual {term.label}. Make it a random term.")


def _fixed_effects(model: MixedModel) -> FixedEffects:
    prior = model.fixed_prior or NormalPrior()
    x = model.design.values
    centres = prior.centres(x)
    return FixedEffects(x - centres if centres.any() else x, centres, prior, *prior.mean_and_precision(model.estimable))


def _covariance(
    model: MixedModel, term: Term, spread: np.ndarray, choose: Chooser, axes: dict[str, Axis]
) -> Covariance:
    columns = model.columns(term).values
    variance_of = term.variance.variance_of(columns.shape[1])
    # For each row and variance, how much of that variance the row has.
    shares = sparse.csr_array(columns).power(2) @ sparse.csr_array(np.eye(variance_of.max() + 1)[variance_of])
    totals = shares.sum(axis=0)
    scale = np.full(len(totals), spread.mean())
    scale[totals > 0] = (spread @ (shares > 0))[totals > 0] / totals[totals > 0]
    factors = [Factor(structure, len(axes[structure.factor].labels)) for structure in term.correlations]
    covariance = choose(term, scale)
    return Product(covariance, factors) if factors else covariance


def covariance_of(model: MixedModel, term: Term) -> Covariance:
    """Under its prior, for reading its draws. Its `scale` is not the data's."""
    ones = np.ones(len(model.evaluator.frame))
    return _covariance(model, term, ones, under_its_prior, axes_of(term, model.evaluator))


def _random_effects(model: MixedModel, term: Term, spread: np.ndarray, choose: Chooser) -> RandomEffects:
    layout = model.layouts[term]
    variance_of = term.variance.variance_of(len(layout.columns.names))
    covariance = _covariance(model, term, spread, choose, layout.axes)
    return RandomEffects(covariance, layout.design, variance_of[layout.column], term.kinship)


def _residuals(model: MixedModel, spread: np.ndarray, choose: Chooser) -> tuple[Residuals, ...]:
    covered = np.zeros(len(spread))
    residuals = []
    for term in model.residual:
        axes = axes_of(term, model.evaluator)
        places = _places(model, term, axes)
        covered += np.bincount(places[places != ABSENT], minlength=len(spread))
        covariance = _covariance(model, term, spread, choose, axes)
        _refuse_a_vanishing_residual(term, covariance)
        residuals.append(Residuals(covariance, places, term.variance.variance_of(places.shape[1])))
    if (covered != 1).any():
        raise InputError(
            f"The residual terms must give every observation one residual, but {(covered != 1).sum()} get none or "
            "several."
        )
    return tuple(residuals)


def _places(model: MixedModel, term: Term, axes: dict[str, Axis]) -> np.ndarray:
    """(groups, columns): the row at each place of a residual term. A group that has a row has every position."""
    columns = model.columns(term).values
    rows, used_columns = np.nonzero(columns)
    if (columns[rows, used_columns] != 1).any():
        raise not_on_pymc(f"a covariate in the residual term {term.label}")
    units = pd.Series(pd.Categorical(np.arange(len(columns)) % len(model.frame)))
    independent = [name for name in term.groups if name not in axes]
    factors = [units if name == "units" else model.evaluator.factor(Name(name)) for name in independent]
    used, group = np.unique(Groups.of(factors, len(columns)).of_row[rows], return_inverse=True)
    count = len(used)
    for axis in axes.values():
        group = group * len(axis.labels) + axis.membership[rows].indices
        count *= len(axis.labels)
    if count > _MOST_PLACES * len(rows):
        raise InputError(
            f"The positions of {term.label} make a grid of {count:,} places for {len(rows):,} rows. Give each field a "
            "section of its own, as in dsum(~ar1(row):ar1(column) | environment)."
        )
    places = np.full((count, columns.shape[1]), ABSENT)
    places[group, used_columns] = rows
    is_shared = places[group, used_columns] != rows
    if is_shared.any():
        shared = listing(model.frame.index[rows[is_shared] % len(model.frame)].unique(), quote=False)
        remedy = "With several traits, write ~us(trait):units or ~idh(trait):units."
        if axes:
            remedy = "Correct their positions, or give each field a section, as in dsum(~ar1(row):ar1(column) | site)."
        raise InputError(f"{term.label} gives several observations the same residual, as in rows {shared}. {remedy}")
    return places


def _refuse_a_vanishing_residual(term: Term, covariance: Covariance) -> None:
    """Beside its inverse, all else in the equations would be lost in rounding. MCMCglmm finds them singular too."""
    if not isinstance(term.prior, WishartPrior) or not term.prior.fix:
        return
    held = slice(term.prior.fix - 1, None)
    if (term.prior.V.diagonal()[held] < SMALLEST * covariance.scale[held]).any():
        raise InputError(
            f"The residual variance of {term.label} is fixed too near zero to compute with. "
            f"V = {1e-8 * covariance.scale[held].max():.0e} is as good as zero for these data."
        )


def _with_whole_groups(system: System) -> System:
    """Keep a missing response only where its residual covaries with an observed one's, and fill any gaps there."""
    observed = ~system.hidden
    kept = [observed.copy()]
    residuals = []
    count = len(observed)
    for term in system.residuals:
        if term.links_rows:
            rows = _linked_to_observations(term, observed)
            is_needed = rows != _UNNEEDED
            kept[0][rows[rows >= 0]] = True
            is_gap = rows == ABSENT
            rows[is_gap] = count + np.arange(is_gap.sum())
            kept.append(np.ones(is_gap.sum(), dtype=bool))
            count += is_gap.sum()
            term = replace(term, rows=np.where(is_needed, rows, ABSENT)[is_needed.any(axis=1)])
        residuals.append(term)
    system = replace(system, residuals=tuple(residuals)).with_missing_rows(count - len(observed))
    return system.among(np.concatenate(kept))


def _linked_to_observations(term: Residuals, observed: np.ndarray) -> np.ndarray:
    """The term's rows, with a mark at the places whose residuals covary with no observed one's."""
    rows = term.rows.reshape(-1, term.covariance.span, term.rows.shape[1])
    is_seen = (rows != ABSENT) & observed[rows]
    is_linked = is_seen.any(axis=(1, 2) if term.covariance.width > 1 else 1, keepdims=True)
    return np.where(is_linked, rows, _UNNEEDED).reshape(term.rows.shape)
