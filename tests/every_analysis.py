"""One tiny simulated trial that every analysis can take, and each analysis's result on it."""

import functools
import itertools
import warnings

import numpy as np
import pandas as pd

import gxebridge as gx

ROLES = {"genotype": "gen", "environment": "env", "block": "rep", "treatment": "nitrogen"}
# Each analysis's traits and options.
ANALYSES = {
    "anova": (["yield"], {}),
    "bisegmented": (["yield"], {}),
    "interactions": (["yield"], {}),
    "progress": (["yield"], {}),
    "ammi": (["yield"], {"axes": 1}),
    "correlations": (["yield", "height"], {}),
    "pca": (["yield", "height"], {}),
    "blup": (["yield"], {"model": "sites"}),
    "select": (["yield", "height"], {"model": "sites"}),
    "recommend": (["yield"], {"residual": "pooled"}),
}


def simulated():
    """8 genotypes × 3 sites × 2 nitrogen levels × 2 blocks, with one lost plot. Both traits are whole numbers."""
    rng = np.random.default_rng(6)
    g, e, n, b = np.array(list(itertools.product(range(8), range(3), range(2), range(2)))).T

    def trait():
        effects = rng.normal(0, 40, 8)[g] + rng.normal(0, 15, (8, 3))[g, e] + rng.normal(0, 10, (3, 2, 2))[e, n, b]
        return np.round(500 + 60 * e + 90 * n + effects + rng.normal(0, 15, len(g)))

    labels = {"gen": [f"G{i}" for i in g], "env": [f"E{i}" for i in e], "nitrogen": [f"N{i}" for i in n], "rep": b + 1}
    data = pd.DataFrame(labels | {"release_year": 1980 + 4 * g, "yield": trait(), "height": trait()})
    data.loc[5, "yield"] = np.nan
    return data


def analyse(name, data, backend, *, traits=None, ess=100, roles=ROLES):
    own, options = ANALYSES[name]
    trial = gx.Trial(data, **roles)
    return getattr(gx, name)(trial, traits or own, **options, sampling=gx.Sampling(ess=ess), seed=1, backend=backend)


@functools.cache
def plain_result(name, backend):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The data name no year", gx.GxEWarning)
        return analyse(name, simulated(), backend)
