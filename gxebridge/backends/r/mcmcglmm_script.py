"""A call to MCMCglmm, written for plain R."""

import re

import numpy as np

from gxebridge.backends.dialects.mcmcglmm_syntax import formula_of
from gxebridge.backends.dialects.mcmcglmm_terms import Repeated, for_mcmcglmm
from gxebridge.backends.r import rcode
from gxebridge.backends.r.mcmcglmm import entries_of, is_pedigree, long_columns, options_of, pedigree_table, seeds_of
from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import NormalPrior
from gxebridge.models.rsyntax import Node, deparse, r_name
from gxebridge.models.run import Run
from gxebridge.results.storage import LARGE_ARRAY, array_member

PREAMBLE = """library(MCMCglmm)

# A list of fits, one for each chain.
fit_chains <- function(seeds, ...) {
  lapply(seeds, function(seed) {
    set.seed(seed)
    MCMCglmm(..., verbose = FALSE)
  })
}"""
_SAVED_MATRIX = """# The inverse kinship matrix is in the saved result, which must lie in the working directory.
connection <- unz("result.gxe", "{member}", "rb")
start <- as.integer(readBin(connection, "raw", 10))
header <- readBin(connection, "raw", start[9] + 256 * start[10])
saved <- matrix(readBin(connection, "double", {size}^2, endian = "little"), {size})
close(connection)"""
_TAKEN = ("family", "trait", "units", "MCMC_y", "MCMC_dummy")  # MCMCglmm refuses these as columns


def _column_names(model: MixedModel) -> dict[str, str]:
    """MCMCglmm also chokes on names that need backticks."""
    taken = set(_TAKEN) - set(long_columns(model))
    return {
        name: name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and name not in taken else f"column{number}"
        for number, name in enumerate(model.frame.columns, start=1)
    }


def data_section(model: MixedModel, *, whole: bool = False) -> str:
    """R code that leaves `data` and any kinships. Unless it must be `whole`, it reads a large one from result.gxe."""
    model = for_mcmcglmm(model)
    names = _column_names(model)
    lines = [rcode.comment(f"{new} is {old}") for old, new in names.items() if new != old]
    lines.append(rcode.data_frame("data", model.frame.rename(columns=names)))
    for name, kinship in model.kinships.items():
        if is_pedigree(name, kinship):
            lines.append(rcode.data_frame("pedigree", pedigree_table(kinship, kinship.levels)))
            continue
        inverse = f"inverse_{names[name]}"
        lines += _inverse(kinship, inverse, whole=whole)
        lines.append(f"dimnames({inverse}) <- rep(list(levels(data${r_name(names[name])})), 2)")
    return "\n\n".join(lines)


def _inverse(kinship: Kinship, name: str, *, whole: bool) -> list[str]:
    if isinstance(kinship, Repeated):
        copies = len(kinship.levels) // len(kinship.original.levels)
        repeating = f'{name} <- as(bdiag(rep(list({name}), {copies})), "generalMatrix")'
        return [*_inverse(kinship.original, name, whole=whole), repeating]
    if isinstance(kinship.given, np.ndarray) and kinship.given.size >= LARGE_ARRAY and not whole:
        reading = _SAVED_MATRIX.format(member=array_member(kinship.given), size=len(kinship.levels))
        return [reading, f"{name} <- sparseMatrix(c(row(saved)), c(col(saved)), x = c(saved))"]
    return [rcode.data_frame("entries", entries_of(kinship)), f"{name} <- with(entries, sparseMatrix(i, j, x = x))"]


def _model_arguments(model: MixedModel) -> list[str]:
    model = for_mcmcglmm(model)
    names = _column_names(model)

    def spelt(tree: Node, reserved: set[str]) -> str:
        return deparse(tree, lambda name: name if name in reserved else r_name(names[name]))

    arguments = [f"fixed = {spelt(model.fixed.tree, model.reserved)}"]
    if model.terms:
        arguments.append(f"random = {spelt(formula_of(model.terms), model.reserved)}")
    arguments += [f"rcov = {spelt(formula_of(model.residual), model.reserved | {'units'})}", "data = data"]
    inverses = []
    for name, kinship in model.kinships.items():
        if is_pedigree(name, kinship):
            arguments.append("pedigree = pedigree")
        else:
            inverses.append(f"{r_name(names[name])} = inverse_{names[name]}")
    return [*arguments, f"ginverse = list({', '.join(inverses)})"] if inverses else arguments


def stand_alone(model: MixedModel, run: Run, title: str) -> str:
    """A whole script. It leaves `chains`, a list of fits, and `fit`, the first."""
    arguments = _model_arguments(model)
    arguments += [rcode.arguments({name: value}) for name, value in options_of(model, run).items()]
    fitting = "  MCMCglmm(\n    " + ",\n    ".join([*arguments, "verbose = FALSE"]) + "\n  )"
    chains = f"chains <- lapply({rcode.literal(seeds_of(run))}, function(seed) {{\n  set.seed(seed)\n{fitting}\n}})"
    ending = "fit <- chains[[1]]\nprint(summary(fit))\n"
    return "\n\n".join([rcode.comment(title), "library(MCMCglmm)", data_section(model, whole=True), chains, ending])


def refusal(model: MixedModel, name: str) -> str | None:
    """In place of the sections of a model that MCMCglmm can't fit: R code that says so."""
    try:
        for_mcmcglmm(model)
    except UnsupportedError as error:
        advice = "For a model that R can fit, run the analysis with the backend 'r'."
        return f"warning({rcode.literal(f'{name} is not fitted here. {error} {advice}')})"
    return None


def section(model: MixedModel, run: Run, name: str) -> str:
    """Part of an analysis's script, after PREAMBLE and the `data_section`. It keeps the chains in `results`."""
    assert isinstance(model.fixed_prior, NormalPrior)
    options = options_of(model, run)
    prior = options.pop("prior")
    size = len(prior.pop("B")["mu"])
    arguments = [rcode.literal(seeds_of(run)), *_model_arguments(model), "prior = prior"]
    arguments += [rcode.arguments({key: value}) for key, value in options.items()]
    place = f"results[[{rcode.literal(name)}]]"
    return "\n".join(
        [
            rcode.comment(name),
            f"prior <- {rcode.literal(prior)}",
            f"prior$B <- list(mu = rep(0, {size}), V = diag({size}) * {rcode.literal(model.fixed_prior.variance)})",
            f"{place} <- fit_chains(\n  " + ",\n  ".join(arguments) + "\n)",
            f"print(summary({place}[[1]]))",
        ]
    )
