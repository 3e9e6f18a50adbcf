"""A model's draws, by term and level. Both backends name their draws as R does, and they are found by those names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.dialects import mcmcglmm_names
from gxebridge.backends.dialects.mcmcglmm_names import distinct_names, effects_of, has_further_parameters, variances_of
from gxebridge.errors import BackendError, listing
from gxebridge.models.mixed.assembly import covariance_of
from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import r_name


@dataclass(frozen=True, eq=False)
class TermDraws:
    """A term's effects, and the numbers in its covariance's value. Both have the draws on the last axis."""

    model: MixedModel
    term: Term
    effects: np.ndarray
    numbers: np.ndarray

    @cached_property
    def _covariance(self) -> Covariance:
        return covariance_of(self.model, self.term)

    def combined(self, design: sparse.csr_array) -> np.ndarray:
        """(combinations, draws), from a design of the effects in the term's layout."""
        if not has_further_parameters(self.term):
            return design @ self.effects
        loaded = self._covariance.loaded(sparse.csr_array(design), self.model.layouts[self.term].column)
        return loaded.times(self._covariance.loadings(self.numbers.T), self.effects)


@dataclass(frozen=True, eq=False)
class Effects:
    """One term's draws (effects, draws). `levels` has a row for each effect: its factors' levels, and its `column`."""

    levels: pd.DataFrame
    draws: np.ndarray

    def places(self, wanted: pd.DataFrame) -> np.ndarray:
        """The effect with the levels of each row, or −1. The table's columns must tell the effects apart."""
        known = pd.MultiIndex.from_frame(self.levels[list(wanted.columns)])
        return known.get_indexer(pd.MultiIndex.from_frame(wanted.astype(str)))


class LabelledDraws:
    """From the array (parameters, draws) of a model in MCMCglmm's conventions, and the parameters' distinct names."""

    def __init__(self, model: MixedModel, draws: np.ndarray, names: Sequence[str], *, with_effects: bool) -> None:
        self.model = model
        self._draws = draws
        self._names = pd.Index(names)
        parts: dict[tuple[str, Term | None], list[str]] = {("fixed", None): model.design.names}
        if with_effects:
            parts |= {("effects", term): effects_of(model.layouts[term]) for term in model.terms}
        parts |= {("covariance", term): variances_of(model, term) for term in (*model.terms, *model.residual)}
        distinct = iter(distinct_names([name for part in parts.values() for name in part]))
        self._parts = {key: [next(distinct) for _ in part] for key, part in parts.items()}

    def _rows(self, names: list[str]) -> np.ndarray:
        places = self._names.get_indexer(names)
        if (places < 0).any():
            raise BackendError(f"The fit lacks draws of {listing(np.array(names)[places < 0])}.")
        if (np.diff(places) == 1).all():
            return self._draws[places[0] : places[-1] + 1]  # spares a copy
        return self._draws[places]

    def fixed(self, *names: str) -> np.ndarray:
        """The named fixed effects (effects, draws)."""
        return self._rows(list(names))

    def by_level(self, factor: str) -> np.ndarray:
        """The fixed effect of each level of a factor, in a model with no intercept."""
        return self.fixed(*(r_name(factor) + level for level in self.model.frame[factor].cat.categories))

    def effects(self, term: Term) -> Effects:
        layout = self.model.layouts[term]
        levels = layout.levels
        if term.alias:
            one_row_each = np.zeros(len(layout.groups.levels), dtype=int)
            one_row_each[layout.groups.of_row] = np.arange(len(layout.groups.of_row))
            table = self.model.evaluator.frame[list(term.factors)]
            levels = table.iloc[one_row_each[layout.group]].astype(str).reset_index(drop=True)
        levels = levels[: layout.count]
        columns = np.array(term.variance.effect_columns(layout.columns.names))[layout.column[: layout.count]]
        return Effects(levels.assign(column=columns), self.of(term))

    def of(self, term: Term) -> np.ndarray:
        """The term's effects (effects, draws), in the order of its layout."""
        return self._rows(self._parts["effects", term])

    def combined(self, term: Term, design: sparse.csr_array) -> np.ndarray:
        """(combinations, draws), from a design of the effects in the term's layout."""
        return TermDraws(self.model, term, self.of(term), self._rows(self._parts["covariance", term])).combined(design)

    @property
    def known_errors(self) -> np.ndarray:
        """(rows, draws), where every row has a known error variance."""
        assert self.model.error_variances is not None
        names = mcmcglmm_names.known_errors(self.model)
        return np.sqrt(self.model.error_variances)[:, None] * self._rows(names)

    @property
    def cutpoints(self) -> np.ndarray:
        names = mcmcglmm_names.cutpoints(self.model)
        return self._rows(names) if names else self._draws[:0]

    def covariance(self, term: Term) -> np.ndarray:
        """(variances, draws) or, for a whole matrix, (size, size, draws). Any further parameters come last."""
        rows = self._rows(self._parts["covariance", term])
        if term.variance.couples_columns and not has_further_parameters(term):
            size = round(len(rows) ** 0.5)
            return rows.reshape(size, size, -1)
        return rows
