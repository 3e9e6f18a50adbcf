"""Gaussian animal models with large pedigrees, on one core: python benchmarks/pedigree.py [CASE ...]

The populations are simulated. The figure is the smallest ESS (coda's, over variances and fixed effects) per CPU second
of the whole call.
"""

import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import cpu_seconds
from mixed import CHAINS, smallest_ess

import gxebridge as gx

_VAGUE = {"V": 1, "nu": 0.002}


def population(size: int, generations: int, sires: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The pedigree, and three breeding values of each animal. Mating is at random within a generation."""
    cohort = size // generations
    parents, values = np.full((size, 2), -1), rng.normal(size=(size, 3))
    for first in range(cohort, size, cohort):
        young = slice(first, first + cohort)
        parents[young, 0] = first - 1 - rng.integers(cohort // 2, size=cohort)
        parents[young, 1] = first - cohort + rng.integers(sires, size=cohort)
        values[young] = values[parents[young]].mean(axis=1) + np.sqrt(0.5) * values[young]
    names = np.array([*(f"a{number}" for number in range(size)), None])
    return pd.DataFrame({"animal": names[:-1], "dam": names[parents[:, 0]], "sire": names[parents[:, 1]]}), values


def _animal_model(size: int, generations: int, sires: int, herds: int = 20) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    pedigree, values = population(size, generations, sires, rng)
    data = pedigree.assign(
        herd=rng.integers(herds, size=size).astype(str),
        sex=rng.choice(["f", "m"], size),
        y=10 + 0.6 * values[:, 0] + rng.normal(0, 0.8, size),
    )
    model = {"fixed": "y ~ herd + sex", "random": "~animal", "prior": {"R": _VAGUE, "G": [_VAGUE]}}
    return model | {"data": data.dropna(subset="dam"), "pedigree": pedigree}


def _random_regression() -> dict[str, Any]:
    """Six test days of each of the youngest 600 animals."""
    rng = np.random.default_rng(0)
    pedigree, values = population(1500, 5, 20, rng)
    animal = np.repeat(np.arange(900, 1500), 6)
    x = np.tile(np.linspace(-1, 1, 6), 600) + rng.uniform(-0.1, 0.1, len(animal))
    legendre = np.column_stack([np.ones(len(x)), x, 1.5 * x**2 - 0.5])
    curves = (values + rng.normal(size=values.shape)) * [1, 0.5, 0.3]
    data = pedigree.iloc[animal].assign(
        pe=animal.astype(str),
        herd=rng.integers(20, size=1500).astype(str)[animal],
        x=x,
        x2=legendre[:, 2],
        y=20 + (curves[animal] * legendre).sum(axis=1) + rng.normal(size=len(x)),
    )
    return {
        "fixed": "y ~ x + x2 + herd",
        "random": "~us(1 + x + x2):animal + us(1 + x + x2):pe",
        "prior": {"R": _VAGUE, "G": [{"V": 0.2 * np.eye(3), "nu": 4}] * 2},
        "data": data.reset_index(drop=True),
        "pedigree": pedigree,
    }


def _fit(model: dict[str, Any], draws: int = 1000) -> Callable[[], float]:
    run = {"chains": CHAINS, "nitt": draws // CHAINS, "burnin": 0, "thin": 1, "seed": 1, "backend": "pymc"}
    return lambda: smallest_ess(gx.MCMCglmm(**model, **run).draws)


def _recommend(size: int) -> Callable[[], float]:
    """A progeny trial with one plot of each animal, and no favoured sires. The ESS is bulk ESS, of every value too."""
    rng = np.random.default_rng(0)
    pedigree, values = population(size, 10, size // 20, rng)
    plots = pd.DataFrame({"gen": pedigree["animal"], "env": "field", "rep": rng.integers(20, size=size).astype(str)})
    plots["y"] = 10 + 0.6 * values[:, 0] + rng.normal(0, 0.8, size)
    trial = gx.Trial(plots, genotype="gen", environment="env", block="rep")

    def ess() -> float:
        result = gx.recommend(trial, "y", pedigree=pedigree, sampling=gx.Sampling(ess=1000), seed=1, backend="pymc")
        return min(result.tables[name]["ess"].min() for name in ("decisions", "variances"))

    return ess


CASES: dict[str, Callable[[], Callable[[], float]]] = {
    "10,000 animals": lambda: _fit(_animal_model(10_000, 8, 50)),
    "30,000 animals": lambda: _fit(_animal_model(30_000, 10, 100)),
    "4,000 animals in 500 herds": lambda: _fit(_animal_model(4000, 5, 40, herds=500)),
    "random regression": lambda: _fit(_random_regression()),
    "`recommend`, 10,000 mated at random": lambda: _recommend(10_000),
}


def main(names: list[str]) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    print("| Model | CPU s | ESS | ESS per CPU s |\n|---|---|---|---|")
    for name in names:
        ess, seconds = cpu_seconds(CASES[name]())
        print(f"| {name} | {seconds:.1f} | {ess:,.0f} | {ess / seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
