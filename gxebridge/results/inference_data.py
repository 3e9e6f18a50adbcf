"""The one place where ArviZ 0.23 and ArviZ 1 differ."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from scipy import special

MOST_LOG_LIKELIHOODS = 100_000_000  # draws × rows; beyond this, `idata` leaves them out


def inference_data(
    groups: Mapping[str, Mapping[str, np.ndarray]], coords: Mapping[str, Any], dims: Mapping[str, list[str]]
) -> Any:
    """An InferenceData on ArviZ 0.23, and a DataTree on ArviZ 1."""
    arviz = _arviz()
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)


def smoothed_log_weights(log_ratios: np.ndarray, efficiency: float) -> tuple[np.ndarray, np.ndarray]:
    """Pareto-smoothed importance weights that sum to 1 in each row (rows, draws), and each row's Pareto k."""
    arviz = _arviz()
    if arviz.__version__.startswith("0."):
        with np.errstate(over="ignore"):
            return arviz.psislw(log_ratios, efficiency)
    log_weights, shapes = import_module("arviz_stats.base").array_stats.psislw(-log_ratios, r_eff=efficiency, axis=-1)
    return special.log_softmax(log_weights, axis=1), shapes


def _arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces version 1 on import
        return import_module("arviz")
