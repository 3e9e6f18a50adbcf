"""The Gibbs step that stretches one interval of a threshold trait, with the effects integrated out.

Where genotypes differ clearly, a cutpoint can't move unless all the effects above it move too. So the latent values in
an interval keep their relative places while it grows by a factor c, and those beyond it shift. They are then linear in
c, whose density is c^(n − 1)·exp(−a·c²/2 + b·c) for n values in the interval (Liu & Sabatti 2000, Biometrika 87:353).
"""

import numpy as np

from gxebridge.backends.pymc.mixed.gibbs.blocks import SparseBlock, State
from gxebridge.backends.pymc.mixed.gibbs.latent import Latents
from gxebridge.models.mixed.families.base import Latent
from gxebridge.models.mixed.families.threshold import Threshold
from gxebridge.models.mixed.system import System
from gxebridge.numerics.streams import Streams


class Stretching:
    """It leaves the block's effects behind, so they must be drawn next."""

    def __init__(self, families: dict[int, Threshold], latents: Latents, block: SparseBlock) -> None:
        self._families = families
        self._latents = latents
        self._block = block
        self._turns = [(outcome, score) for outcome, family in families.items() for score in range(family.levels)]

    @classmethod
    def of(cls, system: System, latents: Latents, block: SparseBlock) -> "Stretching | None":
        families = {
            index: outcome.family
            for index, outcome in enumerate(system.outcomes)
            if isinstance(outcome.family, Threshold) and outcome.family.decisive and outcome.family.levels > 2
        }
        return cls(families, latents, block) if families else None

    def apply(self, state: State, streams: Streams) -> None:
        outcome, score = self._turns[state.sweeps % len(self._turns)]
        latent = state.latents[outcome]
        direction, count = self._families[outcome].stretch(latent, score)
        shift = self._latents.as_errors(outcome, direction.values)
        slope, curvature = self._block.collapsed_density(state, shift)
        growth = _draw_factor(count, curvature, slope + curvature, streams) - 1
        growth *= self._families[outcome].allows(latent.values + growth * direction.values)
        state.errors += growth * shift
        values = latent.values + growth * direction.values
        state.latents[outcome] = Latent(values, latent.cutpoints + growth * direction.cutpoints)


def _draw_factor(count: int, a: np.ndarray, b: np.ndarray, streams: Streams) -> np.ndarray:
    """Independence Metropolis on log c, from 1. The proposal is logistic about the mode, so its tails are safe."""
    mode = (b + np.sqrt(b**2 + 4 * a * count)) / (2 * a)
    scale = 0.58 / np.sqrt(a * mode**2 + count)
    share = streams.uniform()
    factor = mode * (share / (1 - share)) ** scale
    odds_of_one = np.exp(-np.abs(np.log(mode)) / scale)
    gain = count * np.log(factor) - a * (factor**2 - 1) / 2 + b * (factor - 1)
    gain += np.log(odds_of_one / ((1 + odds_of_one) ** 2 * share * (1 - share)))
    return np.where(streams.accepts(gain), factor, 1.0)
