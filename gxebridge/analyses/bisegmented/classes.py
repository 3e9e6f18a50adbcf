"""A plain class for each genotype, from its draws."""

import numpy as np
import pandas as pd

from gxebridge.analyses.wording import chance, number
from gxebridge.errors import listing

CLASSES = ("widely adapted", "for good environments", "for poor environments", "unstable")
PROBABILITIES = ("p_wide", "p_good", "p_poor", "p_unstable")
TOLERANCE = 0.2  # a slope this near 1 counts as average
LEAST_R2 = 0.7


def classify(draws: dict[str, np.ndarray], grand_mean: float) -> dict[str, str | float]:
    """Class each draw, and report the commonest class with the share of draws in each.

    A genotype is unstable if its line misses it: R² < 0.7, and σ² over twice the plot error's part. Otherwise
    it is widely adapted if it holds up in poor environments (b1 ≤ 1.2) and keeps up in good ones
    (b1 + b2 ≥ 0.8). If not, it is for the end of the range at which it falls less short.
    """
    loss_in_poor = draws["b1"] - 1
    lag_in_good = 1 - draws.get("b1+b2", draws["b1"])
    erratic = (draws["r2"] < LEAST_R2) & (draws.get("sigma2_d", draws["sigma2"]) > draws["sigma2"] / 2)
    wide = np.maximum(loss_in_poor, lag_in_good) <= TOLERANCE
    kind = np.select([erratic, wide, loss_in_poor > lag_in_good], [3, 0, 1], default=2)
    shares = np.bincount(kind.ravel(), minlength=len(CLASSES)) / kind.size
    return {
        "class": CLASSES[shares.argmax()],
        "probability": shares.max(),
        **dict(zip(PROBABILITIES, shares, strict=True)),
        "mean": float(np.median(draws["b0"])),
        "p_above_mean": (draws["b0"] > grand_mean).mean(),
    }


def findings(classes: pd.DataFrame, grand_mean: float) -> list[str]:
    counts = classes["class"].value_counts()
    tally = ", ".join(f"{counts[name]} {name}" for name in CLASSES if name in counts)
    lines = [f"Of {len(classes)} genotypes, the likeliest classes are: {tally}."]
    doubtful = (classes["probability"] < 0.5).sum()
    if doubtful:
        lines[0] += f" For {doubtful} of them no class reaches a probability of 50%."
    above = classes[classes["mean"] > grand_mean].sort_values("mean", ascending=False)
    for name in CLASSES:
        chosen = above[above["class"] == name]
        if len(chosen):
            entries = [f"{row.genotype} ({number(row.mean)}, {chance(row.probability)})" for row in chosen.itertuples()]
            lines.append(
                f"Above the trial mean of {number(grand_mean)} and {name}: {listing(entries, 5, quote=False)}."
            )
    return [*lines, "In brackets: the genotype's mean, and the probability of its class."]
