"""Turn the arguments of `reml` into a checked model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.dialects.asreml_syntax import Reader
from gxebridge.errors import InputError, listing
from gxebridge.models.formula import Formula, columns_of, parse_formula
from gxebridge.models.frame import as_table, is_factor, model_frame, text_in
from gxebridge.models.mixed.distribution import Distribution
from gxebridge.models.mixed.kinship import Kinship, from_matrix, from_pedigree
from gxebridge.models.mixed.layout import in_section
from gxebridge.models.mixed.model import MixedModel, responses_of
from gxebridge.models.mixed.priors import WishartPrior
from gxebridge.models.mixed.structures.diagonal import Identical
from gxebridge.models.mixed.structures.factor_analytic import FactorAnalytic, ReducedRank
from gxebridge.models.mixed.structures.unstructured import Unstructured
from gxebridge.models.mixed.term import UNITS, Term
from gxebridge.models.rsyntax import r_name

#: Columns with these names are kept for the variogram, even if the model has no use for them.
POSITIONS = {"row": ("row", "range"), "column": ("column", "col")}
_KNOWN_ERRORS = Term("units", prior=WishartPrior(np.eye(1), fix=1))


def describe(
    fixed: str, random: str | None, residual: str | None, data: Any, matrices: Any, error_variance: str | None
) -> MixedModel:
    table = as_table(data)
    formula = parse_formula(fixed, list(table.columns))
    responses = responses_of(formula)
    traits = [r_name(name) for response in responses for name in columns_of(response)[:1]]
    kinships = _kinships(matrices)
    terms = [] if random is None else Reader("random", table, traits, kinships).terms(random)
    if error_variance is not None and (residual is not None or len(responses) > 1):
        raise InputError("error_variance is the whole residual of one response. Move any further variance to random.")
    if residual is None:
        errors = [Term(Unstructured("trait"), "units") if len(responses) > 1 else UNITS]
        errors = errors if error_variance is None else [_KNOWN_ERRORS]
    else:
        errors = Reader("residual", table, traits, kinships).terms(residual)
    if unused := kinships.keys() - {known.name for term in terms for known in term.knowns}:
        raise InputError(f"No random term uses the matrix {listing(sorted(unused))}. Name it, as in vm(genotype, K).")

    frame = _frame(table, formula, [*terms, *errors], error_variance)
    model = MixedModel(
        frame,
        formula,
        *_sorted_out(terms, errors),
        distributions=(Distribution(),) * len(responses),
        relative_variances=None if error_variance is None else _known_variances(frame[error_variance]),
    )
    _check_gaps(model)
    for term in (*terms, *errors):
        _check_rank(model, term)
    return model


def _kinships(matrices: Any) -> dict[str, Kinship]:
    if matrices is not None and not isinstance(matrices, Mapping):
        raise InputError("matrices must be a dict from a name in vm() to a labelled matrix or a pedigree.")

    def of(name: str, given: Any) -> Kinship:
        is_table = isinstance(given, pd.DataFrame) and given.shape[1] == 3
        if is_table and set(map(str, given.index)) != set(map(str, given.columns)):
            return from_pedigree(given)
        return from_matrix(f"matrices[{name!r}]", given)

    return {name: of(name, given) for name, given in (matrices or {}).items()}


def _frame(table: pd.DataFrame, formula: Formula, terms: Sequence[Term], error_variance: str | None) -> pd.DataFrame:
    """The rows that have a response."""
    own = {"trait", "units"} - set(table) | ({"trait"} if len(responses_of(formula)) > 1 else set())
    names = [*formula.columns, *(name for term in terms for name in term.variables)]
    names = [name for name in names if name not in own] + ([] if error_variance is None else [error_variance])
    positions = [name for name in table if name.lower() in (*POSITIONS["row"], *POSITIONS["column"])]
    frame = model_frame(table, list(dict.fromkeys([*names, *positions])))
    frame = frame[frame[columns_of(formula.response)].notna().any(axis=1)]
    if frame.empty:
        raise InputError(f"No row has a value of {listing(columns_of(formula.response))}.")
    unordered = [name for name in frame if is_factor(frame[name]) and not frame[name].cat.ordered]
    return frame.assign(**{name: frame[name].cat.remove_unused_categories() for name in unordered})


def _sorted_out(terms: list[Term], errors: list[Term]) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
    """A nugget, and the factors of a factor-analytic residual, are random terms."""
    moved, kept = [], []
    for term in errors:
        if isinstance(term.variance, FactorAnalytic) and term.within is None:
            factors, specific = term.parts(lambda _: ())
            moved.append(factors)
            kept.append(specific)
        elif isinstance(term.variance, ReducedRank):
            raise InputError(f"{term.label} can't be a residual, as it may be singular. Make it a random term.")
        elif term.groups == ("units",) and any(other.correlations for other in errors):
            is_nugget = term.within is None or any(
                other.correlations and (other.within, other.levels) == (term.within, term.levels) for other in errors
            )
            (moved if is_nugget else kept).append(term)
        else:
            kept.append(term)
    return (*terms, *moved), tuple(kept)


def whole_residual(model: MixedModel) -> Term | None:
    """In a table of means, the term that has a variance for each column, and a single row in each of its cells."""

    def has_a_cell_for_each_row(term: Term) -> bool:
        if term.knowns or term.correlations or term.within or isinstance(term.variance, ReducedRank | Identical):
            return False
        design = model.layouts[term].design
        return bool((np.diff(design.indptr) == 1).all() and (design.data == 1).all() and design.sum(axis=0).max() == 1)

    candidates = [term for term in model.terms if term.groups and has_a_cell_for_each_row(term)]
    return candidates[0] if len(candidates) == 1 and len(model.traits) == 1 else None


def _known_variances(column: pd.Series) -> np.ndarray:
    if is_factor(column):
        raise text_in(str(column.name), column)
    if (is_wrong := ~(column > 0)).any():
        raise InputError(
            f"The error variances in {column.name!r} must be positive, but are 0, negative or missing in rows "
            f"{listing(column.index[is_wrong], quote=False)}. Correct those, or leave the rows out."
        )
    return column.to_numpy(dtype=float)


def _check_gaps(model: MixedModel) -> None:
    frame = model.evaluator.frame
    everywhere = np.ones(len(frame), dtype=bool)
    uses = [(name, everywhere) for name in columns_of(model.fixed.right)]
    for term in (*model.terms, *model.residual):
        uses += [(name, in_section(term, model.evaluator)) for name in term.groups]
        uses += [(name, everywhere) for name in term.variables if name not in term.groups]
    for name, is_needed in uses:
        if (is_gap := frame[name].isna().to_numpy() & is_needed).any():
            rows = model.frame.index[np.unique(np.flatnonzero(is_gap) % len(model.frame))]
            raise InputError(f"{name!r} is missing in rows {listing(rows, quote=False)}. Fill it in, or remove them.")


def _check_rank(model: MixedModel, term: Term) -> None:
    if not isinstance(term.variance, FactorAnalytic) or term.within is not None:
        return
    size, rank = len(model.columns(term).names), term.variance.rank
    parameters, most = size * (rank + 1) - rank * (rank - 1) // 2, size * (size + 1) // 2
    if parameters > most or rank < 1:
        raise InputError(
            f"{term.label} has {parameters} parameters, but {size} columns have only {most} variances and covariances. "
            "Choose a lower rank, from 1, or us()."
        )
