"""A model as the arguments of MCMCglmm, and back."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_syntax import parse_terms
from gxebridge.models.formula import Formula, parse_formula
from gxebridge.models.mixed.distribution import BY_ROW, Distribution
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.priors import NormalPrior, WishartPrior, wishart_or_flat
from gxebridge.models.mixed.structures.base import Structure
from gxebridge.models.mixed.structures.diagonal import Diagonal
from gxebridge.models.mixed.structures.independent import Independent
from gxebridge.models.mixed.structures.known import Known
from gxebridge.models.mixed.term import Term
from gxebridge.models.run import Run

PriorList = dict[str, Any]  # B, and G and R with an entry for each term. What is left at its default stays out.
_SEVERAL_LATENT_VALUES = re.compile(r"(zi|hu|za).*|(zt)?multinomial(?!2$).*|ztmb.*")
# Where trunc=TRUE ends the latent values, by family. It leaves the other families as they are.
_LIMITS = {"threshold": 7.0, "ordinal": 7.0} | dict.fromkeys(
    ("categorical", "multinomial", "zipoisson", "zibinomial"), 20.0
)


def _from_list(entries: Mapping[str, Any]) -> WishartPrior:
    expanded = "alpha.V" in entries
    return WishartPrior(
        V=np.array(entries["V"], dtype=float),
        nu=entries.get("nu", 0.0),
        fix=int(entries.get("fix", 0)),
        alpha_mean=np.array(entries["alpha.mu"], dtype=float) if expanded else None,
        alpha_variance=np.array(entries["alpha.V"], dtype=float) if expanded else None,
        others={key: entries[key] for key in ("covu", "beta.mu", "beta.V") if key in entries},
    )


def _as_list(prior: WishartPrior) -> dict[str, Any]:
    entries: dict[str, Any] = {"V": prior.V.tolist()}
    if prior.nu or prior.fix != 1:
        entries["nu"] = float(prior.nu)
    if prior.fix:
        entries["fix"] = float(prior.fix)
    if prior.alpha_mean is not None and prior.alpha_variance is not None:
        entries |= {"alpha.mu": prior.alpha_mean.tolist(), "alpha.V": prior.alpha_variance.tolist()}
    return entries | dict(prior.others)


def prior_list(model: MixedModel) -> PriorList:
    prior: PriorList = {}
    if isinstance(model.fixed_prior, NormalPrior):
        given = model.fixed_prior.mean
        size = len(given) if isinstance(given, np.ndarray) else len(model.full_design.names)
        mean, covariance = model.fixed_prior.arrays(size)
        prior["B"] = {"mu": mean.tolist(), "V": covariance.tolist()}
    for part, terms in (("G", model.terms), ("R", model.residual)):
        entries = [_as_list(term.prior) for term in terms if isinstance(term.prior, WishartPrior)]
        if entries:
            prior[part] = entries
    return prior


def with_prior(model: MixedModel, prior: PriorList) -> MixedModel:
    def attached(terms: Sequence[Term], entries: list[dict[str, Any]]) -> tuple[Term, ...]:
        # Under covu, the last random term has no entry of its own.
        given = (term.changed(prior=_from_list(entry)) for term, entry in zip(terms, entries, strict=False))
        return (*given, *terms[len(entries) :])

    fixed_prior = NormalPrior(np.array(prior["B"]["mu"]), np.array(prior["B"]["V"])) if "B" in prior else None
    terms = attached(model.terms, prior.get("G", []))
    if terms and any(entry.get("covu") for entry in prior.get("R", [])):  # every group's residual tells of its effects
        terms = (*terms[:-1], terms[-1].changed(keeps_empty_groups=True))
    return replace(model, fixed_prior=fixed_prior, terms=terms, residual=attached(model.residual, prior.get("R", [])))


def as_mcmcglmm_reads(model: MixedModel) -> MixedModel:
    """With the priors that it really applies.

    Beside a family that has several latent values to a row, each residual variance of `idh` has two more degrees of
    freedom than its prior says, and the same scale nu·V.
    """
    if len(model.sources) <= len(model.distributions):
        return model

    def read(term: Term) -> Term:
        size = len(model.columns(term).names)
        if type(term.variance) is not Diagonal or term.foreign or size == 1:
            return term
        prior = wishart_or_flat(term.prior, size)
        variances = prior.V.diagonal().copy()
        if prior.nu >= 0:
            variances[: prior.fix - 1 if prior.fix else size] *= prior.nu / (prior.nu + 2)
        return term.changed(prior=replace(prior, V=np.diag(variances), nu=prior.nu + 2))

    return replace(model, residual=tuple(map(read, model.residual)))


def with_kinships(terms: Sequence[Term], kinships: Mapping[str, Kinship]) -> tuple[Term, ...]:
    """The members of a link share the matrix that any of them has."""

    def related(term: Term, structure: Structure) -> Structure:
        if not isinstance(structure, Independent):
            return structure
        named = [name for name in (term.members if term.link else [structure.factor]) if name in kinships]
        return Known(structure.factor, kinships[named[0]]) if named else structure

    return tuple(term.changed(*(related(term, structure) for structure in term.structures)) for term in terms)


def distribution_of(name: str) -> Distribution:
    """From MCMCglmm's name for its family."""
    family = Distribution(name).family
    if family is None:
        return Distribution(name, link="", has_one_latent_value=False)
    return Distribution(name, next(iter(family.links)), not _SEVERAL_LATENT_VALUES.fullmatch(name))


def truncated(distribution: Distribution) -> Distribution:
    return replace(distribution, limit=_LIMITS.get(distribution.name.rstrip(string.digits)))


def reserved_names(formula: Formula, distributions: Sequence[Distribution], columns: Sequence[str]) -> set[str]:
    """MCMCglmm's own variables. A column of the data takes their place wherever they would be of no use."""
    first = distributions[0]
    may_have_several = first.name == "categorical" or not (first.has_one_latent_value or first.name == BY_ROW)
    reserved = {"trait", "units"} - set(columns)
    return reserved | {"trait"} if len(responses_of(formula)) > 1 or may_have_several else reserved


def model_of(frame: pd.DataFrame, fixed: str, random: str | None, rcov: str, families: Sequence[str]) -> MixedModel:
    """From a call that was checked before."""
    return MixedModel(
        frame,
        parse_formula(fixed, []),
        terms=parse_terms(random, "random") if random else (),
        residual=parse_terms(rcov, "rcov"),
        distributions=tuple(map(distribution_of, families)),
    )


def control_of(run: Run) -> dict[str, Any]:
    lengths = {"nitt": run.iterations, "thin": run.thin, "burnin": run.warmup}
    kept = {"pr": run.keep_effects} | ({"pl": True} if run.keep_latents else {})
    return lengths | kept | {"chains": run.chains, "seed": run.seed}


def run_of(control: Mapping[str, Any], sampler: str = "auto") -> Run:
    return Run(
        chains=control["chains"],
        draws=-(-(control["nitt"] - control["burnin"]) // control["thin"]),
        warmup=control["burnin"],
        thin=control["thin"],
        seed=control["seed"],
        sampler=sampler,
        keep_effects=control["pr"],
        keep_latents=control.get("pl", False),
        exact_iterations=control["nitt"],
    )
