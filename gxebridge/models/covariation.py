"""The models behind the Bayesian correlation and the Bayesian PCA, as both backends receive them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

CORRELATION_PARAMETERS = ("rho", "mu[1]", "mu[2]", "sigma[1]", "sigma[2]", "nu")
MEAN_EXCESS_DF = 29  # ν − 1 is exponential with this mean
MEAN_VARIANCE = 1000.0
WISHART_SCALE = 0.001


@dataclass(frozen=True, eq=False)
class CorrelationModel:
    """Pairs from a bivariate Student t, with the priors of Bååth's BayesianFirstAid.

    ρ is uniform, each σ is uniform between `sigma_limits`, and each μ is normal. A draw is CORRELATION_PARAMETERS.
    """

    pairs: np.ndarray  # pairs × 2

    @cached_property
    def sigma_limits(self) -> tuple[float, float]:
        spread = np.median(np.abs(self.pairs - np.median(self.pairs, axis=0)), axis=0) / special.ndtri(0.75)
        spread = np.where(spread > 0, spread, self.pairs.std(axis=0, ddof=1))
        return float(spread.min() / 1000), float(1000 * spread.max())

    @cached_property
    def mu_prior(self) -> tuple[float, float]:
        """Mean and SD."""
        values = np.sort(self.pairs, axis=None)
        trimmed = self.pairs.size // 5
        return float(values[trimmed : len(values) - trimmed].mean()), self.sigma_limits[1]


@dataclass(frozen=True, eq=False)
class CovarianceModel:
    """Rows ~ N(μ, Σ), with the priors of Smyčka and Keil's bPCA.

    μ ~ N(0, MEAN_VARIANCE·I), and Σ ~ inverse Wishart(p, WISHART_SCALE·I). A draw is μ, and then Σ row by row.
    """

    rows: np.ndarray  # centred

    def names(self) -> list[str]:
        places = range(1, self.rows.shape[1] + 1)
        return [*(f"mu[{i}]" for i in places), *(f"Sigma[{i},{j}]" for i in places for j in places)]
