"""`idv`: independent effects in every column, all with one variance."""

from typing import TYPE_CHECKING

import numpy as np

from gxebridge.errors import UnsupportedError
from gxebridge.models.mixed.covariances.base import Spelling
from gxebridge.models.mixed.covariances.diagonal import Diagonal

if TYPE_CHECKING:
    from gxebridge.models.mixed.model import MixedModel
    from gxebridge.models.mixed.term import Term


class Identical(Diagonal):
    keyword = "idv"

    @classmethod
    def variance_of(cls, columns: int) -> np.ndarray:
        return np.zeros(columns, dtype=int)

    @classmethod
    def names(cls, spelling: Spelling) -> list[str]:
        return [f"{spelling.formula}.{spelling.group}"]

    @classmethod
    def check_in_r(cls, model: "MixedModel", term: "Term") -> None:
        """MCMCglmm 2.36 crashes on related groups, and miscounts the effects where a group lacks a column."""
        if not term.groups or model.size(term) is None:
            return
        if term.related_by is not None:
            raise UnsupportedError(f"MCMCglmm can't fit kinship in {term.label}. Use idh, or the PyMC backend.")
        layout = model.layouts[term]
        if len(layout.column) < len(np.unique(layout.column)) * len(np.unique(layout.group)):
            raise UnsupportedError(
                f"MCMCglmm can't fit {term.label}, as some groups have no rows in some columns. For factors, a plain "
                "interaction such as site:genotype is the same model. The PyMC backend fits either."
            )
