"""The selection in plain words."""

from collections.abc import Iterable, Mapping

import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.select.linear_indices import DESIRED_GAINS, ECONOMIC
from gxebridge.analyses.select.pool import Pool
from gxebridge.analyses.select.shortlist import WEIGHTED
from gxebridge.analyses.select.strategies import TITLES
from gxebridge.analyses.wording import chance, interval, number
from gxebridge.errors import listing

SURE = 0.8
_MOST = 20  # names in a sentence
_MOST_WITH_VALUES = 10
COUNTS_RANKS = (
    "Mulamba-Mock counts ranks: a weight multiplies a genotype's place in a trait, not its amount, and is no price. "
    "To select for profit, give each trait's with --price."
)
_MEANING = {
    ECONOMIC: "Their worth above the candidates' mean at your prices, and their genetic values:",
    DESIRED_GAINS: "Their index, in multiples of the desired gains, and their genetic values:",
}


def _names(names: Iterable[object]) -> str:
    return listing(names, _MOST, quote=False)


def signed(percent: float) -> str:
    """A gain, with a second decimal where one would show none."""
    return "" if pd.isna(percent) else f"{percent:+.{1 if abs(percent) >= 0.1 else 2}f}%".replace("-", "−")


def losses(gains: pd.DataFrame, subject: str = "It") -> str:
    """Where one strategy does harm."""

    def where(flag: str, amount: str) -> str:
        rows = gains[gains[flag]]
        return _names(
            f"{t} ({signed(g)})".removesuffix(" ()") for t, g in zip(rows["trait"], rows[amount], strict=True)
        )

    lost = where("loses_ground", "gain")
    behind = where("behind_checks", "gain_over_checks")
    sentence = f"{subject} loses ground in {lost or 'no trait'}."
    return sentence + (f" Its selection is behind the checks in {behind}." if behind else "")


def ignored_weights(weights: Mapping[str, float], methods: Iterable[str]) -> list[str]:
    """A sentence, if the traits have unequal weights that these strategies do not use."""
    if len(set(weights.values())) == 1:
        return []
    ignoring = [TITLES[method] for method in methods if method != WEIGHTED]
    return [f"Only {TITLES[WEIGHTED]} uses your weights. These ignore them: {_names(ignoring)}."]


def basis(method: str, weights: Mapping[str, float]) -> str:
    """Where the recommended list comes from."""
    if method in _MEANING:
        return "the economic index" if method == ECONOMIC else "the index of desired gains"
    if method != WEIGHTED:
        return f"the {TITLES[method]}, but with no genetic variance no list is better than another"
    return f"{TITLES[method]} with {'equal' if len(set(weights.values())) == 1 else 'your'} weights"


def _values(rows: pd.DataFrame, column: str) -> str:
    return ", ".join(f"{trait} {number(value)}" for trait, value in zip(rows["trait"], rows[column], strict=True))


def _index(rows: pd.DataFrame) -> str:
    if "index" not in rows:
        return ""
    row = rows.iloc[0]
    return f"{interval(row, ',.3g', 'index')}, {chance(row['p_selected'])} likely to deserve its place; "


def _culling(pool: Pool) -> list[str]:
    if not pool.goal.limits:
        return []
    culled = pool.values.index[pool.candidates & ~pool.meets_limits]
    limits = " and ".join(map(str, pool.goal.limits))
    return [f"A genotype is kept only if {limits}. That culls {_names(culled) or 'none'}."]


def _worth(ranking: pd.DataFrame, kept: pd.Series) -> str:
    economic = ranking[ranking["method"] == ECONOMIC].set_index("genotype")["value"]
    return "" if economic.empty else f" (mean worth {number(economic[kept].mean(), '+,.3g')})"


def _recommendation(table: pd.DataFrame, weights: Mapping[str, float]) -> list[str]:
    genotypes = list(table.groupby("genotype", sort=False))
    method = table["method"].iloc[0]
    meaning = _MEANING.get(method, "Their genetic values:")
    lines = [f"Recommended, by {basis(method, weights)}: {_names(table['genotype'].unique())}. {meaning}"]
    lines += [f"{name}: {_index(rows)}{_values(rows, 'value')}." for name, rows in genotypes[:_MOST_WITH_VALUES]]
    if len(genotypes) > _MOST_WITH_VALUES:
        lines.append(f"The table 'recommended' has all {len(genotypes):,}.")
    _, first = genotypes[0]
    lines.append(f"The candidates' mean: {_values(first, 'candidates_value')}.")
    if first["checks_value"].notna().all():
        lines.append(f"The checks' mean: {_values(first, 'checks_value')}.")
    return lines


def findings(pool: Pool, tables: Tables, retired: set[str]) -> list[str]:
    ranking = tables["ranking"]
    gains = tables["gains"]
    lower = [trait for trait in pool.goal.lower if trait in pool.traits]
    direction = f"Lower is better in {_names(lower)}, and higher in any other." if lower else "Higher is better in all."
    lines = [f"Selecting {pool.count} of {pool.candidates.sum()} candidates on {_names(pool.traits)}. {direction}"]
    lines += _culling(pool)
    lines += _recommendation(tables["recommended"], pool.goal.weights)
    if gone := [name for name in tables["recommended"]["genotype"].unique() if name in retired]:
        lines.append(f"Of those recommended, {len(gone)} were not grown in the last year: {_names(gone)}.")
    if tables["recommended"]["method"].iloc[0] == WEIGHTED or len(set(pool.goal.weights.values())) > 1:
        lines += [COUNTS_RANKS] if len(pool.traits) > 1 else []
    lines.append("For comparison, what each strategy keeps:")
    lines += ignored_weights(pool.goal.weights, ranking["method"].unique())
    for method, rows in ranking.groupby("method", sort=False):
        kept = rows.loc[rows["selected"], "genotype"]
        caveat = ", which rewards consistency and not merit," if method == "graphical" else ""
        harm = losses(gains[gains["method"] == method])
        what = f"{_names(kept)}{_worth(ranking, kept)}. {harm}" if len(kept) else "none."
        lines.append(f"{TITLES[method]}{caveat} keeps {what}")
    kept = ranking[ranking["method"] != "graphical"].groupby("genotype", sort=False)
    unanimous = kept["selected"].all()
    if unanimous.any():
        lines.append(f"Kept by every index of merit: {_names(unanimous.index[unanimous])}.")
    else:
        lines.append("No genotype is kept by every index of merit.")
    least = kept["p_selected"].min()
    if least.notna().any():
        sure = least.index[least >= SURE]
        lines.append(
            f"At least {SURE:.0%} likely to deserve selection under every index of genetic values: {_names(sure)}."
            if len(sure)
            else f"No genotype is {SURE:.0%} likely to deserve selection under every index of genetic values."
        )
    return lines
