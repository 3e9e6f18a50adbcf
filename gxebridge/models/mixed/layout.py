"""Which effects a term has, and which rows each acts on. The order and the names are MCMCglmm's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator, design_matrix
from gxebridge.models.mixed.covariances.base import Spelling
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name, deparse, r_name


@dataclass(frozen=True, eq=False)
class Groups:
    of_row: np.ndarray  # −1 where a level is missing
    levels: Sequence[tuple[str, ...]]  # of each group, one for each factor
    codes: np.ndarray  # groups × factors: those levels' positions

    @classmethod
    def of(cls, factors: Sequence[pd.Series], rows: int) -> "Groups":
        """The first factor changes fastest. A single factor keeps the levels that no row has."""
        codes = np.zeros(rows, dtype=np.int64)
        if not factors:
            return cls(codes, [()], np.empty((1, 0), dtype=int))
        if len(factors) == 1:
            levels = [(level,) for level in factors[0].cat.categories.tolist()]
            return cls(codes + factors[0].cat.codes.to_numpy(), levels, np.arange(len(levels))[:, None])
        known = np.all([factor.notna() for factor in factors], axis=0)
        if not known.all():
            groups = cls.of([factor[known] for factor in factors], known.sum())
            codes = np.full(rows, -1)
            codes[known] = groups.of_row
            return cls(codes, groups.levels, groups.codes)
        for factor in reversed(factors):
            combined = codes * len(factor.cat.categories) + factor.cat.codes.to_numpy()
            _, first_rows, codes = np.unique(combined, return_index=True, return_inverse=True)
        examples = [factor.iloc[first_rows] for factor in factors]
        levels = list(zip(*(example.tolist() for example in examples), strict=True))
        return cls(codes, levels, np.column_stack([example.cat.codes for example in examples]))


@dataclass(frozen=True, eq=False)
class Layout:
    """A term's effects come column by column. `column` and `group` say which each is."""

    term: Term
    columns: Columns
    groups: Groups
    column: np.ndarray
    group: np.ndarray
    design: sparse.csr_array  # rows × effects

    @cached_property
    def keys(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each effect's column and levels, which unlike names never coincide."""
        pairs = zip(self.column.tolist(), self.group.tolist(), strict=True)
        return [(self.columns.names[column], self.groups.levels[group]) for column, group in pairs]

    @cached_property
    def names(self) -> list[str]:
        group = ":".join(map(r_name, self.term.groups))
        if not group:
            return [f"{column}.NA.1" for column, _ in self.keys]
        return [".".join([column, group, *levels] if column else [group, *levels]) for column, levels in self.keys]

    def in_effects_of(self, fitted: "Layout", remedy: str) -> sparse.csr_array:
        """These rows' design, for the effects of a fitted model."""
        position = {key: place for place, key in enumerate(fitted.keys)}
        places = np.array([position.get(key, -1) for key in self.keys], dtype=int)[self.design.indices]
        if (places < 0).any():
            unseen = listing(self.names[effect] for effect in np.unique(self.design.indices[places < 0]))
            raise InputError(f"The model was not fitted to the effects {unseen}. {remedy}")
        shape = (self.design.shape[0], len(fitted.keys))
        return sparse.csr_array((self.design.data, places, self.design.indptr), shape)


def columns_of_term(term: Term, evaluator: Evaluator) -> Columns:
    if term.formula is None:
        return Columns(np.ones((len(evaluator.frame), 1)), [""])
    columns = design_matrix(term.formula, evaluator)
    if term.keeps_empty_columns:
        return columns
    fitted = columns if evaluator.fitted is evaluator else design_matrix(term.formula, evaluator.fitted)
    used = np.count_nonzero(fitted.values, axis=0) > 0
    if not used.any():
        raise InputError(f"The term {term.label} is 0 in every row. Remove it.")
    return columns if used.all() else Columns(columns.values[:, used], list(compress(columns.names, used)))


def spelling_of(term: Term, columns: Columns) -> Spelling:
    formula = ""
    if term.columns is not None:  # R takes out the spaces, which we spare within names
        formula = deparse(term.columns, lambda name: r_name(name).replace(" ", "\0"))
        formula = formula.replace(" ", "").replace("\0", " ")
    return Spelling(columns.names, formula, ":".join(map(r_name, term.groups)))


def layout_of(term: Term, evaluator: Evaluator, *, every_column: bool = False, new_groups: bool = False) -> Layout:
    """Independent effects exist only where there are rows, and related ones at all levels.

    A group has an effect in `every_column` if that is asked for, or if they are correlated. With `new_groups`, the
    rows may have levels that the fitted frame lacks.
    """
    columns = columns_of_term(term, evaluator)
    grouping = Evaluator(evaluator.frame) if new_groups else evaluator
    groups = Groups.of([grouping.factor(Name(name)) for name in term.groups], len(evaluator.frame))
    count = len(groups.levels)
    rows, used_columns = np.nonzero((columns.values != 0) & (groups.of_row >= 0)[:, None])
    cells = used_columns * count + groups.of_row[rows]
    if term.related_by is not None:
        effects = np.arange(len(columns.names) * count)
    elif every_column or term.covariance.correlated:
        present = np.unique(groups.of_row if every_column else groups.of_row[rows])
        effects = (np.arange(len(columns.names))[:, None] * count + present).ravel()
    else:
        effects = np.unique(cells)
    entries = (columns.values[rows, used_columns], (rows, np.searchsorted(effects, cells)))
    design = sparse.csr_array(entries, (len(groups.of_row), len(effects)))
    return Layout(term, columns, groups, effects // count, effects % count, design)
