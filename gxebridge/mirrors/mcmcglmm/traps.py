"""Calls that mean something other than what their author wants, on either backend.

With a backend named, such a call is fitted as it stands, with a warning. With "auto" it is mended or refused.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.mirrors.mcmcglmm.priors import prior_size
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import NormalPrior, TermPrior, WishartPrior
from gxebridge.models.mixed.structures.antedependence import Antedependence
from gxebridge.models.mixed.structures.held_variances import HeldVariances
from gxebridge.models.rsyntax import Name
from gxebridge.results.provenance import Notes
from gxebridge.results.sampled import Sampled
from gxebridge.support.labels import NUMBER

_NEAR_ZERO = 1e-6  # of the response's variance
_FEWEST_GROUPS = 5  # what a random term may leave of the rows' worth for a fixed effect
_NEGLIGIBLE = 0.03  # of a posterior SD, or of a posterior variance
_FLAT = 1e8  # times the square of what an effect could be


@dataclass(frozen=True)
class Traps:
    notes: Notes
    refuses: bool

    def before(self, model: MixedModel, table: pd.DataFrame) -> MixedModel:
        """The model to fit. `table` has the columns as the user gave them."""
        for name, words in _unordered_scores(model, table).items():
            self._sprung(
                f"The scores in {name!r} are words, and count in alphabetical order: {listing(words, 30)}. Give their "
                f"order: data[{name!r}] = pd.Categorical(data[{name!r}], [lowest, ..., highest], ordered=True)"
            )
        if unscaled := _without_a_scale(model):
            tell = self.notes.warn if all(_is_proper(term.prior) for term in model.residual) else self._sprung
            tell(
                f"The data can't tell the residual variance of {listing(unscaled)}, so the results rest on its prior. "
                "Hold it at 1 with {'V': 1, 'fix': 1} in the prior's R."
            )
        if lost := _lost_in_rounding(model):
            self._sprung(
                f"The values of {listing(lost)} lie so far from 0 that they pass for a constant, and get no slope. "
                "Centre the covariate: write scale(x, scale = FALSE) for x."
            )
        return self._within_reach(model)

    def after(self, model: MixedModel, sampled: Sampled) -> None:
        if frozen := _frozen_cutpoints(sampled):
            self._sprung(f"The draws of {listing(frozen)} never move, so this fit is wrong. Use backend='pymc'.")
        improper = _improper(model)
        has_proper_residuals = all(_is_proper(term.prior) for term in model.residual)
        if trapped := _near_zero(model, sampled) if improper or not has_proper_residuals else []:
            self._sprung(
                f"Draws of {listing(trapped)} come near zero, where an improper prior (nu = 0, MCMCglmm's default) "
                f"traps them whatever the data say. Give a proper one: prior={_proper_prior(model)}"
            )
        elif improper:
            self.notes.warn(
                f"The prior of {listing(improper)} is improper (nu = 0, MCMCglmm's default), and so is the posterior: "
                f"a longer run can stick near zero. A proper one is prior={_proper_prior(model)}"
            )

    def _sprung(self, message: str) -> None:
        if self.refuses:
            raise InputError(message)
        self.notes.warn(message)

    def _within_reach(self, model: MixedModel) -> MixedModel:
        """The default prior on the fixed effects is meant to be flat, but its SD is 100,000 in any units."""
        if model.fixed_prior is not None or model.left_out is not None or not model.has_known_traits:
            return model
        observed = model.is_recorded
        x, y = model.design.values[observed], np.nan_to_num(model.response[observed])
        lengths = np.linalg.norm(x, axis=0)
        root = np.linalg.inv(np.linalg.qr(x / lengths, mode="r")) / lengths[:, None]  # of (XᵀX)⁻¹
        effects = root @ (root.T @ (x.T @ y))
        worth = min(_FEWEST_GROUPS, len(y)) if model.terms else len(y)
        covariance = root @ root.T * np.var(y - x @ effects) * len(y) / worth
        variances = covariance.diagonal() + 1e-300
        default = NormalPrior().variance
        shifts = np.abs(covariance @ effects) / default / np.sqrt(variances)
        is_pulled = np.maximum(shifts, variances / default) > _NEGLIGIBLE
        if not is_pulled.any():
            return model
        wide = 10 ** np.ceil(np.log10(_FLAT * (effects**2 + variances).max()))
        pulled = (
            f"The effects of {listing(np.array(model.design.names)[is_pulled])} are so large that the default prior, "
            "with its SD of 100,000, pulls them towards 0."
        )
        if not self.refuses:
            self.notes.warn(f"{pulled} Centre the covariates, rescale the response, or give a prior B.")
            return model
        self.notes.warn(f"{pulled} So it was widened to a variance of {wide:.0e}, which is flat for these data.")
        return replace(model, fixed_prior=NormalPrior(variance=wide))


def _is_proper(prior: TermPrior | None) -> bool:
    return isinstance(prior, WishartPrior) and (prior.nu != 0 or prior.fix == 1)


def _improper(model: MixedModel) -> list[str]:
    # With covu, the last random term has its prior among the residuals'.
    terms = model.terms[:-1] if model.joined else model.terms
    return [term.label for term in terms if not _is_proper(term.prior)]


def _unordered_scores(model: MixedModel, table: pd.DataFrame) -> dict[str, list[str]]:
    """By response, the levels that have no order but the alphabet's."""
    if not model.has_known_traits:
        return {}
    found = {}
    for family, (response, *_) in zip(model.distributions, model.responses, strict=True):
        if family.name not in ("threshold", "ordinal") or not isinstance(response, Name):
            continue
        scores = model.frame[response.text]
        if not is_factor(scores) or scores.cat.ordered:
            continue
        words = list(scores.cat.categories)
        was_arranged = is_factor(table[response.text]) and words not in (sorted(words), sorted(words, key=str.casefold))
        if len(words) > 2 and not was_arranged and not all(map(NUMBER.fullmatch, words)):
            found[response.text] = words
    return found


def _lost_in_rounding(model: MixedModel) -> list[str]:
    if not model.has_known_traits:
        return []
    dropped = model.full_design.values[:, ~model.estimable]
    spreads, sizes = dropped.std(axis=0), np.abs(dropped).max(axis=0, initial=0)
    is_lost = (spreads > 1e-13 * sizes) & (spreads < 1e-6 * sizes)
    return np.array(model.full_design.names)[~model.estimable][is_lost].tolist()


def _without_a_scale(model: MixedModel) -> list[str]:
    """Traits of scores or single successes, in a model that holds no residual variance fixed."""
    held = any(
        isinstance(term.variance, HeldVariances) or (isinstance(term.prior, WishartPrior) and term.prior.fix)
        for term in model.residual
    )
    if held or not model.has_known_traits:
        return []
    pairs = zip(model.traits, model.sources, strict=True)
    return [trait for trait, source in pairs if source.distribution.name in ("categorical", "threshold", "ordinal")]


def _spreads(model: MixedModel) -> np.ndarray:
    """Each trait's variance. That of latent values is taken as 1."""
    if not model.has_known_traits:
        return np.ones(1)
    variances = np.nanvar(model.response.reshape(len(model.traits), -1), axis=1)
    return np.where([source.is_measured for source in model.sources], variances, 1)


def _frozen_cutpoints(sampled: Sampled) -> list[str]:
    counts = sampled.details["counts"]
    places = counts["Sol"] + counts["VCV"] + np.arange(counts["CP"])
    return [sampled.names[place] for place in places if not np.ptp(sampled.values[place])]


def _near_zero(model: MixedModel, sampled: Sampled) -> list[str]:
    counts = sampled.details["counts"]
    variances = slice(counts["Sol"], counts["Sol"] + counts["VCV"])
    draws = sampled.values[variances].reshape(counts["VCV"], -1)
    is_free_variance = (draws.min(axis=1) > 0) & (np.ptp(draws, axis=1) > 0)
    share_near_zero = (draws < _NEAR_ZERO * _spreads(model).min()).mean(axis=1)
    allowed = 0 if _improper(model) else 0.1  # a proper prior allows a few
    return np.array(sampled.names[variances])[is_free_variance & (share_near_zero > allowed)].tolist()


def _proper_prior(model: MixedModel) -> str:
    """As R's text, which `prior` takes too. It is half-Cauchy on the SDs of the random terms."""
    spreads = _spreads(model)

    def diagonal(size: int) -> str:
        values = spreads if size == len(spreads) else np.full(size, spreads.max())
        return f"{values[0]:.3g}" if size == 1 else f"diag(c({', '.join(f'{value:.3g}' for value in values)}))"

    def of_term(size: int, nu: int) -> str:
        return f"list(V = diag({size}), nu = {nu}, alpha.mu = rep(0, {size}), alpha.V = {diagonal(size)})"

    parts: dict[str, list[str]] = {"G": [], "R": []}
    for part, terms in (("G", model.terms), ("R", model.residual)):
        for number, term in enumerate(terms, start=1):
            size = prior_size(model, term) or 1
            nu = size if term.variance.couples_columns else 1
            if part == "G" and not isinstance(term.variance, Antedependence):
                entry = of_term(size, nu)
            elif isinstance(term.prior, WishartPrior) and term.prior.fix:
                entry = f"list(V = {diagonal(size)}, nu = {nu - 0.998:g}, fix = {term.prior.fix})"
            else:
                entry = f"list(V = {diagonal(size)}, nu = {nu - 0.998:g})"
            parts[part].append(f"{part}{number} = {entry}")
    lists = (f"{part} = list({', '.join(entries)})" for part, entries in parts.items() if entries)
    return f'"list({", ".join(lists)})"'
