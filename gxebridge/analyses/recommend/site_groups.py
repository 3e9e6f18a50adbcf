"""Groups of sites that rank the genotypes differently, year after year.

Only what repeats is of use to a breeder. So sites are compared across years: S holds the products of one site's
interactions in one year with another's in a different year. Sites are split along S's first eigenvector if its
eigenvalue is too large for both of two rival accounts: that each site has an interaction of its own, and that each year
has a pattern of its own. Each part is then searched again.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.backends.dispatch import Solution
from gxebridge.numerics.estimates import batches

_REPEATS = 400  # of each rival account
_BEYOND_OWN_INTERACTIONS = 0.0125  # the most p, for either of two measures
_BEYOND_YEARLY_PATTERNS = 0.1  # eight sites in two years can reach no less than 0.03
_FEWEST_SITES = 4  # that are split
_CENTRINGS = 12
_MOVES = 3  # rounds in which sites may change their group


def _indicators(*codes: np.ndarray) -> sparse.csr_array:
    levels = np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()
    return sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))


@dataclass(frozen=True, eq=False)
class _Cells:
    """Those of some sites. `own` is the variance of genotype × site, and `noise` that of all the rest in each cell."""

    genotype: np.ndarray
    site: np.ndarray
    year: np.ndarray
    y: np.ndarray
    noise: np.ndarray
    own: float

    def among(self, sites: np.ndarray) -> "_Cells":
        kept = np.isin(self.site, sites)
        site = np.searchsorted(sites, self.site[kept])
        return _Cells(self.genotype[kept], site, self.year[kept], self.y[kept], self.noise[kept], self.own)

    def interactions(self, values: np.ndarray) -> np.ndarray:
        """(cells, tables), less the means of each trial and of each genotype in each year."""
        factors = [_indicators(self.site, self.year), _indicators(self.genotype, self.year)]
        for factor in factors * _CENTRINGS:
            values = values - factor @ (factor.T @ values / factor.sum(axis=0)[:, None])
        return values

    def by_year(self, values: np.ndarray) -> np.ndarray:
        """(tables, years, genotypes, sites), with 0 where there is no cell."""
        table = np.zeros((values.shape[1], self.year.max() + 1, self.genotype.max() + 1, self.site.max() + 1))
        table[:, self.year, self.genotype, self.site] = values.T
        return table

    def across_years(self, table: np.ndarray) -> np.ndarray:
        """S for each table. A site with more cells counts for more, but only as the root of their number."""
        total, every = table.sum(axis=1), table.reshape(len(table), -1, table.shape[3])
        sizes = np.sqrt(np.bincount(self.site))
        return (total.swapaxes(1, 2) @ total - every.swapaxes(1, 2) @ every) / np.outer(sizes, sizes)


def _is_real(cells: _Cells, table: np.ndarray, rng: np.random.Generator) -> bool:
    def strongest(tables: np.ndarray) -> np.ndarray:
        """(2, tables): the first eigenvalue, and its share of all. The share tells more where genotypes are few."""
        values = np.linalg.eigvalsh(cells.across_years(tables))
        return np.array([values[:, -1], values[:, -1] / (np.abs(values).sum(axis=1) + 1e-300)])

    seen = strongest(table)
    counts = [len(range(_REPEATS)[part]) for part in batches(_REPEATS, table.size)]
    pairs = _indicators(cells.genotype, cells.site)
    beaten = np.zeros(2)
    for count in counts:
        simulated = pairs @ rng.normal(0, np.sqrt(cells.own), (pairs.shape[1], count))
        simulated += np.sqrt(cells.noise)[:, None] * rng.standard_normal(simulated.shape)
        beaten += (strongest(cells.by_year(cells.interactions(simulated))) >= seen).sum(axis=1)
        if beaten.min() > _BEYOND_OWN_INTERACTIONS * _REPEATS:
            return False
    matched = 0
    for count in counts:
        shuffled = np.repeat(table, count, axis=0)
        for year in np.unique(cells.year):
            sites = np.unique(cells.site[cells.year == year])
            orders = rng.permuted(np.tile(sites, (count, 1)), axis=1)
            shuffled[:, year][:, :, sites] = np.moveaxis(table[0, year][:, orders], 1, 0)
        matched += (strongest(shuffled)[0] >= seen[0]).sum()
    return bool(matched <= _BEYOND_YEARLY_PATTERNS * _REPEATS)


def _split(every: _Cells, sites: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    if len(sites) < _FEWEST_SITES:
        return [sites]
    cells = every.among(sites)
    table = cells.by_year(cells.interactions(cells.y[:, None]))
    if not _is_real(cells, table, rng):
        return [sites]
    counts = np.bincount(cells.site)
    side = np.linalg.eigh(cells.across_years(table)[0])[1][:, -1] / np.sqrt(counts)
    order = np.argsort(side)
    left_counts, left_sums = np.cumsum(counts[order])[:-1], np.cumsum((counts * side)[order])[:-1]
    between = left_sums**2 / left_counts + (counts @ side - left_sums) ** 2 / (counts.sum() - left_counts)
    halves = np.split(sites[order], [between.argmax() + 1])
    return [group for half in halves for group in _split(every, np.sort(half), rng)]


def _likenesses(cells: _Cells, table: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(years, sites, groups): each trial's slope on each group's interactions in the other years, or NaN."""
    is_grown = cells.by_year(np.ones((len(cells.y), 1)))[0]
    sums, counts = table @ members, is_grown @ members
    profiles = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts + 1)  # drawn towards 0 where few
    spreads = is_grown.swapaxes(1, 2) @ profiles**2
    return table.swapaxes(1, 2) @ profiles / np.where(spreads > 0, spreads, np.nan)


def _probabilities(cells: _Cells, group: np.ndarray) -> np.ndarray:
    """(sites, groups), by discriminant analysis. A site in no `group` yet has −1.

    The trials are the observations, since a trial's cells go together far more than their errors would have it.
    """
    members = (group[:, None] == np.arange(group.max() + 1)).astype(float)
    likenesses = _likenesses(cells, cells.by_year(cells.interactions(cells.y[:, None]))[0], members)
    likenesses = (likenesses - likenesses.mean(axis=2, keepdims=True))[:, :, 1:]
    is_known = ~np.isnan(likenesses).any(axis=2)
    _, site = np.nonzero(is_known)
    trials = likenesses[is_known]
    centres = members[site].T @ trials / np.maximum(members[site].sum(axis=0), 1)[:, None]
    scatter = (trials - centres[group[site]])[group[site] >= 0]
    df = max(len(scatter) - len(centres), 1)
    precision = np.linalg.pinv(scatter.T @ scatter / df)
    counts = np.bincount(site, minlength=len(group))
    means = np.nansum(np.where(is_known[:, :, None], likenesses, np.nan), axis=0) / np.maximum(counts, 1)[:, None]
    gaps = means[:, None] - centres
    distances = counts[:, None] * ((gaps @ precision) * gaps).sum(axis=2)
    return special.softmax(-(df + len(precision)) / 2 * np.log1p(distances / df), axis=1)


def _settled(cells: _Cells, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each site goes to its likeliest group, and the largest group comes first. Then each site's probability."""
    group = np.full(cells.site.max() + 1, -1)
    if len(groups) == 1:
        return group + 1, np.ones(len(group))
    for number, members in enumerate(groups):
        group[members] = number
    for _ in range(_MOVES):
        group = np.unique(_probabilities(cells, group).argmax(axis=1), return_inverse=True)[1]
    probability = _probabilities(cells, group)[np.arange(len(group)), group]
    firsts = np.unique(group, return_index=True)[1]
    return np.argsort(np.lexsort([firsts, -np.bincount(group)]))[group], probability


def site_groups(survey: Survey) -> pd.DataFrame | None:
    """`site, group, probability`, with one group where none repeats. None unless sites were used in several years."""
    table = survey.cells
    if not {"site", "year"} <= set(table) or "site" not in survey.roles or table["year"].nunique() < 2:
        return None
    model = survey.model(table)
    solution = Solution.of(model, rough=True)
    variances = {term.factors: solution.parameters(term)[0] for term in (*model.terms, *model.residual)}
    noise = table["variance"] + variances.get(("genotype", "environment"), variances["units",])
    own = variances["genotype", "site"] + variances.get(("genotype", "zone"), 0)
    sites = table["site"].cat.remove_unused_categories()
    genotype, year = (table[role].cat.codes.to_numpy(dtype=int) for role in ("genotype", "year"))
    cells = _Cells(genotype, sites.cat.codes.to_numpy(dtype=int), year, table["y"].to_numpy(), noise.to_numpy(), own)
    repeated = np.flatnonzero(table.groupby(sites, observed=True)["year"].nunique() > 1)
    group, probability = _settled(cells, _split(cells, repeated, np.random.default_rng(0)))
    return pd.DataFrame({"site": sites.cat.categories, "group": group + 1, "probability": probability})
