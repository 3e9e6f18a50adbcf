"""MCMCglmm's rarer structures, priors and families, on small simulated trials. The form is that of `mixed_cases.py`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from mixed_cases import Case
from scipy import special

Arguments = dict[str, Any]
_WEAK = {"V": 1, "nu": 1}
_HELD = {"V": 1, "fix": 1}
_EXPANDED = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": 1}


def _wishart(size: int, **more: Any) -> Arguments:
    return {"V": 0.5 * np.eye(size), "nu": size + 1} | more


def _trial() -> pd.DataFrame:
    """30 genotypes with 8 plots each, and a response of every kind."""
    rng = np.random.default_rng(1)
    gen = np.repeat(np.arange(30), 8)
    x = rng.normal(size=len(gen))
    first, second = (0.7 * rng.normal(size=(30, 2))[gen] + rng.normal(size=(len(gen), 2))).T
    y, y2 = 0.5 * x + first, 0.6 * first + second
    data = pd.DataFrame({"gen": [f"G{number}" for number in gen], "x": x, "y": y, "y2": y2})
    counts = rng.poisson(np.exp(1.5 + 0.5 * y))
    is_extra_zero = rng.random(len(gen)) < special.expit(-0.7 + 0.7 * second)
    chances = special.softmax(np.column_stack([y, second, np.zeros(len(gen))]), axis=1)
    data[["early", "mid", "late"]] = rng.multinomial(8, chances)
    diseased = rng.binomial(12, special.expit(0.7 * y)) * ~is_extra_zero
    time = rng.exponential(np.exp(-0.8 * y))
    return data.assign(
        pods=counts * ~is_extra_zero,
        tillers=np.where(counts > 0, counts, np.nan),
        colour=np.array(["red", "tan", "black"])[rng.multinomial(1, chances).argmax(axis=1)],
        diseased=diseased,
        sound=12 - diseased,
        lodged=(y + 2 * x > 0).astype(int),
        lower=np.where(y < -1, -np.inf, np.where(y > 1, np.floor(y), y)),
        upper=np.where(y < -1, -1, np.where(y > 1, np.ceil(y), y)),
        time=time,
        seen_until=np.minimum(time, 2),
        seen_by=np.where(time > 2, np.inf, time),
        at_least=np.minimum(counts, 10),
        at_most=np.where(counts >= 10, np.inf, counts),
        tries=rng.geometric(special.expit(0.8 * y - 1)) - 1,
    )


def _of_trial(
    fixed: str, family: str, residual: Arguments = _WEAK, genetic: Arguments = _EXPANDED, **more: Any
) -> Arguments:
    prior = {"R": residual, "G": [genetic]}
    return {"fixed": fixed, "random": "~gen", "family": family, "data": _trial(), "prior": prior} | more


def _with_zeros(response: str, family: str) -> Arguments:
    fixed = f"{response} ~ trait - 1 + at.level(trait, 1):x"
    model = _of_trial(fixed, family, {"V": np.eye(2), "nu": 1, "fix": 2})
    return model | {"random": "~idh(at.level(trait, 1)):gen", "rcov": "~idh(trait):units"}


def _two_traits(fixed: str, family: str, residual: Arguments, genetic: Arguments) -> Arguments:
    return _of_trial(fixed, family, residual, genetic, random="~us(trait):gen", rcov="~us(trait):units")


def _expanded(**more: Any) -> Arguments:
    genetic = _wishart(2) | {"alpha.mu": np.zeros(2), "alpha.V": np.eye(2)} | more
    return _two_traits("cbind(y, y2) ~ trait - 1", "gaussian", _wishart(2), genetic)


def _expanded_with_full_v() -> Arguments:
    """On groups that hardly differ. With a clear variance, R needs thousands of sweeps to change the sign of an α."""
    return _expanded(V=_CLOSE, nu=6) | {"data": _trial().assign(gen=(np.arange(240) % 30).astype(str))}


def _diallel(random: str) -> Arguments:
    """All crosses among 12 parents, twice."""
    rng = np.random.default_rng(2)
    mother, father = np.repeat(np.triu_indices(12, 1), 2, axis=1)
    ability = rng.normal(size=12)
    y = ability[mother] + ability[father] + rng.normal(size=len(mother))
    parents = {"mother": mother, "father": father}
    data = pd.DataFrame({name: [f"P{number}" for number in own] for name, own in parents.items()}).assign(y=y)
    return {"fixed": "y ~ 1", "random": random, "data": data, "prior": {"R": _WEAK, "G": [_WEAK]}}


def _maternal() -> Arguments:
    """Three generations of 100 after 40 founders, with 20 dams and 20 sires in each."""
    rng = np.random.default_rng(3)
    dams, sires = [-1] * 40, [-1] * 40
    for first in (0, 40, 140):
        dams += list(first + rng.integers(20, size=100))
        sires += list(first + 20 + rng.integers(20, size=100))
    effects = rng.normal(size=(len(dams), 2)) @ np.linalg.cholesky([[1, -0.3], [-0.3, 0.6]]).T
    for animal in range(40, len(dams)):
        effects[animal] = (effects[dams[animal]] + effects[sires[animal]]) / 2 + effects[animal] / np.sqrt(2)
    names = np.array([*(f"A{number}" for number in range(len(dams))), None])
    pedigree = pd.DataFrame({"animal": names[:-1], "dam": names[dams], "sire": names[sires]})
    data = pedigree.assign(y=effects[:, 0] + effects[dams, 1] + rng.normal(size=len(dams)))[40:]
    prior = {"R": _WEAK, "G": [_wishart(2)]}
    return {"fixed": "y ~ 1", "random": "~str(animal + dam)", "data": data, "pedigree": pedigree, "prior": prior}


def _harvests(structure: str, genetic: Arguments) -> Arguments:
    """Two plots of each of 40 clones, at four harvests."""
    rng = np.random.default_rng(4)
    values = np.cumsum(0.7 * rng.normal(size=(40, 4)), axis=1)
    clone, harvest = np.repeat(np.indices(values.shape).reshape(2, -1), 2, axis=1)
    data = pd.DataFrame({"clone": clone.astype(str), "harvest": harvest.astype(str)})
    data["y"] = values[clone, harvest] + 0.7 * rng.normal(size=len(data))
    prior = {"R": _WEAK, "G": [genetic]}
    return {"fixed": "y ~ harvest", "random": f"~{structure}(harvest):clone", "data": data, "prior": prior}


def _once_and_repeated() -> Arguments:
    """Each of 80 trees has one height and three yields."""
    rng = np.random.default_rng(5)
    trees = rng.normal(size=(80, 2)) @ np.linalg.cholesky([[1, 0.5], [0.5, 1]]).T
    y = np.r_[trees[:, 0], np.tile(trees[:, 1], 3) + rng.normal(size=240)]
    data = pd.DataFrame(
        {"tree": np.tile(np.arange(80), 4).astype(str), "kind": ["height"] * 80 + ["yield"] * 240, "y": y}
    )
    return {
        "fixed": "y ~ kind",
        "random": "~us(at.level(kind, 2)):tree",
        "rcov": "~us(at.level(kind, 1)):tree + us(at.level(kind, 2)):units",
        "data": data,
        "prior": {"R": {"R1": _wishart(2, covu=True), "R2": _WEAK}},
    }


_FLAT = {"V": 1e-16, "nu": -2}, {"V": 1e-16, "nu": -1}
_CLOSE = np.array([[1, 0.8], [0.8, 1]])
_BASELINE = {"V": (np.eye(2) + 1) / 3, "fix": 1}
_SLOPES = {"V": 0.5, "nu": 2, "beta.mu": [0.5, 0], "beta.V": np.eye(2)}
CASES = {
    "direct and maternal effects": Case(_maternal, sweeps=40_000),
    "diallel": Case(partial(_diallel, "~mm(mother + father)")),
    "diallel by mult.memb": Case(partial(_diallel, "~idv(mult.memb(~mother + father))")),
    "latent values kept": Case(lambda: _of_trial("tillers ~ x", "poisson", pl=True), sweeps=20_000, draws=4000),
    "flat priors": Case(lambda: _of_trial("y ~ x", "gaussian", *_FLAT)),
    "expanded, full V": Case(_expanded_with_full_v, sweeps=20_000),
    "expanded, full alpha.V": Case(
        lambda: _expanded(**{"alpha.V": 0.3 * _CLOSE, "alpha.mu": [0.5, 0.5]}), sweeps=20_000
    ),
    "expanded, with fix": Case(lambda: _expanded(fix=2), sweeps=20_000),
    "threshold, truncated": Case(lambda: _of_trial("lodged ~ x", "threshold", _HELD, trunc=True), sweeps=40_000),
    "zipoisson": Case(partial(_with_zeros, "pods", "zipoisson"), sweeps=40_000),
    "hupoisson": Case(partial(_with_zeros, "pods", "hupoisson"), sweeps=40_000),
    "zapoisson": Case(partial(_with_zeros, "pods", "zapoisson"), sweeps=40_000),
    "zibinomial": Case(partial(_with_zeros, "cbind(diseased, sound)", "zibinomial"), sweeps=40_000),
    "ztpoisson": Case(lambda: _of_trial("tillers ~ x", "ztpoisson"), sweeps=30_000),
    "categorical, three levels": Case(
        lambda: _two_traits("colour ~ trait - 1 + trait:x", "categorical", _BASELINE, _wishart(2)), sweeps=60_000
    ),
    "multinomial3": Case(
        lambda: _two_traits("cbind(early, mid, late) ~ trait - 1", "multinomial3", _wishart(2), _wishart(2)),
        sweeps=30_000,
    ),
    "cengaussian": Case(lambda: _of_trial("cbind(lower, upper) ~ x", "cengaussian"), sweeps=20_000),
    "cenpoisson": Case(lambda: _of_trial("cbind(at_least, at_most) ~ x", "cenpoisson"), sweeps=30_000),
    "cenexponential": Case(lambda: _of_trial("cbind(seen_until, seen_by) ~ x", "cenexponential"), sweeps=50_000),
    "exponential": Case(lambda: _of_trial("time ~ x", "exponential"), sweeps=50_000),
    "geometric": Case(lambda: _of_trial("tries ~ x", "geometric"), sweeps=50_000),
    "ante1": Case(lambda: _harvests("ante1", _wishart(4, nu=2)), sweeps=20_000),
    "antec2v": Case(partial(_harvests, "antec2v", _SLOPES), sweeps=20_000),
    "covu": Case(_once_and_repeated, sweeps=20_000),
}
