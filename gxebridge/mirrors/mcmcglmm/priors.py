"""MCMCglmm's prior, checked against the terms that it is for. R ignores a misspelt key; we refuse it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gxebridge.backends.dialects.mcmcglmm_call import PriorList
from gxebridge.backends.dialects.prior_text import read_prior_text
from gxebridge.errors import InputError, listing, suggestion
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.results.provenance import Notes

Prior = dict[str, Any]
_TERM_KEYS = ("V", "nu", "fix", "alpha.mu", "alpha.V", "covu", "beta.mu", "beta.V")


def checked_prior(prior: Any, model: MixedModel, notes: Notes) -> PriorList:
    """The user's prior, as plain lists with an entry for each term."""
    is_r_text = isinstance(prior, str)
    if is_r_text:
        prior = read_prior_text(prior)
    prior = _keys({} if prior is None else prior, ("B", "G", "R"), "The prior")
    checked: PriorList = {"B": _fixed_prior(prior["B"], model)} if "B" in prior else {}
    # A size of None is left for R to check.
    random = {term.label: prior_size(model, term) for term in model.terms}
    residual = {term.label: prior_size(model, term) for term in model.residual}
    if _has_covu(prior.get("R")):  # the last random term then lives in the first residual prior
        random = dict(list(random.items())[:-1])
        residual[model.residual[0].label] = None
        if not model.terms:
            raise InputError("The prior has covu, which joins the last random term to a residual. There is none.")
    for part, sizes in (("G", random), ("R", residual)):
        if part in prior:
            in_order = _by_term(prior[part], part, list(sizes), notes, by_name=not is_r_text)
            entries = zip(in_order, sizes.items(), strict=True)
            checked[part] = [_term_prior(entry, part, label, size) for entry, (label, size) in entries]
    if any(entry.get("covu") for entry in [*checked.get("G", []), *checked.get("R", [])[1:]]):
        raise InputError("covu belongs in the prior of the first residual term, which it joins to the last random one.")
    if random and "R" in checked and "G" not in checked:  # R would want G's default spelt out
        checked["G"] = [{"V": np.eye(size or 1).tolist(), "nu": 0.0} for size in random.values()]
    return checked


def prior_size(model: MixedModel, term: Term) -> int | None:
    """The rows of its V."""
    return None if model.size(term) is None else term.variance.prior_size(len(model.columns(term).names))


def _has_covu(given: object) -> bool:
    entries = (
        (given, *given.values()) if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else ()
    )
    return any(isinstance(entry, Mapping) and entry.get("covu") for entry in entries)


def _fixed_prior(entry: object, model: MixedModel) -> Prior:
    given = _keys(entry, ("mu", "V"), "The prior of the fixed effects (B)")
    if len(given) < 2:
        raise InputError("The prior of the fixed effects (B) needs both mu and V.")
    mean = _array(given["mu"], "mu", "the fixed effects (B)").ravel()
    if model.has_known_traits:
        count = len(model.full_design.names)
        if len(mean) != count and not (model.is_gaussian and len(mean) == model.estimable.sum()):
            raise InputError(
                f"The prior of the fixed effects (B) has {len(mean)} means, but there are {count} effects."
            )
    return {"mu": mean.tolist(), "V": _covariance(given["V"], len(mean), "V", "the fixed effects (B)")}


def _keys(given: object, known: Sequence[str], what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict with some of the keys {listing(known)}, not {type(given).__name__}.")
    tidy = {}
    for key, value in given.items():
        name = "nu" if key == "n" else str(key).replace("_", ".")
        if name not in known:
            raise InputError(
                f"{what} has the unknown key {key!r}.{suggestion(name, known)} Its keys are {listing(known)}."
            )
        if name in tidy:
            raise InputError(f"{what} gives {name} twice.")
        tidy[name] = value
    return {name: value for name, value in tidy.items() if value is not None}


def _by_term(given: object, part: str, labels: list[str], notes: Notes, *, by_name: bool) -> list[Any]:
    """Entries in the order of the terms. As in R they go by position, unless a dict's keys are the terms' labels."""
    if isinstance(given, Mapping) and not all(isinstance(value, Mapping) for value in given.values()):
        if part == "G":
            raise InputError(
                f"The prior G holds one dict per term, as in {{'G1': {{…}}}}. The terms are {listing(labels)}."
            )
        given = [given]
    if not isinstance(given, Mapping | list | tuple):
        raise InputError(f"The prior {part} must be a dict, not {type(given).__name__}.")
    if len(given) != len(labels):
        terms = f"these terms: {listing(labels, 30)}" if labels else "no such terms"
        raise InputError(f"The prior {part} has {len(given)} entries, but the model has {len(labels)}: {terms}.")
    if not isinstance(given, Mapping):
        return list(given)
    keys = [str(key) for key in given]
    entries = list(given.values())
    places = {_squeezed(label): place for place, label in enumerate(labels)}
    named = [places.get(_squeezed(key)) for key in keys]
    numbered = {f"{part}{place + 1}": place for place in range(len(labels))}
    if by_name and any(place not in (None, position) for position, place in enumerate(named)):
        claimed = [position if place is None else place for position, place in enumerate(named)]
        if len(set(claimed)) < len(claimed):
            raise InputError(
                f"The prior {part} has the keys {listing(keys)}. Use {part}1, {part}2, … in the order of the formula, "
                f"or each term's own name once: {listing(labels)}."
            )
        notes.warn(
            f"The entries of the prior {part} go to the terms by name: {listing(keys)}. R goes by position, and would "
            f"give them to {listing(labels)}."
        )
        return [entries[claimed.index(place)] for place in range(len(labels))]
    if any((places | numbered).get(_squeezed(key), position) != position for position, key in enumerate(keys)):
        notes.warn(
            f"As in R, the entries {listing(keys)} of the prior {part} go to the terms {listing(labels)} by position, "
            "whatever their names."
        )
    return entries


def _squeezed(label: str) -> str:
    return re.sub(r"[\s`]", "", label)


def _array(value: Any, key: str, owner: str) -> np.ndarray:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"In the prior of {owner}, {key} must be finite numbers, not {value!r}.")
    return array


def _covariance(value: Any, size: int | None, key: str, owner: str, *, zero: bool = False) -> list[list[float]]:
    matrix = np.atleast_2d(_array(value, key, owner))
    size = size or len(matrix)
    if matrix.shape != (size, size):
        shape = " × ".join(map(str, matrix.shape))
        raise InputError(
            f"In the prior of {owner}, {key} is {shape} but must be {size} × {size}, such as diag({size})."
        )
    scale = np.sqrt(np.abs(matrix.diagonal()))
    definite = scale.all() and np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] > 0
    if not np.allclose(matrix, matrix.T, atol=0) or not (definite or (zero and not matrix.any())):
        raise InputError(f"In the prior of {owner}, {key} must be symmetric and positive definite.")
    return matrix.tolist()


def _term_prior(entry: object, part: str, label: str, size: int | None) -> Prior:
    owner = f"the term {label!r}"
    given = _keys(entry, _TERM_KEYS, f"The prior of {owner} (in {part})")
    if "V" not in given or ("nu" not in given and given.get("fix") != 1):
        raise InputError(f"The prior of {owner} (in {part}) needs V and nu, or V and fix=1.")
    checked: Prior = {key: _array(value, key, owner).tolist() for key, value in given.items()}
    checked["V"] = _covariance(given["V"], size, "V", owner)
    size = len(checked["V"])
    for key in {"nu", "fix", "covu"} & set(given):
        if np.size(checked[key]) != 1:
            raise InputError(f"In the prior of {owner}, {key} must be one number.")
        checked[key] = (bool if key == "covu" else float)(np.ravel(checked[key])[0])
    if checked.get("fix", 0) not in range(size + 1):
        raise InputError(f"In the prior of {owner}, fix must be a row of V, from 1 to {size}.")
    if {"alpha.mu", "alpha.V"} & set(given):
        if part == "R":
            raise InputError(f"The prior of {owner} has alpha.mu or alpha.V, which only random terms (G) can have.")
        checked["alpha.mu"] = np.ravel(checked.get("alpha.mu", np.zeros(size))).tolist()
        if "alpha.V" not in given or len(checked["alpha.mu"]) != size:
            raise InputError(f"To expand the prior of {owner}, give alpha.V, and any alpha.mu with {size} values.")
        checked["alpha.V"] = _covariance(given["alpha.V"], size, "alpha.V", owner, zero=True)
    return checked
