"""The analysis as stand-alone R."""

from collections.abc import Iterable

from gxebridge.analyses.blup.layout import Layout
from gxebridge.analyses.blup.script import fitting, refusal
from gxebridge.analyses.select.linear_indices import DESIRED_GAINS, ECONOMIC
from gxebridge.analyses.select.pool import Pool
from gxebridge.backends.r import rcode

_OPENING = """\
# Multi-trait selection, written by gxebridge. Run it with Rscript; it needs lme4 and psych.
# It leaves the genetic parameters in `parameters`, and the tables ranking, direct, gains, coincidence and spearman
# in `selection`. R has its own random numbers, so p_selected matches the report's only within Monte Carlo error."""
_PRINTING = """\
print(selection$ranking[selection$ranking$selected, ], digits = 4, row.names = FALSE)
print(selection$gains, digits = 4, row.names = FALSE)"""


def section(layout: Layout, pool: Pool, methods: Iterable[str], draws: int, seed: int) -> str:
    """Of the strategies that rest on REML."""
    if refused := refusal(pool.fitted):
        return refused
    goal = {
        "signs": [pool.goal.sign(trait) for trait in pool.traits],
        "weights": [pool.goal.weights[trait] for trait in pool.traits],
        "checks": pool.goal.check,
        "genotypes": list(pool.values.index),
        "culled": list(pool.values.index[~pool.meets_limits]),
        "fraction": pool.goal.fraction,
        "blocked": pool.blocked,
        "methods": [method for method in methods if method not in (ECONOMIC, DESIRED_GAINS)],
    }
    settings = ",\n".join(f"  {name} = {rcode.literal(value)}" for name, value in goal.items())
    sections = [
        _OPENING,
        rcode.functions("reml.R", "blup.R", "indices.R", "select.R"),
        f"set.seed({seed})",
        fitting(layout, pool.traits, draws),
        "# Signs and weights are in the order of the traits. The sign is -1 where lower is better.\n"
        "# The genotypes are those with values of every trait. Here the culled stay so in every draw.\n"
        f"goal <- list(\n{settings}\n)",
        f"selection <- gx_select(fits, goal)\n{_PRINTING}",
    ]
    return "\n\n".join(sections)
