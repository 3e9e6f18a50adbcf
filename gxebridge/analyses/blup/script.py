"""The analysis as stand-alone R."""

from collections.abc import Mapping

from gxebridge.analyses.blup.genetics import Genetics
from gxebridge.analyses.blup.layout import Layout
from gxebridge.backends.r import rcode

_OPENING = """\
# REML and BLUP, written by gxebridge. Run it with Rscript; it needs lme4.
# It leaves the genetic parameters in `parameters`, and each trait's BLUPs in `fits`."""
_FITTING = """\
fits <- Map(function(y, model) gx_blup(design, y, model), traits, models)
parameters <- do.call(rbind, lapply(fits, `[[`, "parameters"))
print(parameters, digits = 4)"""


def fitting(layout: Layout, by_trait: Mapping[str, Genetics]) -> str:
    """The data, and the code that leaves each trait's fit in `fits`."""
    models = [
        f"  {rcode.literal(trait)} = "
        + rcode.literal({"terms": each.terms, **each.parameters[["replicates", "observations"]]})
        for trait, each in by_trait.items()
    ]
    return "\n\n".join(
        [
            rcode.data_frame("design", layout.design),
            rcode.data_frame("traits", layout.values[list(by_trait)]),
            "# Each trait's random terms beside the genotype, and the replication that its heritability is for.\n"
            + "models <- list(\n{}\n)".format(",\n".join(models)),
            _FITTING,
        ]
    )


def whole(layout: Layout, by_trait: Mapping[str, Genetics]) -> str:
    printing = 'print(lapply(fits, `[[`, "blups"), digits = 4)'
    return "\n\n".join([_OPENING, rcode.functions("reml.R", "blup.R"), fitting(layout, by_trait), printing]) + "\n"
