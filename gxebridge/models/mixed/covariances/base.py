"""What every covariance tells the engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from gxebridge.numerics import small_matrices
from gxebridge.numerics.linear_design import LinearDesign
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.rescaling import ScalePrior
from gxebridge.numerics.streams import Streams

# As shares of a covariance's `scale`. Beyond these, rounding would take over.
SMALLEST = 1e-11
LARGEST = 1e12
NO_CELL = -1


class Covariance(ABC):
    """The covariance of one term's effects. This class has the algebra of independent columns.

    A value holds its parameters, with the draws on the first axis. Coordinates are the free ones on an unconstrained
    scale, (draws, dimension). The effects' precision is linear in some `coefficients` of the value, and their design in
    some `loadings`.

    Parameters
    ----------
    scale
        For each variance, the value at which it would explain all of the response's.
    """

    improper = False
    #: Its free parameters are single variances, and its value holds nothing else.
    is_plain: ClassVar[bool] = False
    #: Why one proposal can't cover its coordinates, if it can't.
    proposal_obstacle: str | None = None
    #: How many numbers at the end of a value serve only the sampler. A fit does not keep them.
    working = 0

    def __init__(self, label: str, scale: np.ndarray) -> None:
        self.label = label
        self.scale = scale
        self.size = len(scale)

    # The algebra

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one draw's value."""
        return (self.size,)

    @property
    def width(self) -> int:
        """How many of a group's effects covary."""
        return 1

    @property
    def span(self) -> int:
        """How many neighbouring groups its own parameters correlate."""
        return 1

    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Which coefficient joins effects that have these variances."""
        return first

    @property
    def cell_count(self) -> int:
        return self.size

    def between(self, known: LinearMatrix) -> LinearMatrix:
        """The precision between groups, from that of their kinship."""
        return known

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(coefficients, draws), and the log determinant of the covariance of `counts` effects with each variance."""
        variances = value[:, : self.size]
        return 1 / variances.T, np.log(variances) @ counts

    def loaded(self, design: sparse.csr_array, variance: np.ndarray) -> LinearDesign:
        """The design of a fit's effects, from that of the term's layout, each of whose effects has a `variance`."""
        return LinearDesign.constant(design)

    def loadings(self, value: np.ndarray) -> np.ndarray:
        """(loadings, draws)."""
        return np.empty((0, len(value)))

    def matrices(self, value: np.ndarray) -> np.ndarray:
        """(draws, size, size): the covariance between a group's columns."""
        return value[:, : self.size, None] * np.eye(self.size)

    def roots(self, value: np.ndarray) -> np.ndarray:
        """(draws, …, …): these times standard normal deviates are a group's effects."""
        return np.sqrt(self.matrices(value))

    def reported(self, value: np.ndarray) -> np.ndarray:
        """(draws, numbers): what its structure names as parameters."""
        return value[:, : self.size]

    def own_parameters(self) -> list[str]:
        """Names for any further numbers that `reported` gives."""
        return []

    def identified(self, value: np.ndarray, effects: np.ndarray | None) -> np.ndarray:
        """Of the values that give one likelihood, the one to report. Its effects (effects, draws) change in place."""
        return value

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    def start(self, shares: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Coordinates at which the variances are these shares of `scale`. Normal `noise` scatters any others."""
        return np.log(shares[:, : self.dimension]) / 2

    @abstractmethod
    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The value, and the log Jacobian: −∞ outside the allowed range."""

    @abstractmethod
    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """`dispersion` is the residual SD, to which some priors are relative."""

    # For Gibbs sampling

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        """Why `redraw` can't serve, given the number of effects that have each variance."""
        return f"the prior of {self.label} has no Gibbs step"

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """A new value for each lane. `sums` multiply the coefficients in the effects' quadratic form."""
        raise NotImplementedError

    def watched(self, value: np.ndarray) -> np.ndarray:
        """(lanes, numbers) by which mixing is judged."""
        return self.reported(value)

    @property
    def scalings(self) -> list["Covariance"]:
        """Each is a way to scale its effects together with their SDs, by the three members that follow."""
        return [self]

    @property
    def factor_of(self) -> np.ndarray:
        """For each variance, which of some factors scales it."""
        return np.arange(self.size)

    def scale_prior(self, value: np.ndarray, streams: Streams) -> ScalePrior:
        """The prior of those factors. By default they are held at 1."""
        return ScalePrior.frozen(len(value), self.factor_of.max() + 1)

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return value * factors**2

    # For a likelihood's maximum

    #: In how many ways its value can turn without changing the likelihood.
    turns = 0

    def for_columns(self, columns: np.ndarray) -> "Covariance":
        """The same covariances, in the numbers that suit a term with these values (rows, columns)."""
        return self

    def guess(self, shares: np.ndarray) -> np.ndarray:
        """One value, at which the variances are these shares of `scale`."""
        return self.decode(self.start(shares[None], np.zeros((1, self.dimension))))[0][0]

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each number in a value. A covariance under a prior is held where it is."""
        held = self.guess(np.ones(self.size)).ravel()
        return held, held

    @property
    def penalty(self) -> np.ndarray:
        """A matrix A, which adds xᵀAx to the deviance of a value x."""
        return np.zeros((len(self.units),) * 2)

    @property
    def units(self) -> np.ndarray:
        """A typical size for each number in a value."""
        return np.ones(self.shape).ravel()


class MatrixCovariance(Covariance):
    """A value is a whole matrix for each draw. The coefficients are the lower triangle of its inverse."""

    is_plain: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.size, self.size)

    @property
    def width(self) -> int:
        return self.size

    def cells(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return triangle_cells(first, second)

    @property
    def cell_count(self) -> int:
        return self.width * (self.width + 1) // 2

    @cached_property
    def _cell_of_entry(self) -> np.ndarray:
        return triangle_cells(*np.indices((self.width, self.width)))

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`value` may be only some rows and columns of the matrix, for units that lack the others."""
        precision, log_determinant = small_matrices.inverse_and_log_determinant(value)
        return precision[:, *_lower_triangle(value.shape[1])].T, counts[0] * log_determinant

    def squares(self, sums: np.ndarray) -> np.ndarray:
        """(lanes, width, width): the effects' sums of squares and products."""
        return sums.T[:, self._cell_of_entry] * (1 + np.eye(self.width)) / 2

    def matrices(self, value: np.ndarray) -> np.ndarray:
        return value

    def roots(self, value: np.ndarray) -> np.ndarray:
        return np.linalg.cholesky(value)

    def reported(self, value: np.ndarray) -> np.ndarray:
        return self.matrices(value)[:, *np.tril_indices(self.size)]

    def scaled(self, value: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return value * factors[:, :, None] * factors[:, None, :]


@cache
def _lower_triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    return np.tril_indices(size)


def triangle_cells(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The place of each cell of a symmetric matrix in its lower triangle, row by row."""
    row, column = np.maximum(first, second), np.minimum(first, second)
    return row * (row + 1) // 2 + column


def kept_numbers(values: Sequence[np.ndarray], covariances: Sequence[Covariance]) -> np.ndarray:
    """(draws, numbers): those that a fit keeps of each covariance's value, in turn."""
    parts = [value.reshape(len(value), -1) for value in values]
    return np.hstack([part[:, : part.shape[1] - own.working] for part, own in zip(parts, covariances, strict=True)])


def split_values(numbers: np.ndarray, covariances: Sequence[Covariance]) -> list[np.ndarray]:
    """Each covariance's value, from all their kept numbers. Any working ones are 1."""
    ends = np.cumsum([np.prod(own.shape, dtype=int) - own.working for own in covariances])
    values = []
    for part, own in zip(np.split(numbers, ends[:-1], axis=1), covariances, strict=True):
        whole = np.hstack([part, np.ones((len(part), own.working))]) if own.working else part
        values.append(whole.reshape(len(numbers), *own.shape))
    return values
