"""Write a Gibbs sampler in NumPy, and find out whether it is right. It needs no R.

python examples/validate_gibbs.py [--calibrate]
"""

import sys

import numpy as np
import pandas as pd

import gxebridge as gx

FAULTS = ("an SD as a variance", "wrong degrees of freedom", "a parameter never updated", "lost correlation")
WARMUP = 200


def gibbs(
    y: np.ndarray, x: pd.DataFrame, groups: dict[str, pd.Series], prior: dict, draws: int, seed: int, fault: str = ""
) -> pd.DataFrame:
    """y = xβ + an effect of each group + error, under a prior in MCMCglmm's form. `fault` plants one of FAULTS."""
    rng = np.random.default_rng(seed)
    blocks = [pd.get_dummies(levels).to_numpy(float) for levels in groups.values()]
    design, fixed = np.hstack([x, *blocks]), x.shape[1]
    sizes = [block.shape[1] for block in blocks]
    cross, right = design.T @ design, design.T @ y
    mean, spread = (prior["B"]["mu"], np.diag(prior["B"]["V"])) if "B" in prior else (0, np.full(fixed, 1e10))
    terms = [*prior["G"].values(), prior["R"]]
    nu, scale = np.array([term["nu"] for term in terms]), np.array([term["nu"] * term["V"] for term in terms])
    df = nu + np.array([*sizes, len(y)])
    if fault == "wrong degrees of freedom":
        df = df / 2  # the inverse gamma's shape, where the chi-square's df belongs

    variances, kept = scale / nu, []
    for _ in range(WARMUP + draws):
        # All effects at once, given the variances.
        given = np.sqrt(variances) if fault == "an SD as a variance" else variances
        precision = cross / given[-1] + np.diag(1 / np.r_[spread, np.repeat(given[:-1], sizes)])
        centre = np.linalg.solve(precision, right / given[-1] + np.r_[mean / spread, np.zeros(sum(sizes))])
        effects = centre + np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal(len(centre)))
        # Each variance, given the effects.
        parts = [*np.split(effects[fixed:], np.cumsum(sizes)[:-1]), y - design @ effects]
        drawn = (scale + [part @ part for part in parts]) / rng.chisquare(df)
        variances = np.r_[variances[0], drawn[1:]] if fault == "a parameter never updated" else drawn
        if fault == "lost correlation":  # each coefficient from its own margin
            effects = rng.normal(centre, np.sqrt(np.linalg.inv(precision).diagonal()))
        kept.append(np.r_[effects[:fixed], variances])
    return pd.DataFrame(kept[WARMUP:], columns=[*x.columns, *groups, "units"])


def on_oats(reference: gx.Fit, draws: int, fault: str = "") -> pd.DataFrame:
    """The reference's own model: yield ~ nitrogen, with random blocks and whole plots."""
    oats, term = reference.data, {"V": 100, "nu": 2}
    x = pd.DataFrame({"(Intercept)": 1.0, "nitrogen": oats["nitrogen"]})
    groups = {"block": oats["block"], "block:variety": oats["block"].astype(str) + oats["variety"].astype(str)}
    return gibbs(oats["yield"].to_numpy(), x, groups, {"G": {"G1": term, "G2": term}, "R": term}, draws, 1, fault)


def on_simulated(data: pd.DataFrame, prior: dict, seed: int) -> pd.DataFrame:
    """The model that `calibrate` calls "mixed"."""
    x = pd.get_dummies(data["environment"], prefix="environment", prefix_sep="", drop_first=True, dtype=float)
    x.insert(0, "(Intercept)", 1.0)
    groups = {"genotype": data["genotype"], "genotype:environment": data["genotype"] + data["environment"]}
    return gibbs(data["y"].to_numpy(), x, groups, prior, 300, seed)


def against_r() -> dict[str, gx.Crosscheck]:
    """Compare the sampler, a short run and each fault with a long run of R's MCMCglmm that ships with gxebridge."""
    reference = gx.examples.reference("oats_mixed")
    checks = {"the sampler": gx.testing.assert_agrees(on_oats(reference, 10_000), reference)}
    checks["40 draws"] = gx.crosscheck(on_oats(reference, 40), reference)
    return checks | {fault: gx.crosscheck(on_oats(reference, 4000, fault), reference) for fault in FAULTS}


if __name__ == "__main__":
    for case, check in against_r().items():
        print(f"{case}: {check.verdict}", *check.hints, sep="\n    ")
    if "--calibrate" in sys.argv:  # about a minute
        print(gx.calibrate(on_simulated, "mixed", seed=1))
