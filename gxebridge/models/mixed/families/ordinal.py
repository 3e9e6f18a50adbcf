"""Ordered scores that cut l plus a further standard normal, which makes the link a probit."""

import numpy as np

from gxebridge.models.mixed.families.base import Latent, Normal
from gxebridge.models.mixed.families.threshold import Threshold
from gxebridge.numerics.streams import Streams


class Ordinal(Threshold):
    name = "ordinal"
    decisive = False
    takes_limit = False

    def redraw(self, latent: Latent, prior: Normal, streams: Streams) -> Latent:
        """First the sum that is cut, and then l given it."""
        cut = super().redraw(latent, Normal(prior.mean, prior.variance + 1), streams)
        weight = prior.variance / (prior.variance + 1)
        noise = np.sqrt(weight) * streams.normal(len(cut.values)).T
        return Latent(prior.mean + weight * (cut.values - prior.mean) + noise, cut.cutpoints)

    def as_normal(self, fitted: Normal, cutpoints: np.ndarray) -> Normal:
        return super().as_normal(Normal(fitted.mean, fitted.variance + 1), cutpoints)

    def log_likelihood(self, latent: Latent, prior: Normal) -> np.ndarray:
        return self._intervals(latent.cutpoints, latent.values, 1.0).log_probability()

    @classmethod
    def expected(cls, prior: Normal, cutpoints: np.ndarray) -> np.ndarray:
        return super().expected(Normal(prior.mean, prior.variance + 1), cutpoints)
