"""The selection in plain words."""

from collections.abc import Iterable

import pandas as pd

from gxebridge.analyses.common import Tables
from gxebridge.analyses.select.pool import Pool
from gxebridge.analyses.select.strategies import TITLES
from gxebridge.errors import listing

SURE = 0.8
_MOST = 20  # names in a sentence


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

    lost, behind = where("loses_ground", "gain"), where("behind_checks", "gain_over_checks")
    sentence = f"{subject} loses ground in {lost or 'no trait'}."
    return sentence + (f" Its selection is behind the checks in {behind}." if behind else "")


def findings(pool: Pool, tables: Tables) -> list[str]:
    ranking, gains = tables["ranking"], tables["gains"]
    lower = [trait for trait in pool.goal.lower if trait in pool.traits]
    direction = f"Lower is better in {_names(lower)}, and higher in any other." if lower else "Higher is better in all."
    lines = [f"Selecting {pool.count} of {pool.candidates.sum()} candidates on {_names(pool.traits)}. {direction}"]
    for method, rows in ranking.groupby("method", sort=False):
        kept = rows.loc[rows["selected"], "genotype"]
        caveat = ", which rewards consistency and not merit," if method == "graphical" else ""
        what = f"{_names(kept)}. {losses(gains[gains['method'] == method])}" if len(kept) else "none."
        lines.append(f"{TITLES[method]}{caveat} keeps {what}")
    kept = ranking[ranking["method"] != "graphical"].groupby("genotype", sort=False)
    if (unanimous := kept["selected"].all()).any():
        lines.append(f"Kept by every index of merit: {_names(unanimous.index[unanimous])}.")
    else:
        lines.append("No genotype is kept by every index of merit.")
    if (least := kept["p_selected"].min()).notna().any():
        sure = least.index[least >= SURE]
        lines.append(
            f"At least {SURE:.0%} likely to deserve selection under every BLUP-based index: {_names(sure)}."
            if len(sure)
            else f"No genotype is {SURE:.0%} likely to deserve selection under every BLUP-based index."
        )
    return lines
