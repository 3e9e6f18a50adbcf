"""Numbers as conclusions and reports write them."""

import math
from collections.abc import Sequence
from typing import Any


def number(value: float, form: str = ",.4g") -> str:
    return format(value, ",.0f" if form.endswith("g") and 1000 <= abs(value) < 1e12 else form).replace("-", "−")


def interval(row: Any, form: str = ",.4g", centre: str = "median") -> str:
    """An estimate in words."""
    low, middle, high = (number(row[name], form) for name in ("lower", centre, "upper"))
    return f"{middle} (95% interval {low} to {high})"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def chance(p: float, limits: Sequence[float] = ()) -> str:
    """Draws can't show certainty. The figure gets as many decimals as keep it on its own side of each limit."""
    if math.isnan(p):
        return ""
    if p >= 0.995 and all(limit <= 0.99 for limit in limits):
        return "> 99%"
    if p <= 0.005 and all(limit >= 0.01 or limit == 0 for limit in limits):
        return "< 1%"
    for decimals in range(5):
        shown = round(100 * p, decimals)
        if all((shown >= round(100 * limit, 9)) == (p >= limit) for limit in limits):
            break
    return f"{shown:.{decimals}f}%"


def counted(count: float, thing: str) -> str:
    return f"{count:,.0f} {thing}{'' if count == 1 else 's'}"
