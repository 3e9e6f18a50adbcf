"""How two samples differ, and the faults that usually cause it. Nothing here changes a verdict."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.errors import listing
from gxebridge.numerics.mixing import normal_scores
from gxebridge.validation import comparison

COLUMNS = ["parameter", "location", "spread", "tails", "correlation", "partner", "differs"]
_FALSE_ALARM = 0.001  # for each kind of difference, over all parameters
_MOST_CORRELATED = 200  # parameters
_MOST_EXPLAINED = 40
_STICKY = 0.02  # effective draws per draw
_HINTS = {
    "constant": "{names}: the draws never change in {side}. Is the update missing, or is its result not stored?",
    "square": "{names}: {side} holds the square of the other's values. Is one a variance and the other an SD?",
    "inverse": "{names}: one holds the reciprocal of the other. Is one a precision and the other a variance?",
    "log": "{names}: {side} holds the logarithm of the other's values. Transform them back.",
    "sign": "{names}: one holds the negative of the other. Check the reference level, or the sign of an axis.",
    "swap": "{names}: the draws in a match another parameter of b. Are the columns in the wrong order?",
    "sd": "{names}: the centre is right, but the spread in {side} is about the square of the other's. Is an SD used "
    "as a variance, or the reverse? NumPy and R take an SD, and BUGS a precision.",
    "spread": "{names}: the centre is right, but {side} is too wide or the other too narrow. Check for an SD used as "
    "a variance or the reverse, and for a variance held fixed.",
    "factor": "{names}: positive, and larger in {side} by a factor. Check the degrees of freedom (n, n − p or n/2), "
    "a gamma's rate against its scale, a missing Jacobian, and the units.",
    "location": "{names}: shifted. Check the priors, the contrasts, centring, the rows used, and that warm-up is out.",
    "tails": "{names}: {side} has heavier tails. Check the degrees of freedom, a normal used for a t, and truncation.",
    "correlation": "{names}: correlations differ. Does each update use the newest values of the others, and is each "
    "row of draws from one iteration?",
    "sticky": "{names}: {side} has under 1 effective draw in 50. Run it longer, or update these together.",
}
# What would turn one side's draws into the other's.
_REPAIRS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "square": np.sqrt,
    "inverse": np.reciprocal,
    "log": np.exp,
    "sign": np.negative,
}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    table: pd.DataFrame
    hints: tuple[str, ...]


class _Draws:
    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.lowest, self.low, self.median, self.high, self.highest = np.quantile(values, (0.01, 0.1, 0.5, 0.9, 0.99))
        self.sd = (self.high - self.low) / (2 * special.ndtri(0.9))  # as it would be for a normal posterior

    @cached_property
    def ess(self) -> float:
        return float(comparison.bulk_ess(self.values[None])[0])

    def standardised(self) -> np.ndarray:
        """With the 10, 50 and 90% quantiles at −1, 0 and 1, so that only the tails can differ."""
        centred = self.values - self.median
        return centred / np.where(centred > 0, self.high - self.median, self.median - self.low)

    @property
    def is_spread(self) -> bool:
        return bool(self.low < self.median < self.high)


def diagnose(pairs: Mapping[str, tuple[np.ndarray, np.ndarray]], verdicts: pd.DataFrame, margin: float) -> Diagnosis:
    sides = {name: (_Draws(a), _Draws(b)) for name, (a, b) in pairs.items()}
    judged = verdicts.drop_duplicates("parameter").set_index("parameter")
    limit = -special.ndtri(_FALSE_ALARM / (4 * max(len(pairs), 1)))
    partners = _partners(sides)
    rows = []
    causes = defaultdict(list)
    worst = set(judged.nlargest(_MOST_EXPLAINED, "bound").index)
    for name, (a, b) in sides.items():
        aspect = judged.at[name, "aspect"]
        disagrees = judged.at[name, "verdict"] == "disagree"
        location, differs = _shape(a, b, limit, margin, disagrees)
        correlation, partner = partners.get(name, (np.nan, ""))
        if disagrees and aspect.startswith("correlation"):
            differs.append("correlation")
        elif disagrees and not differs:
            differs.append("location" if aspect.startswith("50") else "spread")
        with np.errstate(all="ignore"):
            tails = (a.highest - a.lowest) / a.sd / ((b.highest - b.lowest) / b.sd)
            rows.append([name, location, a.sd / b.sd, tails, correlation, partner, ", ".join(differs)])
        if differs:
            others = [sides[other] for other in worst & sides.keys() - {name}] if name in worst else []
            causes[_cause(a, b, differs, others, margin)].append(name)
        elif judged.at[name, "verdict"] == "inconclusive":
            for side, draws in zip("ab", (a, b), strict=True):
                if draws.ess < _STICKY * draws.values.size:
                    causes["sticky", side].append(name)
    ordered = sorted(causes.items(), key=lambda item: list(_HINTS).index(item[0][0]))
    hints = tuple(_HINTS[cause].format(names=listing(names, 6), side=side) for (cause, side), names in ordered)
    return Diagnosis(pd.DataFrame(rows, columns=COLUMNS), hints)


def _shape(a: _Draws, b: _Draws, limit: float, margin: float, disagrees: bool) -> tuple[float, list[str]]:
    """The shift of the median in posterior SDs, and the aspects in which a difference is established."""

    def established(x: np.ndarray, y: np.ndarray, quantiles: tuple[float, ...], caution: float = 1) -> bool:
        shifts = comparison.quantile_differences(x, y, a.ess, b.ess, quantiles)
        significant = shifts.statistic > caution * limit
        large = np.abs(shifts.difference) > (margin / 2 if disagrees else margin)
        return bool((significant & large).any())

    sd = max(a.sd, b.sd) if min(a.sd, b.sd) == 0 else np.sqrt((a.sd**2 + b.sd**2) / 2)
    location = (a.median - b.median) / sd if sd else np.nan
    differs = []
    if disagrees and not abs(location) < margin / 2 and established(a.values, b.values, (0.5,)):
        differs.append("location")
    if disagrees and established(a.values - a.median, b.values - b.median, (0.1, 0.9)):
        differs.append("spread")
    # Standardising adds the error of three quantiles, which the test does not know of.
    if a.is_spread and b.is_spread and established(a.standardised(), b.standardised(), (0.01, 0.99), caution=1.5):
        differs.append("tails")
    return location, differs


def rank_correlations(draws: list[np.ndarray]) -> np.ndarray:
    return np.corrcoef([normal_scores(values).ravel() for values in draws])


def _partners(sides: Mapping[str, tuple[_Draws, _Draws]]) -> dict[str, tuple[float, str]]:
    """Each parameter's largest difference in a correlation, and the other parameter in it."""
    names = [name for name, (a, b) in sides.items() if a.is_spread and b.is_spread][:_MOST_CORRELATED]
    if len(names) < 2:
        return {}
    in_a, in_b = (rank_correlations([sides[name][side].values for name in names]) for side in (0, 1))
    largest = np.argmax(np.abs(in_a - in_b) - np.eye(len(names)), axis=1)
    return {name: (in_a[i, j] - in_b[i, j], names[j]) for i, (name, j) in enumerate(zip(names, largest, strict=True))}


def _cause(
    a: _Draws, b: _Draws, differs: list[str], others: list[tuple[_Draws, _Draws]], margin: float
) -> tuple[str, str]:
    """The likeliest of _HINTS, and the side that its text names."""

    def match(x: np.ndarray, y: np.ndarray) -> bool:
        if not np.isfinite(x).all():
            return False
        shifts = comparison.quantile_differences(x, y, a.ess, b.ess)
        return bool((np.abs(shifts.difference) < np.minimum(margin + shifts.error, 2 * margin)).all())

    both = (("a", a, b), ("b", b, a))
    for side, own, other in both:
        if np.ptp(own.values, axis=1).min() == 0 < np.ptp(other.values, axis=1).min():
            return "constant", side
    if differs == ["correlation"]:
        return "correlation", ""
    if differs == ["tails"]:
        return "tails", "a" if (a.highest - a.lowest) / a.sd > (b.highest - b.lowest) / b.sd else "b"
    if "location" in differs:
        with np.errstate(all="ignore"):
            for cause, repair in _REPAIRS.items():
                for side, own, other in both:
                    if match(repair(own.values), other.values):
                        return cause, side if "{side}" in _HINTS[cause] else ""
        if any(match(a.values, y.values) and match(x.values, b.values) for x, y in others):
            return "swap", ""
        # A variance's draws are positive and skewed; an intercept's may be only the first.
        if all(x.values.min() > 0 and x.high - x.median > 1.1 * (x.median - x.low) for x in (a, b)):
            return "factor", "a" if a.median > b.median else "b"
        return "location", ""
    for side, own, other in both:
        if own.is_spread and other.is_spread and abs(np.log(own.sd / other.sd**2)) < abs(np.log(other.sd)) / 2:
            return "sd", side
    return "spread", "a" if a.sd > b.sd else "b"
