"""What each strategy gains, and how far the strategies agree."""

import itertools
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.blup.genetics import percent
from gxebridge.analyses.select.pool import Pool
from gxebridge.numerics.indices import ranks

Rankings = Mapping[str, pd.DataFrame]
_GAINS = [
    "trait", "method", "selected_mean", "base_mean", "check_mean", "h2", "gain", "gain_over_checks", "gain_blup",
    "loses_ground", "behind_checks",
]  # fmt: skip


def gain(selected: float, base: float, h2: float, spread: float = 0) -> float:
    """100·h²·(selected mean − base)/base. It has the trait's own sign, so a fall is negative even if wanted."""
    return percent(h2 * (selected - base), base, spread) + 0.0  # never −0


def selected(ranking: pd.DataFrame) -> pd.Index:
    return ranking.index[ranking["selected"]]


def gains(pool: Pool, rankings: Rankings, direct: Rankings) -> pd.DataFrame:
    rows = []
    for trait, genetics in pool.traits.items():
        table = genetics.blups.loc[pool.values.index, ["mean", "value"]]
        h2 = genetics.parameters["h2"]
        spread = genetics.plots["y"].std()
        base = table[pool.candidates].mean()
        checks = table[~pool.candidates].mean()
        for method, ranking in {"direct": direct.get(trait), **rankings}.items():
            if ranking is None or selected(ranking).empty:
                continue
            kept = table.loc[selected(ranking)].mean()
            means = np.array([base["mean"], checks["mean"]])
            percents = [gain(kept["mean"], mean, h2, spread) for mean in means]
            predicted = gain(kept["value"], base["value"], 1, spread)
            worse = pool.goal.sign(trait) * h2 * (kept["mean"] - means) < -1e-9 * spread
            rows.append((trait, method, kept["mean"], *means, h2, *percents, predicted, *worse))
    return pd.DataFrame(rows, columns=_GAINS)


def coincidence(selections: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """The overlap of each two selections, in percent of the larger."""
    rows = []
    for a, b in itertools.combinations([name for name, kept in selections.items() if len(kept)], 2):
        overlap = len(set(selections[a]) & set(selections[b]))
        rows.append((a, b, overlap, 100 * overlap / max(len(selections[a]), len(selections[b]))))
    return pd.DataFrame(rows, columns=["a", "b", "overlap", "coincidence"])


def spearman(rankings: Rankings) -> pd.DataFrame:
    """Rank correlations over all the genotypes that both strategies rank, with t tests."""
    merits = pd.DataFrame({name: pd.Series(ranks(t["merit"].to_numpy()), t.index) for name, t in rankings.items()})
    present = merits.notna().to_numpy(dtype=int)
    a, b = np.triu_indices(merits.shape[1], 1)
    rho = merits.corr("spearman").to_numpy()[a, b].clip(-1, 1)
    n = (present.T @ present)[a, b]
    with np.errstate(divide="ignore"):
        t = rho * np.sqrt((n - 2) / (1 - rho**2))
    columns = {"rho": rho, "n": n, "t": t, "p": 2 * special.stdtr(n - 2, -np.abs(t))}
    return pd.DataFrame({"a": merits.columns[a], "b": merits.columns[b]} | columns)
