"""MCMCglmm's and rstanarm's fits, as R saved them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.lme4_syntax import parse_grouped
from gxebridge.backends.dialects.mcmcglmm_call import model_of
from gxebridge.backends.dialects.mcmcglmm_names import distinct_names
from gxebridge.backends.dialects.rstanarm_call import stan_model, with_priors
from gxebridge.errors import GxEError, InputError, UnsupportedError, listing
from gxebridge.mirrors.mcmcglmm.fit import MixedFit, title_of
from gxebridge.mirrors.rstanarm.fit import GlmFit
from gxebridge.mirrors.rstanarm.linear import linear_predictor
from gxebridge.models import stan_priors
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import drop_unused_levels, model_frame
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.families.links import LINKS
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import from_plain, to_plain
from gxebridge.models.rsyntax import Call, Name, Node, deparse
from gxebridge.results.draws import draws_array, draws_table
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import inference_data
from gxebridge.results.provenance import provenance
from gxebridge.results.sampled import dic_details
from gxebridge.support.files import PathLike
from gxebridge.validation.rds import RObject, read_rds

# The arguments that the rebuilt model keeps, or that leave the posterior as it is.
_HARMLESS = {
    None, "formula", "data", "family", "subset", "na.action", "prior", "prior_intercept", "prior_aux", "chains", "iter",
    "warmup", "thin", "seed", "adapt_delta", "cores", "refresh", "open_progress", "mean_PPD", "algorithm", "control",
    "save_warmup", "init", "verbose", "prior_covariance",
}  # fmt: skip


class SavedMixedFit(MixedFit):
    """R keeps neither the data nor the prior in an MCMCglmm fit."""

    _kind = "MCMCglmm rds"

    @property
    def _model(self) -> MixedModel:
        raise UnsupportedError(
            "R saves neither the data nor the prior with an MCMCglmm fit, so this one has only its draws. "
            "For this, fit the model again with gx.MCMCglmm."
        )

    @cached_property
    def _variance_model(self) -> MixedModel:
        """Terms that vary by trait alone need no data: two made-up rows stand in. They can't tell categories."""
        if self._call["model"] is None:
            return self._model
        stated = from_plain(self._call["model"], self.data)
        names = [
            *stated.fixed.columns,
            *(name for term in (*stated.terms, *stated.residual) for name in term.variables),
        ]
        model = replace(
            stated, frame=pd.DataFrame({name: [1.0, 2.0] for name in names if name not in ("trait", "units")})
        )
        inside = columns_of(*(term.columns for term in (*model.terms, *model.residual) if term.columns is not None))
        has_categories = any(distribution.name == "categorical" for distribution in model.distributions)
        return model if set(inside) <= {"trait"} and not has_categories else self._model


class SavedStanFit(Fit):
    """An rstanarm fit whose model `stan_glm` and `stan_lmer` here can't state."""

    _kind = "rstanarm rds"

    def _refusal(self) -> UnsupportedError:
        return UnsupportedError(f"This fit has only its draws, as {self._call['reason']}.")

    @cached_property
    def idata(self) -> Any:
        names = list(self.draws.columns)
        return inference_data({"posterior": {"value": self._chains(names)}}, {"name": names}, {"value": ["name"]})

    @property
    def pymc_model(self) -> Any:
        raise self._refusal()

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        raise self._refusal()

    def r_script(self) -> str:
        raise self._refusal()

    def _title(self) -> str:
        return self._call["title"]


def load_fit(path: PathLike) -> Fit:
    saved = read_rds(path)
    fit = as_fit(saved, path)
    if fit is None:
        raise InputError(
            f"{path} holds an R object of class {listing(saved.classes)}, not a fit of MCMCglmm or rstanarm (stanreg). "
            "In R, save one fit with saveRDS(fit, 'fit.rds')."
        )
    return fit


def as_fit(saved: RObject, path: PathLike) -> Fit | None:
    makers: dict[str, Callable[[RObject], Fit]] = {"MCMCglmm": _mixed, "stanreg": _stan}
    for name in makers.keys() & set(saved.classes):
        try:
            return makers[name](saved)
        except InputError as error:
            raise InputError(f"In {path}: {error}") from error
        except (TypeError, ValueError, IndexError, KeyError) as error:
            raise InputError(f"{path} has the class {name}, but lacks parts of such a fit ({error}).") from error
    return None


def _tree(node: RObject) -> Node:
    if node.type == "call":
        (_, function), *arguments = node.value
        name = function.value if function.type == "symbol" else deparse(_tree(function))
        keywords = tuple(tag for tag, _ in arguments)
        return Call(name, tuple(_tree(value) for _, value in arguments), keywords if any(keywords) else ())
    if node.type in ("character", "logical", "integer", "numeric") and len(node.value) == 1:
        return {"character": str, "logical": bool}.get(node.type, float)(node.value[0])
    return Name(node.value if node.type == "symbol" else f"<{node.type}>")


def _provenance(data: pd.DataFrame, priors: Any, seed: int | None, sampler: str) -> dict[str, Any]:
    return provenance(backend="r", versions={}, priors=priors, seed=seed, data=data) | {"sampler": sampler}


def _described(formulas: dict[str, RObject], families: list[str]) -> dict[str, Any] | None:
    """The model, without its data and prior. None if its formulas hold more than ours may."""
    fixed, random, rcov = (deparse(_tree(part["formula"])) if part["formula"] else "" for part in formulas.values())
    try:
        return to_plain(model_of(pd.DataFrame(), fixed, random, rcov, families))
    except GxEError:
        return None


def _mixed(saved: RObject) -> Fit:
    parts = {name: saved[name] for name in ("Sol", "VCV", "CP")}
    names = [name for part in parts.values() for name in part.labels(1)]
    values = np.hstack([part.array() for part in parts.values() if part]).T[:, None]
    formulas = {"fixed": saved["Fixed"], "random": saved["Random"], "rcov": saved["Residual"]}
    families = saved["Residual"]["original.family"].value
    dic = None
    notes = ["Read from an rds file, which holds neither the data nor the prior."]
    if saved["DIC"] and np.isfinite(saved["DIC"].array()).all():
        dic = dic_details(saved["DIC"].array().item(), saved["Deviance"].array().reshape(1, -1))
        residual = parts["VCV"].array()[:, [name.endswith("units") for name in parts["VCV"].labels(1)]]
        if set(families) == {"gaussian"} and not np.isin(residual[0, np.ptp(residual, axis=0) == 0], (0, 1)).all():
            dic["comparable"] = False
            notes.append("MCMCglmm's DIC is wrong when a residual variance is fixed at anything but 1, as here.")
    counts = {name: len(part.labels(1)) for name, part in parts.items()}
    call: dict[str, Any] = {
        "model": _described(formulas, families),
        "title": title_of(
            *(deparse(_tree(part["formula"])) if part["formula"] else None for part in formulas.values())
        ),
        "r_only": {},
        "names": names,
        "counts": counts | {"fixed": int(saved["Fixed"]["nfl"].array().item())},
        "dic": dic,
    }
    made = _provenance(pd.DataFrame(), "not saved by R", None, "MCMCglmm::MCMCglmm (Gibbs)") | {"data_checksum": None}
    return SavedMixedFit(draws_table(values, distinct_names(names)), pd.DataFrame(), made, tuple(notes), call)


def stan_draws(stanfit: RObject) -> pd.DataFrame:
    """The kept draws of rstan's fit, without the log density and rstanarm's working quantities."""
    run = stanfit["sim"]
    chains = zip(run["samples"].value, run["warmup2"].array(), strict=True)
    values = np.stack([[column.array()[int(warmup) :] for column in chain.value] for chain, warmup in chains], axis=1)
    names = run["fnames_oi"].value
    kept = [i for i, n in enumerate(names) if n not in ("lp__", "log-posterior", "mean_PPD") and ":_NEW_" not in n]
    return draws_table(values[kept], [names[i] for i in kept])


def _stan(stanreg: RObject) -> Fit:
    algorithm = stanreg["algorithm"].value[0]
    if algorithm != "sampling":
        raise InputError(f"The fit was made with algorithm = {algorithm!r}, so it has no MCMC draws. Fit it again.")
    draws = stan_draws(stanreg["stanfit"])
    function = stanreg["stan_function"].value[0]
    seed = int(float(stanreg["stanfit"]["stan_args"].value[0]["seed"].value[0]))
    try:
        return _rebuilt(stanreg, draws, function, seed)
    except GxEError as error:
        reason = f"its model can't be rebuilt here: {str(error).rstrip('.')}"
    made = _provenance(pd.DataFrame(), "not read", seed, f"rstanarm::{function} (NUTS)") | {"data_checksum": None}
    call = {"title": f"{function}: {deparse(_tree(stanreg['formula']))}", "reason": reason}
    return SavedStanFit(draws, pd.DataFrame(), made, (f"Only the draws were read, as {reason}.",), call)


def _stan_prior(name: str, info: RObject, link: str) -> dict[str, Any] | None:
    if not info or info["dist"].type != "character":
        return None
    distribution = info["dist"].value[0]
    if distribution is None:
        return None
    if distribution not in stan_priors._ARGUMENTS:
        raise UnsupportedError(f"{name} is {distribution}()")
    numbers = {key: info[key].array().ravel() for key in stan_priors._ARGUMENTS[distribution]}
    if name != "prior_aux":  # R lists the scale with the link's factor in it
        numbers["scale"] = numbers["scale"] / LINKS[link].prior_factor
    return getattr(stan_priors, distribution)(**numbers, autoscale=bool(info["adjusted_scale"])).plain()


def _decov(info: RObject) -> dict[str, Any]:
    numbers: dict[str, Any] = {key: info[key].array() for key in ("regularization", "concentration", "shape", "scale")}
    return stan_priors.decov(**numbers).plain()


def _rebuilt(stanreg: RObject, draws: pd.DataFrame, function: str, seed: int) -> GlmFit:
    if function not in ("stan_glm", "stan_lmer", "stan_glmer"):
        raise UnsupportedError(f"it comes from {function}")
    others = [tag for tag, _ in stanreg["call"].value if tag not in _HARMLESS]
    if others:
        raise UnsupportedError(f"the call has the argument {others[0]}")
    if "data.frame" not in stanreg["data"].classes:
        raise UnsupportedError("the call has no data frame")
    table = stanreg["data"].table().set_axis(stanreg["data"].row_names().astype(str))
    formula, groups = parse_grouped(deparse(_tree(stanreg["formula"])), list(table.columns))
    used = table.reindex((stanreg["glmod"]["fr"] or stanreg["model"]).row_names().astype(str))
    frame = drop_unused_levels(model_frame(used, columns_of(formula.tree, *(group.tree for group in groups))))
    run = stanreg["stanfit"]["sim"]
    arguments = stanreg["stanfit"]["stan_args"].value[0]
    control = {name: int(run[name].value[0]) for name in ("chains", "iter", "warmup", "thin")}
    link = stanreg["family"]["link"].value[0]
    used_priors = stanreg["prior.info"]
    priors = {name: _stan_prior(name, used_priors[name], link) for name in ("prior", "prior_intercept", "prior_aux")}
    if groups:
        priors["prior_covariance"] = _decov(used_priors["prior_covariance"])
    model = stan_model(frame, formula, groups, Distribution(stanreg["family"]["family"].value[0], link), weights=None)
    call: dict[str, Any] = {
        "model": to_plain(with_priors(model, priors)),
        "control": control | {"adapt_delta": arguments["control"]["adapt_delta"].array().item(), "seed": seed},
    }
    made = _provenance(frame, priors, seed, f"rstanarm::{function} (NUTS)")
    values, names = draws_array(draws)
    # Names alone don't show that our design matrix is R's, which other contrasts would change. Its fitted values do.
    medians = draws_table(np.median(values, axis=(1, 2), keepdims=True), names)
    predictor = linear_predictor(GlmFit(medians, frame, made, (), call)._model, medians)
    ours = np.concatenate([eta for _, eta in predictor.parts()]).ravel()
    theirs = stanreg["linear.predictors"].array().ravel()
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-8 * np.abs(theirs).max()):
        raise UnsupportedError("the formula and data don't give the fitted values that R saved")
    return GlmFit(draws, frame, made, ("Read from an rds file.",), call)
