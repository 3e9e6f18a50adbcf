"""Simulated breeding programmes, with the truth behind every figure that an analysis prints."""

from dataclasses import dataclass, replace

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
    years_are_treatments: bool = False
    gain: float = 0  # for each year of release, of which each genotype has its own


SCENARIOS = {
    "clean": Scenario(),
    "zones": Scenario(sites=6, years=2, zones=2),
    "sparse": Scenario(genotypes=40, sites=6, sparse=True),
    "unequal slopes": Scenario(genotypes=40, sites=6, sparse=True, slope_sd=0.2),
    "crossover": Scenario(genotypes=40, sites=6, sparse=True, crossover=2),
    "erratic entries": Scenario(genotypes=40, sites=6, sparse=True, erratic=0.5),
    "unequal errors, lost plots": Scenario(genotypes=40, sites=6, sparse=True, unequal_errors=0.5, lost=0.12),
    "table of means": Scenario(genotypes=40, sites=6, replicates=1, sparse=True, slope_sd=0.1),
    "markers, 4 sites": Scenario(genotypes=24, sites=4, years=1, sparse=True, by_markers=0.5, untested=12),
    "markers, 9 sites": Scenario(genotypes=14, sites=9, years=1, sparse=True, by_markers=0.5, untested=7),
    "one year": Scenario(sites=8, years=1, slope_sd=0.1),
    "one year, crossover": Scenario(sites=8, years=1, crossover=2),
    "one year, unequal errors": Scenario(sites=8, years=1, slope_sd=0.1, unequal_errors=0.5, lost=0.12),
    "one year, means": Scenario(sites=8, years=1, replicates=1, crossover=2),
    "two treatments": Scenario(sites=4, years=2, years_are_treatments=True, gain=0.1),
    "two treatments, unequal errors": Scenario(
        sites=4, years=2, years_are_treatments=True, gain=0.1, unequal_errors=0.5, lost=0.12
    ),
}
SDS = {"genotype": 2.0, "zone": 1.0, "site": 0.8, "year": 0.8, "environment": 1.0}
_MARKERS = 30
ERROR_SD = 1.5


class Programme:
    """`cells` are the true means of genotypes × environments, and `values` those of genotypes × zones.

    `patterns` are the cells without the interactions that follow no rule.
    """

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
        self.years_since_first = pd.Series(range(len(self.genotypes)), self.genotypes)
        genetic += scenario.gain * self.years_since_first.to_numpy()[:, None]
        sides = rng.choice([-1, 1], scenario.sites)
        patterns = self._patterns(sides[site], index)
        self.cells = genetic[:, zone] + patterns + self._scatter(site, year)

        grown = self._grown(site, year)
        blocks = rng.normal(0, 1, (len(places), scenario.replicates))
        errors = ERROR_SD * np.exp(rng.normal(0, scenario.unequal_errors, len(places)))
        genotype, place, replicate = np.nonzero(np.repeat(grown[:, :, None], scenario.replicates, axis=2))
        y = 50 + index[place] + self.cells[genotype, place] + blocks[place, replicate] + rng.normal(0, errors[place])
        y[rng.random(len(y)) < scenario.lost] = np.nan
        self.table = places.iloc[place].assign(genotype=self.genotypes[genotype], rep=replicate + 1, y=y)
        self.table = self.table.assign(zone=[f"Z{number}" for number in zone[place]]).reset_index(drop=True)
        self.table["release_year"] = 1990 + genotype
        self.expected = 50 + index[place] + self.cells[genotype, place] + blocks[place, replicate]  # of each plot
        self.field_effects = index[place] + blocks[place, replicate]

        levels = 50 + index + blocks.mean(axis=1)
        self.environments = pd.Index(places["site"] + " / " + places["year"].astype(str))
        self.cells = pd.DataFrame(self.cells + levels, self.genotypes, self.environments)
        self.patterns = pd.DataFrame(genetic[:, zone] + patterns + levels, self.genotypes, self.environments)
        self.places = places.set_axis(self.environments).assign(level=50 + index, blocks=blocks.mean(axis=1))
        unrelated = np.random.default_rng([seed, 27]).normal(size=(len(places), 2))
        self.covariates = places.assign(soil=sides[site], rain=unrelated[:, 0], wind=unrelated[:, 1])
        self.error_variances = pd.Series(errors**2, self.environments)
        in_zones = genetic + pd.Series(levels).groupby(zone).mean().to_numpy()
        self.values = pd.DataFrame(in_zones, self.genotypes).add_prefix("Z").iloc[:, : scenario.zones]
        self.values["all"] = in_zones.mean(axis=1)
        somewhere_new = self._patterns(rng.choice([-1, 1], 1), rng.normal(0, 61**0.5, 1))
        self.in_a_new_trial = self.values + somewhere_new + self._scatter(np.zeros(1, int), np.zeros(1, int))

        # What two of these environments share. Where most sites are on one side, the crossover is part of it.
        shared = scenario.slope_sd**2 * np.outer(index, index) + scenario.crossover**2 * np.outer(
            sides[site], sides[site]
        )
        are_apart = (site[:, None] != site) & ((year[:, None] != year) | (scenario.years == 1))
        self.genetic_variance = SDS["genotype"] ** 2 + shared[are_apart].mean()

    def _genetic(self, role, levels):
        """(genotypes, levels), of which the markers explain their share."""
        rng, share = self._rng, self.scenario.by_markers
        coded = (self.markers.to_numpy() - 0.8) / np.sqrt(0.48 * _MARKERS)
        marked = coded @ rng.normal(size=(_MARKERS, levels))
        return SDS[role] * (np.sqrt(share) * marked + np.sqrt(1 - share) * rng.normal(size=marked.shape))

    def _patterns(self, side, index):
        return self._slopes * index + self._swings * side

    def _scatter(self, site, year):
        scatter = self._steadiness * self._genetic("environment", len(site))
        if self.scenario.years == 1:
            return scatter
        scatter += self._genetic("site", site.max() + 1)[:, site]
        return scatter + self._genetic("year", year.max() + 1)[:, year]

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
        return self.trial_of(self.table[["y"]])

    def trial_of(self, traits):
        roles = {"genotype": "genotype", "site": "site", "year": "year"}
        if self.scenario.years_are_treatments:
            roles = {"genotype": "genotype", "environment": "site", "treatment": "year"}
        roles |= {"block": "rep"} if self.scenario.replicates > 1 else {}
        roles |= {"zone": "zone"} if self.scenario.zones else {}
        return gx.Trial(self.table[[*roles.values(), "release_year"]].join(traits), **roles)


class Traits:
    """Three traits of one complete design. Each mixes three programmes, in one way for genes and another for errors."""

    names = ("a", "b", "c")
    _OF_GENES = np.array([[1, 0, 0], [0.6, 0.5, 0], [-0.2, 0.2, 0.45]])
    _OF_ERRORS = np.array([[1, 0, 0], [0.3, 1, 0], [0.3, 0, 1]])

    def __init__(self, scenario, seed):
        self.scenario = scenario = replace(scenario, gain=0)
        whole = replace(scenario, lost=0)  # the plots that the first loses are lost for all
        parts = [Programme(own, 3 * seed + number) for number, own in enumerate([scenario, whole, whole])]
        self.first = parts[0]
        fields = np.column_stack([part.field_effects for part in parts])
        genes = np.column_stack([part.expected for part in parts]) - fields - 50
        errors = np.column_stack([part.table["y"] - part.expected for part in parts])
        plots = 50 + fields + genes @ self._OF_GENES.T + errors @ self._OF_ERRORS.T
        self.trial = self.first.trial_of(pd.DataFrame(plots, columns=self.names))
        self.fields = pd.DataFrame(fields, columns=self.names)
        values = np.column_stack([part.values["all"] for part in parts])
        self.values = pd.DataFrame(values @ self._OF_GENES.T, self.first.genotypes, self.names)

    def covariance(self, genetic, error):
        """Of the traits, where each programme has these variances."""
        matrix = genetic * self._OF_GENES @ self._OF_GENES.T + error * self._OF_ERRORS @ self._OF_ERRORS.T
        return pd.DataFrame(matrix, self.names, self.names)
