"""`cor`: every two levels have the same correlation ρ. Its inverse is (I − ρ/(1 + (n − 1)ρ)·J)/(1 − ρ)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.structures.base import Correlation, Parameter


@dataclass(frozen=True)
class CompoundSymmetry(Correlation):
    keyword = "cor"

    def parameters(self, size: int) -> list[Parameter]:
        return [Parameter("rho", -0.9999 / (size - 1), 0.9999, start=0.3)]

    def patterns(self, size: int) -> list[sparse.sparray]:
        return [sparse.eye_array(size), sparse.coo_array(np.ones((size, size)))]

    def coefficients(self, size: int, *values: Any) -> list[Any]:
        (rho,) = values
        return [1 / (1 - rho), -rho / (1 - rho) / (1 + (size - 1) * rho)]

    def log_determinant(self, size: int, *values: Any) -> Any:
        (rho,) = values
        return (size - 1) * np.log(1 - rho) + np.log(1 + (size - 1) * rho)
