"""Eight genotypes in three environments with two plots each, less five lost plots."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import GxEWarning
from gxebridge.mirrors.mcmcglmm.call import MCMCglmm

PRIOR = {
    "B": {"mu": [5.0, 0.0, 0.0], "V": np.eye(3).tolist()},
    "G": {"G1": {"V": 1.0, "nu": 6.0}, "G2": {"V": 0.5, "nu": 6.0}},
    "R": {"V": 0.5, "nu": 6.0},
}
_NAMES = ["(Intercept)", "environmentE2", "environmentE3", "genotype", "genotype:environment", "units"]
_GENOTYPE, _ENVIRONMENT, _ = np.delete(np.indices((8, 3, 2)).reshape(3, -1), [0, 1, 9, 22, 47], axis=1)
_X = np.column_stack([np.ones(len(_GENOTYPE)), _ENVIRONMENT == 1, _ENVIRONMENT == 2])
# For each variance, which pairs of plots share its effect.
_SHARED = np.array(
    [np.equal.outer(key, key) for key in (_GENOTYPE, 3 * _GENOTYPE + _ENVIRONMENT, np.arange(len(_GENOTYPE)))], float
)


def simulate(prior: dict[str, Any], rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    fixed = rng.multivariate_normal(prior["B"]["mu"], prior["B"]["V"])
    variances = [term["nu"] * term["V"] / rng.chisquare(term["nu"]) for term in (*prior["G"].values(), prior["R"])]
    y = rng.multivariate_normal(_X @ fixed, np.tensordot(variances, _SHARED, 1), method="cholesky")
    labels = {"genotype": [f"G{i + 1}" for i in _GENOTYPE], "environment": [f"E{j + 1}" for j in _ENVIRONMENT]}
    return pd.DataFrame(labels).assign(y=y), pd.Series([*fixed, *variances], _NAMES)


def log_likelihood(data: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """With the random effects integrated out, so that a sampler need not return them."""
    covariance = np.tensordot(values[:, 3:], _SHARED, 1)
    residuals = data["y"].to_numpy() - values[:, :3] @ _X.T
    distance = (residuals * np.linalg.solve(covariance, residuals[..., None])[..., 0]).sum(axis=1)
    return -(np.linalg.slogdet(2 * np.pi * covariance)[1] + distance) / 2


def sample(data: pd.DataFrame, prior: dict[str, Any], seed: int, backend: str) -> pd.DataFrame:
    random = "~genotype + genotype:environment"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GxEWarning)  # a low ESS is allowed for when the draws are thinned
        fit = MCMCglmm(
            "y ~ environment", random, data=data, prior=prior, nitt=1800, burnin=300, thin=3, seed=seed, backend=backend
        )
    return fit.draws
