"""A model as plain data, which a `.gxe` file holds beside the model's frame. docs/interface.md has the format."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError
from gxebridge.models.formula import parse_formula
from gxebridge.models.mixed.catalogue import structures_by_keyword
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.priors import (
    AuxiliaryPrior,
    CentredPrior,
    DecovPrior,
    NormalPrior,
    PooledPrior,
    WishartPrior,
)
from gxebridge.models.mixed.structures.base import Structure
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse, parse

_PRIORS: dict[str, Any] = {
    "wishart": WishartPrior,
    "decov": DecovPrior,
    "auxiliary": AuxiliaryPrior,
    "pooled": PooledPrior,
    "normal": NormalPrior,
    "centred": CentredPrior,
}
_EXPRESSIONS = ("variables", "spelling")
_ARRAYS = ("V", "alpha_mean", "alpha_variance", "mean", "variance", "error_variances", "relative_variances", "weights")
_TUPLES = ("levels", "left_out", "members")


def _arguments(instance: Any) -> dict[str, Any]:
    """A dataclass's fields, but for those that are None and would be so by default."""
    pairs = [(field, getattr(instance, field.name)) for field in fields(instance)]
    return {field.name: value for field, value in pairs if value is not None or field.default is not None}


def to_plain(model: MixedModel) -> dict[str, Any]:
    """Terms that share a kinship name it by its place in `kinships`."""
    kinships: list[Kinship] = []

    def plain(value: Any) -> Any:
        if isinstance(value, Kinship):
            if value not in kinships:
                kinships.append(value)
            return kinships.index(value)
        if isinstance(value, Structure):
            return {"structure": value.keyword} | of_fields(_arguments(value))
        if isinstance(value, Term | Distribution):
            return of_fields(_arguments(value))
        if kind := next((name for name, kind in _PRIORS.items() if isinstance(value, kind)), None):
            return {"prior": kind} | of_fields(_arguments(value))
        return [plain(item) for item in value] if isinstance(value, tuple) else value

    def of_fields(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: deparse(value) if name in _EXPRESSIONS else plain(value) for name, value in values.items()}

    stated = _arguments(model) | {"fixed": deparse(model.fixed.tree)}
    del stated["frame"]
    return of_fields(stated) | {"kinships": [kinship.plain() for kinship in kinships]}


def from_plain(stored: Mapping[str, Any], frame: pd.DataFrame) -> MixedModel:
    kinships = [Kinship.from_plain(kinship) for kinship in stored["kinships"]]

    def field(name: str, value: Any) -> Any:
        if name in _EXPRESSIONS:
            return parse(value, "A saved term")
        if name in _ARRAYS and not isinstance(value, float | int):
            return np.array(value, dtype=float)
        if name in ("prior", "fixed_prior"):
            return _PRIORS[value["prior"]](**arguments(value, but="prior"))
        if name in ("terms", "residual"):
            return tuple(
                Term(*map(structure, term["structures"]), **arguments(term, but="structures")) for term in value
            )
        if name == "distributions":
            return tuple(Distribution(**distribution) for distribution in value)
        if name == "fixed":
            return parse_formula(value, [])
        if name == "kinship":
            return kinships[value]
        return tuple(value) if name in _TUPLES else value

    def arguments(values: Mapping[str, Any], but: str) -> dict[str, Any]:
        return {name: field(name, value) for name, value in values.items() if name != but}

    def structure(values: Mapping[str, Any]) -> Structure:
        if values["structure"] not in structures_by_keyword():
            raise InputError(f"This fit has a {values['structure']}() term, which this version lacks. Upgrade it.")
        return structures_by_keyword()[values["structure"]](**arguments(values, but="structure"))

    return MixedModel(frame, **arguments(stored, but="kinships"))
