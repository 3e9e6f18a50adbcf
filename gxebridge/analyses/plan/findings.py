"""A plan in plain words."""

import pandas as pd

from gxebridge.analyses.plan.networks import SIZES
from gxebridge.analyses.plan.past import Past
from gxebridge.analyses.wording import chance, counted, number

_ESTABLISHED = 0.05
_ALIKE = 0.9  # the genetic correlation from which one site is said to repeat another


def network_in_words(row: pd.Series) -> str:
    return " × ".join(counted(row[size], size.removesuffix("s")) for size in SIZES)


def _gain(row: pd.Series) -> str:
    low, middle, high = (number(row[name], ",.3g") for name in ("gain_lower", "gain", "gain_upper"))
    return f"{middle} (95% interval {low} to {high})"


def of_the_present(trait: str, past: Past, networks: pd.DataFrame, fraction: float) -> list[str]:
    by_size = networks.set_index(SIZES, drop=False)
    sites, replicates = len(past.sites), past.replicates or 1
    present = by_size.loc[sites, 1, replicates]
    changes = {
        "a second year": (sites, 2, replicates),
        "one more site": (sites + 1, 1, replicates),
        "one site fewer": (sites - 1, 1, replicates),
        "one more replicate": (sites, 1, replicates + 1),
        "one replicate fewer": (sites, 1, replicates - 1),
    }
    effects = [
        f"{change} {number(by_size.loc[size, 'gain'] / present['gain'] - 1, '+.1%')}"
        for change, size in changes.items()
        if size in by_size.index
    ]
    return [
        f"{trait}: the present network, {network_in_words(present)}, has a heritability of "
        f"{present['heritability']:.2f} and a least significant difference of {number(present['lsd'], ',.3g')}. "
        f"Keeping the best {100 * fraction:g}% of a year's new entries is expected to gain {_gain(present)}.",
        f"What changes that gain: {'; '.join(effects)}.",
    ]


def of_the_budget(best: pd.DataFrame, budget: float, *, in_plots: bool) -> list[str]:
    unit = " plots" if in_plots else ""
    lines = [f"The best networks within {budget:,.0f}{unit}, for each number of years:"]
    for _, row in best.iterrows():
        lines.append(
            f"{network_in_words(row)} costs {row['cost']:,.0f}{unit} and gains {_gain(row)}. It is "
            f"{chance(row['p_best'])} likely to be the best."
        )
    most = best.loc[best["gain"].idxmax()]
    if most["years"] > 1:
        lines.append(f"{network_in_words(most)} gains most, but a shorter test lets the next cycle start sooner.")
    return lines


def of_the_sites(sites: pd.DataFrame) -> list[str]:
    if sites["gain_lost"].isna().all():
        return ["The present sites show no lasting genetic differences, so none can be ranked."]
    least, most = sites.iloc[0], sites.iloc[-1]
    lines = [
        f"Dropping {least['site']} would lose least, about {least['gain_lost']:.1f}% of a year's gain. Dropping "
        f"{most['site']} would lose most, about {most['gain_lost']:.1f}%."
    ]
    alike = sites[sites["p"] < _ESTABLISHED].sort_values("correlation", ascending=False)
    pairs = {frozenset((row.site, row.repeated_by)): row for row in alike.itertuples()}
    for row in pairs.values():
        verdict = "repeat each other" if row.correlation >= _ALIKE else "are more alike than the other sites"
        correlation = number(row.correlation, ".2f")
        lines.append(f"{row.site} and {row.repeated_by} {verdict}: their genetic correlation is {correlation}.")
    if not pairs and sites["p"].notna().any():
        lines.append("No two sites are shown to be more alike than the others.")
    return lines
