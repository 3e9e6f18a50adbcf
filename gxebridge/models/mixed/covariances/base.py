"""What every covariance structure tells the samplers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gxebridge.numerics.streams import Streams

if TYPE_CHECKING:
    from gxebridge.models.mixed.model import MixedModel
    from gxebridge.models.mixed.term import Term
    from gxebridge.numerics.rescaling import ScalePrior

Tensor = Any  # a variable in a PyMC model
# As shares of a structure's `scale`. Beyond these, rounding would take over.
SMALLEST = 1e-11
LARGEST = 1e12


@dataclass(frozen=True)
class Spelling:
    """The parts from which MCMCglmm makes a term's names: in `idh(site):gen`, the columns of `site`, and `gen`."""

    columns: list[str]
    formula: str
    group: str


class Covariance(ABC):
    """The covariance of one term under its prior.

    A value is an array (draws, size) of variances or, if the class is `correlated`, (draws, size, size). Coordinates
    are the same parameters on an unconstrained scale, (draws, dimension). The class methods need no data.

    Parameters
    ----------
    scale
        For each variance, the value at which it would explain all of the response's.
    """

    keyword: ClassVar[str | None] = None  # MCMCglmm's variance function
    correlated: ClassVar[bool] = False

    improper = False

    def __init__(self, label: str, scale: np.ndarray) -> None:
        self.label = label
        self.scale = scale
        self.size = len(scale)

    @classmethod
    @abstractmethod
    def create(cls, label: str, scale: np.ndarray, prior: Any) -> "Covariance": ...

    @classmethod
    def variance_of(cls, columns: int) -> np.ndarray:
        """For each of a term's columns, which variance it has."""
        return np.arange(columns)

    @classmethod
    @abstractmethod
    def names(cls, spelling: Spelling) -> list[str]:
        """R's name for each number in a value."""

    @classmethod
    def check_in_r(cls, model: "MixedModel", term: "Term") -> None:
        """Refuse a term that R would get wrong."""
        return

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
        """`dispersion` is the residual SD, to which rstanarm's priors are relative."""

    @abstractmethod
    def variable(self, name: str, dispersion: Tensor) -> Tensor:
        """One value, in the open PyMC model."""

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        """Why `redraw` can't serve, given the number of effects that have each variance."""
        return f"the prior of {self.label} has no Gibbs step"

    def redraw(self, value: np.ndarray, squares: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        """A new value for each lane, given the effects' sums of squares and products, which are shaped like a value."""
        raise NotImplementedError

    def scale_prior(self, value: np.ndarray, streams: Streams) -> "ScalePrior":
        """The prior of factors on each SD. By default they are held at 1."""
        from gxebridge.numerics.rescaling import ScalePrior

        return ScalePrior.frozen(len(value), self.size)
