"""From a model to its matrices."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing, not_on_pymc
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed import families
from gxebridge.models.mixed.covariances.base import SMALLEST, Covariance
from gxebridge.models.mixed.covariances.diagonal import Scalar
from gxebridge.models.mixed.families.poisson import Poisson
from gxebridge.models.mixed.layout import Groups
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import AuxiliaryPrior, CentredPrior, NormalPrior, WishartPrior
from gxebridge.models.mixed.system import FixedEffects, Glm, Outcome, RandomEffects, Residuals, System
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name


def assemble(model: MixedModel) -> System:
    if model.package == "rstanarm" and not model.is_gaussian:
        return _without_residual(model)
    _refuse_the_unsupported(model)
    if model.has_families_by_row:
        return _by_row(model)
    y = model.response - model.offset
    rows = len(model.frame)
    outcomes = []
    variances = np.nanvar(y.reshape(-1, rows), axis=1, ddof=1)
    for trait, family in enumerate(model.latent_responses):
        if family is not None:
            outcomes.append(Outcome(family, trait * rows + np.flatnonzero(family.observed)))
            variances[trait] += 1  # the data may hide the latent values' spread
    spread = np.repeat(variances, rows)  # each row's variance is that of its own trait
    random = [_random_effects(model, term, spread) for term in model.terms]
    if model.error_variances is not None:
        random.append(_known_errors(model.error_variances))
    residuals = _residuals(model, spread)
    return _with_whole_groups(
        System(y, _fixed_effects(model), tuple(random), residuals, model.weights, tuple(outcomes))
    )


def _by_row(model: MixedModel) -> System:
    """Gaussian rows and counts, in one column."""
    others = set(model.frame["family"]) - {"gaussian", "poisson"}
    if others:
        raise not_on_pymc(f"family=None with rows of the family {listing(sorted(others))}")
    if model.error_variances is not None:
        raise not_on_pymc("family=None together with mev")
    counted = (model.frame["family"] == "poisson").to_numpy()
    counts = Poisson([model.fixed.response], Evaluator(model.frame[counted]))
    outcome = Outcome(counts, np.flatnonzero(counted)[counts.observed])
    y = model.response.copy()
    y[outcome.rows] = counts.start.values[:, 0]
    spread = np.where(counted, np.nanvar(y[counted]) + 1, np.nanvar(y[~counted]))
    random = tuple(_random_effects(model, term, spread) for term in model.terms)
    return _with_whole_groups(System(y, _fixed_effects(model), random, _residuals(model, spread), None, (outcome,)))


def _without_residual(model: MixedModel) -> System:
    observations = model.observations
    prior = model.fixed_prior
    assert isinstance(prior, CentredPrior)
    if not observations.on_pymc:
        raise not_on_pymc(f"the family {observations.name!r} with the {observations.link.name} link")
    if observations.sign and not model.fixed.intercept:
        raise not_on_pymc(f"the {observations.link.name} link without an intercept")
    y = observations.link.predictor(observations.rough_means()) - model.offset
    random = tuple(_random_effects(model, term, np.ones(len(y))) for term in model.terms)
    glm = Glm(observations, model.offset, AuxiliaryPrior(prior.auxiliary) if observations.auxiliary else None)
    return System(y, _fixed_effects(model), random, residuals=(), glm=glm)


def _known_errors(variances: np.ndarray) -> RandomEffects:
    """A standard normal effect for each row, which loads on it with its known SD."""
    rows = np.flatnonzero(variances)
    design = sparse.csr_array((np.sqrt(variances[rows]), (rows, np.arange(len(rows)))), (len(variances), len(rows)))
    covariance = Scalar("mev", np.ones(1), WishartPrior(np.eye(1), fix=1))
    return RandomEffects(covariance, design, np.zeros(len(rows), dtype=int))


def _refuse_the_unsupported(model: MixedModel) -> None:
    for family in () if model.has_families_by_row else model.families:
        if not family.is_gaussian and family.name not in families.by_name():
            raise not_on_pymc(f"the family {family.name!r}")
    if not model.has_plain_traits and not model.has_families_by_row:
        raise not_on_pymc("the family 'categorical' with other than two levels")
    for term in (*model.terms, *model.residual):
        if term.r_only:
            raise not_on_pymc(f"{term.r_only}(), in the term {term.label}")
    for term in model.residual:
        if not term.groups:
            raise not_on_pymc(f"a variance function without a grouping factor in rcov, as in {term.label}")
        if set(term.groups) & set(model.kinships):
            raise not_on_pymc(f"kinship in the residual term {term.label}")


def _fixed_effects(model: MixedModel) -> FixedEffects:
    prior = model.fixed_prior or NormalPrior()
    x = model.design.values
    centres = prior.centres(x)
    return FixedEffects(x - centres if centres.any() else x, centres, prior, *prior.mean_and_precision(model.estimable))


def _covariance(model: MixedModel, term: Term, spread: np.ndarray) -> Covariance:
    columns = model.columns(term).values
    variance_of = term.covariance.variance_of(columns.shape[1])
    # For each row and variance, how much of that variance the row has.
    loadings = sparse.csr_array(columns).power(2) @ sparse.csr_array(np.eye(variance_of.max() + 1)[variance_of])
    totals = loadings.sum(axis=0)
    scale = np.full(len(totals), spread.mean())
    scale[totals > 0] = (spread @ (loadings > 0))[totals > 0] / totals[totals > 0]
    return term.covariance.create(term.label, scale, term.prior)


def _random_effects(model: MixedModel, term: Term, spread: np.ndarray) -> RandomEffects:
    layout = model.layouts[term]
    variance_of = term.covariance.variance_of(len(layout.columns.names))
    return RandomEffects(_covariance(model, term, spread), layout.design, variance_of[layout.column], term.related_by)


def _residuals(model: MixedModel, spread: np.ndarray) -> tuple[Residuals, ...]:
    units = pd.Series(pd.Categorical(np.arange(len(spread)) % len(model.frame)))
    covered = np.zeros(len(spread))
    residuals = []
    for term in model.residual:
        columns = model.columns(term).values
        rows, used_columns = np.nonzero(columns)
        if (columns[rows, used_columns] != 1).any():
            raise not_on_pymc(f"a covariate in the residual term {term.label}")
        factors = [units if name == "units" else model.evaluator.factor(Name(name)) for name in term.groups]
        groups = Groups.of(factors, len(spread))
        places = np.full((len(groups.levels), columns.shape[1]), -1)
        places[groups.of_row[rows], used_columns] = rows
        if (places >= 0).sum() < len(rows):
            raise InputError(
                f"In rcov, {term.label} gives several observations the same residual. With several traits, write "
                "~us(trait):units or ~idh(trait):units."
            )
        covered += np.bincount(rows, minlength=len(spread))
        variance_of = term.covariance.variance_of(columns.shape[1])
        covariance = _covariance(model, term, spread)
        _refuse_a_vanishing_residual(term, covariance)
        residuals.append(Residuals(covariance, places[(places >= 0).any(axis=1)], variance_of))
    if (covered != 1).any():
        raise InputError(
            f"rcov must give every observation one residual, but {(covered != 1).sum()} get none or several."
        )
    return tuple(residuals)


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
    """Keep a missing response only in a group of correlated residuals, and give such a group a row at every place."""
    observed = ~system.hidden
    kept = [observed.copy()]
    residuals = []
    count = len(observed)
    for term in system.residuals:
        if term.covariance.correlated:
            rows = term.rows[np.append(observed, False)[term.rows].any(axis=1)]
            kept[0][rows[rows >= 0]] = True
            absent = int((rows < 0).sum())
            rows[rows < 0] = count + np.arange(absent)
            kept.append(np.ones(absent, dtype=bool))
            count += absent
            term = replace(term, rows=rows)
        residuals.append(term)
    system = replace(system, residuals=tuple(residuals))
    extra = count - len(observed)
    if extra:
        system = replace(
            system,
            y=np.pad(system.y, (0, extra), constant_values=np.nan),
            fixed=replace(system.fixed, design=np.pad(system.fixed.design, ((0, extra), (0, 0)))),
            random=tuple(
                replace(term, design=sparse.vstack([term.design, sparse.csr_array((extra, term.count))], "csr"))
                for term in system.random
            ),
        )
    return system.among(np.concatenate(kept))
