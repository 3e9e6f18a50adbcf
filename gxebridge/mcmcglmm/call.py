"""The function MCMCglmm."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._memory import check_draws
from gxebridge._seeds import choose_seed
from gxebridge.errors import InputError, check_count
from gxebridge.fitting.choice import choose_backend
from gxebridge.mcmcglmm import fitting, guards
from gxebridge.mcmcglmm.description import describe
from gxebridge.mcmcglmm.fit import MixedFit
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.prior_text import read_prior_text
from gxebridge.results.provenance import Notes


def MCMCglmm(
    fixed: str,
    random: str | None = None,
    rcov: str = "~units",
    family: str | Sequence[str] = "gaussian",
    *,
    data: pd.DataFrame,
    prior: Mapping[str, Any] | str | None = None,
    pedigree: pd.DataFrame | None = None,
    ginverse: Mapping[str, Any] | None = None,
    nitt: int = 13000,
    thin: int = 10,
    burnin: int = 3000,
    pr: bool = False,
    singular_ok: bool = False,
    mev: Sequence[float] | None = None,
    start: Mapping[str, Any] | str | None = None,
    pl: bool = False,
    slice: bool = False,
    trunc: bool = False,
    chains: int = 1,
    seed: int | None = None,
    backend: str = "auto",
) -> MixedFit:
    """Fit a Bayesian mixed model, as `MCMCglmm::MCMCglmm` (Hadfield 2010, J Stat Softw 33(2)) does.

    Parameters
    ----------
    fixed, random, rcov
        R formulas, such as "yield ~ site", "~ genotype + genotype:site" and "~ idh(site):units".
    family
        One per response; "gaussian" serves for all. PyMC fits "gaussian" only.
    prior
        {"R": {"V": 1, "nu": 0.002}, "G": {"G1": {…}}}, or the R text of that list. G's keys may be term names.
    pedigree
        Individual, dam and sire, for the random factor `animal`.
    ginverse
        For each related factor, its inverse kinship matrix: a labelled DataFrame, or (matrix, levels).
    nitt, thin, burnin
        On PyMC these fix only the number of kept draws, which are nearly independent.
    pr
        Keep the random effects.
    mev, start, pl, slice, trunc
        As in R, and for the R backend only.
    seed
        On R, the first chain has exactly the draws that follow `set.seed(seed)`.
    """
    model = describe(fixed, random, rcov, family, data, prior, pedigree, ginverse, bool(singular_ok))
    control = {
        "nitt": check_count("nitt", nitt),
        "thin": check_count("thin", thin),
        "burnin": check_count("burnin", burnin, least=0),
        "pr": bool(pr),
        "chains": check_count("chains", chains),
        "seed": choose_seed(seed),
    }
    if nitt - burnin <= thin:
        raise InputError(f"nitt ({nitt}) includes burnin ({burnin}), and must leave two draws or more after thinning.")
    remedy = f"Raise thin or lower nitt{', or set pr=False' if pr else ''}."
    check_draws(chains * (nitt - burnin) / thin, _quantities(model, pr, pl), remedy)
    given = {"mev": mev, "start": read_prior_text(start) if isinstance(start, str) else start}
    r_only = {name: _numbers(value, name) for name, value in given.items() if value is not None}
    r_only |= {name: True for name, value in (("pl", pl), ("slice", slice), ("trunc", trunc)) if value}
    backend, notes = choose_backend(backend), Notes()
    guards.before(model, notes)
    sampled = fitting.sample(model, control, r_only, backend)
    for text in sampled.warnings:
        if not (model.is_gaussian and "not estimable" in text):  # already said, and by name
            notes.warn(text)
    guards.after(model, sampled, notes)
    return fitting.as_fit(model, control, r_only, backend, sampled, notes)


def _quantities(model: MixedModel, pr: bool, pl: bool) -> int:
    """About how many numbers each draw holds. It errs low where only R can tell."""
    count = len(model.full_design.names) if model.has_plain_traits else 1
    for term in (*model.random, *model.residual):
        size = model.size(term) or 1
        count += size**2 if term.function == "us" else size
        if pr and term in model.random and (groups := [name for name in term.groups if name in model.frame]):
            related = model.kinships.get(groups[0])
            levels = len(related.levels) if related else len(model.frame[groups].drop_duplicates())
            count += levels * (size if term.function == "us" else 1)
    return count + pl * len(model.frame)


def _numbers(value: Any, name: str) -> Any:
    """Plain numbers, lists and dicts, so that nothing else reaches R."""
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) and key.isalnum() and key.isascii() for key in value):
            raise InputError(f"{name} has keys that MCMCglmm does not know: {list(value)}.")
        return {key: _numbers(item, name) for key, item in value.items()}
    try:
        return value if isinstance(value, bool) else np.asarray(value, dtype=float).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
