"""rstanarm's priors: as the user states them, and as numbers once defaults and autoscaling are applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gxebridge.errors import InputError, listing

Numbers = float | Sequence[float]
_ARGUMENTS = {
    "normal": ("location", "scale"),
    "student_t": ("df", "location", "scale"),
    "cauchy": ("location", "scale"),
    "exponential": ("rate",),
}


@dataclass(frozen=True, repr=False)
class Prior:
    """A prior made by `normal`, `student_t`, `cauchy` or `exponential`."""

    distribution: str
    arguments: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"{self.distribution}({', '.join(f'{k}={v}' for k, v in self.arguments.items())})"

    def plain(self) -> dict[str, Any]:
        return {"distribution": self.distribution, **self.arguments}


def _prior(distribution: str, autoscale: bool, *values: Any) -> Prior:
    arguments: dict[str, Any] = {}
    for name, value in zip(_ARGUMENTS[distribution], values, strict=True):
        if name == "scale" and value is None:
            continue
        try:
            array = np.asarray(value, dtype=float)
        except (TypeError, ValueError):
            array = np.array(np.nan)
        positive = name != "location"
        if array.ndim > 1 or not array.size or not np.isfinite(array).all() or (positive and array.min() <= 0):
            kind = "positive number" if positive else "finite number"
            raise InputError(f"In {distribution}(), {name} must be a {kind} or a list of them, not {value!r}.")
        arguments[name] = array.item() if array.size == 1 else array.tolist()
    return Prior(distribution, arguments | {"autoscale": bool(autoscale)})


def normal(location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A normal prior. `scale` is an SD: by default 2.5, or 1 for `prior_aux`."""
    return _prior("normal", autoscale, location, scale)


def student_t(df: Numbers = 1, location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A Student t prior. On slopes, rstanarm uses a Cornish-Fisher approximation, and so do both backends."""
    return _prior("student_t", autoscale, df, location, scale)


def cauchy(location: Numbers = 0, scale: Numbers | None = None, autoscale: bool = False) -> Prior:
    """A Student t prior with one degree of freedom."""
    return _prior("cauchy", autoscale, location, scale)


def exponential(rate: float = 1, autoscale: bool = False) -> Prior:
    """An exponential prior, for `prior_aux`."""
    return _prior("exponential", autoscale, rate)


def stated_priors(slopes: Sequence[str], **given: Any) -> dict[str, dict[str, Any] | None]:
    """Check the priors that the user gave. Those left at `...` are left out, and None is flat."""
    stated: dict[str, dict[str, Any] | None] = {}
    for name, prior in given.items():
        if prior is ...:
            continue
        if prior is not None:
            if not isinstance(prior, Prior):
                raise InputError(f"{name} must be None or come from rstanarm.{' or .'.join(_ARGUMENTS)}.")
            if prior.distribution == "exponential" and name != "prior_aux":
                raise InputError(f"exponential() serves only for prior_aux, not for {name}.")
            for key, value in prior.arguments.items():
                if isinstance(value, list) and (name != "prior" or len(value) != len(slopes)):
                    each = f", or one for each of {listing(slopes)}" if name == "prior" else ""
                    raise InputError(f"{name} has {len(value)} values for {key}. Give one{each}.")
            if name == "prior_aux" and prior.arguments.get("location", 0) < 0:
                raise InputError("prior_aux can't have a negative location.")
        stated[name] = None if prior is None else prior.plain()
    return stated


def gaussian_priors(
    stated: Mapping[str, Mapping[str, Any] | None], y: np.ndarray, slopes: np.ndarray, intercept: bool
) -> dict[str, dict[str, Any] | None]:
    """Each prior's distribution, df, location and scale in the units of the data.

    Autoscaling multiplies a scale by sd(y) and, for a slope, divides it by sd(x).
    """
    spread = slopes.std(axis=0, ddof=1)
    defaults = {
        "prior": (normal(autoscale=True), 2.5, 1 / np.where(np.ptp(slopes, axis=0) > 0, spread, 1)),
        "prior_intercept": (normal(float(y.mean()), autoscale=True), 2.5, np.ones(int(intercept))),
        "prior_aux": (exponential(autoscale=True), 1.0, np.ones(1)),
    }
    resolved: dict[str, dict[str, Any] | None] = {}
    for name, (default, default_scale, factor) in defaults.items():
        prior = stated.get(name, default.plain())
        if prior is None or not len(factor):
            resolved[name] = None
            continue
        scale = np.asarray(1 / prior["rate"] if "rate" in prior else prior.get("scale", default_scale))
        numbers = {
            "location": prior.get("location", 0.0),
            "scale": scale * factor * y.std(ddof=1) if prior["autoscale"] else scale,
        }
        if prior["distribution"] in ("student_t", "cauchy"):
            numbers["df"] = prior.get("df", 1.0)
        resolved[name] = {"distribution": prior["distribution"]} | {
            key: np.broadcast_to(value, factor.shape).tolist() for key, value in numbers.items()
        }
    return resolved
