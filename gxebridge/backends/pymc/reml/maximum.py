"""Find a likelihood's highest peak."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gxebridge.backends.pymc.reml.likelihood import Likelihood, Point
from gxebridge.errors import BackendError, InputError, listing
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.covariances.free import LEAST_RESIDUAL
from gxebridge.models.mixed.covariances.product import Product
from gxebridge.numerics.descent import NotSettledError, Search

_SMALL = 500  # rows, up to which the variances of an unbalanced trial often have rival peaks
_HIGH, _LOW = 3.0, 0.01  # shares of the variance, in a lopsided start
_VANISHING = 1e-4
_STRONG = 0.85  # of its highest value, in the second start of a correlation
_SCATTERED_STARTS = 3  # of two factors or more
_FOR_PREDICTIONS = 0.05  # of the deviance
_ROUGHLY = 1e-3  # of the deviance: enough to tell peaks apart
_NOTHING = 1e-16  # of information, in a number's units
_NO_INFORMATION = 1e-10  # in a direction, as a share of that in its numbers
_GENTLE = 0.1  # of the deviance, for a residual's logarithm. One that is really there gives 1 for each df
_FLAT = 2e-5  # of the deviance
_ROUNDING = 10 * np.finfo(float).eps / LEAST_RESIDUAL  # of the deviance, for each row with the least residual


def maximum(likelihood: Likelihood, *, rough: bool = False) -> Point:
    """A `rough` search has one start, and ends where predictions would hardly change."""
    if not len(likelihood.units):
        return likelihood.at(np.empty(0))
    search = Search(likelihood.at, _first_limits(likelihood), likelihood.highest, likelihood.units)
    settled = partial(Search.from_start, enough=_FOR_PREDICTIONS) if rough else Search.from_start
    starts = [next(_starts(likelihood))] if rough else list(_starts(likelihood))
    try:
        start = starts[0] if len(starts) == 1 else _best_of(search, starts).numbers
        best = settled(search, start)
        if (is_stopped := (best.numbers <= search.lowest) & (search.lowest > likelihood.lowest)).any():
            best = _without(best, is_stopped) or settled(replace(search, lowest=likelihood.lowest), best.numbers)
    except NotSettledError as error:
        label = likelihood.system.covariances[likelihood.owners[error.worst]].label
        raise BackendError(
            f"REML found no maximum: the parameters of {label} did not settle. Simplify that term, or look for a "
            "gross outlier."
        ) from None
    return _identified(best)


def _is_a_residual_size(likelihood: Likelihood) -> np.ndarray:
    return (likelihood.lowest > 0) & (likelihood.owners >= len(likelihood.system.random))


def _first_limits(likelihood: Likelihood) -> np.ndarray:
    """A residual variance first stops at a millionth. Below that, rounding swamps its slope unless that is steep."""
    lowest, is_raised = likelihood.lowest.copy(), _is_a_residual_size(likelihood)
    lowest[is_raised] *= np.cbrt(likelihood.units[is_raised] / lowest[is_raised])
    return lowest


def _without(point: Point, is_stopped: np.ndarray) -> Point | None:
    """With those residuals at their least, if the likelihood slopes gently all the way there."""
    likelihood = point.likelihood
    if point.gradient[is_stopped] @ point.numbers[is_stopped] > _GENTLE:
        return None
    least = likelihood.at(np.where(is_stopped, likelihood.lowest, point.numbers))
    return least if least.deviance < point.deviance + _ROUNDING * len(likelihood.system.y) else None


def _best_of(search: Search[Point], starts: list[np.ndarray]) -> Point:
    peaks, failure = [], NotSettledError(0)
    for start in starts:
        try:
            peaks.append(search.from_start(start, _ROUGHLY))
        except NotSettledError as error:
            failure = error
    if not peaks:
        raise failure
    return min(peaks, key=lambda peak: peak.deviance)


def _identified(point: Point) -> Point:
    covariances = point.likelihood.system.covariances
    values = [own.identified(value, None) for own, value in zip(covariances, point.values, strict=True)]
    numbers = point.likelihood.numbers(values)
    return point if np.array_equal(numbers, point.numbers) else point.likelihood.at(numbers)


def _inner(covariance: Covariance) -> Covariance:
    return covariance.inner if isinstance(covariance, Product) else covariance


def _guess(likelihood: Likelihood, shares: np.ndarray) -> list[np.ndarray]:
    pairs = zip(likelihood.system.covariances, shares, strict=True)
    return [covariance.guess(np.full(covariance.size, share)) for covariance, share in pairs]


def _starts(likelihood: Likelihood) -> Iterator[np.ndarray]:
    covariances = likelihood.system.covariances
    terms = len(likelihood.system.random)
    even = np.full(len(covariances), 1 / (terms + 1))
    yield likelihood.numbers(_guess(likelihood, even))

    if terms and len(likelihood.system.y) <= _SMALL:  # each term takes all, and then the residual does
        is_random = np.arange(len(covariances)) < terms
        for is_high in (*np.eye(terms, len(covariances), dtype=bool), ~is_random):
            yield likelihood.numbers(_guess(likelihood, np.where(is_high, _HIGH, _LOW)))
        for left_out in range(-1, terms if terms > 1 else 0):  # the few residual df may fit almost exactly
            is_high = is_random & (np.arange(len(covariances)) != left_out)
            yield likelihood.numbers(_guess(likelihood, np.where(is_high, 1, _VANISHING)))

    if any(isinstance(covariance, Product) for covariance in covariances):
        values = _guess(likelihood, even)
        for covariance, value in zip(covariances, values, strict=True):
            first = len(_inner(covariance).units)
            value[first:] = _STRONG * covariance.bounds[1][first:]
        yield likelihood.numbers(values)

    rng = np.random.default_rng(0)
    for _ in range(_SCATTERED_STARTS if any(covariance.turns for covariance in covariances) else 0):
        values = _guess(likelihood, even)
        for covariance, value in zip(covariances, values, strict=True):
            later = slice(covariance.size, covariance.width * covariance.size if covariance.turns else 0)
            value[later] = rng.normal(size=len(value[later])) * covariance.units[later] * np.sqrt(even[0]) / 3
        yield likelihood.numbers(values)


def refuse_a_vanished_residual(point: Point) -> None:
    """The search stops a residual variance short of 0. That is a maximum only if the likelihood is flat there.

    It is where other terms give the rows a variance, as factors do beside a specific variance of 0.
    """
    likelihood, system = point.likelihood, point.likelihood.system
    is_at_the_floor = _is_a_residual_size(likelihood) & (point.numbers <= likelihood.lowest)
    for owner in np.unique(likelihood.owners[is_at_the_floor]):
        doubled = likelihood.at(point.numbers * np.where(is_at_the_floor & (likelihood.owners == owner), 2, 1))
        if doubled.deviance - point.deviance > max(_FLAT, _ROUNDING * len(system.y)):
            raise BackendError(
                f"The model explains all but a billionth of the response's variance, in some rows or in all. That "
                f"leaves too little to estimate the residual {system.covariances[owner].label}. Check that no rows "
                "are copies of one value, and that no trait is worked out from the others."
            )


def refuse_the_confounded(likelihood: Likelihood) -> None:
    """At a point that is nothing special, the information is singular only in what the data can't tell apart."""
    if not len(likelihood.units):
        return
    covariances = likelihood.system.covariances
    start = next(_starts(likelihood))
    scattered = start + 0.1 * np.abs(start) * np.random.default_rng(0).uniform(-1, 1, len(start))
    point = likelihood.at(scattered)
    if not np.isfinite(point.deviance):
        return
    information = point.information * np.outer(likelihood.units, likelihood.units)

    def labels(numbers: np.ndarray) -> list[str]:
        return list(dict.fromkeys(covariances[owner].label for owner in likelihood.owners[numbers]))

    if (is_unseen := information.diagonal() < _NOTHING).any():
        raise InputError(
            f"The data say nothing about the variance of {listing(labels(is_unseen))}, or about part of it: the fixed "
            "effects already take it up. Remove the term, or remove its factor from the fixed ones."
        )
    sizes = np.sqrt(information.diagonal())
    strengths, directions = np.linalg.eigh(information / np.outer(sizes, sizes))
    flat = directions[:, strengths < _NO_INFORMATION]
    turns = np.array([covariance.turns for covariance in covariances])
    flatness = np.bincount(likelihood.owners, (flat**2).sum(axis=1), len(covariances)) - turns
    if flat.shape[1] > turns.sum():
        named = labels(flatness[likelihood.owners] > 1e-4)
        if len(named) == 1:
            raise InputError(
                f"The data can't tell the parameters of {named[0]} apart: some of its levels share too few groups, or "
                "a covariate in it is far from 0. Centre any such, or choose a simpler structure, such as diag() or "
                "fa() of a lower rank."
            )
        raise InputError(
            f"The data can't tell the terms {listing(named)} apart. Remove one, as the rest then stand for it."
        )
