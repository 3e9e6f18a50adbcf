"""`ar1`: positions that lie d steps apart have the correlation ρ^d (Gilmour, Cullis & Verbyla 1997, JABES 2:269).

The inverse is tridiagonal: (I + ρ²·inner − ρ·neighbours)/(1 − ρ²), where `inner` marks all but the two ends.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.structures.base import Axis, Correlation, Parameter

MOST_POSITIONS = 10_000
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)")  # such as 12, 2.5 or R12
_FINEST_STEP = 1e-6


@dataclass(frozen=True)
class AR1(Correlation):
    keyword = "ar1"

    def parameters(self, size: int) -> list[Parameter]:
        return [Parameter("rho", -0.9999, 0.9999, start=0.3)]

    def patterns(self, size: int) -> list[sparse.sparray]:
        inner = np.r_[0, np.ones(size - 2), 0]
        neighbours = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=-1)
        return [sparse.eye_array(size), sparse.diags_array(inner), neighbours]

    def coefficients(self, size: int, *values: Any) -> list[Any]:
        (rho,) = values
        innovation = 1 - rho**2
        return [1 / innovation, rho**2 / innovation, -rho / innovation]

    def log_determinant(self, size: int, *values: Any) -> Any:
        (rho,) = values
        return (size - 1) * np.log(1 - rho**2)

    def axis(self, values: pd.Series, fitted: pd.Series) -> Axis:
        """A position that has no plot keeps its place."""
        position = self._positions(fitted)
        used = position[fitted.dropna().unique().astype(str)]
        steps = (position - used.min()) // max(np.gcd.reduce(used - used.min()), 1)
        size = steps[used.index].max() + 1
        if size > MOST_POSITIONS:
            raise InputError(
                f"In ar1({self.factor}), the positions span {size:,} equal steps, and the limit is {MOST_POSITIONS:,}. "
                "Number them 1, 2, 3, …"
            )
        label_at = dict(zip(steps[used.index], used.index, strict=True))
        labels = [label_at.get(step, f"(empty {step + 1})") for step in range(size)]
        return Axis.of(labels, pd.Index(labels).get_indexer(values))

    def _positions(self, factor: pd.Series) -> pd.Series:
        """Whole numbers, by label."""
        labels = factor.cat.categories
        matches = [match for label in labels if (match := _NUMBERED.fullmatch(label.strip()))]
        if len(matches) == len(labels) and len({match[1] for match in matches}) == 1:
            numbers = np.array([float(match[2]) for match in matches])
            numbers = np.abs(numbers) if matches[0][1] else numbers  # the hyphen of R-1 is no sign
            positions = pd.Series(np.round(numbers / _FINEST_STEP).astype(np.int64), labels)
            if positions.is_unique:
                return positions
        if not factor.cat.ordered:
            raise InputError(
                f"ar1({self.factor}) needs positions, but the order of {listing(labels)} is not clear. Number them, or "
                "make the column an ordered Categorical."
            )
        return pd.Series(np.arange(len(labels)), labels)
