"""Warnings for what R's MCMCglmm lets pass in silence."""

from itertools import compress

import numpy as np

from gxebridge.errors import listing
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.covariances.correlation import Correlation
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import TermPrior, WishartPrior
from gxebridge.models.rsyntax import Name
from gxebridge.numerics.mixing import screened
from gxebridge.results.provenance import Notes
from gxebridge.results.sampled import Sampled

LOW_ESS = 200
_HIGH_RHAT = 1.05
_MOST_CODES = 30  # with more distinct whole numbers than this, a column is taken for a measurement
_FARTHEST = 3000  # SDs from 0. At 25,000, MCMCglmm 2.36 gave a residual variance four times too large
_LARGEST_EFFECT = 1e5  # the SD of the default prior
_NEAR_ZERO = 1e-6  # of var(y)


def _improper(model: MixedModel) -> list[str]:
    # With covu, the last random term has its prior among the residuals'.
    shared = any(isinstance(term.prior, WishartPrior) and term.prior.r_only.get("covu") for term in model.residual)
    terms = model.terms[:-1] if shared else model.terms
    return [term.label for term in terms if not _is_proper(term.prior)]


def _is_proper(prior: TermPrior | None) -> bool:
    return isinstance(prior, WishartPrior) and (prior.nu != 0 or prior.fix == 1)


def _inexact_in_r(model: MixedModel) -> list[str]:
    return [term.label for term in (*model.terms, *model.residual) if issubclass(term.covariance, Correlation)]


def _without_a_scale(model: MixedModel) -> list[str]:
    """Traits of scores or single successes, in a model that holds no residual variance fixed."""
    held = any(
        issubclass(term.covariance, Correlation) or (isinstance(term.prior, WishartPrior) and term.prior.fix)
        for term in model.residual
    )
    if held or not model.has_plain_traits:
        return []
    pairs = zip(model.traits, model.families, strict=True)
    return [trait for trait, family in pairs if family.name in ("categorical", "threshold", "ordinal")]


def before(model: MixedModel, notes: Notes) -> None:
    formulas = [model.fixed, *(term.formula for term in model.terms if term.formula)]
    for name in {n.text: None for f in formulas for term in f.terms for n in term if isinstance(n, Name)}:
        column = model.frame.get(name)
        if column is not None and not is_factor(column) and column.dtype != "boolean":
            values = np.unique(column)
            if 2 < len(values) <= min(_MOST_CODES, len(column) / 2) and (values == values.round()).all():
                notes.warn(
                    f"{name!r} holds {len(values)} whole numbers and is fitted as a slope. If those are codes for "
                    f"levels, write factor({name}); if a slope is meant, I({name}) says so."
                )
    for name in dict.fromkeys(name for term in model.terms for name in term.groups if name in model.frame):
        gaps = model.frame[name].isna().to_numpy()
        if gaps.any():
            rows = listing(model.frame.index[gaps], quote=False)
            notes.warn(f"The random factor {name!r} is missing in rows {rows}. As in R, they get none of its effects.")
    if model.has_plain_traits or model.has_families_by_row:
        _warn_of_extreme_scales(model, notes)
    if model.is_gaussian and not model.estimable.all():
        dropped = listing(compress(model.full_design.names, ~model.estimable))
        notes.warn(f"These fixed effects are not estimable and were removed: {dropped}.")
    inexact = _inexact_in_r(model)
    if inexact:
        notes.warn(
            f"The backends can differ on {listing(inexact)}. MCMCglmm draws these correlations as if the variances "
            "were free, which comes close only for the residuals of many yes-or-no scores. PyMC holds them fixed."
        )
    unscaled = _without_a_scale(model)
    if unscaled:
        notes.warn(
            f"The data can't tell the residual variance of {listing(unscaled)}, so the results rest on its prior. "
            "Hold it at 1 with {'V': 1, 'fix': 1} in the prior's R."
        )
    improper = _improper(model)
    if improper:
        notes.warn(
            f"The prior of {listing(improper)} is improper (nu = 0, MCMCglmm's default), and so is the posterior: a "
            "small variance can stick near zero. Try {'V': 1, 'nu': 1, 'alpha.mu': 0, 'alpha.V': var(y)} for each term."
        )


def _warn_of_extreme_scales(model: MixedModel, notes: Notes) -> None:
    """A covariate such as a northing or a date makes the intercept vast, and MCMCglmm's arithmetic inexact."""
    x = model.full_design.values
    names = np.array(model.full_design.names)
    largest = np.abs(x).max(axis=0)
    spreads = np.array([column[column != 0].std() if column.any() else 0 for column in x.T])  # within its own level
    far = (spreads > 1e-12 * largest) & (largest > _FARTHEST * spreads)
    if far.any():
        notes.warn(
            f"The values of {listing(names[far])} lie far from 0 for their spread, which can make MCMCglmm's slopes "
            "and variances badly wrong. Centre the covariate: subtract its mean, or write scale(x, scale = FALSE)."
        )
    elif model.fixed_prior is None and model.is_gaussian:
        observed = ~np.isnan(model.response)
        design = model.design.values[observed] / largest[model.estimable].clip(min=1e-300)
        effects = np.linalg.lstsq(design.T @ design, design.T @ model.response[observed])[0]
        vast = np.abs(effects) > _LARGEST_EFFECT * largest[model.estimable]
        if vast.any():
            notes.warn(
                f"The effects of {listing(names[model.estimable][vast])} are so large that the default prior, with its "
                "SD of 100,000, pulls them towards 0. Centre the covariates, rescale the response, or give a prior B."
            )


def after(model: MixedModel, sampled: Sampled, notes: Notes) -> None:
    counts = sampled.details["counts"]
    variances = np.arange(counts["Sol"], counts["Sol"] + counts["VCV"])
    cutpoints = counts["Sol"] + counts["VCV"] + np.arange(counts["CP"])
    watched = np.r_[: counts["fixed"], variances, cutpoints]
    names = np.array(sampled.names)
    sizes, rhats = screened(sampled.values[watched], LOW_ESS)
    several_chains = sampled.values.shape[1] > 1
    apart = rhats > _HIGH_RHAT
    if several_chains and apart.any():
        notes.warn(
            f"The chains disagree about {listing(names[watched[apart]])}: R-hat is up to {rhats[apart].max():.2f}. "
            "They may be too short, or in separate modes of the posterior."
        )
    frozen = cutpoints[np.ptp(sampled.values[cutpoints], axis=(1, 2)) == 0]
    if len(frozen):
        notes.warn(
            f"The draws of {listing(names[frozen])} never move, so this fit is wrong. MCMCglmm does that after a "
            "threshold trait with two levels: put that trait last in cbind(), or use the PyMC backend."
        )
    low = sizes < LOW_ESS
    if low.any():
        notes.warn(
            f"The effective sample size (ESS) is low for {listing(names[watched[low]])}: as little as "
            f"{sizes[low].min():.0f}, where {LOW_ESS} is the least to trust. Raise nitt."
        )
    if model.is_gaussian:
        floor = _NEAR_ZERO * np.nanvar(model.response.reshape(len(model.traits), -1), axis=1).min()
        draws = sampled.values[variances].reshape(len(variances), -1)
        near = (draws < floor).mean(axis=1) > (0 if _improper(model) else 0.1)  # a proper prior allows a few
        stuck = near & (draws.min(axis=1) > 0) & (np.ptp(draws, axis=1) > 0)
        if stuck.any():
            notes.warn(
                f"Draws of {listing(names[variances[stuck]])} come near zero, where an improper prior traps them. "
                "Give that variance a proper prior, or remove its term."
            )
