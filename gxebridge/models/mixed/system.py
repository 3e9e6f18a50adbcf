"""A Gaussian mixed model as numbers: y = Xβ + Σ Z·u + e."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gxebridge.models.mixed.kinship import Kinship


@dataclass(frozen=True, eq=False)
class Structure:
    """One variance term. Each group has `size` effects, whose covariance is diagonal or, if `full`, any."""

    label: str
    size: int
    full: bool
    names: list[str]  # of its variances, or of every cell of a full matrix
    scale: np.ndarray  # for each column, the variance at which it would explain all of the response's


@dataclass(frozen=True, eq=False)
class RandomEffects:
    structure: Structure
    design: Any  # sparse, rows × effects
    column: np.ndarray  # of each effect. A full or related term has every group in each column, column by column
    names: list[str]
    kinship: Kinship | None


@dataclass(frozen=True, eq=False)
class Residuals:
    structure: Structure
    rows: np.ndarray  # groups × size: the row of y at each place, or −1

    @cached_property
    def patterns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each pattern of observed places, with its groups' rows."""
        present = self.rows >= 0
        return [(seen, self.rows[(present == seen).all(axis=1)][:, seen]) for seen in np.unique(present, axis=0)]

    @cached_property
    def places(self) -> list[np.ndarray]:
        """The rows at each place."""
        return [column[column >= 0] for column in self.rows.T]


@dataclass(frozen=True, eq=False)
class System:
    y: np.ndarray  # without the missing responses
    x: np.ndarray
    fixed_names: list[str]
    fixed_mean: np.ndarray
    fixed_precision: np.ndarray
    random: list[RandomEffects]
    residuals: list[Residuals]

    @property
    def structures(self) -> list[Structure]:
        return [term.structure for term in self.random] + [term.structure for term in self.residuals]

    @property
    def effect_names(self) -> list[str]:
        return [*self.fixed_names, *(name for term in self.random for name in term.names)]

    @property
    def variance_names(self) -> list[str]:
        return [name for structure in self.structures for name in structure.names]
