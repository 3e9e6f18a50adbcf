"""The regression of one genotype's environment means on the environmental index."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class StabilityPrior:
    """Coefficients ~ N(location, scale²), and 1/σ² ~ Gamma(shape, rate), in the trait's units."""

    location: tuple[float, ...]
    scale: tuple[float, ...]
    shape: float
    rate: float


@dataclass(frozen=True, eq=False)
class StabilityModel:
    """`x` has a column of ones, the index, and for two segments T(index)."""

    x: np.ndarray
    y: np.ndarray
    prior: StabilityPrior
    unit: float  # a hundredth of a typical value; samplers work in these, whatever the trait's units

    @property
    def to_trait_units(self) -> np.ndarray:
        """What the coefficients and σ² of `in_units` are multiplied by. Slopes have no unit."""
        return np.array([self.unit, *[1.0] * (self.x.shape[1] - 1), self.unit**2])

    def in_units(self) -> "StabilityModel":
        """The same posterior, for the trait divided by `unit`."""
        factor = self.to_trait_units[:-1]
        prior = self.prior
        scaled = StabilityPrior(
            tuple(prior.location / factor),
            tuple(prior.scale / factor),
            prior.shape,
            prior.rate / self.unit**2,
        )
        return StabilityModel(self.x * factor / self.unit, self.y / self.unit, scaled, 1.0)


def predictors(index: np.ndarray, segments: int, mean_positive: float) -> np.ndarray:
    """T is 0 where the index is at most 0, and elsewhere the index less the mean positive index."""
    columns = [np.ones(len(index)), index, np.where(index > 0, index - mean_positive, 0.0)]
    return np.column_stack(columns[: segments + 1])
