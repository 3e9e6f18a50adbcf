"""No covariance at all: effects with a flat prior, whose distribution another term states."""

import numpy as np

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.numerics.streams import Streams


class Flat(Covariance):
    """A value is one number, which stands for nothing."""

    working = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,)

    def coefficients(self, value: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((self.size, len(value))), np.zeros(len(value))

    def reported(self, value: np.ndarray) -> np.ndarray:
        return value[:, :0]

    @property
    def dimension(self) -> int:
        return 0

    def decode(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((len(coordinates), 1)), np.zeros(len(coordinates))

    def log_prior(self, value: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return np.zeros(len(value))

    def gibbs_obstacle(self, counts: np.ndarray) -> str | None:
        return None

    def redraw(self, value: np.ndarray, sums: np.ndarray, counts: np.ndarray, streams: Streams) -> np.ndarray:
        return value

    @property
    def scalings(self) -> list[Covariance]:
        return []
