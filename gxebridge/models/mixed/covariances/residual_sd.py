"""rstanarm's Gaussian residual, whose prior is on σ."""

import numpy as np

from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance, Spelling, Tensor
from gxebridge.models.mixed.priors import AuxiliaryPrior


class ResidualSd(Covariance):
    """The coordinate is the log of σ's excess over the prior's location."""

    dimension = 1

    def __init__(self, label: str, scale: np.ndarray, prior: AuxiliaryPrior) -> None:
        super().__init__(label, scale)
        self.prior = prior

    @classmethod
    def create(cls, label: str, scale: np.ndarray, prior: AuxiliaryPrior) -> Covariance:
        return cls(label, scale, prior)

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return ["sigma"]

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = np.clip(coordinates, np.log(SMALLEST) / 2, np.log(LARGEST) / 2)
        sigma = self.prior.location + np.sqrt(self.scale) * np.exp(inside)
        return sigma**2, np.where(inside == coordinates, inside + np.log(sigma), -np.inf)[:, 0]

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        sigma = np.sqrt(value[:, 0])
        return self.prior.log_density(sigma - self.prior.location) - np.log(sigma)

    def variable(self, name: str, dispersion: Tensor) -> Tensor:
        return auxiliary_variable("sigma", self.prior, start=np.sqrt(self.scale[0]))[None] ** 2


def auxiliary_variable(name: str, prior: AuxiliaryPrior, start: float) -> Tensor:
    """In the open model: a parameter under `prior_aux`."""
    import pymc as pm

    numbers = prior.numbers
    if numbers is None:
        return pm.HalfFlat(name, initval=start)
    if "df" in numbers:
        excess = pm.HalfStudentT(f"standard_{name}", nu=numbers["df"][0], sigma=1)
    elif numbers["distribution"] == "exponential":
        excess = pm.Exponential(f"standard_{name}", 1)
    else:
        excess = pm.HalfNormal(f"standard_{name}", 1)
    return pm.Deterministic(name, prior.location + numbers["scale"][0] * excess)
