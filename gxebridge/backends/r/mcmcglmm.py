"""Run MCMCglmm."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_call import control_of, prior_list
from gxebridge.backends.dialects.mcmcglmm_names import effects_of, variances_of
from gxebridge.backends.dialects.mcmcglmm_syntax import formula_of
from gxebridge.backends.dialects.mcmcglmm_terms import for_mcmcglmm
from gxebridge.backends.r.aliases import Aliases
from gxebridge.backends.r.client import Reply, call
from gxebridge.backends.r.mcmcglmm_faults import faults, spoils_dic
from gxebridge.errors import BackendError
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.results.sampled import Sampled, dic_details
from gxebridge.support.console import progress
from gxebridge.support.cores import cores
from gxebridge.support.seeds import derived_seed

SAMPLER = "MCMCglmm::MCMCglmm (Gibbs)"
_ITERATION = re.compile(r"MCMC iteration = [1-9]")  # printed once in a thousand


def seeds_of(run: Run) -> list[int]:
    return [run.seed, *(derived_seed(run.seed, chain) for chain in range(1, run.chains))]


def _matrices(value: Any) -> Any:
    """Nested lists of numbers as arrays, so that R gets vectors and matrices."""
    if isinstance(value, Mapping):
        return {key: _matrices(item) for key, item in value.items()}
    return np.array(value, dtype=float) if isinstance(value, list) else value


def options_of(model: MixedModel, run: Run) -> dict[str, Any]:
    """MCMCglmm's arguments, but for its formulas, data and kinships."""
    options: dict[str, Any] = {"family": np.array([own.name for own in model.distributions])}
    if model.has_families_by_row:
        options["family"] = None
    prior = {
        part: given if part == "B" else {f"{part}{number}": entry for number, entry in enumerate(given, start=1)}
        for part, given in prior_list(model).items()
    }
    if prior:
        options["prior"] = _matrices(prior)
    if model.error_variances is not None:
        options["mev"] = model.error_variances
    if model.left_out == ():
        options["singular.ok"] = True
    if any(distribution.limit for distribution in model.distributions):
        options["trunc"] = True
    if run.keep_latents:
        options["pl"] = True
    control = control_of(run)
    return options | _matrices(run.r_only) | {name: control[name] for name in ("nitt", "thin", "burnin", "pr")}


def pedigree_table(kinship: Kinship, levels: Sequence[str] | np.ndarray) -> pd.DataFrame:
    assert kinship.parents is not None
    codes = {"animal": np.arange(len(levels)), "dam": kinship.parents[:, 0], "sire": kinship.parents[:, 1]}
    return pd.DataFrame({name: pd.Categorical.from_codes(column, levels) for name, column in codes.items()})


def entries_of(kinship: Kinship) -> pd.DataFrame:
    entries = kinship.inverse.tocoo()
    return pd.DataFrame({"i": entries.row + 1, "j": entries.col + 1, "x": entries.data})


def is_pedigree(name: str, kinship: Kinship) -> bool:
    """R takes a pedigree for the factor `animal` alone. Any other gets its inverse relationship matrix."""
    return name == "animal" and kinship.parents is not None


def long_columns(model: MixedModel) -> tuple[str, ...]:
    """The columns that R finds by their names, where each row has its own family."""
    return ("family", "trait") if model.has_families_by_row else ()


def _names_of_stated(stated: MixedModel, model: MixedModel, names: list[str]) -> list[str]:
    """R's names, for a model in which some terms had to be put differently."""
    changes: dict[str, str] = {}
    for own, put in zip(stated.terms, model.terms, strict=True):
        if own.knowns and own.label != put.label:
            changes |= zip(variances_of(model, put), variances_of(stated, own), strict=True)
            changes |= zip(effects_of(model.layouts[put]), effects_of(stated.layouts[own]), strict=True)
    return [changes.get(name, name) for name in names]


def sample(stated: MixedModel, run: Run) -> Sampled:
    model = for_mcmcglmm(stated)
    pedigrees = [name for name, kinship in model.kinships.items() if is_pedigree(name, kinship)]
    aliases = Aliases(model.frame, keep=[*pedigrees, *long_columns(model)])
    if model.has_families_by_row:
        aliases.frame["family"] = model.frame["family"].array  # its levels are checked names of R's
    reply = _call(model, run, aliases)
    chains = [outcome["value"] for outcome in reply.value]
    said = [*reply.warnings, *(" ".join(text.split()) for outcome in reply.value for text in outcome["warnings"])]
    said += faults(model)
    dics = [chain["dic"][0] for chain in chains if chain["dic"] is not None]
    dic = None
    if dics and np.isfinite(dics).all():
        dic = dic_details(np.mean(dics), np.array([chain["deviance"] for chain in chains]))
        # With cutpoints, MCMCglmm's deviance at the means is not at their means.
        if chains[0]["counts"]["CP"][0] or spoils_dic(model):
            dic["comparable"] = False
    return Sampled(
        np.stack([chain["draws"].T for chain in chains], axis=1),
        _names_of_stated(stated, model, aliases.restore_all(chains[0]["names"])),
        SAMPLER,
        reply.versions,
        [f"R: {text}" for text in aliases.restore_all(dict.fromkeys(said))],
        details={"counts": {part: int(count[0]) for part, count in chains[0]["counts"].items()}, "dic": dic},
    )


def _call(model: MixedModel, run: Run, aliases: Aliases) -> Reply:
    formulas = {
        "fixed": aliases.formula(model.fixed.tree, model.reserved),
        "rcov": aliases.formula(formula_of(model.residual), model.reserved | {"units"}),
    }
    if model.terms:
        formulas["random"] = aliases.formula(formula_of(model.terms), model.reserved)
    options = options_of(model, run)
    ginverse = {}
    for name, kinship in model.kinships.items():
        if is_pedigree(name, kinship):
            options["pedigree"] = pedigree_table(kinship, aliases.levels(name))
        else:
            ginverse[aliases.column(name)] = {"entries": entries_of(kinship), "levels": aliases.levels(name)}
    arguments = {"formulas": formulas, "data": aliases.frame, "options": options, "ginverse": ginverse}
    arguments |= {"seeds": seeds_of(run), "cores": min(cores(), run.chains)}
    done = 0
    with progress("MCMCglmm") as update:

        def follow(line: str) -> None:
            nonlocal done
            done += 1000 * len(_ITERATION.findall(line))
            update(done / (run.chains * run.iterations))

        try:
            return call("gx_mcmcglmm", arguments, packages=("MCMCglmm", "coda"), on_line=follow)
        except BackendError as error:
            raise BackendError(aliases.restore(str(error))) from None
