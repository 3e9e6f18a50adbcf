"""The function MCMCglmm."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch
from gxebridge.backends.choice import choose_backend
from gxebridge.backends.dialects.mcmcglmm_call import run_of
from gxebridge.backends.dialects.prior_text import read_prior_text
from gxebridge.errors import InputError, UnsupportedError, check_count, listing, not_on_pymc
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.mcmcglmm import guards
from gxebridge.mirrors.mcmcglmm.descent import Nodes, Source
from gxebridge.mirrors.mcmcglmm.description import describe
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.mirrors.mcmcglmm.traps import Traps
from gxebridge.models.frame import as_table
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.run import Run
from gxebridge.results.provenance import Notes
from gxebridge.results.sampled import Sampled
from gxebridge.support.console import progress_shown
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed


@mirror
def MCMCglmm(
    fixed: str,
    random: str | None = None,
    rcov: str = "~units",
    family: str | Sequence[str] | None = "gaussian",
    *,
    data: pd.DataFrame,
    prior: Mapping[str, Any] | str | None = None,
    pedigree: Source | None = None,
    nodes: Nodes = "ALL",
    scale: bool = True,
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
    verbose: bool = True,
    chains: int = 1,
    seed: int | None = None,
    backend: str = "auto",
    sampler: str = "auto",
) -> MixedFit:
    """Fit a Bayesian mixed model, as `MCMCglmm::MCMCglmm` (Hadfield 2010, J Stat Softw 33(2)) does.

    Parameters
    ----------
    fixed, random, rcov
        R formulas, such as "yield ~ site", "~ genotype + genotype:site" and "~ idh(site):units".
    family
        One per response; "gaussian" serves for all. PyMC fits all of R's but "hubinomial", "nzbinom", "ncst", "msst",
        "ztmb" and "ztmultinomial".
        None takes each row's from the data's column `family`, beside a column `trait`.
    data
        A row for each observation, with the columns that the model names.
    prior
        {"R": {"V": 1, "nu": 0.002}, "G": {"G1": {…}}}, or the R text of that list. As in R, the entries
        go to the terms by position. In a dict, keys that are the terms' own names go by name.
    pedigree, nodes, scale
        For the random factor `animal`: individual, dam and sire, or a phylogeny. They are as in `inverseA`.
    ginverse
        For each related factor, its inverse kinship matrix: a labelled DataFrame, or (matrix, levels).
    nitt, thin, burnin
        The iterations in all, the step between those that are kept, and those to discard first. On PyMC these fix only
        the number of kept draws, which are nearly independent.
    pr
        Keep the random effects.
    singular_ok
        Keep the fixed effects that the data can't tell apart, which then need a proper prior. By default they are
        dropped.
    mev
        Known error variances of the rows, on top of the residual.
    start, slice
        They steer R's sampler. PyMC has no use for them, and says so.
    pl
        Keep the latent values, as `Liab`.
    trunc
        Keep the latent values of a probit within 7 of 0, and those of a logit within 20.
    verbose
        False hides the progress bar.
    chains
        How many chains to run. R's function runs one.
    seed
        On R, the first chain has exactly the draws that follow `set.seed(seed)`.
    backend
        "r" or "pymc" fit the call as it stands. "auto" takes R where it is installed, but PyMC where R is known to be
        wrong. It also mends or refuses a call whose result would mislead, as when a variance is trapped at zero.
    sampler
        "auto" for the fastest that takes the model, or "nuts" for `pm.sample` on the fit's `pymc_model`.

    Returns
    -------
    MixedFit
        With `Sol`, `VCV` and `DIC`, as in R.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> term = {"V": 100, "nu": 2}
    >>> prior = {"R": term, "G": {"G1": term}}
    >>> fit = gx.MCMCglmm("yield ~ variety", "~block", data=oats, prior=prior, seed=1, backend="pymc")
    >>> fit.VCV.shape, list(fit.VCV)
    ((1000, 2), ['block', 'units'])
    """
    notes = Notes()
    model = describe(
        fixed,
        random,
        rcov,
        family,
        data=data,
        prior=prior,
        pedigree=pedigree,
        nodes=nodes,
        scale=bool(scale),
        ginverse=ginverse,
        singular_ok=bool(singular_ok),
        mev=mev,
        trunc=bool(trunc),
        notes=notes,
    )
    control = {
        "nitt": check_count("nitt", nitt),
        "thin": check_count("thin", thin),
        "burnin": check_count("burnin", burnin, least=0),
        "pr": bool(pr),
        "pl": bool(pl),
        "chains": check_count("chains", chains),
        "seed": choose_seed(seed),
    }
    if nitt - burnin <= thin:
        raise InputError(f"nitt ({nitt}) includes burnin ({burnin}), and must leave two draws or more after thinning.")
    r_only: dict[str, Any] = {"slice": True} if slice else {}
    if start is not None:
        r_only["start"] = _numbers(read_prior_text(start) if isinstance(start, str) else start, "start")
    run = replace(run_of(control, sampler), r_only=r_only)
    remedy = f"Raise thin or lower nitt{', or set pr=False' if pr else ''}."
    check_draws(run.chains * run.draws, _quantities(model, run), remedy)
    traps = Traps(notes, refuses=backend == "auto")
    chosen = choose_backend(backend, sampler=sampler)
    guards.before(model, notes)
    model = traps.before(model, as_table(data))
    with progress_shown(bool(verbose)):
        if backend == "auto" and chosen == "r" and (faults := dispatch.faults_of_mcmcglmm(model)):
            chosen, sampled = "pymc", _in_place_of_r(model, run, " ".join(faults), notes)
        else:
            sampled = _sample(model, run, chosen, notes)
    for text in sampled.warnings:
        if not (model.is_gaussian and "not estimable" in text):  # already said, and by name
            notes.warn(text)
    traps.after(model, sampled)
    guards.after(sampled, notes)
    return as_fit(model, run, chosen, sampled, notes)


def _sample(model: MixedModel, run: Run, backend: str, notes: Notes) -> Sampled:
    if backend == "pymc" and run.r_only:
        start = run.r_only.get("start", {})
        for part, terms in (("G", model.terms), ("R", model.residual)):
            if part in start and any(isinstance(term.prior, WishartPrior) and term.prior.fix for term in terms):
                raise not_on_pymc(f"start${part} together with fix, where R holds the variances at their start")
        notes.warn(f"Only R's sampler is steered by {listing(run.r_only)}. PyMC's has the same posterior without.")
    return dispatch.sample_mixed(model, run, backend)


def _in_place_of_r(model: MixedModel, run: Run, faults: str, notes: Notes) -> Sampled:
    try:
        sampled = _sample(model, run, "pymc", notes)
    except UnsupportedError as refusal:
        raise UnsupportedError(f"Neither backend fits this call rightly. {faults} {refusal}") from refusal
    notes.warn(f"The PyMC backend fitted this model, as R would get it wrong. {faults}")
    return sampled


def _quantities(model: MixedModel, run: Run) -> int:
    """About how many numbers each draw holds. It errs low where only R can tell."""
    count = len(model.full_design.names) if model.has_known_traits else 1
    for term in (*model.terms, *model.residual):
        width = (model.size(term) or 1) if term.variance.couples_columns else 1
        count += (model.size(term) or 1) * width
        groups = [name for name in term.groups if name in model.frame]
        if (run.keep_effects or run.keep_latents) and term in model.terms and groups:
            levels = term.kinship.levels if term.kinship else model.frame[groups].drop_duplicates()
            count += len(levels) * width
    if run.keep_latents:
        count += len(model.frame) * len(model.latent_responses)
    return count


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
