"""Turn the user's arguments into a checked model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.mcmcglmm_call import (
    distribution_of,
    reserved_names,
    truncated,
    with_kinships,
    with_prior,
)
from gxebridge.backends.dialects.mcmcglmm_syntax import parse_terms
from gxebridge.errors import InputError, UnsupportedError, listing
from gxebridge.mirrors.mcmcglmm.descent import Descent, Nodes
from gxebridge.mirrors.mcmcglmm.members import with_shared_levels
from gxebridge.mirrors.mcmcglmm.priors import checked_prior
from gxebridge.models.formula import Formula, chosen_levels, columns_of, parse_formula
from gxebridge.models.frame import as_table, is_factor, model_frame
from gxebridge.models.mixed.distribution import BY_ROW, Distribution
from gxebridge.models.mixed.families.censored import Censored
from gxebridge.models.mixed.kinship import Kinship, from_inverse
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Node, deparse, walk
from gxebridge.results.provenance import Notes
from gxebridge.support.labels import as_factor

_FAMILY = re.compile(
    r"gaussian|poisson|categorical|ordinal|threshold|exponential|geometric|cen(gaussian|poisson|exponential)"
    r"|(zi|zt|hu|za)poisson|(zi|hu|nz)binom(ial)?|ncst|msst|(zt)?multinomial[0-9]+|ztmb[0-9]+"
)
_LONG_FAMILIES = ("gaussian", "poisson", "exponential", "geometric")  # one column each, and no levels or cutpoints


def describe(
    fixed: str,
    random: str | None = None,
    rcov: str = "~units",
    family: str | Sequence[str] | None = "gaussian",
    *,
    data: Any,
    prior: Any = None,
    pedigree: Any = None,
    nodes: Nodes = "ALL",
    scale: bool = True,
    ginverse: Any = None,
    singular_ok: bool = False,
    mev: Any = None,
    trunc: bool = False,
    notes: Notes | None = None,
) -> MixedModel:
    notes = Notes() if notes is None else notes
    table = as_table(data)
    formula = parse_formula(fixed, list(table.columns))
    if formula.offsets:
        raise InputError("MCMCglmm has no offsets. Subtract the offset from the response instead.")
    terms = () if random is None else parse_terms(random, "random")
    residual = parse_terms(rcov, "rcov")
    families = _of_long_data(table, formula) if family is None else _families(family, len(responses_of(formula)))
    families = tuple(map(truncated, families)) if trunc else families
    frame = _frame(table, formula, terms, residual, families)
    _check_positions(table, frame, [formula.right, *(term.tree for term in (*terms, *residual))])
    if families[0].name == BY_ROW:
        frame = frame.assign(**{name: as_factor(table[name]).array for name in ("family", "trait")})
    kinships = _kinships(pedigree, ginverse, terms, nodes, scale=scale)
    for name, kinship in kinships.items():
        frame[name] = _with_levels_of(kinship, frame[name])
    frame = with_shared_levels(frame, table, formula, terms, kinships)
    model = MixedModel(
        frame,
        formula,
        with_kinships(terms, kinships),
        residual,
        families,
        error_variances=None if mev is None else _error_variances(mev),
        left_out=() if singular_ok else None,
    )
    _check_responses(model)
    return with_prior(model, checked_prior(prior, model, notes))


def _frame(
    table: pd.DataFrame,
    formula: Formula,
    terms: Sequence[Term],
    residual: Sequence[Term],
    families: Sequence[Distribution],
) -> pd.DataFrame:
    reserved = reserved_names(formula, families, list(table.columns))
    predictors = [name for name in columns_of(formula.right, *(term.tree for term in terms)) if name not in reserved]
    predictors += [name for name in columns_of(*(term.tree for term in residual)) if name not in reserved | {"units"}]
    limits = set(_limits(formula, families)) - set(predictors)
    frame = model_frame(table, list(dict.fromkeys([*columns_of(formula.response), *predictors])), limits)
    variables = [term.columns for term in terms if term.columns is not None]
    needed_in_full = columns_of(formula.right, *variables, *(term.tree for term in residual))
    for name in predictors:
        gaps = frame[name].isna().to_numpy()
        if gaps.all() or (gaps.any() and name in needed_in_full):
            raise InputError(
                f"The predictor {name!r} is missing in rows {listing(frame.index[gaps], quote=False)}. "
                "Only responses and the levels of random factors may be missing: fill it in, or remove those rows."
            )
    return frame


def _limits(formula: Formula, families: Sequence[Distribution]) -> Iterator[str]:
    """The columns of censored responses."""
    responses = iter(responses_of(formula))
    for distribution in families:
        own = list(islice(responses, distribution.columns))
        if distribution.family and issubclass(distribution.family, Censored):
            yield from columns_of(*own)


def _check_positions(table: pd.DataFrame, frame: pd.DataFrame, trees: Sequence[Node]) -> None:
    """In at.level(x, 2), R counts the levels that no row has, which the frame has lost."""
    for node in (node for tree in trees for node in walk(tree)):
        if not isinstance(node, Call) or node.function not in ("at.level", "at.set"):
            continue
        name = columns_of(node)[0]
        chosen = chosen_levels(node)
        if name not in frame or not is_factor(table[name]) or not isinstance(chosen[0], int):
            continue
        is_used = table[name].value_counts(sort=False).to_numpy() > 0
        if not is_used[: int(max(chosen))].all():
            raise InputError(
                f"{deparse(node)} is ambiguous, as {name!r} has levels that no row uses. Give the level in quotes."
            )


def _with_levels_of(kinship: Kinship, column: pd.Series) -> pd.Series:
    factor = as_factor(column)
    absent = factor.cat.categories.difference(kinship.levels).tolist()
    if absent:
        source = "pedigree" if kinship.parents is not None else f"kinship matrix ginverse[{column.name!r}]"
        raise InputError(f"The {source} lacks these levels of {column.name!r}: {listing(absent)}. Add them to it.")
    return factor.cat.set_categories(kinship.levels, ordered=False)


def _error_variances(mev: Any) -> np.ndarray:
    try:
        variances = np.asarray(mev, dtype=float).ravel(order="F")
    except (TypeError, ValueError) as error:
        raise InputError(f"mev must hold numbers: {error}") from error
    wrong = np.flatnonzero(~(variances >= 0) | np.isinf(variances))
    if len(wrong):
        raise InputError(f"mev must hold variances, but is missing or negative at {listing(wrong + 1, quote=False)}.")
    return variances


def _families(family: Any, responses: int) -> tuple[Distribution, ...]:
    families = [family] if isinstance(family, str) or not isinstance(family, list | tuple) else list(family)
    wrong = [name for name in families or [""] if not isinstance(name, str) or not _FAMILY.fullmatch(name)]
    if wrong:
        raise InputError(
            f"MCMCglmm has no family {listing(wrong)}. It has 'gaussian', 'poisson', "
            "'categorical', 'threshold', 'ordinal', 'multinomial2' and the others on its help page."
        )
    return tuple(map(distribution_of, families * responses if families == ["gaussian"] else families))


def _of_long_data(table: pd.DataFrame, formula: Formula) -> tuple[Distribution, ...]:
    """With family=None, the columns `family` and `trait` say what each row holds."""
    if len(responses_of(formula)) > 1 or not {"family", "trait"} <= set(table.columns):
        raise InputError("With family=None, the data need one response, and the columns 'family' and 'trait'.")
    labels = model_frame(table, ["family", "trait"])
    gaps = labels.isna().any(axis=1)
    if gaps.any():
        raise InputError(f"'family' or 'trait' is missing in rows {listing(labels.index[gaps], quote=False)}.")
    families = _families(list(labels["family"].unique()), 1)
    others = [family.name for family in families if family.name not in _LONG_FAMILIES]
    if others:
        raise UnsupportedError(
            f"family=None takes rows of {listing(_LONG_FAMILIES)}, but not {listing(others)}. Give each trait a "
            "column, and write the response as cbind(a, b)."
        )
    return families if len(families) == 1 else (distribution_of(BY_ROW),)


def _check_responses(model: MixedModel) -> None:
    if not model.has_known_traits:
        return
    by_trait = model.response.reshape(len(model.sources), -1)
    for source, values in zip(model.sources, by_trait, strict=True):
        if len(np.unique(values[~np.isnan(values)])) < 1 + source.is_measured:
            raise InputError(
                f"The response {deparse(source.responses[0])} is constant or all missing: nothing to model."
            )
    if model.error_variances is not None and model.error_variances.shape != model.response.shape:
        raise InputError(f"mev has {model.error_variances.size} values, but the model has {by_trait.size} rows.")


def _kinships(pedigree: Any, ginverse: Any, terms: Sequence[Term], nodes: Nodes, *, scale: bool) -> dict[str, Kinship]:
    factors = {name for term in terms for name in term.members}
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
        kinships["animal"] = Descent.of(pedigree, nodes, scale=scale).kinship
    elif not (isinstance(nodes, str) and nodes == "ALL" and scale):
        raise InputError("nodes and scale apply only to a pedigree, and there is none.")
    for term in terms:
        related = set(term.groups) & set(kinships)
        if related and len(term.groups) > 1:
            raise InputError(
                f"MCMCglmm can't put the related factor {listing(related)} in the interaction {term.label}. Use "
                "idh(site):genotype for related effects, or a copy of the column for unrelated ones."
            )
    return kinships
