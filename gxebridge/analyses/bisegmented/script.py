"""The analysis as stand-alone R."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gxebridge.backends import scripts
from gxebridge.backends.r import rcode
from gxebridge.models.run import Run
from gxebridge.models.stability import StabilityModel

Setting = dict[str, str | float | None]  # one genotype's prior and chain lengths, by column

_OPENING = """\
# Bisegmented stability regression, written by gxebridge. Run it with Rscript; it needs rstanarm and coda.
# It leaves the joint analysis of variance in `anovas` and the estimates in `coefficients`, by trait.
# Set options(mc.cores = 4), say, to fit several genotypes at once."""


def settings(models: Mapping[str, StabilityModel], runs: Sequence[Run]) -> list[Setting]:
    """A row per genotype, with its prior in the trait's units and its chain lengths."""
    rows = []
    for (genotype, model), run in zip(models.items(), runs, strict=True):
        prior = model.prior
        row: Setting = {"genotype": genotype}
        row |= {f"location_b{k}": float(value) for k, value in enumerate(prior.location)}
        row |= {f"scale_b{k}": float(value) for k, value in enumerate(prior.scale)}
        row |= {"shape": float(prior.shape), "rate": float(prior.rate), "chains": run.chains}
        rows.append(row | {"iter": run.iterations, "warmup": run.warmup, "thin": run.thin, "seed": run.seed})
    return rows


def section(trait: str, plots: pd.DataFrame, rows: list[Setting]) -> str:
    name = rcode.literal(trait)
    return "\n".join(
        [
            scripts.anova_section(trait, plots),
            "\n# Each genotype's prior and chains.",
            rcode.data_frame("settings", pd.DataFrame(rows)),
            f"coefficients[[{name}]] <- gx_bisegmented(plots, settings, anovas[[{name}]])",
            f"print(coefficients[[{name}]], digits = 4)",
        ]
    )


def whole(sections: Sequence[str]) -> str:
    functions = rcode.functions("jobs.R", "anova.R", "bisegmented.R")
    return "\n\n".join([_OPENING, functions, "anovas <- coefficients <- list()", *sections]) + "\n"
