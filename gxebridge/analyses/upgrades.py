"""What was saved in an older format, as today's format holds it. No other module knows of the older ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import mcmcglmm_call, rstanarm_call
from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.mcmcglmm_names import variances_of
from gxebridge.errors import GxEError
from gxebridge.mirrors.mcmcglmm.fit import title_of
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import to_plain
from gxebridge.models.mixed.term import Term
from gxebridge.results.storage import FORMAT_VERSION

Stored = dict[str, Any]


def upgraded(version: int, kind: str, stored: Stored) -> Stored:
    """Formats 1 and 2 hold a mixed model as the text of R's call."""
    if stored.get("analysis") == "recommend":
        stored = _with_the_later_options(stored)
    if version == FORMAT_VERSION:
        return stored
    if kind == "fit":
        return _fit(stored)
    if version == 1 and stored["analysis"] == "recommend":
        stored = _recommendation(stored)
    return stored | {"fits": [(name, _fit(fit)) for name, fit in stored["fits"]]}


def _with_the_later_options(stored: Stored) -> Stored:
    """A recommendation that lacks these options had the one model that there was."""
    as_then: Stored = {"interaction": "simple", "covariates": None, "adjust_for": [], "field": "spline"}
    options = as_then | {"standard_error": None, "zone_weights": None} | stored["provenance"]["options"]
    return stored | {"provenance": stored["provenance"] | {"options": options}}


def _recommendation(stored: Stored) -> Stored:
    """Format 1 had no `keep`, and its winners did not say whether they were grown where they won."""
    provenance = stored["provenance"] | {"options": {"keep": None} | stored["provenance"]["options"]}
    tables = dict(stored["tables"])
    if "winners" in tables:
        plots = {trait: fit["data"] for trait, fit in stored["fits"]}
        by_trait = tables["winners"].groupby("trait", sort=False)
        tables["winners"] = pd.concat([_with_the_grown(own, plots[trait]) for trait, own in by_trait]).sort_index()
    return stored | {"provenance": provenance, "tables": list(tables.items())}


def _with_the_grown(winners: pd.DataFrame, plots: pd.DataFrame) -> pd.DataFrame:
    """The chances among those that were grown are known only where all were."""
    grown = plots[["environment", "genotype"]].astype(str).drop_duplicates()
    was_grown = pd.MultiIndex.from_frame(winners[list(grown)]).isin(pd.MultiIndex.from_frame(grown))
    has_all = winners["environment"].map(grown["environment"].value_counts()) == grown["genotype"].nunique()
    return winners.assign(
        predicted=~was_grown,
        best_grown=winners["genotype"].where(was_grown, ""),
        p_best_grown=winners["p_best"].where(has_all),
    )


def _fit(stored: Stored) -> Stored:
    upgrade = _CALLS.get(stored["kind"])
    return stored if upgrade is None else stored | {"call": upgrade(stored)}


def _stated(call: Stored, frame: pd.DataFrame) -> MixedModel:
    text = call["model"]
    return mcmcglmm_call.model_of(frame, text["fixed"], text["random"], text["rcov"], text["family"])


def _titled(call: Stored) -> Stored:
    return call | {"title": title_of(*(call["model"][part] for part in ("fixed", "random", "rcov")))}


def _mcmcglmm(stored: Stored) -> Stored:
    call, text = stored["call"], stored["call"]["model"]
    model = _stated(call, stored["data"])
    kinships = {name: Kinship.from_plain(kinship) for name, kinship in text["kinships"].items()}
    r_only = dict(call["r_only"])
    mev = r_only.pop("mev", text.get("mev"))  # format 1 has it among the arguments for R alone
    model = replace(
        model,
        terms=_with_empty_columns(model, mcmcglmm_call.with_kinships(model.terms, kinships), call["names"]),
        residual=_with_empty_columns(model, model.residual, call["names"]),
        error_variances=None if mev is None else np.array(mev),
        left_out=() if text["singular_ok"] else None,
    )
    return _titled(call) | {"model": to_plain(mcmcglmm_call.with_prior(model, text["prior"])), "r_only": r_only}


def _with_empty_columns(model: MixedModel, terms: Sequence[Term], parameters: Sequence[str]) -> tuple[Term, ...]:
    """Format 1's fits on PyMC have variances for a term's empty columns too, which their `parameters` show."""

    def restored(term: Term) -> Term:
        if term.columns is None or model.size(term) is None:
            return term
        whole = term.changed(keeps_empty_columns=True)
        of_empty_columns = set(variances_of(model, whole)) - set(variances_of(model, term))
        return term if of_empty_columns.isdisjoint(parameters) else whole

    return tuple(map(restored, terms))


def _mcmcglmm_from_r(stored: Stored) -> Stored:
    try:
        model = to_plain(_stated(stored["call"], pd.DataFrame()))
    except GxEError:  # R's formulas may hold more than ours
        model = None
    return _titled(stored["call"]) | {"model": model}


def _rstanarm(stored: Stored) -> Stored:
    call, frame = stored["call"], stored["data"]
    fixed, terms = parse_grouped(call["formula"], list(frame.columns))
    weights = None if call["weights"] is None else np.array(call["weights"])
    model = rstanarm_call.stan_model(frame, fixed, terms, Distribution(**call["family"]), weights)
    # Format 1's fits on PyMC kept aliased columns beside group terms.
    model = replace(model, left_out=tuple(name for name in model.left_out or () if name not in stored["draws"]))
    return {"model": to_plain(rstanarm_call.with_priors(model, call["priors"])), "control": call["control"]}


_CALLS: dict[str, Callable[[Stored], Stored]] = {
    "MCMCglmm": _mcmcglmm,
    "MCMCglmm rds": _mcmcglmm_from_r,
    "rstanarm": _rstanarm,
}
