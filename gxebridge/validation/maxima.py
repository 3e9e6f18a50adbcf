"""Fits by REML or ML, ours or statsmodels', as estimates under names that they share."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gxebridge
from gxebridge.backends.dialects import lme4_names
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.models.mixed.layout import in_section
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.results import storage

INTERCEPT = "(Intercept)"
_SPELLINGS = {
    r"^(Intercept|const)$": INTERCEPT,
    r"\[(?:T\.)?([^\]]*)\]": r"\1",  # a level
    r"\b(?:C|factor|as\.factor)\(([^()]*)\)": r"\1",
    r"""\bQ\(["'](.*?)["']\)""": r"\1",
    r"\bnp\.|`": "",
    r" \*\* ": "^",
}


@dataclass(frozen=True, eq=False)
class Component:
    """A random or residual term's estimates.

    Attributes
    ----------
    groups
        Of each row, numbered as they first appear, so that two programs' terms match whatever their labels.
    cells
        `estimate` and `se`, by the function and the columns that name a variance, a covariance or a correlation.
    """

    label: str
    groups: np.ndarray
    cells: dict[tuple[str, ...], tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Maximum:
    restricted: bool
    log_likelihood: float
    fixed: pd.DataFrame  # estimate, se
    components: list[Component]

    def estimates(self, like: "Maximum | None" = None) -> pd.DataFrame:
        """A term that groups the rows as one of `like` does takes that one's label."""
        cells: dict[str, tuple[float, float]] = {}
        for component in self.components:
            label = _label_in(like.components, component) if like else component.label
            for (function, *columns), numbers in component.cells.items():
                name = f"{function}({', '.join(columns)} | {label})" if columns else f"{function}({label})"
                cells[name if name not in cells else f"{name} #{len(cells)}"] = numbers
        return pd.concat([self.fixed, pd.DataFrame(list(cells.values()), list(cells), ["estimate", "se"])])


def _label_in(others: Sequence[Component], component: Component) -> str:
    if any(other.label == component.label for other in others):
        return component.label
    return next((other.label for other in others if np.array_equal(other.groups, component.groups)), component.label)


def read_maximum(source: Any) -> Maximum | None:
    """None if the source is no such fit, nor the file of one."""
    is_saved = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".gxe"
    if is_saved and "log_likelihood" in storage.outline(source):
        source = gxebridge.load(source)
    if isinstance(source, LmerFit):
        return _of_lmer(source)
    if type(source).__name__ == "RemlFit":  # the analyses import this module, and statsmodels is slow to import
        return _of_reml(source)
    if type(source).__name__ in ("MixedLMResults", "MixedLMResultsWrapper"):
        return _of_statsmodels(source)
    return None


def _shared_name(name: str) -> str:
    for pattern, replacement in _SPELLINGS.items():
        name = re.sub(pattern, replacement, name)
    return name or INTERCEPT


def _fixed(names: Sequence[str], estimates: Any, errors: Any) -> pd.DataFrame:
    columns = {"estimate": np.asarray(estimates), "se": np.asarray(errors)}
    return pd.DataFrame(columns, [_shared_name(name) for name in names])


def _component(
    label: str, groups: np.ndarray, columns: pd.DataFrame, matrix: np.ndarray, residuals: np.ndarray
) -> Component:
    """A variance's error is that of a one-way design with as many groups: √(2/m)·(v + σ²/n).

    That is rough, but every program's fit gives it, also for a variance of 0. `columns` has each row's values.
    """
    names = [_shared_name(name) for name in columns]
    counts, totals = [], []
    for values, variance in zip(columns.to_numpy().T, matrix.diagonal(), strict=True):
        is_used = (values != 0) & ~np.isnan(residuals)
        counts.append(max(len(np.unique(groups[is_used])), 1))
        noise = np.mean(residuals[is_used] ** 2) / np.sum(values[is_used] ** 2) if is_used.any() else 0
        totals.append(variance + counts[-1] * noise)
    cells: dict[tuple[str, ...], tuple[float, float]] = {}
    for i, j in combinations_with_replacement(range(len(names)), 2):
        error = np.sqrt(2 * totals[i] * totals[j] / min(counts[i], counts[j]))
        if i == j:
            cells[("var",) if names[i] == INTERCEPT else ("var", names[i])] = matrix[i, i], error
        else:
            cells["cov", *sorted((names[i], names[j]))] = matrix[i, j], error
    return Component(label, pd.factorize(groups)[0], cells)


def _of_term(model: MixedModel, term: Term, matrix: np.ndarray, residuals: np.ndarray) -> Component:
    frame, columns = model.evaluator.frame, model.columns(term)
    label = ":".join(sorted(f"vm({name})" if name in {k.factor for k in term.knowns} else name for name in term.groups))
    if term in model.residual:
        label, groups = "Residual", np.arange(len(frame))
    else:
        groups = frame.groupby(list(term.groups), observed=True, dropna=False).ngroup().to_numpy()
    if term.within is not None:
        label += f" in {term.within} {', '.join(term.levels or ())}"
        groups = np.where(in_section(term, model.evaluator), groups, -1)
    component = _component(label, groups, pd.DataFrame(columns.values, columns=columns.names), matrix, residuals)
    if term.variance.couples_columns:
        return component
    return Component(label, component.groups, {key: cell for key, cell in component.cells.items() if key[0] == "var"})


def _of_lmer(fit: LmerFit) -> Maximum:
    model, residuals, fixed = fit._model, fit.residuals.to_numpy(), fit.summary()
    terms = [*lme4_names.in_order(model), *model.residual]
    matrices = [*(matrix.to_numpy() for matrix in fit.varcor.values()), np.array([[fit.sigma**2]])]
    components = [_of_term(model, term, matrix, residuals) for term, matrix in zip(terms, matrices, strict=True)]
    return Maximum(
        fit.REML, fit._log_likelihood, _fixed(fixed.index, fixed["Estimate"], fixed["Std. Error"]), components
    )


def _of_reml(fit: Any) -> Maximum:
    solution = fit._solution
    model = solution.model
    components = []
    for term in (term for term in (*model.terms, *model.residual) if term.prior is None):  # known errors have a prior
        component = _of_term(model, term, solution.matrix(term), solution.residuals)
        names = solution.covariance_of(term).own_parameters()[::-1]
        errors = np.nan_to_num(solution.standard_errors(term), nan=len(fit.data) ** -0.5)
        for name, estimate, error in zip(names, solution.parameters(term)[::-1], errors[::-1], strict=False):
            component.cells["cor", name] = estimate, error
        components.append(component)
    return Maximum(
        True, fit.log_likelihood, _fixed(fit.fixed.index, fit.fixed["estimate"], fit.fixed["se"]), components
    )


def _of_statsmodels(results: Any) -> Maximum:
    model = results.model
    rows = len(model.endog)
    residuals = np.full(rows, np.sqrt(results.scale))  # its own can't be had from a singular fit
    components = []
    if model.k_re:
        is_one = (model.exog_re == 1).all(axis=0)
        names = np.array(model.data.exog_re_names)
        columns = pd.DataFrame(model.exog_re, columns=np.where(is_one, INTERCEPT, names))
        label = str(names[is_one][0]) if is_one.any() else "Group"
        components.append(_component(label, np.asarray(model.groups), columns, np.asarray(results.cov_re), residuals))
    for name, matrices, variance in zip(model.exog_vc.names, model.exog_vc.mats, results.vcomp, strict=True):
        groups, values = np.zeros(rows, dtype=int), np.zeros(rows)
        for number, (group, matrix) in enumerate(zip(model.group_labels, matrices, strict=True)):
            own = model.row_indices[group]
            groups[own] = number * rows + np.ravel(abs(matrix).argmax(axis=1))
            values[own] = np.ravel(matrix.sum(axis=1))
        columns = pd.DataFrame({INTERCEPT if (values == 1).all() else name: values})
        components.append(_component(name, groups, columns, np.array([[variance]]), residuals))
    ones = pd.DataFrame({INTERCEPT: np.ones(rows)})
    components.append(_component("Residual", np.arange(rows), ones, np.array([[results.scale]]), residuals))
    with np.errstate(invalid="ignore"):
        fixed = _fixed(model.exog_names[: model.k_fe], results.fe_params, results.bse_fe)
    return Maximum(bool(results.reml), float(results.llf), fixed, components)
