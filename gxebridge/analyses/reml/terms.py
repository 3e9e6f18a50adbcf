"""What a fit's random terms are in a user's own levels, and what they add to any rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.models.design import Evaluator
from gxebridge.models.formula import columns_of, is_call
from gxebridge.models.mixed.layout import Layout, layout_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Name, deparse


@dataclass(frozen=True, eq=False)
class Sums:
    """Combinations of the fitted effects, and the variance of what each has of effects that no plot informs."""

    combinations: Combinations
    unseen: np.ndarray

    def error_variances(self, solution: Solution) -> np.ndarray:
        return solution.error_variances(self.combinations) + self.unseen

    def table(self, solution: Solution, index: pd.Index | None = None) -> pd.DataFrame:
        columns = {"estimate": solution.estimates(self.combinations), "se": np.sqrt(self.error_variances(solution))}
        return pd.DataFrame(columns, index)


def column_labels(model: MixedModel, term: Term) -> pd.Index:
    """Where the columns are one factor's, they are its levels under its name."""
    names, variables = model.columns(term).names, term.columns
    if isinstance(variables, Name) or (variables is not None and is_call(variables, "factor")):
        prefix = deparse(variables)
        if names != [prefix]:
            return pd.Index([name.removeprefix(prefix) for name in names], name=columns_of(variables)[0])
    return pd.Index(names, name="column")


def _stated(model: MixedModel, layout: Layout) -> tuple[pd.DataFrame, sparse.csr_array, np.ndarray]:
    """The effects at every level of the term's factors: their labels, their design, and their columns."""
    term, axes = layout.term, [axis.every_level or axis.itself for axis in layout.axes.values()]
    in_a_cell = int(np.prod([len(axis.labels) for axis in layout.axes.values()]))
    cells = layout.levels[::in_a_cell].drop(columns=list(layout.axes)).assign(_column=layout.column[::in_a_cell])
    tables = [pd.DataFrame({name: axis.labels}) for name, axis in zip(layout.axes, axes, strict=True)]
    table = reduce(lambda left, right: left.merge(right, how="cross"), tables, cells.reset_index(drop=True))
    matrix = reduce(sparse.kron, [axis.membership for axis in axes], sparse.eye_array(len(cells)))
    columns = table["_column"].to_numpy()
    table = table[list(term.groups)]
    if term.columns is not None:
        labels = column_labels(model, term)
        table.insert(0, labels.name, labels[columns], allow_duplicates=True)
    return table, sparse.csr_array(matrix), columns


def own_effects(solution: Solution, parts: Sequence[Term]) -> tuple[pd.DataFrame, Sums]:
    """Of the parts of one term, added up. The first part has every effect that the others have."""
    model = solution.model
    table, matrix, columns = _stated(model, model.layouts[parts[0]])
    designs, unseen = {parts[0]: matrix}, np.zeros(len(table))
    for part in parts[1:]:
        own_table, own_matrix, _ = _stated(model, model.layouts[part])
        places = pd.MultiIndex.from_frame(own_table).get_indexer(pd.MultiIndex.from_frame(table))
        designs[part] = sparse.csr_array(own_matrix[places] * (places >= 0)[:, None])
        unseen += (places < 0) * solution.matrix(part).diagonal()[columns] * _relative_variances(part, table)
    return table, Sums(Combinations(np.empty((len(table), 0)), designs), unseen)


def _relative_variances(term: Term, rows: pd.DataFrame) -> np.ndarray:
    """Of each row's group, by the term's known matrices."""
    relative = np.ones(len(rows))
    for known in term.knowns:
        levels = Evaluator(rows[[known.factor]].astype(str).astype("category")).factor(Name(known.factor))
        relative *= known.independent_axis(levels).membership.power(2).sum(axis=1)
    return relative


def at_rows(solution: Solution, term: Term, evaluator: Evaluator) -> tuple[sparse.csr_array, np.ndarray]:
    """The rows' design for the term's fitted effects, and the variance of what they have of any others."""
    fitted = solution.model.layouts[term]
    wanted = layout_of(term, evaluator, new_groups=True)
    design = wanted.in_effects_of(fitted, remedy=None)
    entries = design.tocoo()
    unseen = wanted.columns.values.copy()
    unseen[entries.row, fitted.column[entries.col]] = 0
    variance = ((unseen @ solution.matrix(term)) * unseen).sum(axis=1)
    if variance.any() and term.knowns:
        own = Evaluator(evaluator.frame)
        variance *= _relative_variances(term, pd.DataFrame({name: own.factor(Name(name)) for name in term.factors}))
    return design, variance


def heritabilities(solution: Solution, parts: Sequence[Term]) -> pd.Series:
    """By column: 1 − the mean prediction error variance of a difference, over the mean variance of a difference."""
    model, term = solution.model, parts[0]
    (factor,) = term.factors
    table, sums = own_effects(solution, parts)
    was_tested = table[factor].isin(model.evaluator.factor(Name(factor))).to_numpy()
    errors = sums.error_variances(solution)
    variances = np.sum([solution.matrix(part).diagonal() for part in parts], axis=0)
    labels = column_labels(model, term)
    shares = []
    for label, variance in zip(labels, variances, strict=True):
        is_own = was_tested & (table.iloc[:, 0] == label).to_numpy() if term.columns is not None else was_tested
        count = is_own.sum()
        adding = sparse.csr_array(is_own[None].astype(float))
        total = Combinations(np.empty((1, 0)), {part: adding @ own for part, own in sums.combinations.random.items()})
        of_the_total = solution.error_variances(total)[0] + sums.unseen[is_own].sum()
        spread = count - 1.0
        if term.knowns:
            root = term.knowns[0].independent_axis(table.loc[is_own, factor]).membership.toarray()
            spread = ((root - root.mean(axis=0)) ** 2).sum()
        unexplained = errors[is_own].sum() - of_the_total / count
        shares.append(max(1 - unexplained / (variance * spread), 0.0) if variance * spread else 0.0)
    return pd.Series(shares, labels, name="heritability")
