"""Sequential sums of squares by R's `lm`."""

import pandas as pd

from gxebridge.backends.r import rcode
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import warn


def sums_of_squares(plots: pd.DataFrame) -> tuple[pd.DataFrame, list[pd.DataFrame], dict[str, str]]:
    """The joint table, one table per environment, and versions."""
    reply = call("gx_anova", {"plots": Aliases(plots).frame.set_axis(plots.columns, axis=1)})
    for text in reply.warnings:
        warn(f"R: {text}")
    return reply.value["joint"], reply.value["within"], reply.versions


def script_section(trait: str, plots: pd.DataFrame) -> str:
    """R code that defines `plots` and stores the joint table in `anovas`."""
    name = rcode.literal(trait)
    return "\n".join(
        [
            rcode.comment(f"Trait: {trait}"),
            rcode.data_frame("plots", plots),
            f"anovas[[{name}]] <- gx_anova(plots)$joint",
            f"print(anovas[[{name}]])",
        ]
    )
