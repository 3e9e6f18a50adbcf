"""AMMI with both axes of five genotypes in three environments, with two plots each, less two lost plots."""

from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.models.ammi import AmmiModel, AmmiPrior
from gxebridge.models.run import Run
from gxebridge.numerics.density import normal_log_density
from gxebridge.results.draws import draws_table

PRIOR = {"effect_sd": 2.0, "singular_sd": 3.0, "shape": 3.0, "rate": 2.0}
_AXES = 2
_KINDS = ("genotype", "environment")
_GENOTYPES = np.array(["G1", "G2", "G3", "G4", "G5"])
_ENVIRONMENTS = np.array(["E1", "E2", "E3"])
_GENOTYPE, _ENVIRONMENT, _ = np.delete(np.indices((5, 3, 2)).reshape(3, -1), [0, 15], axis=1)


def _model(y: np.ndarray | pd.Series, prior: dict[str, Any]) -> AmmiModel:
    return AmmiModel(np.asarray(y), _GENOTYPE, _ENVIRONMENT, _ENVIRONMENT, _AXES, prior=AmmiPrior(**prior))


def _names(model: AmmiModel) -> list[str]:
    return model.names(_GENOTYPES.tolist(), _ENVIRONMENTS.tolist())


def simulate(prior: dict[str, Any], rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    model, truth = _model(np.zeros(len(_GENOTYPE)), prior).simulated(rng)
    data = pd.DataFrame({"genotype": _GENOTYPES[_GENOTYPE], "environment": _ENVIRONMENTS[_ENVIRONMENT], "y": model.y})
    return data, pd.Series(truth, _names(model))


def aligned(data: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Draws (parameters, chains, draws) with each axis turned to face that of least squares, as the truth is."""
    model = _model(data["y"], PRIOR)
    values = values.copy()
    towards = (model.least_squares.genotypes, model.least_squares.environments)
    scores = [values[model.parts[f"{kind}_score"]].reshape(_AXES, -1, *values.shape[1:]) for kind in _KINDS]
    facing = sum(np.einsum("ki,kicd->kcd", axes[:_AXES], own) for axes, own in zip(towards, scores, strict=True))
    for own in scores:
        own *= np.where(facing < 0, -1, 1)[:, None]
    return values


def log_likelihood(data: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    part = {name: values[:, place] for name, place in _model(data["y"], PRIOR).parts.items()}
    alpha, gamma = (part[f"{kind}_score"].reshape(len(values), _AXES, -1) for kind in _KINDS)
    expected = part["mean"] + part["genotype"][:, _GENOTYPE] + part["environment"][:, _ENVIRONMENT]
    expected += (alpha[:, :, _GENOTYPE] * gamma[:, :, _ENVIRONMENT]).sum(axis=1)
    return normal_log_density(data["y"].to_numpy() - expected, part["sigma2"]).sum(axis=1)


def sample(data: pd.DataFrame, prior: dict[str, Any], seed: int, backend: str) -> pd.DataFrame:
    model = _model(data["y"], prior)
    return draws_table(
        dispatch.sample_own(model, Run(1, 400, 100, 1, seed), backend, "calibration").values, _names(model)
    )
