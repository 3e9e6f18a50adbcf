"""Simulated breeding programmes, with the truth behind every figure that an analysis prints."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import gxebridge as gx


@dataclass(frozen=True)
class Scenario:
    """SDs are in the trait's units, in which the genotypes' is 2 and the environments' about 8."""

    genotypes: int = 24
    sites: int = 5
    years: int = 3
    replicates: int = 2
    zones: int = 0
    sparse: bool = False  # entries come and go, and each is at only some of the sites
    slope_sd: float = 0
    crossover: float = 0  # the SD of a genotype's gain in one of two hidden groups of sites, and its loss in the other
    erratic: float = 0  # the SD of the log of each genotype's interaction SD
    unequal_errors: float = 0  # the SD of the log of each environment's error SD
    lost: float = 0  # the share of the plots
    by_markers: float = 0  # the share of each genetic variance
    untested: int = 0


SCENARIOS = {
    "clean": Scenario(),
    "zones": Scenario(sites=6, years=2, zones=2),
    "sparse": Scenario(genotypes=40, sites=6, sparse=True),
    "unequal slopes": Scenario(genotypes=40, sites=6, sparse=True, slope_sd=0.2),
    "crossover": Scenario(genotypes=40, sites=6, sparse=True, crossover=2),
    "erratic entries": Scenario(genotypes=40, sites=6, sparse=True, erratic=0.5),
    "unequal errors, lost plots": Scenario(genotypes=40, sites=6, sparse=True, unequal_errors=0.5, lost=0.12),
    "table of means": Scenario(genotypes=40, sites=6, replicates=1, sparse=True, slope_sd=0.1),
    "markers, 4 sites": Scenario(genotypes=60, sites=4, years=1, sparse=True, by_markers=0.5, untested=20),
    "markers, 10 sites": Scenario(genotypes=45, sites=10, years=1, sparse=True, by_markers=0.5, untested=15),
}
SDS = {"genotype": 2.0, "zone": 1.0, "site": 0.8, "year": 0.8, "environment": 1.0}
_MARKERS = 30


class Programme:
    """`cells` are the true means of genotypes × environments, and `values` those of genotypes × zones."""

    def __init__(self, scenario, seed):
        self.scenario = scenario
        self._rng = rng = np.random.default_rng([seed, 23])
        self.genotypes = pd.Index([f"G{number:03}" for number in range(scenario.genotypes + scenario.untested)])
        self.checks = list(self.genotypes[:2])
        self.markers = pd.DataFrame(rng.binomial(2, 0.4, (len(self.genotypes), _MARKERS)), self.genotypes)
        site, year = np.indices((scenario.sites, scenario.years)).reshape(2, -1)
        places = pd.DataFrame({"site": [f"S{number:02}" for number in site], "year": 2020 + year})
        zone = site % max(scenario.zones, 1)
        index = rng.normal(0, 6, scenario.sites)[site] + rng.normal(0, 3, scenario.years)[year]
        index += rng.normal(0, 4, len(places))

        self._slopes = rng.normal(0, scenario.slope_sd, (len(self.genotypes), 1))
        self._swings = rng.normal(0, scenario.crossover, (len(self.genotypes), 1))
        self._steadiness = np.exp(rng.normal(0, scenario.erratic, (len(self.genotypes), 1)))
        genetic = self._genetic("genotype", 1) + bool(scenario.zones) * self._genetic("zone", zone.max() + 1)
        self.cells = genetic[:, zone] + self._interactions(site, year, index)

        grown = self._grown(site, year)
        blocks = rng.normal(0, 1, (len(places), scenario.replicates))
        errors = 1.5 * np.exp(rng.normal(0, scenario.unequal_errors, len(places)))
        genotype, place, replicate = np.nonzero(np.repeat(grown[:, :, None], scenario.replicates, axis=2))
        y = 50 + index[place] + self.cells[genotype, place] + blocks[place, replicate] + rng.normal(0, errors[place])
        y[rng.random(len(y)) < scenario.lost] = np.nan
        self.table = places.iloc[place].assign(genotype=self.genotypes[genotype], rep=replicate + 1, y=y)
        self.table = self.table.assign(zone=[f"Z{number}" for number in zone[place]]).reset_index(drop=True)

        levels = 50 + index + blocks.mean(axis=1)
        self.environments = pd.Index(places["site"] + " / " + places["year"].astype(str))
        self.cells = pd.DataFrame(self.cells + levels, self.genotypes, self.environments)
        self.error_variances = pd.Series(errors**2, self.environments)
        in_zones = genetic + pd.Series(levels).groupby(zone).mean().to_numpy()
        self.values = pd.DataFrame(in_zones, self.genotypes).add_prefix("Z").iloc[:, : scenario.zones]
        self.values["all"] = in_zones.mean(axis=1)
        somewhere_new = self._interactions(np.zeros(1, int), np.zeros(1, int), rng.normal(0, 61**0.5, 1))
        self.in_a_new_trial = self.values + somewhere_new

    def _genetic(self, role, levels):
        """(genotypes, levels), of which the markers explain their share."""
        rng, share = self._rng, self.scenario.by_markers
        coded = (self.markers.to_numpy() - 0.8) / np.sqrt(0.48 * _MARKERS)
        marked = coded @ rng.normal(size=(_MARKERS, levels))
        return SDS[role] * (np.sqrt(share) * marked + np.sqrt(1 - share) * rng.normal(size=marked.shape))

    def _interactions(self, site, year, index):
        side = self._rng.choice([-1, 1], site.max() + 1)[site]
        patterns = (
            self._slopes * index + self._swings * side + self._steadiness * self._genetic("environment", len(site))
        )
        if self.scenario.years == 1:
            return patterns
        return (
            patterns + self._genetic("site", site.max() + 1)[:, site] + self._genetic("year", year.max() + 1)[:, year]
        )

    def _grown(self, site, year):
        scenario, rng = self.scenario, self._rng
        grown = np.ones((len(self.genotypes), len(site)), dtype=bool)
        if scenario.sparse:
            first = rng.integers(-1, scenario.years, (len(grown), 1))
            is_entered = (first <= year) & (year <= first + 1)
            place_in_line = rng.random((len(grown), scenario.years, scenario.sites)).argsort(axis=2)[:, year, site]
            grown = is_entered & (place_in_line < 0.6 * scenario.sites)
        grown[: len(self.checks)] = True
        grown[scenario.genotypes :] = False
        return grown

    @property
    def trial(self):
        roles = {"genotype": "genotype", "site": "site", "year": "year"}
        roles |= {"block": "rep"} if self.scenario.replicates > 1 else {}
        roles |= {"zone": "zone"} if self.scenario.zones else {}
        return gx.Trial(self.table[[*roles.values(), "y"]], **roles)
