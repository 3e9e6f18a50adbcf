"""The ranks of true values among draws, and whether they are uniform."""

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from scipy import special

COLUMNS = ["parameter", "bias", "spread", "bound", "p", "verdict"]
_FALSE_ALARM = 0.005  # over all tests
_BOUND = 1.96


def fractional_ranks(truth: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For (draws, quantities). Spread evenly within its step, a right sampler's rank is exactly uniform on (0, 1)."""
    ties = (draws == truth).sum(axis=0)
    return ((draws < truth).sum(axis=0) + (ties + 1) * rng.random(len(truth))) / (len(draws) + 1)


def judge(ranks: pd.DataFrame, margin: float) -> pd.DataFrame:
    """Tests of the mean and the variance of the ranks' normal scores, and Kolmogorov and Smirnov's of their shape."""
    n = len(ranks)
    scores = special.ndtri(ranks.to_numpy())
    mean, sd = scores.mean(axis=0), scores.std(axis=0, ddof=1)
    below = scipy.stats.chi2.cdf((n - 1) * sd**2, n - 1)
    tests = [2 * special.ndtr(-np.abs(mean) * n**0.5), 2 * np.minimum(below, 1 - below)]
    tests.append([scipy.stats.ks_1samp(column, scipy.stats.uniform.cdf).pvalue for _, column in ranks.items()])
    p = np.minimum(np.min(tests, axis=0) * np.size(tests), 1)
    bound = np.maximum(np.abs(mean) + _BOUND * sd / n**0.5, np.abs(np.log(sd)) + _BOUND / (2 * n) ** 0.5)
    verdict = np.where(p < _FALSE_ALARM, "disagree", np.where(bound <= margin, "agree", "inconclusive"))
    return pd.DataFrame(dict(zip(COLUMNS, (ranks.columns, -mean, 1 / sd, bound, p, verdict), strict=True)))


def simulations_to_decide(quantities: int, margin: float) -> int:
    """With these, a right sampler gets *agree* at least 19 times in 20."""
    return 50 * int(np.ceil(((_BOUND - special.ndtri(0.025 / quantities)) / margin) ** 2 / 50))
