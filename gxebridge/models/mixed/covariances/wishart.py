"""What the covariances under an inverse-Wishart prior share: fixed rows, cut-offs and parameter expansion.

Under expansion, Σ = AηA with A = diag(α) and αᵢ ~ N(mᵢ, aᵢ). Let P = Σ⁻¹ and cᵢ = nu·Vᵢᵢ·Pᵢᵢ + 1/aᵢ. Each αᵢ then
integrates to cᵢ^(−(nu+1)/2)·₁F₁((nu+1)/2; 1/2; mᵢ²/(2aᵢ²cᵢ)). The second factor, the tilt, is 1 where mᵢ = 0, and there
αᵢ² given Σ is χ²(nu + 1)/cᵢ (Huang & Wand 2013, Bayesian Analysis 8:439).
"""

import numpy as np
from scipy import special

from gxebridge.errors import not_on_pymc
from gxebridge.models.mixed.covariances.base import SMALLEST, Covariance
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.numerics.streams import Streams

CUTOFF = 1e-8  # of `scale`: where an improper prior ends
_NEGLIGIBLE = 1e-4  # of `scale`. Under a prior that is flat on the SD, about 1% of the SD's range lies below it


class WishartCovariance(Covariance):
    def __init__(self, label: str, scale: np.ndarray, prior: WishartPrior) -> None:
        super().__init__(label, scale)
        self.v = prior.V
        self.nu = prior.nu
        #: A negative nu makes a flat prior, whose V stands for 0.
        self.prior_squares = max(prior.nu, 0) * prior.V
        #: The number of leading rows that are estimated. The rest stay at V.
        self.free = prior.fix - 1 if prior.fix else self.size
        self.expanded = prior.alpha_variance is not None and bool(prior.alpha_variance.any())
        self.alpha_mean = np.zeros(self.size) if prior.alpha_mean is None else prior.alpha_mean
        self.alpha_variance = np.zeros(self.size) if prior.alpha_variance is None else prior.alpha_variance.diagonal()
        self.tilted = self.expanded and bool(self.alpha_mean.any())
        self.improper = self.free > 0 and (self.nu <= self.width - 1 or not self.v[0, 0])
        self.floor = (CUTOFF if self.improper else SMALLEST) * scale[: self.free]
        self._refuse_the_unsupported(prior)

    def _refuse_the_unsupported(self, prior: WishartPrior) -> None:
        place = f"in the prior of {self.label}"
        for key, value in prior.others.items():
            if np.any(value):
                raise not_on_pymc(f"{key}, {place}")
        if (-self.nu * self.v.diagonal() > _NEGLIGIBLE * self.scale)[: self.free].any():
            raise not_on_pymc(f"a negative nu with a V that is not next to 0, such as 1e-16, {place}")

    def is_in_range(self, value: np.ndarray) -> np.ndarray:
        """For each draw, whether it lies within the cut-offs."""
        raise NotImplementedError

    def _alpha_precision(self, precisions: np.ndarray) -> np.ndarray:
        """c, from the diagonal of P."""
        return self.nu * self.v.diagonal() * precisions + 1 / self.alpha_variance

    def log_expansion(self, precisions: np.ndarray) -> np.ndarray:
        """What takes the place of the inverse Wishart's exponent, once α is integrated out."""
        return -(self.nu + 1) / 2 * np.log(self._alpha_precision(precisions)).sum(axis=1) + self.log_tilt(precisions)

    def log_tilt(self, precisions: np.ndarray) -> np.ndarray:
        if not self.tilted:
            return np.zeros(len(precisions))
        z = self.alpha_mean**2 / (2 * self.alpha_variance**2 * self._alpha_precision(precisions))
        return (z + np.log(special.hyp1f1(-self.nu / 2, 0.5, -z))).sum(axis=1)  # Kummer's transformation

    def alpha_squared(self, precisions: np.ndarray, streams: Streams) -> np.ndarray:
        """A draw given Σ, as if the prior had no tilt."""
        return streams.chisquare(np.full(self.size, self.nu + 1)) / self._alpha_precision(precisions)
