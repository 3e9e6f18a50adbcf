"""The mixed models of the benchmark, as arguments of MCMCglmm."""

from typing import Any

import numpy as np
import pandas as pd
from common import DATA

import gxebridge as gx


def _expanded(variances: np.ndarray) -> dict[str, Any]:
    """Half-Cauchy(sd(y)) on the SD of one trait; for several, the same with a uniform correlation."""
    k = len(variances)
    return {"V": np.eye(k), "nu": k, "alpha.mu": np.zeros(k), "alpha.V": np.diag(variances)}


def _model(
    data: pd.DataFrame, traits: list[str], fixed: str, random: str, rcov: str = "~units", sites: int = 1
) -> dict[str, Any]:
    variances = data[traits].var().to_numpy()
    residual = {"V": np.diag(np.tile(variances, sites)), "nu": len(traits) - 0.998}
    prior = {"R": residual, "G": [_expanded(variances)] * len(random.split("+"))}
    return {"fixed": fixed, "random": random, "rcov": rcov, "data": data, "prior": prior}


def _trial(
    name: str, fixed: str = "env", random: str = "~gen + env:rep + gen:env", *, by_site: bool = False
) -> dict[str, Any]:
    data = pd.read_csv(DATA / f"{name}.csv", dtype=dict.fromkeys(("env", "rep", "gen", "subblock"), str))
    residual = ("~idh(env):units", data["env"].nunique()) if by_site else ("~units", 1)
    return _model(data, ["yield"], f"yield ~ {fixed}", random, *residual)


def _two_traits() -> dict[str, Any]:
    random = "~us(trait):dam + us(trait):fosternest"
    fixed = "cbind(tarsus, back) ~ trait - 1 + trait:sex"
    return _model(gx.r_data("BTdata", "MCMCglmm"), ["tarsus", "back"], fixed, random, "~us(trait):units")


def _animal() -> dict[str, Any]:
    model = _model(gx.r_data("BTdata", "MCMCglmm"), ["tarsus"], "tarsus ~ sex", "~animal + fosternest")
    return model | {"pedigree": gx.r_data("BTped", "MCMCglmm")}


CASES = {
    "maize_dasilva2015": lambda: _trial("maize_dasilva2015"),
    "soy_zobel1988": lambda: _trial("soy_zobel1988", random="~gen + gen:env"),
    "wheat_briwecs_gxnxe": lambda: _trial(
        "wheat_briwecs_gxnxe", "env * nitrogen", "~gen + env:nitrogen:rep + gen:nitrogen + gen:env + gen:env:nitrogen"
    ),
    # R needs minutes for even this shorter chain.
    "maize_barrero2013_large": lambda: _trial("maize_barrero2013_large") | {"nitt": 2600, "burnin": 600},
    "per-site residuals": lambda: _trial("wheat_buntaran2020_zones", by_site=True),
    "two traits": _two_traits,
    "animal model": _animal,
}
