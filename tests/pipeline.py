"""A simulated breeding pipeline: each year a new cohort enters, better than the last, and stays for a few years."""

import numpy as np
import pandas as pd

import gxebridge as gx

VARIANCES = {"genotype": 4.0, "site": 1.5, "year": 1.0, "trial": 2.0, "error": 4.0}
GENETIC_TREND, NON_GENETIC_TREND = 0.6, -0.4


def pipeline(seed, *, cohort=8, years=6, sites="ABCD", replicates=2, stay=3, twins="", noisy=""):
    """The plots. The `twins` are sites that rank the genotypes alike, and the `noisy` have three times the noise."""
    rng = np.random.default_rng(seed)
    sd = {name: np.sqrt(variance) for name, variance in VARIANCES.items()}
    first_years = np.repeat(np.arange(years), cohort)
    count = len(first_years)
    merit = GENETIC_TREND * first_years + rng.normal(0, sd["genotype"], count)
    at_sites = {site: rng.normal(0, sd["site"] * (2 if twins else 1), count) for site in sites}
    for twin in twins:
        at_sites[twin] = at_sites[twins[0]]
    site_levels = dict(zip(sites, rng.normal(50, 3, len(sites)), strict=True))
    trials = []
    for year in range(years):
        grown = np.flatnonzero((first_years <= year) & (year < first_years + stay))
        in_the_year = rng.normal(NON_GENETIC_TREND * year, 1) + rng.normal(0, sd["year"], count)
        for site in sites:
            noise = 3 if site in noisy else 1
            cells = merit + at_sites[site] + in_the_year + rng.normal(0, noise * sd["trial"], count)
            level = site_levels[site] + rng.normal(0, 2)
            for block in range(replicates):
                y = level + rng.normal() + cells[grown] + rng.normal(0, noise * sd["error"], len(grown))
                labels = {"year": 2010 + year, "site": site, "rep": block + 1}
                trials.append(pd.DataFrame(labels | {"gen": [f"G{number:03}" for number in grown], "yield": y}))
    return pd.concat(trials, ignore_index=True)


def trial_of(plots, **roles):
    blocks = {"block": "rep"} if plots["rep"].nunique() > 1 else {}
    return gx.Trial(plots, genotype="gen", site="site", year="year", **blocks, **roles)


def realised_gain(rng, sites, years, replicates, *, entries=200, fraction=0.1):
    """Sow a new cohort in this network, keep the best means, and see how much better they truly are."""
    sd = {name: np.sqrt(variance) for name, variance in VARIANCES.items()}
    merit = rng.normal(0, sd["genotype"], (entries, 1, 1, 1))
    plots = merit + rng.normal(0, sd["error"], (entries, sites, years, replicates))
    for name, shape in {"site": (sites, 1), "year": (1, years), "trial": (sites, years)}.items():
        plots += rng.normal(0, sd[name], (entries, *shape, 1))
    kept = np.argsort(-plots.mean(axis=(1, 2, 3)))[: round(fraction * entries)]
    return merit[kept].mean() - merit.mean()
