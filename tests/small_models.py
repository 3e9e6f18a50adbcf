"""Small simulated trials, with MCMCglmm's arguments for models that suit different samplers."""

import numpy as np
import pandas as pd

RESIDUAL = {"V": 1, "nu": 0.002}


def expanded(variance, size=1):
    return {"V": np.eye(size), "nu": size, "alpha.mu": np.zeros(size), "alpha.V": variance * np.eye(size)}


def wishart(size):
    return {"V": np.eye(size), "nu": size + 1}


def simulated(genotypes=10, sites=4, blocks=2, seed=0):
    rng = np.random.default_rng(seed)
    g, e, b = np.indices((genotypes, sites, blocks)).reshape(3, -1)
    y = e + rng.normal(size=genotypes)[g] + rng.normal(0, 0.7, (genotypes, sites))[g, e] + rng.normal(size=len(g))
    table = {"gen": [f"G{i}" for i in g], "site": [f"S{i}" for i in e], "rep": b + 1, "x": rng.normal(size=len(g))}
    return pd.DataFrame(table | {"y": y, "z": y + rng.normal(size=len(g))})


PLOTS = simulated()
SCALARS = {
    "fixed": "y ~ site",
    "random": "~gen + site:rep + gen:site",
    "data": PLOTS,
    "prior": {"R": wishart(1), "G": [expanded(4), expanded(4), wishart(1)]},
}
MIDSIZE = SCALARS | {"data": simulated(genotypes=60, sites=8)}  # on a small trial the sieve's cubic may not fit
TWO_TRAITS = {"fixed": "cbind(y, z) ~ trait:site - 1", "random": "~us(trait):gen", "rcov": "~us(trait):units"}
TWO_TRAITS |= {"data": PLOTS, "prior": {"R": wishart(2), "G": [expanded(4, 2)]}}
THREE_TRAITS = TWO_TRAITS | {"fixed": "cbind(y, z, x) ~ trait * site", "prior": {"R": wishart(3), "G": [wishart(3)]}}
