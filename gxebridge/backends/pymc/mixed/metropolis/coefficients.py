"""The density of rstanarm's priors on the coefficients of the centred design."""

from functools import cache

import numpy as np
from numpy.polynomial import Polynomial

from gxebridge.models.mixed.priors import CentredPrior, t_quantile

_DEVIATES = np.linspace(-12, 12, 2401)


def obstacle(prior: CentredPrior) -> str | None:
    """Why the slopes' prior has no density here, if it has none."""
    if prior.slopes is None:
        return None
    if prior.slopes["distribution"] == "hs":
        return "the horseshoe prior has a scale for each slope"
    if min(prior.slopes.get("df", [1])) < 1:
        return "a t prior has less than one degree of freedom"
    return None


def log_prior_of_slopes(prior: CentredPrior, slopes: np.ndarray) -> np.ndarray:
    """Of each value in an array (draws, slopes)."""
    numbers = prior.slopes
    if numbers is None:
        return np.zeros(slopes.shape)
    standard = (slopes - numbers["location"]) / numbers["scale"]
    if "df" not in numbers:
        return -(standard**2) / 2
    dfs = np.array(numbers["df"])
    densities = np.empty(slopes.shape)
    for df in np.unique(dfs):
        densities[:, dfs == df] = _log_density_of_t(standard[:, dfs == df], df)
    return densities


@cache
def _stand_in_for_t(df: float) -> tuple[Polynomial, Polynomial, np.ndarray]:
    """rstanarm's is a rising polynomial of a normal deviate. Here it is, with its slope and a table of it."""
    quantile = t_quantile(Polynomial([0, 1]), df)
    return quantile, quantile.deriv(), quantile(_DEVIATES)


def _log_density_of_t(values: np.ndarray, df: float) -> np.ndarray:
    """A step of Newton's refines the deviates that the table gives."""
    quantile, slope, table = _stand_in_for_t(df)
    deviates = np.interp(values, table, _DEVIATES)
    deviates -= (quantile(deviates) - values) / slope(deviates)
    return -(deviates**2) / 2 - np.log(slope(deviates))
