"""Turn the user's arguments into a checked model, and that into plain values and back."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge._labels import as_factor
from gxebridge.errors import InputError, listing
from gxebridge.models.formula import columns_of, parse_formula
from gxebridge.models.frame import as_table, model_frame
from gxebridge.models.mixed.kinship import Kinship, from_inverse, from_pedigree
from gxebridge.models.mixed.model import MixedModel, reserved_names, responses_of
from gxebridge.models.mixed.priors import checked_prior
from gxebridge.models.mixed.terms import formula_of, parse_terms
from gxebridge.models.rsyntax import deparse

_FAMILY = re.compile(
    r"gaussian|poisson|categorical|ordinal|threshold|exponential|geometric|cen(gaussian|poisson|exponential)"
    r"|(zi|zt|hu|za)poisson|(zi|hu|nz)binom(ial)?|ncst|msst|(zt)?multinomial[0-9]+|ztmb[0-9]+"
)


def describe(
    fixed: str,
    random: str | None,
    rcov: str,
    family: str | Sequence[str],
    data: Any,
    prior: Any,
    pedigree: Any,
    ginverse: Any,
    singular_ok: bool,
) -> MixedModel:
    table = as_table(data)
    formula = parse_formula(fixed, list(table.columns))
    if formula.offsets:
        raise InputError("MCMCglmm has no offsets. Subtract the offset from the response instead.")
    terms, residual = [] if random is None else parse_terms(random, "random"), parse_terms(rcov, "rcov")
    families = _families(family, len(responses_of(formula)))
    reserved = reserved_names(formula, families, list(table.columns))
    predictors = [name for name in columns_of(formula.right, *(term.tree for term in terms)) if name not in reserved]
    predictors += [name for name in columns_of(*(t.tree for t in residual)) if name not in reserved | {"units"}]
    frame = model_frame(table, list(dict.fromkeys([*columns_of(formula.response), *predictors])))
    for name in predictors:
        if (gaps := frame[name].isna().to_numpy()).any():
            raise InputError(
                f"The predictor {name!r} is missing in rows {listing(frame.index[gaps], quote=False)}. "
                "Only responses may be missing: fill it in, or remove those rows."
            )
    kinships = _kinships(pedigree, ginverse, {name for term in terms for name in term.groups})
    for term in terms:
        if len(term.groups) > 1 and not term.linking and (related := set(term.groups) & set(kinships)):
            raise InputError(
                f"MCMCglmm can't put the related factor {listing(related)} in the interaction {term.label}. Use "
                "idh(site):genotype for related effects, or a copy of the column for unrelated ones."
            )
    for name, kinship in kinships.items():
        factor = as_factor(frame[name])
        if absent := factor.cat.categories.difference(kinship.levels).tolist():
            source = "pedigree" if kinship.parents is not None else f"kinship matrix ginverse[{name!r}]"
            raise InputError(f"The {source} lacks these levels of {name!r}: {listing(absent)}. Add them to it.")
        frame[name] = factor.cat.set_categories(kinship.levels, ordered=False)
    model = MixedModel(formula, terms, residual, families, frame, kinships, {}, singular_ok)
    _check_responses(model)
    sizes = [{term.label: model.size(term) for term in part} for part in (terms, residual)]
    effects = None
    if model.has_plain_traits:
        effects = [len(model.full_design.names), *([int(model.estimable.sum())] if model.is_gaussian else [])]
    # The checks filled the model's caches, which a copy would lose.
    model.prior.update(checked_prior(prior, sizes[0], sizes[1], effects))
    return model


def _families(family: Any, responses: int) -> list[str]:
    families = [family] if isinstance(family, str) or not isinstance(family, list | tuple) else list(family)
    if wrong := [name for name in families or [""] if not isinstance(name, str) or not _FAMILY.fullmatch(name)]:
        raise InputError(
            f"MCMCglmm has no family {listing(wrong)}. It has 'gaussian', 'poisson', "
            "'categorical', 'threshold', 'ordinal', 'multinomial2' and the others on its help page."
        )
    return families * responses if families == ["gaussian"] else families


def _check_responses(model: MixedModel) -> None:
    responses = responses_of(model.fixed)
    if model.has_plain_traits and len(model.families) != len(responses):
        raise InputError(f"There are {len(responses)} responses but {len(model.families)} families. Give one each.")
    if model.is_gaussian:
        for response, values in zip(responses, model.response.reshape(len(responses), -1), strict=True):
            if len(np.unique(values[~np.isnan(values)])) < 2:
                raise InputError(f"The response {deparse(response)} is constant or all missing: nothing to model.")


def _kinships(pedigree: Any, ginverse: Any, factors: set[str]) -> dict[str, Kinship]:
    if ginverse is not None and not isinstance(ginverse, Mapping):
        raise InputError("ginverse must be a dict from a random factor's name to its inverse kinship matrix.")
    for name in ginverse or ():
        if name not in factors:
            raise InputError(f"ginverse has {name!r}, which is not a factor in random: {listing(sorted(factors))}.")
    kinships = {name: from_inverse(name, matrix) for name, matrix in (ginverse or {}).items()}
    if pedigree is not None:
        if "animal" not in factors or "animal" in kinships:
            raise InputError(
                "A pedigree applies to the random factor named 'animal', as in R. Give the column of individuals "
                "that name, put it in random, and leave it out of ginverse."
            )
        kinships["animal"] = from_pedigree(pedigree)
    return kinships


def to_plain(model: MixedModel) -> dict[str, Any]:
    return {
        "fixed": deparse(model.fixed.tree),
        "random": deparse(formula_of(model.random)) if model.random else None,
        "rcov": deparse(formula_of(model.residual)),
        "family": model.families,
        "kinships": {name: kinship.plain() for name, kinship in model.kinships.items()},
        "prior": model.prior,
        "singular_ok": model.singular_ok,
    }


def from_plain(stored: Mapping[str, Any], frame: pd.DataFrame) -> MixedModel:
    return MixedModel(
        parse_formula(stored["fixed"], []),
        parse_terms(stored["random"], "random") if stored["random"] else [],
        parse_terms(stored["rcov"], "rcov"),
        stored["family"],
        frame,
        {name: Kinship.from_plain(kinship) for name, kinship in stored["kinships"].items()},
        stored["prior"],
        stored["singular_ok"],
    )
