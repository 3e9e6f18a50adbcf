"""A model's draws, by term and level. Both backends name their draws as R does, and they are found by those names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gxebridge.errors import BackendError, listing
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import r_name


def distinct_names(names: Sequence[str]) -> list[str]:
    """R can give two parameters one name: a slope and a variance of `year`, say. The later ones get #2, #3, …"""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct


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
            parts |= {("effects", term): model.layouts[term].names for term in model.terms}
        parts |= {("covariance", term): model.variance_names(term) for term in (*model.terms, *model.residual)}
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
        if term.alias and term.related_by is None:
            one_row_each = np.zeros(len(layout.groups.levels), dtype=int)
            one_row_each[layout.groups.of_row] = np.arange(len(layout.groups.of_row))
            levels = self.model.evaluator.frame[list(term.factors)].iloc[one_row_each].astype(str)
        else:
            levels = pd.DataFrame(layout.groups.levels, columns=list(term.factors))
        levels = levels.iloc[layout.group].reset_index(drop=True)
        columns = np.array(layout.columns.names)[layout.column]
        return Effects(levels.assign(column=columns), self.of(term))

    def of(self, term: Term) -> np.ndarray:
        """The term's effects (effects, draws), in the order of its layout."""
        return self._rows(self._parts["effects", term])

    @property
    def cutpoints(self) -> np.ndarray:
        names = self.model.cutpoint_names
        return self._rows(names) if names else self._draws[:0]

    def covariance(self, term: Term) -> np.ndarray:
        """(variances, draws) or, for a correlated term, (size, size, draws)."""
        rows = self._rows(self._parts["covariance", term])
        if term.covariance.correlated:
            size = round(len(rows) ** 0.5)
            return rows.reshape(size, size, -1)
        return rows
