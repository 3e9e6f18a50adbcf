"""rstanarm's priors: as the user states them, and as numbers once defaults and autoscaling are applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gxebridge.errors import InputError, UnsupportedError, check_between, listing

Numbers = float | Sequence[float]
_ARGUMENTS = {
    "normal": ("location", "scale"),
    "student_t": ("df", "location", "scale"),
    "cauchy": ("location", "scale"),
    "exponential": ("rate",),
}
_OF_THE_HORSESHOE = ("global_df", "global_scale", "slab_df", "slab_scale")
#: Arguments that are kept among the stated priors where they are true, as they say what those apply to.
SWITCHES = ("QR", "prior_PD")


@dataclass(frozen=True, repr=False)
class Prior:
    """A prior made by `normal`, `student_t`, `cauchy`, `exponential`, `hs` or `decov`."""

    distribution: str
    arguments: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"{self.distribution}({', '.join(f'{k}={v}' for k, v in self.arguments.items())})"

    def plain(self) -> dict[str, Any]:
        return {"distribution": self.distribution, **self.arguments}


def _numbers(distribution: str, name: str, value: Any) -> Numbers:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    positive = name != "location"
    if array.ndim > 1 or not array.size or not np.isfinite(array).all() or (positive and array.min() <= 0):
        kind = "positive number" if positive else "finite number"
        raise InputError(f"In {distribution}(), {name} must be a {kind} or a list of them, not {value!r}.")
    return array.item() if array.size == 1 else array.tolist()


def _prior(distribution: str, autoscale: bool, *values: Any) -> Prior:
    arguments: dict[str, Any] = {
        name: _numbers(distribution, name, value)
        for name, value in zip(_ARGUMENTS[distribution], values, strict=True)
        if name != "scale" or value is not None
    }
    return Prior(distribution, arguments | {"autoscale": bool(autoscale)})


def normal(location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A normal prior, whose `scale` is an SD.

    Parameters
    ----------
    location
        The centre: one number, or one for each slope.
    scale
        The spread: one number, or one for each slope. By default 2.5, or 1 for `prior_aux`.
    autoscale
        Adjust the scale to the spread of the response and the predictors, as rstanarm does.

    Returns
    -------
    Prior
        To give to `stan_glm`, `stan_lmer` or `stan_glmer`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> prior = gx.rstanarm.normal(0, 10)
    >>> fit = gx.rstanarm.stan_glm("yield ~ variety", data=oats, prior=prior, seed=1, backend="pymc")
    >>> gx.rstanarm.prior_summary(fit)["prior"]["dist"]
    'normal'
    """
    return _prior("normal", autoscale, location, scale)


def student_t(df: Numbers = 1, location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A Student t prior. On slopes, rstanarm uses a Cornish-Fisher approximation, and so do both backends.

    Parameters
    ----------
    df
        The degrees of freedom.
    location
        The centre: one number, or one for each slope.
    scale
        The spread: one number, or one for each slope. By default 2.5, or 1 for `prior_aux`.
    autoscale
        Adjust the scale to the spread of the response and the predictors, as rstanarm does.

    Returns
    -------
    Prior
        To give to `stan_glm`, `stan_lmer` or `stan_glmer`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> prior = gx.rstanarm.student_t(3, 0, 10)
    >>> fit = gx.rstanarm.stan_glm("yield ~ variety", data=oats, prior_aux=prior, seed=1, backend="pymc")
    >>> gx.rstanarm.prior_summary(fit)["prior_aux"]["dist"]
    'student_t'
    """
    return _prior("student_t", autoscale, df, location, scale)


def cauchy(location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A Student t prior with one degree of freedom.

    Parameters
    ----------
    location
        The centre: one number, or one for each slope.
    scale
        The spread: one number, or one for each slope. By default 2.5, or 1 for `prior_aux`.
    autoscale
        Adjust the scale to the spread of the response and the predictors, as rstanarm does.

    Returns
    -------
    Prior
        To give to `stan_glm`, `stan_lmer` or `stan_glmer`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> prior = gx.rstanarm.cauchy(0, 10)
    >>> fit = gx.rstanarm.stan_glm("yield ~ variety", data=oats, prior_aux=prior, seed=1, backend="pymc")
    >>> gx.rstanarm.prior_summary(fit)["prior_aux"]["dist"]
    'cauchy'
    """
    return _prior("cauchy", autoscale, location, scale)


def exponential(rate: float = 1, autoscale: bool = False) -> Prior:
    """An exponential prior, for `prior_aux`.

    Parameters
    ----------
    rate
        One over the prior's mean.
    autoscale
        Adjust the scale to the spread of the response and the predictors, as rstanarm does.

    Returns
    -------
    Prior
        To give to `stan_glm`, `stan_lmer` or `stan_glmer`.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> prior = gx.rstanarm.exponential(0.05)
    >>> fit = gx.rstanarm.stan_glm("yield ~ variety", data=oats, prior_aux=prior, seed=1, backend="pymc")
    >>> gx.rstanarm.prior_summary(fit)["prior_aux"]["dist"]
    'exponential'
    """
    return _prior("exponential", autoscale, rate)


def hs(
    df: Numbers = 1, global_df: float = 1, global_scale: float = 0.01, slab_df: float = 4, slab_scale: float = 2.5
) -> Prior:
    """The regularised horseshoe, a prior for many slopes of which few matter (Piironen and Vehtari 2017).

    A slope is normal with the precision 1/(τ·λ)² + 1/c². Nothing is autoscaled, so standardise the predictors.

    Parameters
    ----------
    df
        Of each slope's own half-t, λ: one number, or one for each slope.
    global_df, global_scale
        Of the half-t that all share, τ. For a Gaussian response, it is in units of σ.
    slab_df, slab_scale
        Of the t distribution that a large slope follows, which gives c.

    Returns
    -------
    Prior
        To give to `stan_glm`, `stan_lmer` or `stan_glmer` as `prior`.

    Examples
    --------
    >>> gx.rstanarm.hs(global_scale=0.1)
    hs(df=1.0, global_df=1.0, global_scale=0.1, slab_df=4.0, slab_scale=2.5)
    """
    shared = zip(_OF_THE_HORSESHOE, (global_df, global_scale, slab_df, slab_scale), strict=True)
    numbers = {name: check_between(name, value, 0, np.inf) for name, value in shared}
    return Prior("hs", {"df": _numbers("hs", "df", df)} | numbers)


def decov(regularization: float = 1, concentration: float = 1, shape: float = 1, scale: float = 1) -> Prior:
    """rstanarm's prior on the covariance of each group term, for `prior_covariance`.

    Parameters
    ----------
    regularization
        Of the LKJ prior on the correlations. Above 1, it draws them towards 0.
    concentration
        Of the symmetric Dirichlet that shares the variance out between a term's columns.
    shape, scale
        Of the gamma prior on a term's typical SD, in units of the family's auxiliary parameter, such as σ.

    Returns
    -------
    Prior
        To give to `stan_lmer` or `stan_glmer`.

    Examples
    --------
    >>> gx.rstanarm.decov(regularization=2)
    decov(regularization=2.0, concentration=1.0, shape=1.0, scale=1.0)
    """
    given = {"regularization": regularization, "concentration": concentration, "shape": shape, "scale": scale}
    for name, value in given.items():
        if np.size(value) > 1:
            raise UnsupportedError(f"decov() takes one {name} for all group terms, not one for each.")
    return Prior("decov", {name: check_between(name, np.ravel(value)[0], 0, np.inf) for name, value in given.items()})


def stated_priors(slopes: Sequence[str], **given: Any) -> dict[str, dict[str, Any] | None]:
    """Check the priors that the user gave. Those left at `...` are left out, and None is flat."""
    stated: dict[str, dict[str, Any] | None] = {}
    for name, prior in given.items():
        if prior is ...:
            continue
        if (name == "prior_covariance") != (isinstance(prior, Prior) and prior.distribution == "decov"):
            raise InputError(f"rstanarm.decov() makes prior_covariance and no other prior, but {name} is {prior!r}.")
        if prior is not None:
            if not isinstance(prior, Prior):
                raise InputError(f"{name} must be None or come from rstanarm.{' or .'.join([*_ARGUMENTS, 'hs'])}.")
            if prior.distribution == "exponential" and name != "prior_aux":
                raise InputError(f"exponential() serves only for prior_aux, not for {name}.")
            if prior.distribution == "hs" and name != "prior":
                raise InputError(f"hs() serves only for prior, not for {name}.")
            for key, value in prior.arguments.items():
                if isinstance(value, list) and (name != "prior" or len(value) != len(slopes)):
                    each = f", or one for each of {listing(slopes)}" if name == "prior" else ""
                    raise InputError(f"{name} has {len(value)} values for {key}. Give one{each}.")
            if name == "prior_aux" and prior.arguments.get("location", 0) < 0:
                raise InputError("prior_aux can't have a negative location.")
        stated[name] = None if prior is None else prior.plain()
    return stated


@dataclass(frozen=True, eq=False)
class Units:
    """What rstanarm's default and autoscaled priors take from a model.

    Attributes
    ----------
    centre, spread
        The mean and the SD of a Gaussian response. Otherwise 0 and 1.
    link_factor
        On the scales of the coefficients' priors, whether autoscaled or not.
    slopes
        The columns of the design, but for the intercept.
    """

    centre: float
    spread: float
    link_factor: float
    slopes: np.ndarray
    has_intercept: bool
    has_auxiliary: bool


def described_priors(stated: Mapping[str, Any], units: Units) -> dict[str, dict[str, Any] | None]:
    """Each prior's distribution, df, location and scale, and the `adjusted_scale` that autoscaling makes of that.

    Autoscaling multiplies a scale by the response's spread and, for a slope, divides it by sd(x). With QR, the
    slopes are those of columns that are standard already.
    """
    sds = np.where(np.ptp(units.slopes, axis=0) > 0, units.slopes.std(axis=0, ddof=1), 1)
    defaults = {
        "prior": (normal(autoscale=True), np.ones(len(sds)) if stated.get("QR") else 1 / sds),
        "prior_intercept": (normal(units.centre, autoscale=True), np.ones(int(units.has_intercept))),
        "prior_aux": (exponential(autoscale=True), np.ones(int(units.has_auxiliary))),
    }
    described: dict[str, dict[str, Any] | None] = dict.fromkeys(defaults)
    for name, (default, factors) in defaults.items():
        prior = stated.get(name, default.plain())
        if prior is None or not len(factors):
            continue
        if prior["distribution"] == "hs":
            each = {"location": 0.0, "scale": 1.0, "df": prior["df"]}
            described[name] = prior | {key: np.broadcast_to(value, len(sds)).tolist() for key, value in each.items()}
            continue
        if name == "prior_aux":
            scale = np.asarray(1 / prior["rate"] if "rate" in prior else prior.get("scale", 1.0))
        else:
            scale = units.link_factor * np.asarray(prior.get("scale", 2.5))
        numbers = {"location": prior.get("location", 0.0), "scale": scale}
        if prior["autoscale"]:
            numbers["adjusted_scale"] = scale * factors * units.spread
        if prior["distribution"] in ("student_t", "cauchy"):
            numbers["df"] = prior.get("df", 1.0)
        described[name] = {"distribution": prior["distribution"]} | {
            key: np.broadcast_to(value, factors.shape).tolist() for key, value in numbers.items()
        }
    return described


def in_data_units(described: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """One prior, with the scale that takes effect as its `scale`."""
    if described is None:
        return None
    numbers = dict(described)
    numbers["scale"] = numbers.pop("adjusted_scale", numbers["scale"])
    return numbers
