"""The priors of a mixed model, as values. Each covariance class knows the density of the prior that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg

# A normal, t or exponential prior, as the user stated it or as numbers in the data's units. None is flat.
StanPrior = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class WishartPrior:
    """Inverse Wishart with `nu` degrees of freedom and the scale nu·V.

    Attributes
    ----------
    fix
        The row of V, from 1, from which on the matrix is held at V. 0 holds none.
    alpha_mean, alpha_variance
        Parameter expansion: the matrix is A·η·A, where η has the prior above and A's diagonal is normal.
    others
        Entries that only another program understands, such as `covu`.
    """

    V: np.ndarray
    nu: float = 0.0
    fix: int = 0
    alpha_mean: np.ndarray | None = None
    alpha_variance: np.ndarray | None = None
    others: Mapping[str, Any] = field(default_factory=dict)


def wishart_or_flat(prior: "TermPrior | None", size: int) -> WishartPrior:
    """A term that has no prior has the improper one with nu = 0."""
    assert isinstance(prior, WishartPrior | None)
    return prior or WishartPrior(np.eye(size))


def half_cauchy(variances: np.ndarray) -> WishartPrior:
    """Half-Cauchy on each SD of an uncorrelated term, with the roots of `variances` as the scales."""
    size = len(variances)
    return WishartPrior(np.eye(size), nu=1.0, alpha_mean=np.zeros(size), alpha_variance=np.diag(variances))


@dataclass(frozen=True)
class DecovPrior:
    """A prior on a group term, which `covariances/decov.py` states."""

    regularization: float = 1.0
    concentration: float = 1.0
    shape: float = 1.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class AuxiliaryPrior:
    """A prior on σ or its like: `location` plus an excess that is half-normal, half-t, exponential or flat."""

    numbers: StanPrior

    @property
    def location(self) -> float:
        return self.numbers["location"][0] if self.numbers else 0.0

    def log_density(self, excess: np.ndarray) -> np.ndarray:
        return np.zeros_like(excess) if self.numbers is None else _log_kernel(self.numbers, excess)


def _log_kernel(numbers: Mapping[str, Any], excess: np.ndarray) -> np.ndarray:
    """Of one parameter's prior, at this excess over its location."""
    z = excess / numbers["scale"][0]
    if "df" in numbers:
        df = numbers["df"][0]
        return -(df + 1) / 2 * np.log1p(z**2 / df)
    return -z if numbers["distribution"] == "exponential" else -(z**2) / 2


def t_quantile(z: Any, df: np.ndarray | float) -> Any:
    """Student's t from a normal deviate, as rstanarm approximates it: Abramowitz & Stegun (1964), 26.7.5."""
    return (
        z
        + (z**3 + z) / (4 * df)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * df**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * df**3)
        + (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / (92160 * df**4)
    )


@dataclass(frozen=True)
class PooledPrior:
    """A term's loadings or variances vary about a common value, as far as the data show."""


TermPrior = WishartPrior | DecovPrior | AuxiliaryPrior | PooledPrior


@dataclass(frozen=True, eq=False)
class NormalPrior:
    """A normal prior on the fixed effects. Single numbers stand for independent effects that all have them."""

    mean: np.ndarray | float = 0.0
    variance: np.ndarray | float = 1e10

    is_normal = True

    def centres(self, x: np.ndarray) -> np.ndarray:
        return np.zeros(x.shape[1])

    def arrays(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance matrix."""
        if isinstance(self.mean, np.ndarray) and isinstance(self.variance, np.ndarray):
            return self.mean, self.variance
        return np.full(size, self.mean), self.variance * np.eye(size)

    def mean_and_precision(self, estimable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, covariance = self.arrays(int(estimable.sum()))
        if len(mean) > estimable.sum():
            mean = mean[estimable]
            covariance = covariance[np.ix_(estimable, estimable)]
        return mean, linalg.cho_solve(linalg.cho_factor(covariance), np.eye(len(mean)))


@dataclass(frozen=True, eq=False)
class CentredPrior:
    """Independent priors on the coefficients. That of the intercept is for the predictors at their means.

    `stated` holds what the user gave, `prior_aux` and `prior_covariance` included, so that R can apply its own
    defaults and scaling.
    """

    stated: Mapping[str, StanPrior]
    has_intercept: bool
    intercept: StanPrior = None
    slopes: StanPrior = None
    auxiliary: StanPrior = None

    @property
    def is_normal(self) -> bool:
        return not any("df" in (prior or {}) for prior in (self.intercept, self.slopes))

    def log_density_of_intercept(self, value: np.ndarray) -> np.ndarray:
        if self.intercept is None:
            return np.zeros_like(value)
        return _log_kernel(self.intercept, value - self.intercept["location"][0])

    def centres(self, x: np.ndarray) -> np.ndarray:
        return np.r_[0, x[:, 1:].mean(axis=0)] if self.has_intercept else np.zeros(x.shape[1])

    def mean_and_precision(self, estimable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a t prior, those of the normal with its location and scale."""
        location = np.zeros(estimable.sum())
        scale = np.full(estimable.sum(), np.inf)
        first_slope = int(self.has_intercept)
        for prior, places in ((self.intercept, slice(first_slope)), (self.slopes, slice(first_slope, None))):
            if prior is not None:
                location[places] = prior["location"]
                scale[places] = prior["scale"]
        return location, np.diag(scale**-2.0)


FixedPrior = NormalPrior | CentredPrior
