"""A trial run of a Gibbs sampler, which is its burn-in too, and says how far to thin it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gxebridge.errors import listing
from gxebridge.numerics import mixing

#: Advances every run, and gives some parameters (parameters, runs, draws) with this many sweeps between the draws.
Watch = Callable[[int], np.ndarray]
STEPS = (1, 2, 4, 8, 16, 32)  # of ever longer pilots
_SETTLED = 0.15  # effective draws for each of a pilot's. benchmarks/samplers.py varies it
_BARELY_SETTLED = 0.04  # where the slowest parameter needs few effective draws
_APART = 1.2  # R-hat between the runs


@dataclass(frozen=True)
class Pilot:
    thin: int
    warnings: list[str]
    #: Where the runs stayed apart: the rank of each, in the parameter that parts them most.
    ranks: np.ndarray | None = None


def pilot(watch: Watch, labels: Sequence[str], share: float) -> Pilot:
    """Until the runs have forgotten their starts, or have each settled in a place of their own.

    `labels` name each watched parameter's term, and `share` of the kept draws should be effective.
    """
    for attempt, step in enumerate(STEPS):
        draws = watch(step)
        efficiency = mixing.efficiency(draws)
        if efficiency >= np.clip(share / 2, _BARELY_SETTLED, _SETTLED):
            return Pilot(mixing.thinning(efficiency / step, share), [])
        within_runs = mixing.efficiency(draws - draws.mean(axis=2, keepdims=True))
        rhats = mixing.ess_and_rhat(draws)[1]
        apart = rhats > _APART
        if attempt >= 2 and apart.any() and within_runs >= 3 * _SETTLED:
            break
    if not apart.any():
        return Pilot(mixing.thinning(efficiency / step, share), [])
    warning = (
        f"Runs from dispersed starts did not come together in {listing(dict.fromkeys(np.array(labels)[apart]))}. The "
        "posterior may have separate modes, and the draws then weigh them wrongly. Look for a gross outlier, or for "
        "terms that the data can't tell apart."
    )
    ranks = np.median(draws[np.nanargmax(rhats)], axis=1).argsort().argsort()
    return Pilot(mixing.thinning(within_runs / step, share), [warning], ranks)
