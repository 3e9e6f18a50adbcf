"""rstanarm's group terms, under its `decov` prior."""

import numpy as np

from gxebridge.errors import not_on_pymc
from gxebridge.models.mixed.covariances.base import LARGEST, SMALLEST, Covariance, Spelling, Tensor
from gxebridge.models.mixed.priors import DecovPrior


class Decov(Covariance):
    """The SD is dispersion·τ, where τ is gamma with the prior's shape and scale. The coordinate is the log SD."""

    dimension = 1

    def __init__(self, label: str, scale: np.ndarray, prior: DecovPrior) -> None:
        super().__init__(label, scale)
        self.prior = prior

    @classmethod
    def create(cls, label: str, scale: np.ndarray, prior: DecovPrior) -> Covariance:
        if len(scale) > 1:
            raise not_on_pymc(f"random slopes in stan_lmer, as in {label}")
        return cls(label, scale, prior)

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return [f"Sigma[{spelling.group}:{row},{column}]" for column in spelling.columns for row in spelling.columns]

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_share = np.clip(2 * coordinates, np.log(SMALLEST), np.log(LARGEST))
        return self.scale * np.exp(log_share), np.where(log_share == 2 * coordinates, log_share, -np.inf)[:, 0]

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        tau = np.sqrt(value[:, 0]) / dispersion / self.prior.scale
        return self.prior.shape * np.log(tau) - tau - np.log(value[:, 0])

    def variable(self, name: str, dispersion: Tensor) -> Tensor:
        import pymc as pm

        return (dispersion * pm.Gamma(f"{name}_tau", self.prior.shape, 1 / self.prior.scale, shape=1)) ** 2
