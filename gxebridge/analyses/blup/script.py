"""The analysis as stand-alone R."""

from collections.abc import Mapping

from gxebridge.analyses.blup.genetics import Genetics
from gxebridge.analyses.blup.layout import Layout
from gxebridge.backends import scripts
from gxebridge.backends.r import rcode

_OPENING = """\
# REML and BLUP, written by gxebridge. Run it with Rscript; it needs lme4.
# It leaves the genetic parameters in `parameters`, and each trait's BLUPs in `fits`."""
_PARAMETERS = """\
parameters <- do.call(rbind, lapply(fits, `[[`, "parameters"))
print(parameters, digits = 4)"""


def refusal(by_trait: Mapping[str, Genetics]) -> str | None:
    """In place of the script of a model that lme4 can't fit: R code that says so."""
    reasons = (scripts.reml_refusal(each.model) for each in by_trait.values())
    reason = next(filter(None, reasons), None)
    return reason and f"warning({rcode.literal(f'The BLUPs are not fitted here. {reason}')})"


def fitting(layout: Layout, by_trait: Mapping[str, Genetics], draws: int = 0) -> str:
    """The data, and the code that leaves each trait's fit in `fits`."""
    sections = ["fits <- list()"]
    for trait, each in by_trait.items():
        factors = {name: each.plots[name].array for name in ("environment", "block", "replicate")}
        model = scripts.reml_description(each.model)
        if layout.is_the_papers:
            model |= dict(each.parameters[["replicates", "observations"]])
        sections += [
            rcode.comment(trait),
            rcode.data_frame("plots", each.model.model.frame.assign(**factors)),
            f"model <- {rcode.literal(model)}\nfits[[{rcode.literal(trait)}]] <- gx_blup(plots, model, {draws})",
        ]
    return "\n\n".join([*sections, _PARAMETERS])


def whole(layout: Layout, by_trait: Mapping[str, Genetics]) -> str:
    printing = 'print(lapply(fits, `[[`, "blups"), digits = 4)'
    if refused := refusal(by_trait):
        return refused + "\n"
    return "\n\n".join([_OPENING, rcode.functions("reml.R", "blup.R"), fitting(layout, by_trait), printing]) + "\n"
