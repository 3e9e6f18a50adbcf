"""A plain class for each genotype, from its draws."""

import numpy as np
import pandas as pd

from gxebridge.errors import listing

CLASSES = ("widely adapted", "for good environments", "for poor environments", "unstable")
PROBABILITIES = ("p_wide", "p_good", "p_poor", "p_unstable")
TOLERANCE = 0.2  # a slope this near 1 counts as average
LEAST_R2 = 0.7


def classify(draws: dict[str, np.ndarray], grand_mean: float) -> dict[str, str | float]:
    """Class each draw, and report the commonest class with the share of draws in each.

    A genotype holds up in poor environments if b1 ≤ 1.2, and keeps up in good ones if b1 + b2 ≥ 0.8. It is
    unstable if it does neither, or if its line misses it: R² < 0.7, and σ² over twice the plot error's part.
    """
    holds_up = draws["b1"] <= 1 + TOLERANCE
    keeps_up = draws.get("b1+b2", draws["b1"]) >= 1 - TOLERANCE
    erratic = (draws["r2"] < LEAST_R2) & (draws.get("sigma2_d", draws["sigma2"]) > draws["sigma2"] / 2)
    kind = np.select([erratic, holds_up & keeps_up, keeps_up, holds_up], [3, 0, 1, 2], default=3)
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
    if doubtful := (classes["probability"] < 0.5).sum():
        lines[0] += f" For {doubtful} of them no class reaches a probability of 50%."
    above = classes[classes["mean"] > grand_mean].sort_values("mean", ascending=False)
    for name in CLASSES:
        chosen = above[above["class"] == name]
        if len(chosen):
            entries = [f"{row.genotype} ({number(row.mean)}, {share(row.probability)})" for row in chosen.itertuples()]
            lines.append(f"Above the trial mean of {number(grand_mean)} and {name}: {listing(entries, 5, quote=False)}.")
    return [*lines, "In brackets: the genotype's mean, and the probability of its class."]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def share(probability: float) -> str:
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"
