"""Look for all the peaks of a posterior, so that a proposal fitted to one does not hide the others."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gxebridge.numerics.proposal import LogDensity, Mixture, Proposal, laplace

NEGLIGIBLE = 0.002  # a peak's share of the posterior
_MOST_PEAKS = 4
_MOST_STEPS = 30
_NEAR = 0.15  # in every coordinate: climbers that close are on the same slope
_VALLEY = 1.5  # of log density: the least depth that parts two peaks
_NUDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Survey:
    proposal: Mixture  # a part for each peak
    summits: np.ndarray  # for each start, the peak that it led to; the highest, if its own is negligible


def survey(log_density: LogDensity, starts: np.ndarray) -> Survey:
    """Climb from each of the dispersed `starts`, and approximate the posterior about each peak that matters."""
    ends, heights = _climb(log_density, starts)
    if not np.isfinite(heights.max()):
        raise np.linalg.LinAlgError("the density is zero at every start")
    peaks = [laplace(log_density, ends[heights.argmax()])]
    peak_of = np.zeros(len(ends), dtype=int)
    astray = np.flatnonzero(np.isfinite(heights))
    astray = astray[_across_a_valley(log_density, ends[astray], peaks[0].centre)]
    for _ in range(2 * _MOST_PEAKS):
        if not len(astray) or len(peaks) == _MOST_PEAKS:
            break
        highest = astray[heights[astray].argmax()]
        candidate = laplace(log_density, ends[highest])
        beside_it = ~_across_a_valley(log_density, ends[astray], ends[highest])
        if _across_a_valley(log_density, np.array([peak.centre for peak in peaks]), candidate.centre).all():
            peak_of[astray[beside_it]] = len(peaks)
            peaks.append(candidate)
        astray = astray[~beside_it]
    return _without_the_negligible(log_density, peaks, peak_of)


def _without_the_negligible(log_density: LogDensity, peaks: list[Proposal], peak_of: np.ndarray) -> Survey:
    centres = np.array([peak.centre for peak in peaks])
    widths = -np.array([peak.log_density(peak.centre[None])[0] for peak in peaks])
    shares = special.softmax(log_density(centres) + widths) if len(peaks) > 1 else np.ones(1)
    kept = shares > NEGLIGIBLE / 100  # the normal approximation can miss a share by that much
    proposal = Mixture(tuple(peak for peak, keep in zip(peaks, kept, strict=True) if keep), shares[kept])
    return Survey(proposal, centres[np.where(kept[peak_of], peak_of, shares.argmax())])


def _climb(log_density: LogDensity, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each start ends up, and how high, by Rprop (Riedmiller & Braun 1993), which needs only signs of slopes.

    All climbers are evaluated in one call. One that catches up with a higher one stops there.
    """
    count, dimension = starts.shape
    points = starts.copy()
    ends = starts.copy()
    heights = np.full(count, -np.inf)
    strides = np.full(starts.shape, 0.8)
    headings = np.zeros(starts.shape)
    probes = np.vstack([np.zeros(dimension), _NUDGE * np.eye(dimension)])
    climbing = np.arange(count)
    for _ in range(_MOST_STEPS):
        levels = log_density((points[climbing, None] + probes).reshape(-1, dimension)).reshape(len(climbing), -1)
        higher = climbing[levels[:, 0] > heights[climbing]]
        ends[higher] = points[higher]
        heights[climbing] = np.maximum(heights[climbing], levels[:, 0])

        uphill = np.where(levels[:, 1:] > levels[:, :1], 1.0, -1.0)
        turned = uphill * headings[climbing] < 0
        strides[climbing] = np.minimum(strides[climbing] * np.where(turned, 0.5, 1.2), 1.5)
        headings[climbing] = np.where(turned, 0, uphill)
        points[climbing] += uphill * strides[climbing]
        off_the_edge = climbing[~np.isfinite(levels[:, 0])]
        points[off_the_edge] = ends[off_the_edge]
        strides[off_the_edge] /= 2

        gaps = np.abs(ends[climbing, None] - ends).max(axis=2)
        caught_up = ((gaps < _NEAR) & (heights > heights[climbing, None])).any(axis=1)
        settled = strides[climbing].max(axis=1) < _NEAR
        climbing = climbing[~caught_up & ~settled]
        if len(climbing) == 0 or list(climbing) == [heights.argmax()]:
            break
    return ends, heights


def _across_a_valley(log_density: LogDensity, points: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """Whether the straight way from each point to the peak dips well below both of its ends."""
    parted = np.abs(points - peak).max(axis=1) > 3 * _NEAR
    if parted.any():
        shares = np.linspace(0, 1, 8)[:, None]
        ways = points[parted, None] + shares * (peak - points[parted, None])
        levels = log_density(ways.reshape(-1, len(peak))).reshape(len(ways), -1)
        parted[parted] = levels.min(axis=1) < levels[:, [0, -1]].min(axis=1) - _VALLEY
    return parted
