"""Error rates of `crosscheck` on simulated chains: python benchmarks/crosscheck_rates.py [REPEATS]

Exits with 1 if a promised rate is broken: at most 1% *disagree* between two right samplers, and at most 5%
*agree* when one parameter is shifted by the margin.
"""

import sys
from collections import Counter

import numpy as np
from scipy import signal

import gxebridge as gx

MARGIN = 0.25
# Parameters, chains, draws per chain, and the autocorrelation on each side.
SETTINGS = {
    "40 independent draws": (3, 1, 40, (0, 0)),
    "1 parameter, 1,000 draws": (1, 1, 1000, (0, 0)),
    "1 parameter, 4 × 5,000": (1, 4, 5000, (0, 0)),
    "5 parameters, 4 × 1,000": (5, 4, 1000, (0, 0)),
    "5 parameters, 4 × 4,000, autocorrelation 0.8": (5, 4, 4000, (0.8, 0)),
    "5 parameters, 4 × 1,000, autocorrelation 0.95 on both sides": (5, 4, 1000, (0.95, 0.95)),
    "3 parameters, 1 × 1,000, autocorrelation 0.99": (3, 1, 1000, (0.99, 0)),
    "40 parameters, 4 × 1,000, autocorrelation 0.3": (40, 4, 1000, (0.3, 0)),
}


def chains(rng: np.random.Generator, shape: tuple[int, ...], rho: float, shift: float) -> np.ndarray:
    """Autoregressive chains of correlated, heavy-tailed parameters, the first one shifted."""
    noise = rng.normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - rho**2)
    x = signal.lfilter([1], [1, -rho], noise)
    x[1:] = 0.6 * x[0] + 0.8 * x[1:]
    x[0] += shift
    return np.moveaxis(np.sinh(2 * x), 0, 2)


def rates(setting: str, shift: float, repeats: int) -> dict[str, float]:
    parameters, count, draws, (rho_a, rho_b) = SETTINGS[setting]
    shape = (parameters, count, draws)
    rng = np.random.default_rng(list(SETTINGS).index(setting))
    verdicts = Counter(
        gx.crosscheck(chains(rng, shape, rho_a, shift), chains(rng, shape, rho_b, 0), margin=MARGIN).verdict
        for _ in range(repeats)
    )
    return {verdict: verdicts[verdict] / repeats for verdict in ("agree", "disagree")}


def main(repeats: int) -> int:
    print("| Simulated chains | Same: agree | Same: disagree | Shifted: agree | Shifted: disagree |")
    print("|---|---|---|---|---|")
    broken = False
    for setting in SETTINGS:
        same, shifted = rates(setting, 0, repeats), rates(setting, MARGIN, repeats)
        print(f"| {setting} | " + " | ".join(f"{r:.1%}" for r in (*same.values(), *shifted.values())) + " |")
        broken |= same["disagree"] > 0.01 or shifted["agree"] > 0.05
    return int(broken)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
