"""One genotype's bisegmented regression in six environments."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel, StabilityPrior, predictors
from gxebridge.numerics.density import normal_log_density
from gxebridge.results.draws import draws_table

PRIOR = {"location": [100.0, 1.0, 0.0], "scale": [10.0, 0.3, 0.5], "shape": 3.0, "rate": 100.0}
SUMS = {"b1+b2": [0, 1, 1, 0]}  # the response to good environments, which is ranked too
_NAMES = ["b0", "b1", "b2", "sigma2"]
_INDEX = np.array([-30.0, -18.0, -9.0, 8.0, 17.0, 32.0])
_X = predictors(_INDEX, 2, _INDEX[_INDEX > 0].mean())


def simulate(prior: dict[str, Any], rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    coefficients = rng.normal(prior["location"], prior["scale"])
    variance = prior["rate"] / rng.gamma(prior["shape"])
    data = pd.DataFrame({"index": _INDEX, "t": _X[:, 2], "y": rng.normal(_X @ coefficients, np.sqrt(variance))})
    return data, pd.Series([*coefficients, variance], _NAMES)


def log_likelihood(data: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    return normal_log_density(data["y"].to_numpy() - values[:, :3] @ _X.T, values[:, 3:]).sum(axis=1)


def sample(data: pd.DataFrame, prior: dict[str, Any], seed: int, backend: str) -> pd.DataFrame:
    model = StabilityModel(_X, data["y"].to_numpy(), StabilityPrior(**prior), unit=1.0)
    return draws_table(
        dispatch.sample_stability([model], [Run(1, 600, 300, 1, seed)], backend, "calibration")[0].values, _NAMES
    )
