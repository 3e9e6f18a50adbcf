"""The likelihood of each family in the open `pm.Model`."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from gxebridge.backends.pymc.mixed.nuts.covariances import Tensor
from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.mixed.families.categories import Multinomial
from gxebridge.models.mixed.families.censored import CensoredExponential, CensoredGaussian
from gxebridge.models.mixed.families.hurdles import IsPositive, TruncatedPoisson
from gxebridge.models.mixed.families.inflated import ExtraZeros, Inflated
from gxebridge.models.mixed.families.intervals import FAR, TINY
from gxebridge.models.mixed.families.kernel import KernelFamily
from gxebridge.models.mixed.families.smooth import ALL, SmoothFamily
from gxebridge.models.mixed.families.threshold import Threshold
from gxebridge.models.mixed.families.waiting import Exponential, Geometric

_MEANS = {"logit": pm.math.sigmoid, "probit": pm.math.invprobit}  # the other links are plain arithmetic


def observe(family: SmoothFamily, name: str, eta: Tensor, aux: Tensor, rows: np.ndarray | slice = ALL) -> None:
    kind, arguments = family.distribution(_MEANS.get(family.link.name, family.link.mean)(eta), aux, rows)
    distribution = getattr(pm, kind)
    if np.all(family.weights == 1):
        distribution(name, **arguments, observed=family.y[rows])
    else:
        pm.Potential(name, family.weights[rows] * pm.logp(distribution.dist(**arguments), family.y[rows]))


def cutpoints(family: Family, name: str) -> Tensor:
    widths = np.diff(family.start.cutpoints[:, 0], prepend=0)
    if not len(widths):
        return pm.math.constant(widths)
    return pm.HalfFlat(f"{name} widths", shape=len(widths), initval=widths).cumsum()


def latent_values(family: Family, name: str, mean: Tensor, sd: Tensor, rows: np.ndarray, cuts: Tensor) -> Tensor:
    """Of the observations in these rows. Their likelihood is added too, if it is that of an interval."""
    count = len(rows)
    if isinstance(family, KernelFamily):
        if family.limit == np.inf:
            return mean + sd * pm.Normal(f"{name} standard", shape=count)
        return mean + sd * _between(name, (-family.limit - mean) / sd, (family.limit - mean) / sd, count)
    if isinstance(family, CensoredGaussian):
        limits = family.limits[:, rows]
        standard = (np.where(np.isinf(limits), 0, limits) - mean) / sd
        standard = pt.switch(np.isinf(limits), np.sign(limits) * FAR, standard)
        return mean + sd * _between(name, standard[0], standard[1], count)
    assert isinstance(family, Threshold)
    end = min(family.limit, FAR)
    edges = pt.concatenate([np.array([-end, 0]), cuts, np.array([end])])
    lower, upper = edges[family.scores[rows]] - mean, edges[family.scores[rows] + 1] - mean
    if family.decisive:
        return mean + sd * _between(name, lower / sd, upper / sd, count)
    total_sd = pm.math.sqrt(sd**2 + 1)
    cut = _between(name, lower / total_sd, upper / total_sd, count)
    return mean + sd / total_sd * (sd * cut + pm.Normal(f"{name} standard", shape=count))


def _between(name: str, lower: Tensor, upper: Tensor, count: int) -> Tensor:
    """Add the probability of each interval, and give a standard normal deviate that is held to it."""
    side = pt.switch(lower > -upper, -1.0, 1.0)
    below = pt.erfc(-pt.minimum(lower, -upper) / np.sqrt(2)) / 2
    inside = pt.erfc(-pt.minimum(upper, -lower) / np.sqrt(2)) / 2 - below
    pm.Potential(name, pt.log(inside + TINY).sum())
    position = pm.Uniform(f"{name} position", shape=count)
    share = below + inside * pt.switch(side > 0, position, 1 - position)
    return -side * np.sqrt(2) * pt.erfcinv(2 * pt.clip(share, TINY, 1 - 1e-16))


@singledispatch
def observe_given(family: Family, name: str, latents: Sequence[Tensor]) -> None:
    """Add its likelihood, given the latent values of its own trait and of all later ones."""
    raise UnsupportedError(f"There is no pm.Model, and so no NUTS, for the family {family.name!r}.")


@observe_given.register
def _counted_elsewhere(family: Threshold | CensoredGaussian | ExtraZeros, name: str, latents: Sequence[Tensor]) -> None:
    """With the latent values, or with the response's first trait."""


@observe_given.register
def _smooth(family: SmoothFamily, name: str, latents: Sequence[Tensor]) -> None:
    observe(family, name, latents[0], 1.0)


@observe_given.register
def _multinomial(family: Multinomial, name: str, latents: Sequence[Tensor]) -> None:
    if not family.category:
        log_odds = pt.stack([*latents[: family.table.shape[1] - 1], pt.zeros(len(family.y))], axis=1)
        pm.Potential(name, (family.table * pt.special.log_softmax(log_odds, axis=1)).sum())


@observe_given.register
def _inflated(family: Inflated, name: str, latents: Sequence[Tensor]) -> None:
    link = family.link
    kind, arguments = family.counts.distribution(_MEANS.get(link.name, link.mean)(latents[0]), 1.0)
    getattr(pm, f"ZeroInflated{kind}")(name, psi=pm.math.sigmoid(-latents[1]), **arguments, observed=family.y)


@observe_given.register
def _truncated_poisson(family: TruncatedPoisson, name: str, latents: Sequence[Tensor]) -> None:
    rate = pt.exp(latents[0])
    pm.Potential(name, pm.logp(pm.Poisson.dist(rate), family.y) - pt.log1mexp(-rate))


@observe_given.register
def _is_positive(family: IsPositive, name: str, latents: Sequence[Tensor]) -> None:
    rate = pt.exp(latents[0])
    pm.Potential(name, pt.switch(family.y, pt.log1mexp(-rate), -rate))


@observe_given.register
def _geometric(family: Geometric, name: str, latents: Sequence[Tensor]) -> None:
    pm.Geometric(name, pm.math.sigmoid(latents[0]), observed=family.y + 1)


@observe_given.register
def _exponential(family: Exponential, name: str, latents: Sequence[Tensor]) -> None:
    pm.Exponential(name, pt.exp(latents[0]), observed=family.y)


@observe_given.register
def _censored_exponential(family: CensoredExponential, name: str, latents: Sequence[Tensor]) -> None:
    (lower, upper), rate = family.limits, pt.exp(latents[0])
    bounded = np.flatnonzero((lower < upper) & (upper < np.inf))
    within = pt.log1mexp((lower - upper)[bounded] * rate[bounded]).sum()
    pm.Potential(name, ((lower == upper) * latents[0] - lower * rate).sum() + within)
