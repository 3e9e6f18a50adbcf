"""Nearly independent draws from a smooth posterior of a few to a few dozen parameters.

Independence Metropolis proposes all its points at once, so the density is evaluated in large batches. The
proposal is tuned first and then frozen, and the chain is thinned by its measured autocorrelation. Where no
proposal fits well enough, a group of walkers takes shorter, autoregressive steps instead.
"""

import math
from collections.abc import Callable

import numpy as np

from gxebridge.numerics.mixing import ess, normal_scores
from gxebridge.numerics.proposal import LogDensity, Proposal, laplace

_WALKERS = 32
_BATCH = 4096
_MOST_THINNING = 200
_LEAST_EFFICIENCY = 0.04  # effective draws per independence proposal, below which walkers do better
_NEARLY = 0.8  # the share of kept draws that should be effective
Report = Callable[[float], None]


def sample(
    log_density: LogDensity, start: np.ndarray, count: int, rng: np.random.Generator, report: Report
) -> tuple[np.ndarray, str]:
    """`count` draws in rows, and the name of the method."""
    proposal, state, efficiency = _tuned(log_density, laplace(log_density, start), count, rng, report)
    chain, thin = state[-1:], thinning(efficiency)
    for _ in range(3 if efficiency >= _LEAST_EFFICIENCY else 0):
        parts = [chain]
        for done in range(len(chain) - 1, count * thin, _BATCH):
            parts.append(_independent(log_density, proposal, parts[-1][-1], min(_BATCH, count * thin - done), rng)[0])
            report(0.2 + 0.8 * done / (count * thin))
        chain = state = np.concatenate(parts)
        kept = chain[thin::thin]
        # With few draws the estimate is noisy, and only a clear shortfall counts.
        if count < 100 or efficiency_of(kept[None]) > _NEARLY - 0.1 - 5 / math.sqrt(count):
            return kept, "independence Metropolis"
        thin = min(math.ceil(1.5 * thin), _MOST_THINNING)
    return _walk(log_density, proposal, state, count, rng, report), "autoregressive Metropolis"


def efficiency_of(chains: np.ndarray) -> float:
    """Effective draws per draw of the slowest coordinate, from (chains, draws, coordinates)."""
    return float(np.nan_to_num(ess(normal_scores(np.moveaxis(chains, 2, 0)))).min()) / (chains.size / chains.shape[2])


def thinning(efficiency: float) -> int:
    """The step that leaves an autoregressive chain of this efficiency _NEARLY independent."""
    rho = (1 - min(efficiency, 0.99)) / (1 + max(efficiency, 1e-4))
    return min(math.ceil(math.log((1 - _NEARLY) / (1 + _NEARLY)) / math.log(rho)), _MOST_THINNING)


def _independent(
    log_density: LogDensity, proposal: Proposal, state: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chain after `state`, and the proposed points with their log importance weights."""
    points = np.vstack([state, proposal.draw(count, rng)])
    weights = log_density(points) - proposal.log_density(points)
    return points[accepted(weights, rng)], points[1:], weights[1:]


def accepted(log_weights: np.ndarray, rng: np.random.Generator) -> list[int]:
    """Where an independence chain that starts at the first point stands after each later one is offered."""
    current, level, visited = 0, log_weights[0], []
    slacks = rng.standard_exponential(len(log_weights) - 1).tolist()
    for i, (weight, slack) in enumerate(zip(log_weights[1:].tolist(), slacks, strict=True)):
        if weight + slack > level:
            current, level = i + 1, weight
        visited.append(current)
    return visited


def _tuned(
    log_density: LogDensity, proposal: Proposal, count: int, rng: np.random.Generator, report: Report
) -> tuple[Proposal, np.ndarray, float]:
    """Refit the proposal to its own importance sample until that stops paying. This is the burn-in too."""
    d = len(proposal.quantiles)
    chain, size, before = (
        proposal.from_normal(np.zeros((1, d))),
        int(np.clip(count / 4, 100 * d + 200, 300 * d + 600)),
        0.0,
    )
    for attempt in range(8):
        chain, points, log_weights = _independent(log_density, proposal, chain[-1], size, rng)
        report(0.025 * attempt)
        efficiency = efficiency_of(chain[None])
        weights = np.exp(log_weights - log_weights.max())
        worth = weights.sum() ** 2 / (weights**2).sum() / size
        if attempt and (efficiency > 0.5 or attempt == 7 or (attempt > 2 and worth < 1.1 * before)):
            break
        # Capping the weights keeps a few lucky points from taking over the fit.
        weights = np.minimum(weights, np.quantile(weights, 1 - 1 / math.sqrt(size) / 2))
        if weights.any():
            proposal = proposal.refitted(points, weights, weights.sum() ** 2 / (weights**2).sum())
        before = worth
    return proposal, chain, efficiency


def _walk(
    log_density: LogDensity, proposal: Proposal, pilot: np.ndarray, count: int, rng: np.random.Generator, report: Report
) -> np.ndarray:
    """Steps z' = ρz + √(1−ρ²)·ε on the proposal's normal scale (Cotter et al. 2013), which leave it invariant."""
    x = pilot[rng.integers(len(pilot), size=_WALKERS)]
    height, stride = log_density(x), 0.5

    def advance(kept: int, thin: int, *, tune: bool) -> np.ndarray:
        nonlocal stride
        chains = np.empty((_WALKERS, kept, x.shape[1]))
        for step in range(kept * thin):
            # Strides of mixed lengths free a walker that sits where the proposal is poor.
            length = np.minimum(stride * np.exp(rng.normal(0, 0.5, (_WALKERS, 1))), 1)
            moved = proposal.from_normal(
                np.sqrt(1 - length**2) * proposal.to_normal(x)[0] + length * proposal.normal(_WALKERS, rng)
            )
            found, reference = log_density(moved), proposal.log_density(np.vstack([moved, x]), strays=False)
            accepted = found - reference[:_WALKERS] + rng.standard_exponential(_WALKERS) > height - reference[_WALKERS:]
            x[accepted], height[accepted] = moved[accepted], found[accepted]
            stride = min(stride * math.exp(0.2 * (accepted.mean() - 0.3)), 2) if tune else stride
            chains[:, step // thin] = x
            report(0.2 if tune else 0.2 + 0.8 * step / (kept * thin))
        return chains

    for thin in (1, 1, 2, 3, 4):
        chains = advance(100 + 2 * x.shape[1], thin, tune=True)
        points, efficiency = chains.reshape(-1, x.shape[1]), efficiency_of(chains) / thin
        proposal = proposal.refitted(points, np.ones(len(points)), 2 * efficiency * thin * len(points))
    return advance(math.ceil(count / _WALKERS), thinning(efficiency), tune=False).reshape(-1, x.shape[1])[:count]
