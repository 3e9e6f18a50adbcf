"""Nearly independent draws from a smooth posterior of a few to a few dozen parameters.

Independence Metropolis proposes all its points at once, so the density is evaluated in large batches. The chains share
one proposal, which is tuned first and then frozen. It has a part for every peak that a survey from dispersed starts
finds, and each chain begins at the peak that its own start led to.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gxebridge.numerics import mixing
from gxebridge.numerics.peaks import NEGLIGIBLE, Survey
from gxebridge.numerics.proposal import LogDensity, Mixture, worth

Report = Callable[[float], None]  # takes the share of the work that is done
_BATCH = 4096
_BURN_IN = 10  # kept draws
_TUNING_ROUNDS = 8
_TUNING_SHARE = 0.2  # of the work
_FOR_MENDING, _NEGLECTED = 2000, 15  # points for each coordinate: the most to try, and those that shape a new part
_NEW_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Tuned:
    proposal: Mixture
    efficiency: float  # effective draws for each point that is proposed

    @property
    def peaks(self) -> list[tuple[float, np.ndarray]]:
        """The share and the centre of each peak that matters, the largest first."""
        shares = self.proposal.shares
        return [(shares[k], self.proposal.parts[k].centre) for k in np.argsort(-shares) if shares[k] > NEGLIGIBLE]


def tune(log_density: LogDensity, survey: Survey, count: int, rng: np.random.Generator, report: Report) -> Tuned:
    """Refit the proposal to its own importance sample until that stops paying, for a run of `count` draws."""
    proposal = survey.proposal
    state = survey.summits[0]
    size = int(np.clip(count / 4, 100 * len(state) + 200, 300 * len(state) + 600)) * len(proposal.parts)
    worth_before = 0.0
    for attempt in range(_TUNING_ROUNDS):
        points, log_weights = _offers(log_density, proposal, state, size, rng)
        chain = points[accepted(log_weights, rng)]
        state = chain[-1]
        report(_TUNING_SHARE * attempt / _TUNING_ROUNDS)
        efficiency = mixing.efficiency(chain.T[:, None])
        weights = np.exp(log_weights[1:] - log_weights[1:].max())
        stalled = attempt > 2 and efficiency > 0.05 and worth(weights) < 1.1 * worth_before
        if (attempt > 0 and efficiency > 0.5) or stalled or attempt == _TUNING_ROUNDS - 1:
            break
        worth_before = worth(weights)
        # Capping the weights keeps a few lucky points from taking over the fit.
        capped = np.minimum(weights, np.quantile(weights, 1 - 1 / math.sqrt(size) / 2))
        if capped.any():
            proposal = proposal.refitted(points[1:], capped)
    return Tuned(proposal, efficiency)


def mended(log_density: LogDensity, tuned: Tuned, chains: np.ndarray, rng: np.random.Generator) -> Tuned:
    """With a further part where the proposal is thinnest against the posterior, as in the neck of a funnel."""
    proposal, state = tuned.proposal, chains[0, -1]
    of_the_run = chains[:, :, 0].size * mixing.thinning(tuned.efficiency)
    size = min(_FOR_MENDING * len(state), of_the_run)
    offered, _ = _offers(log_density, proposal, state, size, rng)
    points = np.vstack([offered, np.unique(np.vstack(list(chains)), axis=0)])
    log_weights = log_density(points) - proposal.log_density(points)
    neglected = points[np.argsort(-log_weights)[: _NEGLECTED * len(state)]]
    part = proposal.parts[0].refitted(neglected, np.ones(len(neglected)), len(neglected))
    proposal = Mixture((*proposal.parts, part), np.r_[(1 - _NEW_SHARE) * proposal.shares, _NEW_SHARE])
    points, log_weights = _offers(log_density, proposal, state, size, rng)
    return Tuned(proposal, mixing.efficiency(points[accepted(log_weights, rng)].T[:, None]))


def sample(
    log_density: LogDensity,
    tuned: Tuned,
    starts: np.ndarray,
    generators: Sequence[np.random.Generator],
    draws: int,
    report: Report,
) -> np.ndarray:
    """An array (chains, draws, coordinates), thinned by the measured autocorrelation."""
    thin = mixing.thinning(tuned.efficiency)
    paths = [[start[None]] for start in starts[: len(generators)]]
    count = len(generators) * draws
    for _ in range(3):
        length = (_BURN_IN + draws) * thin + 1
        for chain, (path, rng) in enumerate(zip(paths, generators, strict=True)):
            for done in range(sum(map(len, path)), length, _BATCH):
                points, log_weights = _offers(
                    log_density, tuned.proposal, path[-1][-1], min(_BATCH, length - done), rng
                )
                path.append(points[accepted(log_weights, rng)])
                report(_TUNING_SHARE + (1 - _TUNING_SHARE) * (chain + done / length) / len(paths))
        kept = np.array([np.concatenate(path)[(_BURN_IN + 1) * thin :: thin] for path in paths])
        # With few draws the estimate is noisy, and only a clear shortfall counts.
        enough = mixing.NEARLY_INDEPENDENT - 0.1 - 5 / math.sqrt(count)
        if draws < 25 or mixing.efficiency(np.moveaxis(kept, 2, 0)) > enough:
            break
        thin = math.ceil(1.5 * thin)
    return kept


def _offers(
    log_density: LogDensity, proposal: Mixture, state: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The state and `count` proposed points, with their log importance weights."""
    points = np.vstack([state, proposal.draw(count, rng)])
    return points, log_density(points) - proposal.log_density(points)


def accepted(log_weights: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Where an independence chain that starts at the first point stands after each later one is offered."""
    current = 0
    level = log_weights[0]
    visited = []
    slacks = rng.standard_exponential(len(log_weights) - 1).tolist()
    for offer, (weight, slack) in enumerate(zip(log_weights[1:].tolist(), slacks, strict=True), start=1):
        if weight + slack > level:
            current = offer
            level = weight
        visited.append(current)
    return visited
