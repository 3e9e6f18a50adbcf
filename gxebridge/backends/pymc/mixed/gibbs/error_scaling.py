"""The Gibbs step that scales the errors of latent values together with their SD.

Small counts say little about each latent value, so the values and their variance would hold each other fast.
"""

import numpy as np

from gxebridge.backends.pymc.mixed.gibbs.blocks import State
from gxebridge.models.mixed.covariances.variances import Variances
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.families.kernel import KernelFamily
from gxebridge.models.mixed.system import System
from gxebridge.numerics.streams import Streams

_STEP = 2.4  # SDs: the best for a random walk in one dimension. benchmarks/samplers.py varies it


class ErrorScaling:
    """For a model of one trait with one free residual variance."""

    def __init__(self, family: KernelFamily, covariance: Variances) -> None:
        self._family = family
        self._covariance = covariance
        self._information = family.slope_and_information(family.start.values)[1][:, 0]

    @classmethod
    def of(cls, system: System) -> "ErrorScaling | None":
        if len(system.outcomes) != 1 or len(system.residuals) != 1 or len(system.outcomes[0].rows) < len(system.y):
            return None
        family, covariance = system.outcomes[0].family, system.residuals[0].covariance
        if isinstance(family, KernelFamily) and isinstance(covariance, Variances) and covariance.size == 1:
            return cls(family, covariance) if covariance.free else None
        return None

    def apply(self, state: State, streams: Streams) -> None:
        """A random walk on the SD, whose steps depend on the standardised errors alone and so are symmetric."""
        covariance, variance, (latent,) = self._covariance, state.values[-1], state.latents
        factor = 1 + _STEP * streams.normal() / np.sqrt(self._information @ state.errors**2)
        offer = variance * factor[:, None] ** 2
        offered = latent.values + (factor - 1) * state.errors
        gain = np.where(self._family.allows(offered), self._family.kernel(offered).sum(axis=0), -np.inf)
        gain -= self._family.kernel(latent.values).sum(axis=0)
        gain += covariance.log_prior(offer, factor) - covariance.log_prior(variance, factor) + np.log(factor)
        factor[~(streams.accepts(gain) & covariance.allows(offer)[:, 0])] = 1
        change = (factor - 1) * state.errors
        state.errors += change
        state.latents[0] = Latent(latent.values + change, latent.cutpoints)
        state.values[-1] = variance * factor[:, None] ** 2
