"""Run MCMCglmm."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gxebridge import rcode
from gxebridge._console import progress
from gxebridge._cores import cores
from gxebridge._seeds import derived_seed
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import call
from gxebridge.errors import BackendError
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.terms import VarianceTerm, formula_of
from gxebridge.models.rsyntax import deparse, r_name
from gxebridge.results.sampled import Sampled, dic_details

_ITERATION = re.compile(r"MCMC iteration = [1-9]")  # printed once in a thousand


def seeds_of(control: Mapping[str, Any]) -> list[int]:
    return [control["seed"], *(derived_seed(control["seed"], chain) for chain in range(1, control["chains"]))]


def _matrices(value: Any) -> Any:
    """Nested lists of numbers as arrays, so that R gets vectors and matrices."""
    if isinstance(value, Mapping):
        return {key: _matrices(item) for key, item in value.items()}
    return np.array(value, dtype=float) if isinstance(value, list) else value


def options_of(model: MixedModel, control: Mapping[str, Any], r_only: Mapping[str, Any]) -> dict[str, Any]:
    prior = {
        part: given if part == "B" else {f"{part}{i + 1}": entry for i, entry in enumerate(given)}
        for part, given in model.prior.items()
    }
    options = {"family": np.array(model.families), **_matrices({"prior": prior} if prior else {}), **_matrices(r_only)}
    options |= {"singular.ok": True} if model.singular_ok else {}
    return options | {name: control[name] for name in ("nitt", "thin", "burnin", "pr")}


def _pedigree(kinship: Kinship, levels: Any) -> pd.DataFrame:
    assert kinship.parents is not None
    codes = {"animal": np.arange(len(levels)), "dam": kinship.parents[:, 0], "sire": kinship.parents[:, 1]}
    return pd.DataFrame({name: pd.Categorical.from_codes(column, levels) for name, column in codes.items()})


def entries_of(kinship: Kinship) -> pd.DataFrame:
    entries = kinship.inverse.tocoo()
    return pd.DataFrame({"i": entries.row + 1, "j": entries.col + 1, "x": entries.data})


def _spoils_dic(term: VarianceTerm, prior: Mapping[str, Any]) -> bool:
    """Whether a residual block is wholly fixed at other than 1. Each variance of `idh` is a block of its own."""
    first = int(prior.get("fix", 0)) - 1
    return (first == 0 or (first > 0 and term.function != "us")) and bool((np.diag(prior["V"])[first:] != 1).any())


def sample(model: MixedModel, control: Mapping[str, Any], r_only: Mapping[str, Any]) -> Sampled:
    pedigrees = {name: kinship for name, kinship in model.kinships.items() if kinship.parents is not None}
    aliases, reserved = Aliases(model.frame, keep=pedigrees), model.reserved
    formulas = {
        "fixed": aliases.formula(model.fixed.tree, reserved),
        "rcov": aliases.formula(formula_of(model.residual), reserved | {"units"}),
    }
    if model.random:
        formulas["random"] = aliases.formula(formula_of(model.random), reserved)
    options = options_of(model, control, r_only)
    if pedigrees:
        options["pedigree"] = _pedigree(pedigrees["animal"], aliases.levels("animal"))
    ginverse = {
        aliases.column(name): {"entries": entries_of(kinship), "levels": aliases.levels(name)}
        for name, kinship in model.kinships.items()
        if name not in pedigrees
    }
    arguments = {"formulas": formulas, "data": aliases.frame, "options": options, "ginverse": ginverse}
    arguments |= {"seeds": seeds_of(control), "cores": min(cores(), control["chains"])}
    done = 0
    with progress("MCMCglmm") as update:

        def follow(line: str) -> None:
            nonlocal done
            done += 1000 * len(_ITERATION.findall(line))
            update(done / (control["chains"] * control["nitt"]))

        try:
            reply = call("gx_mcmcglmm", arguments, packages=("MCMCglmm", "coda"), on_line=follow)
        except BackendError as error:
            raise BackendError(aliases.restore(str(error))) from None
    chains = [outcome["value"] for outcome in reply.value]
    said = [*reply.warnings, *(" ".join(text.split()) for outcome in reply.value for text in outcome["warnings"])]
    dics = [chain["dic"][0] for chain in chains if chain["dic"] is not None]
    deviance = np.array([chain["deviance"] for chain in chains])
    dic = dic_details(np.mean(dics), deviance) if dics and np.isfinite(dics).all() else None
    if dic and model.is_gaussian and any(map(_spoils_dic, model.residual, model.prior.get("R", []))):
        dic["comparable"] = False
        said.append(
            "MCMCglmm's DIC is wrong when a residual variance is fixed at anything but 1: its deviance has the "
            "log-variance with the wrong sign. For a usable DIC, give nu=1e6 instead of fix, or use the PyMC backend."
        )
    return Sampled(
        np.stack([chain["draws"].T for chain in chains], axis=1),
        aliases.restore_all(chains[0]["names"]),
        "MCMCglmm::MCMCglmm (Gibbs)",
        reply.versions,
        [f"R: {text}" for text in aliases.restore_all(dict.fromkeys(said))],
        {
            "counts": {part: int(count[0]) for part, count in chains[0]["counts"].items()},
            "dic": dic,
        },
    )


def stand_alone(model: MixedModel, control: Mapping[str, Any], r_only: Mapping[str, Any], title: str) -> str:
    """The same call for plain R. It leaves `chains`, a list of fits, and `fit`, the first."""
    # MCMCglmm refuses these names in the data, and chokes on names that need backticks.
    taken = {"family", "trait", "units", "MCMC_y", "MCMC_dummy"}
    names = {
        name: name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", name) and name not in taken else f"column{i + 1}"
        for i, name in enumerate(model.frame.columns)
    }

    def spelt(tree: Any, reserved: set[str]) -> str:
        return deparse(tree, lambda name: name if name in reserved else r_name(names[name]))

    lines = [rcode.comment(title), *(rcode.comment(f"{new} is {old}") for old, new in names.items() if new != old)]
    lines += ["library(MCMCglmm)", rcode.data_frame("data", model.frame.rename(columns=names))]
    parts = [spelt(model.fixed.tree, model.reserved), "data = data"]
    parts += [f"random = {spelt(formula_of(model.random), model.reserved)}"] if model.random else []
    parts.append(f"rcov = {spelt(formula_of(model.residual), model.reserved | {'units'})}")
    for name, kinship in model.kinships.items():
        if kinship.parents is not None:
            lines.append(rcode.data_frame("pedigree", _pedigree(kinship, kinship.levels)))
            parts.append("pedigree = pedigree")
        else:
            levels = f"list(levels(data${r_name(names[name])}))"
            lines.append(rcode.data_frame("entries", entries_of(kinship)))
            lines.append(
                f"inverse_{names[name]} <- with(entries, sparseMatrix(i, j, x = x, dimnames = rep({levels}, 2)))"
            )
    if related := [names[name] for name, kinship in model.kinships.items() if kinship.parents is None]:
        parts.append(f"ginverse = list({', '.join(f'{r_name(name)} = inverse_{name}' for name in related)})")
    parts += [rcode.arguments({name: value}) for name, value in options_of(model, control, r_only).items()]
    fitting = "  MCMCglmm(\n    " + ",\n    ".join([*parts, "verbose = FALSE"]) + "\n  )"
    lines.append(
        f"chains <- lapply({rcode.literal(seeds_of(control))}, function(seed) {{\n  set.seed(seed)\n{fitting}\n}})"
    )
    return "\n\n".join([*lines, "fit <- chains[[1]]\nprint(summary(fit))\n"])
