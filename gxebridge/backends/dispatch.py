"""Hand a model to the backend that is to fit it. A backend's modules load on first use, as imports are slow."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.pymc.reml.solution import Combinations as Combinations
from gxebridge.backends.pymc.reml.solution import Solution as Solution
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.ammi import AmmiModel
from gxebridge.models.covariation import CorrelationModel, CovarianceModel
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.prediction import GeneticModel, Prediction
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel
from gxebridge.results.peak import Peak
from gxebridge.results.sampled import Sampled

OwnModel = AmmiModel | CorrelationModel | CovarianceModel  # with a sampler of ours in R too
_OWN_MODULES = {
    AmmiModel: {"r": "ammi", "pymc": "ammi"},
    CorrelationModel: {"r": "covariation", "pymc": "correlation"},
    CovarianceModel: {"r": "covariation", "pymc": "covariance"},
}


def _module(backend: str, name: str) -> ModuleType:
    return import_module(f"gxebridge.backends.{backend}.{name}")


def sample_mixed(model: MixedModel, run: Run, backend: str, package: str = "mcmcglmm") -> Sampled:
    """The R `package` fits it on the R backend, and both backends name their draws as it does."""
    return _module(backend, package).sample(model, run)


def faults_of_mcmcglmm(model: MixedModel) -> list[str]:
    """Why R's own answer can't be trusted, if it can't."""
    return list(_module("r", "mcmcglmm_faults").faults(model))


def sample_own(model: OwnModel, run: Run, backend: str, label: str) -> Sampled:
    return _module(backend, _OWN_MODULES[type(model)][backend]).sample(model, run, label)


def sample_stability(models: Sequence[StabilityModel], runs: Sequence[Run], backend: str, label: str) -> list[Sampled]:
    return _module(backend, "stability").sample(models, runs, label)


def reml(genetic: GeneticModel, backend: str, draws: int, seed: int) -> Prediction:
    """With so many draws of the prediction errors."""
    return _module(backend, "reml.blup" if backend == "pymc" else "reml").predict(genetic, draws, seed)


def lmer(model: MixedModel, backend: str, *, restricted: bool) -> Peak:
    return _module(backend, "lme4").fit(model, restricted=restricted)


def lmer_again_by_ml(model: MixedModel, backend: str) -> Peak:
    return _module(backend, "lme4").refit_by_ml(model)


def native_versions() -> dict[str, str]:
    return versions("numba")


def sums_of_squares(plots: pd.DataFrame, backend: str) -> tuple[pd.DataFrame, list[pd.DataFrame], dict[str, str]]:
    """The joint table, one table per environment, and versions."""
    return _module(backend, "anova").sums_of_squares(plots)


def psych_versions() -> dict[str, str]:
    return _module("r", "psych").versions()


def mixed_pymc_model(model: MixedModel, package: str) -> Any:
    return _module("pymc", package).build(model)


def pymc_model(model: OwnModel | dict[str, StabilityModel], *labels: Sequence[str]) -> Any:
    """The posterior as a `pm.Model`. AMMI's takes the labels of its genotypes and environments."""
    name = "stability" if isinstance(model, dict) else _OWN_MODULES[type(model)]["pymc"]
    return _module("pymc", name).build(model, *labels)


def log_likelihoods(model: MixedModel, effects: np.ndarray, variances: np.ndarray, seed: int) -> np.ndarray:
    """Pointwise (draws, units), from MCMCglmm's Sol and VCV as (parameters, draws)."""
    return _module("pymc", "mcmcglmm").log_likelihoods(model, effects, variances, seed)
