"""Draw factors by which groups of effects grow together with their standard deviations.

Given its effects, a small variance can hardly move, and given a small variance the effects stay small. Scaling both at
once frees it (Liu & Sabatti 2000, Biometrika 87:353; Yu & Meng 2011, J Comput Graph Stat 20:531).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gxebridge.numerics.compiling import compiled
from gxebridge.numerics.streams import Streams

_LEAP = 2.0  # the SD of a step in log c, which crosses the flat shelf of an improper prior


@dataclass(frozen=True, eq=False)
class ScalePrior:
    """log p(c) = −½ Σ ridgeⱼ·cⱼ² − power·Σ log|cⱼ| − ½ Σ barrierⱼₖ/(cⱼ·cₖ), for lowest ≤ c² ≤ highest.

    The first axis of each array is the lane. Limits that leave no room hold a factor at 1.
    """

    ridge: np.ndarray
    power: float
    barrier: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def frozen(cls, lanes: int, size: int) -> "ScalePrior":
        zeros = np.zeros((lanes, size))
        return cls(ridge=zeros, power=0.0, barrier=np.zeros((lanes, size, size)), lowest=zeros + 1, highest=zeros)


@compiled
def _update(
    factors: np.ndarray,
    pull: np.ndarray,
    information: np.ndarray,
    first: int,
    prior: tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray],
    normals: np.ndarray,
    slacks: np.ndarray,
) -> None:
    """Two Metropolis steps for each factor of one term, whose first is in the column `first`."""
    ridge, power, barrier, lowest, highest = prior
    for lane in range(len(factors)):
        for j in range(ridge.shape[1]):
            at = first + j
            precision = information[lane, at, at] + ridge[lane, j]
            linear = pull[lane, at] + information[lane, at, at]
            for other in range(factors.shape[1]):
                if other != at:
                    linear -= information[lane, at, other] * (factors[lane, other] - 1)
            across = 0.0
            for k in range(ridge.shape[1]):
                if k != j:
                    across += barrier[lane, j, k] / factors[lane, first + k]
            for step in range(2):
                now = factors[lane, at]
                if step == 0:  # from the normal part of the density, which then cancels
                    offer = linear / precision + normals[lane, at, step] / np.sqrt(precision)
                    gain = 0.0
                else:
                    offer = now * np.exp(_LEAP * normals[lane, at, step])
                    gain = linear * (offer - now) - precision * (offer**2 - now**2) / 2 + np.log(offer / now)
                gain -= power * np.log(abs(offer / now)) + across * (1 / offer - 1 / now)
                gain -= barrier[lane, j, j] * (1 / offer**2 - 1 / now**2) / 2
                if lowest[lane, j] <= offer**2 <= highest[lane, j] and gain + slacks[lane, at, step] > 0:
                    factors[lane, at] = offer


def draw_factors(
    pull: np.ndarray, information: np.ndarray, priors: Sequence[ScalePrior], streams: Streams
) -> np.ndarray:
    """Factors c (lanes, groups), where the log-likelihood is pull·(c − 1) − ½ (c − 1)ᵀ·information·(c − 1)."""
    factors = np.ones(pull.shape)
    normals = streams.normal(pull.shape[1], 2)
    slacks = streams.exponential(pull.shape[1], 2)
    pull = np.ascontiguousarray(pull)
    information = np.ascontiguousarray(information)
    first = 0
    for prior in priors:
        ridge, barrier, lowest, highest = (
            np.ascontiguousarray(part) for part in (prior.ridge, prior.barrier, prior.lowest, prior.highest)
        )
        _update(
            factors, pull, information, first, (ridge, float(prior.power), barrier, lowest, highest), normals, slacks
        )
        first += ridge.shape[1]
    return factors
