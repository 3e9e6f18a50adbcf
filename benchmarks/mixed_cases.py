"""The mixed models of the benchmark, as arguments of MCMCglmm."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import DATA

import gxebridge as gx

GRYPHONS = Path(os.environ.get("GXEBRIDGE_GRYPHONS", DATA / "gryphons"))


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


def _six_traits(*, missing: bool = False, expanded: bool = False, pedigree: bool = False) -> dict[str, Any]:
    data = _maize_traits()
    traits = ["PH", "EL", "ED", "CW", "KW", "NR"]
    wishart = {"V": 0.2 * np.eye(6), "nu": 7}
    model = {
        "fixed": f"cbind({', '.join(traits)}) ~ 0 + trait:env",
        "random": "~us(trait):gen",
        "rcov": "~us(trait):units",
        "data": data,
        "prior": {"R": wishart, "G": [_expanded(np.ones(6)) if expanded else wishart]},
    }
    if missing:
        data[traits] = data[traits].mask(np.random.default_rng(0).random((len(data), 6)) < 0.1)
    if pedigree:  # simulated: the hybrids are crosses among six parents
        hybrids, crosses = sorted(set(data["gen"])), combinations("ABCDEF", 2)
        rows = [(hybrid, *parents) for hybrid, parents in zip(hybrids, crosses, strict=False)]
        model |= {
            "random": "~us(trait):animal",
            "data": data.assign(animal=data["gen"]),
            "pedigree": pd.DataFrame(rows),
        }
    return model


def _maize_traits() -> pd.DataFrame:
    data = pd.read_csv(DATA / "maize_olivoto_metan_traits.csv", dtype={"rep": str})
    values = data.select_dtypes("number")
    return data.assign(**(values - values.mean()) / values.std())


def _populations() -> dict[str, Any]:
    """Simulated: five traits of 4 plants in each of 40 lines from each of 4 populations."""
    rng = np.random.default_rng(0)
    line = np.repeat(np.arange(160), 4)
    root = np.linalg.cholesky(0.6 * np.eye(5) + 0.4)
    values = (0.7 * rng.normal(size=(160, 5))[line] + rng.normal(size=(len(line), 5))) @ root.T
    data = pd.DataFrame(values, columns=list("abcde")).assign(line=line.astype(str), pop=(line // 40).astype(str))
    each = [f"us(at.level(pop, {number}):trait)" for number in range(1, 5)]
    wisharts = [{"V": 0.3 * np.eye(5), "nu": 6}] * 4
    return {
        "fixed": "cbind(a, b, c, d, e) ~ 0 + trait:pop",
        "random": "~" + " + ".join(f"{term}:line" for term in each),
        "rcov": "~" + " + ".join(f"{term}:units" for term in each),
        "data": data,
        "prior": {"R": wisharts, "G": wisharts},
    }


def _latent(name: str, fixed: str, random: str, family: str, within_block: str = "gen") -> dict[str, Any]:
    data = pd.read_csv(DATA / f"{name}.csv")
    data["plot"] = data["block"] + data[within_block]
    if "plants" in data:
        data["sound"] = data["plants"] - data["damaged"]
    residual = {"V": 1, "fix": 1} if family == "threshold" else {"V": 1, "nu": 1}
    prior = {"R": residual, "G": [_expanded(np.array([25.0]))] * 2}
    return {"fixed": fixed, "random": random, "family": family, "data": data, "prior": prior}


def _herd() -> dict[str, Any]:
    """Simulated: five generations of 300 animals, with 20 sires in each. The founders have no records."""
    rng = np.random.default_rng(1500)
    dams, sires = np.full((2, 1500), -1)
    values = rng.normal(size=(1500, 2))
    for first in range(300, 1500, 300):
        young = slice(first, first + 300)
        sires[young], dams[young] = first - 300 + rng.integers(20, size=300), first - 150 + rng.integers(150, size=300)
        values[young] = (values[sires[young]] + values[dams[young]]) / 2 + values[young] / np.sqrt(2)
    names = np.array([*(f"A{number}" for number in range(1500)), None])
    pedigree = pd.DataFrame({"animal": names[:-1], "dam": names[dams], "sire": names[sires]})
    data = pedigree.assign(
        sex=rng.choice(["f", "m"], 1500),
        weight=5 + values @ [0.3, 0.5] + rng.normal(0, 0.8, 1500),
        alive=(0.7 * values[:, 0] + rng.normal(size=1500) > 0.3).astype(int),
    )
    return {"data": data[300:], "pedigree": pedigree}


def _survival() -> dict[str, Any]:
    prior = {"R": {"V": 1, "fix": 1}, "G": [{"V": 1, "nu": 1000, "alpha.mu": 0, "alpha.V": 1}]}
    return _herd() | {"fixed": "alive ~ sex", "random": "~animal", "family": "threshold", "prior": prior}


def _weight_and_survival() -> dict[str, Any]:
    return _herd() | {
        "fixed": "cbind(weight, alive) ~ trait - 1",
        "random": "~us(trait):animal",
        "rcov": "~us(trait):units",
        "family": ["gaussian", "threshold"],
        "prior": {"R": {"V": np.eye(2), "nu": 2, "fix": 2}, "G": [_expanded(np.ones(2))]},
    }


def _gryphons() -> dict[str, Any]:
    """The simulated gryphons of Wilson et al. (2010), J Anim Ecol 79:13, and a model of Julien Martin's tutorial.

    Copy gryphon.csv and gryphonped.csv to the folder GRYPHONS, from data/ on the branch archived_last of
    https://github.com/JulienGAMartin/wam_tuto (CC BY 4.0).
    """
    data = pd.read_csv(GRYPHONS / "gryphon.csv", dtype=dict.fromkeys(("animal", "mother", "byear", "sex"), str))
    each = [f"us(at.level(sex, {number}):trait)" for number in (1, 2)]
    wishart = {"V": np.eye(2), "nu": 1.002}
    return {
        "fixed": "cbind(bwt, tarsus) ~ trait - 1 + trait:sex",
        "random": "~" + " + ".join(f"{term}:{group}" for group in ("animal", "byear", "mother") for term in each),
        "rcov": "~" + " + ".join(f"{term}:units" for term in each),
        "data": data.dropna(subset=["bwt", "tarsus"]).sort_values("sex", kind="stable"),
        "pedigree": pd.read_csv(GRYPHONS / "gryphonped.csv", dtype=str),
        "prior": {"R": [wishart] * 2, "G": [wishart] * 6},
    }


@dataclass(frozen=True)
class Case:
    """`sweeps` are R's: here, enough for an ESS of a few hundred. `draws` are PyMC's, in all chains together."""

    model: Callable[[], dict[str, Any]]
    sweeps: int = 13_000
    draws: int = 10_000


_NITROGEN = "~gen + env:nitrogen:rep + gen:nitrogen + gen:env + gen:env:nitrogen"
_FLY = ("wheat_gotway1997_fly", "cbind(damaged, sound) ~ 1", "~gen + block", "multinomial2")
_WORMS = ("beet_beall1940_worms", "worms ~ trt", "~block + plot", "poisson", "trt")
_SCORES = ("strawberry_jansen1990_scores", "score ~ block", "~gen + plot", "threshold")
CASES = {
    "maize_dasilva2015": Case(lambda: _trial("maize_dasilva2015"), sweeps=5000),
    "soy_zobel1988": Case(lambda: _trial("soy_zobel1988", random="~gen + gen:env"), sweeps=20_000),
    "wheat_briwecs_gxnxe": Case(lambda: _trial("wheat_briwecs_gxnxe", "env * nitrogen", _NITROGEN), sweeps=8000),
    "maize_barrero2013_large": Case(lambda: _trial("maize_barrero2013_large"), sweeps=1500, draws=4000),
    "per-site residuals": Case(lambda: _trial("wheat_buntaran2020_zones", by_site=True), sweeps=9000),
    "improper priors": Case(lambda: _trial("maize_dasilva2015") | {"prior": None}, sweeps=7000),
    "two traits": Case(_two_traits, sweeps=9000),
    "animal model": Case(_animal, sweeps=20_000),
    "six traits": Case(_six_traits, sweeps=4000),
    "six traits, 10% missing": Case(lambda: _six_traits(missing=True), sweeps=4000),
    "six traits, expanded": Case(lambda: _six_traits(expanded=True), sweeps=7000),
    "six traits, pedigree": Case(lambda: _six_traits(pedigree=True), sweeps=4000),
    "five traits in four populations": Case(_populations, sweeps=5000),
    "gryphons, two traits by sex": Case(_gryphons, sweeps=25_000, draws=1000),  # R reaches only tens
    "threshold animal model": Case(_survival, sweeps=20_000, draws=4000),
    "Gaussian + threshold animal model": Case(_weight_and_survival, sweeps=16_000, draws=1000),
    "wheat_gotway1997_fly": Case(lambda: _latent(*_FLY), sweeps=30_000),
    "beet_beall1940_worms": Case(lambda: _latent(*_WORMS), sweeps=50_000, draws=4000),
    "strawberry_jansen1990_scores": Case(lambda: _latent(*_SCORES), sweeps=15_000),
}
