"""Simulated trials in the three papers' designs. None of the papers gives its data, and no value here is theirs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gxebridge.errors import check_count
from gxebridge.models.stability import predictors
from gxebridge.trials.trial import Trial


class Simulation(NamedTuple):
    """A simulated trial, and tables of the true values behind it.

    Attributes
    ----------
    trial
        The simulated plots.
    truth
        The tables, by name.

    Examples
    --------
    >>> trial, truth = gx.examples.simulate_coffee()
    >>> list(truth)
    ['genotypes', 'parameters']
    """

    trial: Trial
    truth: dict[str, pd.DataFrame]


def _names(prefix: str, count: int, what: str, least: int = 2) -> list[str]:
    count = check_count(what, count, least)
    return [f"{prefix}{i + 1:0{len(str(count))}d}" for i in range(count)]


def _layout(**levels: list[str]) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """A row for every combination, and each factor's codes."""
    table = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
    return table, list(np.indices([len(names) for names in levels.values()]).reshape(len(levels), -1))


def simulate_bisegmented(*, genotypes: int = 43, environments: int = 4, blocks: int = 3, seed: int = 0) -> Simulation:
    """Coffee clones over harvests, with `yield` near 100 bags/ha, from the bisegmented model.

    The truth has the tables `genotypes` (b0, b1, b2, b1+b2, sigma2_d, sigma2) and `environments` (index).

    Parameters
    ----------
    genotypes, environments, blocks
        How many of each. The defaults are the paper's.
    seed
        The same seed gives the same trial.

    Returns
    -------
    Simulation
        The pair `trial` and `truth`.

    Examples
    --------
    >>> trial, truth = gx.examples.simulate_bisegmented(genotypes=10)
    >>> len(trial.data)
    120
    """
    rng = np.random.default_rng(seed)
    clones, harvests = _names("G", genotypes, "genotypes"), _names("E", environments, "environments", 3)
    table, (e, b, g) = _layout(environment=harvests, block=_names("B", blocks, "blocks", 1), genotype=clones)
    index = np.linspace(-35, 35, len(harvests)) + rng.uniform(-10, 10, len(harvests)) / len(harvests)
    index = rng.permutation(index - index.mean())
    # The index is the genotypes' mean, so their slopes must average 1 and their bends 0.
    lines = rng.normal(0, [18, 0.3, 0.4], (len(clones), 3))
    lines += [100, 1, 0] - lines.mean(axis=0)
    deviation_variance, error_variance = rng.gamma(1.5, 20, len(clones)), 100.0
    cells = lines @ predictors(index, 2, index[index > 0].mean()).T
    cells += rng.normal(0, np.sqrt(deviation_variance)[:, None], cells.shape)
    block_effects = rng.normal(0, 3, (len(harvests), b.max() + 1))
    block_effects -= block_effects.mean(axis=1, keepdims=True)
    table["yield"] = cells[g, e] + block_effects[e, b] + rng.normal(0, np.sqrt(error_variance), len(table))
    truth = pd.DataFrame({"genotype": clones, "b0": lines[:, 0], "b1": lines[:, 1], "b2": lines[:, 2]})
    truth["b1+b2"], truth["sigma2_d"] = truth["b1"] + truth["b2"], deviation_variance
    truth["sigma2"] = deviation_variance + error_variance / blocks
    return Simulation(
        Trial(table, genotype="genotype", environment="environment", block="block"),
        {"genotypes": truth, "environments": pd.DataFrame({"environment": harvests, "index": index})},
    )


def simulate_bean(*, genotypes: int = 40, environments: int = 4, blocks: int = 4, seed: int = 0) -> Simulation:
    """Bean cultivars of several decades at high and low nitrogen, from the full interaction model.

    Besides `yield` (kg/ha) there are `release_year`, `n_supply` (kg/ha), `straw` (kg/ha), and the N contents
    `seed_n` and `straw_n` (%). The truth about yield has the tables `variances`, `slopes` (kg/ha a year) and
    `genotypes` (the value under each treatment). The genotype variances are about the trend with release year.

    Parameters
    ----------
    genotypes, environments, blocks
        How many of each. The defaults are the paper's.
    seed
        The same seed gives the same trial.

    Returns
    -------
    Simulation
        The pair `trial` and `truth`.

    Examples
    --------
    >>> trial, truth = gx.examples.simulate_bean(genotypes=10, environments=2, blocks=2)
    >>> len(trial.data)
    80
    """
    rng = np.random.default_rng(seed)
    cultivars, sites = _names("G", genotypes, "genotypes", 3), _names("E", environments, "environments", 1)
    table, (e, n, b, g) = _layout(
        environment=sites,
        nitrogen=["high", "low"],
        block=_names("B", blocks, "blocks", 1),
        genotype=cultivars,
    )
    year, slopes = np.linspace(1970, 2017, len(cultivars)).round(), np.array([14.0, 10.0])
    terms = {
        "genotype": (170, [g]),
        "genotype:treatment": (70, [g, n]),
        "genotype:environment": (160, [g, e]),
        "genotype:environment:treatment": (110, [g, e, n]),
        "block": (90, [e, n, b]),
        "residual": (250, [np.arange(len(table))]),
    }
    effects = {name: rng.normal(0, sd, [c.max() + 1 for c in codes]) for name, (sd, codes) in terms.items()}
    values = np.array([2500, 2100]) + np.outer(year - year.mean(), slopes)
    site = rng.normal(0, 250, (len(sites), 1)) + rng.normal(0, 60, (len(sites), 2))
    noise = sum(effects[name][tuple(codes)] for name, (_, codes) in terms.items())
    table["release_year"], table["n_supply"] = year[g].astype(int), np.array([92.0, 52.0])[n]
    table["yield"] = values[g, n] + (site - site.mean(axis=0))[e, n] + noise
    for name, (high, low), spread in (
        ("straw", (2100, 1850), 0.1),
        ("seed_n", (3.6, 3.3), 0.04),
        ("straw_n", (1.1, 0.9), 0.08),
    ):
        relative = rng.normal(0, spread, len(cultivars))[g] + rng.normal(0, spread, len(table))
        table[name] = np.array([high, low])[n] * np.exp(relative)
    values = values + effects["genotype"][:, None] + effects["genotype:treatment"]
    return Simulation(
        Trial(table, genotype="genotype", environment="environment", block="block", treatment="nitrogen"),
        {
            "variances": pd.DataFrame({"component": list(terms), "variance": [sd**2.0 for sd, _ in terms.values()]}),
            "slopes": pd.DataFrame({"treatment": ["high", "low"], "slope": slopes}),
            "genotypes": _layout(genotype=cultivars, treatment=["high", "low"])[0].assign(value=values.ravel()),
        },
    )


# Mean; SDs of genotype, plot and error; loadings of the genetic values on two factors.
_COFFEE_TRAITS = {
    "productivity": (38, 6.0, 3.0, 8.0, 0.8, 0.2),
    "vigour": (7, 0.6, 0.3, 0.6, 0.8, 0.0),
    "stem_diameter": (5, 0.35, 0.25, 0.3, 0.7, 0.0),
    "branches": (55, 4.0, 3.0, 4.5, 0.6, -0.2),
    "high_screen": (60, 7.0, 2.0, 6.0, 0.0, 0.8),
    "litres_per_bag": (480, 25.0, 10.0, 35.0, 0.0, -0.7),
    "cercospora": (120, 14.0, 6.0, 18.0, -0.4, -0.4),
}


def simulate_coffee(*, progenies: int = 28, harvests: int = 2, blocks: int = 3, seed: int = 0) -> Simulation:
    """Coffee progenies and two checks (`Check1`, `Check2`), from the repeatability model.

    Seven correlated traits are measured on the same plots at each harvest; lower is better for
    `litres_per_bag` and `cercospora`. The truth has the tables `genotypes` and `parameters`.

    Parameters
    ----------
    progenies, harvests, blocks
        How many of each. The defaults are the paper's.
    seed
        The same seed gives the same trial.

    Returns
    -------
    Simulation
        The pair `trial` and `truth`.

    Examples
    --------
    >>> trial, truth = gx.examples.simulate_coffee(progenies=8)
    >>> len(trial.data)
    60
    """
    rng = np.random.default_rng(seed)
    entries = [*_names("P", progenies, "progenies"), "Check1", "Check2"]
    table, (h, b, g) = _layout(
        harvest=_names("H", harvests, "harvests", 1), block=_names("B", blocks, "blocks"), genotype=entries
    )
    factors, values, rows = rng.normal(size=(len(entries), 2)), pd.DataFrame({"genotype": entries}), []
    for trait, (mean, genetic, plot, error, *loadings) in _COFFEE_TRAITS.items():
        own = rng.normal(0, np.sqrt(1 - np.square(loadings).sum()), len(entries))
        values[trait] = mean + genetic * (factors @ loadings + own)
        fixed = rng.normal(0, error / 2, (h.max() + 1, b.max() + 1))
        plots = rng.normal(0, plot, (len(entries), b.max() + 1))
        noise = (fixed - fixed.mean())[h, b] + plots[g, b] + rng.normal(0, error, len(table))
        table[trait] = values[trait].to_numpy()[g] + noise
        h2 = genetic**2 / (genetic**2 + plot**2 / blocks + error**2 / (blocks * harvests))
        rows.append((trait, float(mean), genetic**2, plot**2, error**2, h2))
    parameters = pd.DataFrame(rows, columns=["trait", "mean", "var_genotype", "var_plot", "var_residual", "h2"])
    trial = Trial(table, genotype="genotype", environment="harvest", block="block")
    return Simulation(trial, {"genotypes": values, "parameters": parameters})
