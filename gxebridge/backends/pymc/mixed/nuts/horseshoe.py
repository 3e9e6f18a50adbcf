"""The regularised horseshoe prior (Piironen and Vehtari 2017, Electron J Stat 11:5018), in the open `pm.Model`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm

from gxebridge.backends.pymc.mixed.nuts.covariances import Tensor


def slopes(numbers: Mapping[str, Any], sigma: Tensor) -> Tensor:
    """Normal, with the precision 1/(τ·λ)² + 1/c². The global τ is in units of a Gaussian response's σ."""
    local = _half_t("local shrinkage", np.array(numbers["df"]))
    overall = sigma * numbers["global_scale"] * _half_t("global shrinkage", np.array(numbers["global_df"]))
    slab = numbers["slab_scale"] ** 2 * pm.InverseGamma("slab", numbers["slab_df"] / 2, numbers["slab_df"] / 2)
    sd = ((overall * local) ** -2 + 1 / slab) ** -0.5
    return sd * pm.Normal("standard slopes", shape=len(numbers["df"]))


def _half_t(name: str, df: np.ndarray) -> Tensor:
    """As a product, whose factors have lighter tails for NUTS to cross."""
    variance = pm.InverseGamma(f"{name} variance", df / 2, df / 2)
    return pm.HalfNormal(f"{name} standard", shape=df.shape) * pm.math.sqrt(variance)
