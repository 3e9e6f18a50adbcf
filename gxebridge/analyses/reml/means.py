"""Adjusted means: predictions over a grid of the other fixed factors, with the covariates at their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.analyses.reml.terms import Sums, at_rows
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator, coded_terms, offset, term_columns
from gxebridge.models.formula import columns_of, is_call
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name, Node, walk

_MOST_CELLS = 5_000_000  # of the grid
_WEIGHT = "(weight)"


@dataclass(frozen=True, eq=False)
class Means:
    levels: pd.DataFrame
    sums: Sums
    offset: float
    #: How far each mean lies outside what the design can estimate. It is 0 for a mean that can be estimated.
    beyond: np.ndarray

    def table(self, solution: Solution) -> pd.DataFrame:
        table = self.sums.table(solution)
        table["estimate"] += self.offset
        return table


def _factors_in(model: MixedModel, tree: Node) -> list[str]:
    frame = model.evaluator.frame
    coded = columns_of(*(node for node in walk(tree) if is_call(node, "factor", "as.factor", "at.level", "at.set")))
    return [name for name in columns_of(tree) if frame[name].dtype != float or name in coded]


def _counted_terms(model: MixedModel, classifying: Sequence[str]) -> list[Term]:
    """A random term counts if the means tell its groups apart.

    If they don't tell its columns apart, it is an interaction whose expectation is 0. But a term whose columns covary
    holds the main effect too, and so it is averaged over them.
    """
    coupled = {term.whole or term.label for term in model.terms if term.variance.couples_columns}

    def counts(term: Term) -> bool:
        columns = {*_factors_in(model, term.variance.variables), *([term.within] if term.within else [])}
        has_its_groups = bool(term.groups) and set(term.groups) <= set(classifying)
        if not term.groups:
            return columns <= set(classifying)
        return has_its_groups and (columns <= set(classifying) or (term.whole or term.label) in coupled)

    return [term for term in model.terms if counts(term)]


def _nested_sets(model: MixedModel, factors: Sequence[str]) -> list[list[str]]:
    """Factors that go together, because the formula or the data have one only within another. The outer come first."""
    frame = model.evaluator.frame
    company = {
        name: [set(columns_of(*term)) for term in model.fixed.terms if name in columns_of(*term)] for name in factors
    }

    def lies_within(inner: str, outer: str) -> bool:
        is_only_beside = bool(company[inner]) and all(outer in term for term in company[inner])
        stands_alone = any(inner not in term for term in company[outer])
        in_the_data = len(frame[[inner, outer]].drop_duplicates()) == frame[inner].nunique()
        return (is_only_beside and stands_alone) or in_the_data

    sets = {name: [name] for name in factors}
    depth = dict.fromkeys(factors, 0)
    for first, second in combinations(factors, 2):
        inner = first if lies_within(first, second) else second if lies_within(second, first) else None
        if inner is not None:
            depth[inner] += 1
            joined = list(dict.fromkeys(sets[first] + sets[second]))
            sets |= dict.fromkeys(joined, joined)
    return [sorted(own, key=depth.__getitem__) for own in {id(own): own for own in sets.values()}.values()]


def _grid(model: MixedModel, factors: Sequence[str]) -> pd.DataFrame:
    """Every combination that could exist. A level's weight is shared equally among the levels within it."""
    grid = pd.DataFrame({_WEIGHT: [1.0]})
    for names in _nested_sets(model, factors):
        cells = model.evaluator.frame[names].drop_duplicates()
        weights = np.ones(len(cells))
        for depth in range(1, len(names)):
            weights /= cells.groupby(names[:depth], observed=True)[names[depth]].transform("nunique").to_numpy()
        if len(grid) * len(cells) > _MOST_CELLS:
            raise InputError(
                f"The means would average over more than {_MOST_CELLS:,} combinations of {listing(factors)}."
            )
        shares = np.outer(grid[_WEIGHT], weights).ravel()
        grid = grid.merge(cells, how="cross").assign(**{_WEIGHT: shares})
    return grid


def means_of(solution: Solution, classifying: Sequence[str]) -> Means:
    model = solution.model
    frame = model.evaluator.frame
    terms = _counted_terms(model, classifying)
    in_use = {*columns_of(model.fixed.right), *(name for term in terms for name in term.variables)}
    if absent := [name for name in classifying if name not in in_use]:
        raise InputError(f"{listing(absent)} is neither a fixed factor nor a random term, so it has no means.")
    trees = [model.fixed.right, *(term.variance.variables for term in terms)]
    factors = list(dict.fromkeys([*classifying, *(name for tree in trees for name in _factors_in(model, tree))]))
    factors += [term.within for term in terms if term.within and term.within not in factors]
    covariates = {name: frame[name].mean() for name in columns_of(*trees) if name not in factors}
    grid = _grid(model, factors)
    by_mean = grid.groupby(list(classifying), observed=True)
    mean_of_cell = by_mean.ngroup().to_numpy()
    weights = (grid[_WEIGHT] / by_mean[_WEIGHT].transform("sum")).to_numpy()

    def averaging(names: Sequence[str]) -> tuple[sparse.csr_array, Evaluator]:
        """The distinct rows of the grid in some variables, and the matrix that takes those to the means."""
        names = [name for name in names if name in factors]
        row = grid.groupby(names, observed=True).ngroup().to_numpy() if names else np.zeros(len(grid), dtype=int)
        rows = grid.iloc[np.unique(row, return_index=True)[1]].assign(**covariates)
        return sparse.csr_array((weights, (mean_of_cell, row))), Evaluator(rows.reset_index(drop=True), frame)

    parts = [np.ones((by_mean.ngroups, 1))] if model.fixed.intercept else []
    for variables, contrasts in coded_terms(model.fixed, model.evaluator):
        matrix, evaluator = averaging(columns_of(*variables))
        parts.append(matrix @ term_columns(variables, contrasts, evaluator).values)
    fixed = np.hstack(parts)
    designs, unseen = {}, np.zeros(len(fixed))
    for term in terms:
        matrix, evaluator = averaging(term.variables)
        design, variance = at_rows(solution, term, evaluator)
        designs[term] = sparse.csr_array(matrix @ design)
        unseen += matrix.power(2) @ variance
    first_cells = grid.iloc[np.unique(mean_of_cell, return_index=True)[1]].reset_index(drop=True)
    levels = pd.DataFrame({name: Evaluator(first_cells).factor(Name(name)).astype(str) for name in classifying})
    sums = Sums(Combinations(fixed[:, model.estimable], designs), unseen)
    return Means(levels, sums, float(offset(model.fixed, averaging([])[1])[0]), beyond_the_design(model, fixed))


def beyond_the_design(model: MixedModel, rows: np.ndarray) -> np.ndarray:
    """For rows of the full design, how far each column that was left out is from what the others imply."""
    is_kept = model.estimable
    if is_kept.all():
        return np.zeros((len(rows), 0))
    x = model.full_design.values[~np.isnan(model.response)]
    implied = np.linalg.lstsq(x[:, is_kept], x[:, ~is_kept])[0]
    sizes = np.abs(x[:, ~is_kept]).max(axis=0)
    return np.round((rows[:, ~is_kept] - rows[:, is_kept] @ implied) / np.where(sizes > 0, sizes, 1), 7)
