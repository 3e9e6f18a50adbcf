"""A model as the arguments of MCMCglmm, in plain values. R gets these, and a saved fit holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.r.dialects.mcmcglmm_syntax import formula_of, parse_terms
from gxebridge.models.formula import parse_formula
from gxebridge.models.mixed.family import Family
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import NormalPrior, WishartPrior
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run

PriorList = dict[str, Any]  # B, and G and R with an entry for each term. What is left at its default stays out.


def prior_list(model: MixedModel) -> PriorList:
    prior: PriorList = {}
    if isinstance(model.fixed_prior, NormalPrior):
        given = model.fixed_prior.mean
        size = len(given) if isinstance(given, np.ndarray) else len(model.full_design.names)
        mean, covariance = model.fixed_prior.arrays(size)
        prior["B"] = {"mu": mean.tolist(), "V": covariance.tolist()}
    for part, terms in (("G", model.terms), ("R", model.residual)):
        entries = [term.prior.as_list() for term in terms if isinstance(term.prior, WishartPrior)]
        if entries:
            prior[part] = entries
    return prior


def with_prior(model: MixedModel, prior: PriorList) -> MixedModel:
    def attached(terms: Sequence[Term], entries: list[dict[str, Any]]) -> tuple[Term, ...]:
        # Under covu, the last random term has no entry of its own.
        given = (
            replace(term, prior=WishartPrior.from_list(entry)) for term, entry in zip(terms, entries, strict=False)
        )
        return (*given, *terms[len(entries) :])

    fixed_prior = NormalPrior(np.array(prior["B"]["mu"]), np.array(prior["B"]["V"])) if "B" in prior else None
    terms = attached(model.terms, prior.get("G", []))
    return replace(model, fixed_prior=fixed_prior, terms=terms, residual=attached(model.residual, prior.get("R", [])))


def with_kinships(terms: Sequence[Term], kinships: Mapping[str, Kinship]) -> tuple[Term, ...]:
    def related(term: Term) -> Term:
        matches = [kinships[name] for name in term.groups if name in kinships]
        return replace(term, related_by=matches[0]) if matches else term

    return tuple(map(related, terms))


def to_plain(model: MixedModel) -> dict[str, Any]:
    return {
        "fixed": deparse(model.fixed.tree),
        "random": deparse(formula_of(model.terms)) if model.terms else None,
        "rcov": deparse(formula_of(model.residual)),
        "family": [family.name for family in model.families],
        "kinships": {name: kinship.plain() for name, kinship in model.kinships.items()},
        "prior": prior_list(model),
        "singular_ok": model.keep_aliased,
        "mev": None if model.error_variances is None else model.error_variances.tolist(),
    }


def from_plain(stored: Mapping[str, Any], frame: pd.DataFrame) -> MixedModel:
    kinships = {name: Kinship.from_plain(kinship) for name, kinship in stored["kinships"].items()}
    model = MixedModel(
        frame,
        parse_formula(stored["fixed"], []),
        terms=with_kinships(parse_terms(stored["random"], "random"), kinships) if stored["random"] else (),
        residual=parse_terms(stored["rcov"], "rcov"),
        families=tuple(map(Family.of_mcmcglmm, stored["family"])),
        error_variances=None if stored.get("mev") is None else np.array(stored["mev"]),
        keep_aliased=stored["singular_ok"],
    )
    return with_prior(model, stored["prior"])


def as_fitted(model: MixedModel, parameters: Sequence[str]) -> MixedModel:
    """Some saved fits have variances for a term's empty columns too, which their `parameters` show."""

    def restored(term: Term) -> Term:
        if term.columns is None or model.size(term) is None:
            return term
        whole = replace(term, keeps_empty_columns=True)
        of_empty_columns = set(model.variance_names(whole)) - set(model.variance_names(term))
        return term if of_empty_columns.isdisjoint(parameters) else whole

    return replace(model, terms=tuple(map(restored, model.terms)), residual=tuple(map(restored, model.residual)))


def control_of(run: Run) -> dict[str, Any]:
    lengths = {"nitt": run.iterations, "thin": run.thin, "burnin": run.warmup}
    return lengths | {"pr": run.keep_effects, "chains": run.chains, "seed": run.seed}


def run_of(control: Mapping[str, Any], sampler: str = "auto") -> Run:
    return Run(
        chains=control["chains"],
        draws=-(-(control["nitt"] - control["burnin"]) // control["thin"]),
        warmup=control["burnin"],
        thin=control["thin"],
        seed=control["seed"],
        sampler=sampler,
        keep_effects=control["pr"],
        exact_iterations=control["nitt"],
    )
