"""Which effects a term has, and which rows each acts on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.models.design import Columns, Evaluator, design_matrix
from gxebridge.models.mixed.structures.base import Axis, Link
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name
from gxebridge.numerics.linear_design import row_products

MOST_EFFECTS = 50_000_000  # of one term


@dataclass(frozen=True, eq=False)
class Groups:
    """The combinations of independent factors."""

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
    """A term's effects come column by column, within a column group by group, and within a group along its `axes`.

    Attributes
    ----------
    axes
        By factor, the related levels. The last changes fastest.
    column, group
        Of each effect.
    design
        Rows × effects.
    """

    term: Term
    columns: Columns
    groups: Groups
    axes: dict[str, Axis]
    column: np.ndarray
    group: np.ndarray
    design: sparse.csr_array

    @property
    def count(self) -> int:
        """The effects that a fit has. A term of low rank has fewer than its design's."""
        columns = self.columns.names
        return len(self.column) * len(self.term.variance.effect_columns(columns)) // len(columns)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """Each effect's level of each of the term's grouping factors."""
        independent = [name for name in self.term.groups if name not in self.axes]
        table = pd.DataFrame(list(self.groups.levels), columns=independent, dtype=object).iloc[self.group]
        sizes = [len(axis.labels) for axis in self.axes.values()]
        places = np.unravel_index(np.arange(len(table)), (len(table), *sizes))[1:]
        for (name, axis), place in zip(self.axes.items(), places, strict=True):
            table[name] = np.array(axis.labels, dtype=object)[place]
        return table[list(self.term.groups)].reset_index(drop=True)

    @cached_property
    def keys(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each effect's column and levels, which unlike names never coincide."""
        columns = np.array(self.columns.names, dtype=object)[self.column]
        return list(zip(columns, map(tuple, self.levels.to_numpy().tolist()), strict=True))

    def places_in(self, fitted: "Layout") -> np.ndarray:
        """Where each effect lies among those of a fitted model, or −1."""
        position = {key: place for place, key in enumerate(fitted.keys)}
        return np.array([position.get(key, -1) for key in self.keys], dtype=int)

    def in_effects_of(self, fitted: "Layout", remedy: str | None) -> sparse.csr_array:
        """These rows' design, for the effects of a fitted model. With no remedy to offer, one that it lacks is 0."""
        entries = self.design.tocoo()
        places = self.places_in(fitted)[entries.col]
        is_known = places >= 0
        if remedy is not None and not is_known.all():
            unseen = listing(dict.fromkeys(":".join(self.keys[effect][1]) for effect in entries.col[~is_known]))
            raise InputError(f"The model was not fitted to the effects of {self.term.label} for {unseen}. {remedy}")
        shape = (self.design.shape[0], len(fitted.keys))
        return sparse.csr_array((entries.data[is_known], (entries.row[is_known], places[is_known])), shape)


def in_section(term: Term, evaluator: Evaluator) -> np.ndarray:
    if term.within is None:
        return np.ones(len(evaluator.frame), dtype=bool)
    return Evaluator(evaluator.frame).factor(Name(term.within)).isin(term.levels).to_numpy()


def _every_column(term: Term, evaluator: Evaluator) -> Columns:
    columns = Columns(np.ones((len(evaluator.frame), 1)), [""])
    if term.formula is not None:
        columns = design_matrix(term.formula, evaluator)
    if term.within is None:
        return columns
    return Columns(columns.values * in_section(term, evaluator)[:, None], columns.names)


def columns_of_term(term: Term, evaluator: Evaluator) -> Columns:
    columns = _used_columns(term, evaluator)
    return term.link.columns(columns) if term.link else columns


def _used_columns(term: Term, evaluator: Evaluator) -> Columns:
    columns = _every_column(term, evaluator)
    if term.keeps_empty_columns:
        return columns
    fitted = columns if evaluator.fitted is evaluator else _every_column(term, evaluator.fitted)
    used = np.count_nonzero(fitted.values, axis=0) > 0
    if not used.any():
        raise InputError(f"The term {term.label} is 0 in every row. Remove it.")
    return columns if used.all() else Columns(columns.values[:, used], list(compress(columns.names, used)))


def axes_of(term: Term, evaluator: Evaluator) -> dict[str, Axis]:
    """The largest known matrix comes last, and is stated by its inverse. Any others are stated by their roots."""
    own = Evaluator(evaluator.frame)
    axes = {known.factor: known.independent_axis(own.factor(Name(known.factor))) for known in term.knowns[1:]}
    for correlation in term.correlations:
        name = Name(correlation.factor)
        fitted = evaluator.fitted.factor(name)[in_section(term, evaluator.fitted)]
        axes[name.text] = correlation.axis(own.factor(name), fitted)
        if len(axes[name.text].labels) < 2:
            raise InputError(f"In {term.label}, {name.text!r} has one level, and so no correlation. Leave it out.")
    return axes | {known.factor: known.axis(own.factor(Name(known.factor))) for known in term.knowns[:1]}


def layout_of(term: Term, evaluator: Evaluator, *, new_groups: bool = False) -> Layout:
    """Independent effects exist only where there are rows, and related ones at all levels.

    With `new_groups`, the rows may have levels that the fitted frame lacks.
    """
    columns = columns_of_term(term, evaluator)
    if term.link:
        return _of_linked(term, term.link, columns, evaluator)
    axes = axes_of(term, evaluator)
    grouping = Evaluator(evaluator.frame) if new_groups else evaluator
    independent = [grouping.factor(Name(name)) for name in term.groups if name not in axes]
    groups = Groups.of(independent, len(evaluator.frame))
    count = len(groups.levels)
    rows, used_columns = np.nonzero((columns.values != 0) & (groups.of_row >= 0)[:, None])
    cell_of_entry = used_columns * count + groups.of_row[rows]
    if term.variance.couples_columns or term.keeps_empty_groups or (axes and not independent):
        present = np.unique(groups.of_row[groups.of_row >= 0 if term.keeps_empty_groups else rows])
        cells = (np.arange(len(columns.names))[:, None] * count + present).ravel()
    else:
        cells = np.unique(cell_of_entry)
    in_a_cell = int(np.prod([len(axis.labels) for axis in axes.values()]))
    if len(cells) * in_a_cell > MOST_EFFECTS:
        raise InputError(
            f"The term {term.label} would have {len(cells) * in_a_cell:,} effects, and the limit is {MOST_EFFECTS:,}."
        )
    entries = (columns.values[rows, used_columns], (rows, np.searchsorted(cells, cell_of_entry)))
    design = sparse.csr_array(entries, (len(groups.of_row), len(cells)))
    for axis in axes.values():
        design = row_products(design, axis.membership)
    column, group = np.divmod(np.repeat(cells, in_a_cell), count)
    return Layout(term, columns, groups, axes, column, group, design)


def _of_linked(term: Term, link: Link, columns: Columns, evaluator: Evaluator) -> Layout:
    """Every level that the members share has its effects, even if no row has it."""
    if term.knowns:
        axes = [term.knowns[0].axis(Evaluator(evaluator.frame).factor(Name(member))) for member in link.members]
    else:
        factors = [evaluator.factor(Name(member)).cat for member in link.members]
        axes = [Axis.of(factor.categories, factor.codes.to_numpy()) for factor in factors]
    design = link.design(columns.values, [axis.membership for axis in axes])
    column = np.repeat(np.arange(len(columns.names)), len(axes[0].labels))
    groups = Groups.of([], len(evaluator.frame))
    return Layout(term, columns, groups, {link.members[0]: axes[0]}, column, np.zeros_like(column), design)
