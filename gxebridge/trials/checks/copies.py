"""Values that were pasted twice, and so would count as further evidence.

Scores agree by chance, so each check asks how often two genotypes of a place have the same value.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy import sparse, special

from gxebridge.errors import listing
from gxebridge.trials.checks.findings import Finding
from gxebridge.trials.factors import place_of
from gxebridge.trials.table import row_list

_LEAST_DISTINCT = 4  # values that two lists must share before their being equal is more than chance
_CHANCE = 1e-6  # below which values that agree are taken for copies
_MOST_HOLDERS = 50  # a genotype's value that more groups share tells nothing, and would cost their square


def copied_traits(values: Mapping[str, pd.Series]) -> Iterator[Finding]:
    by_content = defaultdict(list)
    for trait, y in values.items():
        if y.nunique() >= _LEAST_DISTINCT:
            by_content[y.fillna(np.inf).to_numpy().tobytes()].append(trait)
    for traits in by_content.values():
        if len({values[trait].name for trait in traits}) > 1:
            text = f"The traits {listing(traits)} have the same value in every plot. Is one a pasted copy?"
            yield Finding("copies", text, tuple(traits))


def copied_plots(plots: pd.DataFrame) -> Iterator[Finding]:
    """Replicates that repeat each other; or else places, or else blocks, that do."""
    place = place_of(plots)
    table = pd.DataFrame({"place": place.codes, "genotype": plots["genotype"].array.codes, "y": plots["y"].to_numpy()})
    table["chance"] = _chance_of_a_tie(table)
    divisions = {"": place} | ({"the blocks ": plots["block"].array} if "block" in plots else {})
    for group in divisions.values():
        copies = _copied_repeats(table.assign(group=group.codes))
        if copies.any():
            places = place[copies].unique()
            where = "" if len(places) == len(place.unique()) else f" in {listing(places)}"
            yield Finding(
                "copies",
                f"a genotype's replicates agree exactly{where} "
                f"({row_list(plots.index[copies].unique())}), as copies would, so the error looks smaller than it is. "
                "If they are copies of one value, keep it in one row only.",
            )
            return
    for what, group in divisions.items():
        pairs = _equal_groups(table.assign(group=group.codes))
        if pairs:
            names = [what + " and ".join(repr(group.categories[code]) for code in pair) for pair in pairs]
            rows = row_list(plots.index[np.isin(group.codes, [later for _, later in pairs])].unique())
            yield Finding(
                "copies",
                f"the values are the same in {listing(names, 4, quote=False)} ({rows}). If one is a pasted copy, "
                "delete it: it counts as further evidence.",
            )
            return


def _pairs(table: pd.DataFrame, *alike: str) -> pd.Series:
    """For each place, the pairs of its plots that are alike in those columns."""
    earlier = table.groupby(["place", *alike]).cumcount()
    return earlier.groupby(table["place"]).transform("sum")


def _chance_of_a_tie(table: pd.DataFrame) -> pd.Series:
    """That plots of two genotypes in a place have one value."""
    ties = _pairs(table, "y") - _pairs(table, "genotype", "y")
    return (ties + 1) / (_pairs(table) - _pairs(table, "genotype") + 1)


def _beyond_chance(matches: np.ndarray, tries: np.ndarray, chance: np.ndarray, plots_each: np.ndarray) -> np.ndarray:
    """A genotype is more like itself than like others, so the coarser the scale, the more of the values must match."""
    per_try = 1 - (1 - np.minimum(2 * chance, 1)) ** plots_each
    enough = matches >= tries * np.minimum(0.5 + 5 * chance, 1)
    return enough & (matches > 0) & (special.bdtrc(matches - 1, tries.astype(int), per_try) < _CHANCE)


def _copied_repeats(table: pd.DataFrame) -> np.ndarray:
    """Which plots repeat an earlier value of their genotype in their group, in a place where too many do."""
    table = table.assign(tries=table.duplicated(["group", "genotype"]))
    table["matches"] = table.duplicated(["group", "genotype", "y"])
    copies = np.zeros(len(table), dtype=bool)
    if not table["matches"].any():
        return copies
    for scope in (table["place"], np.zeros(len(table))):
        by_scope = table.groupby(scope)
        matches, tries = (by_scope[name].transform("sum").to_numpy() for name in ("matches", "tries"))
        chance = by_scope["chance"].transform("mean").to_numpy()
        plots_each = by_scope["y"].transform("size") / (by_scope["y"].transform("size") - tries)
        copies = _beyond_chance(matches, tries, chance, np.maximum(plots_each.to_numpy() / 2, 1))
        if copies.any():
            break
    return copies & table["matches"].to_numpy()


def _equal_groups(table: pd.DataFrame) -> list[tuple[int, int]]:
    """The pairs of groups whose values are the same: genotype by genotype, or in the order of the rows."""
    by_group = table.groupby("group")
    facts = by_group.agg(size=("y", "size"), distinct=("y", "nunique"), chance=("chance", "mean"))
    replicate = table.groupby(["group", "genotype"]).cumcount()
    orders = (
        (table["genotype"], facts["size"] / by_group["genotype"].nunique()),  # a plot may match any of its genotype
        (table["genotype"].astype(int) * (replicate.max() + 1) + replicate, 1),
        (by_group.cumcount(), 1),
    )
    pairs = set()
    for order, plots_each in orders:
        facts["plots_each"] = plots_each
        first, second, matches = _shared_values(table.assign(order=order))
        if matches.max(initial=0) < _LEAST_DISTINCT:
            continue
        one, other = facts.loc[first].to_dict("series"), facts.loc[second].to_dict("series")
        least = {name: np.minimum(one[name].to_numpy(), other[name].to_numpy()) for name in ("size", "distinct")}
        most = {name: np.maximum(one[name].to_numpy(), other[name].to_numpy()) for name in ("chance", "plots_each")}
        copied = _beyond_chance(matches, least["size"], most["chance"], most["plots_each"])
        copied &= least["distinct"] >= _LEAST_DISTINCT
        pairs |= set(zip(first[copied].tolist(), second[copied].tolist(), strict=True))
    return sorted(pairs)


def _shared_values(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of groups with a value in common at the same `order`, and how many they have."""
    again = table.groupby(["group", "order", "y"]).cumcount()
    key = table.assign(again=again).groupby(["order", "y", "again"]).ngroup().to_numpy()
    telling = np.bincount(key)[key] <= _MOST_HOLDERS
    shape = (int(table["group"].max()) + 1, key.max() + 1)
    holds = sparse.csr_array((np.ones(telling.sum()), (table["group"].to_numpy()[telling], key[telling])), shape=shape)
    shared = sparse.triu(holds @ holds.T, k=1).tocoo()
    return shared.row, shared.col, shared.data
