"""A Gaussian residual whose prior is on σ."""

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance
from gxebridge.models.mixed.priors import AuxiliaryPrior


class ResidualSd(Covariance):
    """The coordinate is the log of σ's excess over the prior's location."""

    dimension = 1
    is_plain = True

    def __init__(self, label: str, scale: np.ndarray, prior: AuxiliaryPrior) -> None:
        super().__init__(label, scale)
        self.prior = prior

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = np.clip(coordinates, np.log(SMALLEST) / 2, np.log(LARGEST) / 2)
        sigma = self.prior.location + np.sqrt(self.scale) * np.exp(inside)
        return sigma**2, np.where(inside == coordinates, inside + np.log(sigma), -np.inf)[:, 0]

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        sigma = np.sqrt(value[:, 0])
        return self.prior.log_density(sigma - self.prior.location) - np.log(sigma)
