"""A covariance between columns, times correlations between groups that have parameters of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse, special

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.structures.base import Correlation, Parameter
from gxebridge.numerics.linear_design import LinearDesign
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams

_STEPS = 3  # of Metropolis in a Gibbs sweep, for each parameter


@dataclass(frozen=True)
class Factor:
    """A structure over so many levels."""

    structure: Correlation
    size: int

    @property
    def parameters(self) -> list[Parameter]:
        return self.structure.parameters(self.size)

    @property
    def precision(self) -> LinearMatrix:
        return LinearMatrix.total([LinearMatrix.constant(pattern) for pattern in self.structure.patterns(self.size)])


def _outer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] * second).reshape(-1, first.shape[1])


class Product(Covariance):
    """A value is the `inner` covariance's, flattened, and then the factors' parameters."""

    def __init__(self, inner: Covariance, factors: Sequence[Factor]) -> None:
        super().__init__(inner.label, inner.scale)
        self.inner = inner
        self.factors = factors
        self.improper = inner.improper
        self.turns = inner.turns
        self.proposal_obstacle = inner.proposal_obstacle
        self._parameters = [parameter for factor in factors for parameter in factor.parameters]
        self._lowest = np.array([parameter.lowest for parameter in self._parameters])
        self._highest = np.array([parameter.highest for parameter in self._parameters])

    def split(self, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = len(self._parameters)
        return value[:, :-count].reshape(len(value), *self.inner.shape), value[:, -count:]

    @staticmethod
    def _joined(inner: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        return np.hstack([inner.reshape(len(inner), -1), parameters])

    @property
    def shape(self) -> tuple[int, ...]:
        return (int(np.prod(self.inner.shape)) + len(self._parameters),)

    @property
    def width(self) -> int:
        return self.inner.width

    @property
    def span(self) -> int:
        return int(np.prod([factor.size for factor in self.factors]))

    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.inner.cells(first, second)

    @property
    def cell_count(self) -> int:
        return self.inner.cell_count

    def between(self, known: LinearMatrix) -> LinearMatrix:
        return reduce(LinearMatrix.kronecker, [*(factor.precision for factor in self.factors), known])

    def _of_factors(self, parameters: np.ndarray, effects: int) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of `between`, and what the factors add to the log determinant."""
        remaining = iter(parameters.T)
        coefficients = np.ones((1, len(parameters)))
        log_determinant = np.zeros(len(parameters))
        for factor in self.factors:
            values = [next(remaining) for _ in factor.parameters]
            own = np.array(np.broadcast_arrays(*factor.structure.coefficients(factor.size, *values)))
            coefficients = _outer(coefficients, own)
            copies = effects / factor.size
            log_determinant = log_determinant + copies * factor.structure.log_determinant(factor.size, *values)
        return coefficients, log_determinant

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inner, parameters = self.split(value)
        of_columns, of_inner = self.inner.coefficients(inner, counts)
        of_groups, of_factors = self._of_factors(parameters, counts.sum())
        return _outer(of_columns, of_groups), of_inner + of_factors

    def loaded(self, design: sparse.csr_array, variance: np.ndarray) -> LinearDesign:
        return self.inner.loaded(design, variance)

    def loadings(self, value: np.ndarray) -> np.ndarray:
        return self.inner.loadings(self.split(value)[0])

    def matrices(self, value: np.ndarray) -> np.ndarray:
        return self.inner.matrices(self.split(value)[0])

    def reported(self, value: np.ndarray) -> np.ndarray:
        inner, parameters = self.split(value)
        return np.hstack([self.inner.reported(inner), parameters])

    def own_parameters(self) -> list[str]:
        names = [f"{own.name}[{factor.structure.factor}]" for factor in self.factors for own in factor.parameters]
        return [*self.inner.own_parameters(), *names]

    def identified(self, value: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        inner, parameters = self.split(value)
        return self._joined(self.inner.identified(inner, effects), parameters)

    @property
    def dimension(self) -> int:
        return self.inner.dimension + len(self._parameters)

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        count = self.inner.dimension
        return np.hstack([self.inner.start(shares, noise[:, :count]), noise[:, count:]])

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inner, jacobian = self.inner.decode(coordinates[:, : self.inner.dimension])
        logits = coordinates[:, self.inner.dimension :]
        parameters = self._lowest + (self._highest - self._lowest) * special.expit(logits)
        jacobian = jacobian + (special.log_expit(logits) + special.log_expit(-logits)).sum(axis=1)
        return self._joined(inner, parameters), jacobian

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return self.inner.log_prior(self.split(value)[0], dispersion)

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        if not self.inner.scalings:
            return f"{self.label} has both loadings and correlations"
        return self.inner.gibbs_obstacle(counts)

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """The columns' covariance given the correlations, and then a random walk on those."""
        inner, parameters = self.split(value)
        sums = sums.reshape(self.cell_count, -1, len(value))
        of_groups, _ = self._of_factors(parameters, counts.sum())
        inner = self.inner.redraw(inner, (sums * of_groups).sum(axis=1), counts, streams)
        of_columns, _ = self.inner.coefficients(inner, counts)
        return self._joined(inner, self._walked(parameters, (sums * of_columns[:, None]).sum(axis=0), counts, streams))

    def _walked(self, parameters: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """The steps are of many sizes, as a strong correlation needs short ones."""

        def log_density(point: np.ndarray) -> np.ndarray:
            coefficients, log_determinant = self._of_factors(point, counts.sum())
            is_inside = ((point > self._lowest) & (point < self._highest)).all(axis=1)
            return np.where(is_inside, -(log_determinant + (coefficients * sums).sum(axis=0)) / 2, -np.inf)

        longest = 2 * (self._highest - self._lowest) / np.sqrt(counts.sum())
        level = log_density(parameters)
        for _ in range(_STEPS * len(longest)):
            offer = parameters + longest * streams.normal(len(longest)) * streams.uniform(len(longest)) ** 2
            offered_level = log_density(offer)
            taken = streams.accepts(offered_level - level)
            parameters = np.where(taken[:, None], offer, parameters)
            level = np.where(taken, offered_level, level)
        return parameters

    @property
    def scalings(self) -> list[Covariance]:
        return [Product(scaling, self.factors) for scaling in self.inner.scalings]

    @property
    def factor_of(self) -> np.ndarray:
        return self.inner.factor_of

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        return self.inner.scale_prior(self.split(value)[0], streams)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        inner, parameters = self.split(value)
        return self._joined(self.inner.scaled(inner, factors), parameters)

    def guess(self, shares: np.ndarray) -> np.ndarray:
        return np.r_[self.inner.guess(shares).ravel(), [parameter.start for parameter in self._parameters]]

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        lowest, highest = self.inner.bounds
        return np.r_[lowest, self._lowest], np.r_[highest, self._highest]

    @property
    def units(self) -> np.ndarray:
        return np.r_[self.inner.units, np.ones(len(self._parameters))]
