"""The function reml."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import pandas as pd

from gxebridge.analyses.reml.description import describe, whole_residual
from gxebridge.analyses.reml.fit import RemlFit
from gxebridge.analyses.reml.terms import column_labels
from gxebridge.backends import dispatch
from gxebridge.backends.dispatch import Solution
from gxebridge.errors import listing
from gxebridge.mirrors.mcmcglmm import guards
from gxebridge.models.mixed.saving import to_plain
from gxebridge.results.provenance import Notes, provenance


def reml(
    fixed: str,
    random: str | None = None,
    residual: str | None = None,
    *,
    data: pd.DataFrame,
    matrices: Mapping[str, Any] | None = None,
    error_variance: str | None = None,
) -> RemlFit:
    """Fit a Gaussian mixed model by REML. It needs no R.

    Parameters
    ----------
    fixed
        R's formula, such as "yield ~ site". Several traits are "cbind(a, b) ~ trait:site".
    random
        A sum of terms, each a product of factors and structures: "~ site:block + fa(site, 2):vm(genotype, K)".
        The structures are `us`, `diag` or `idh`, `idv`, `fa`, `rr`, `ar1`, `cor` and `vm`. `at(site)` before a term
        gives each site its own, and `at(site, 'A')` gives it to that one alone.
    residual
        The same, such as "~ dsum(~ ar1(row):ar1(column) | site)", with "+ units" for a nugget. By default there is one
        variance or, with several traits, one covariance matrix.
    data
        A row for each plot. Those that have no response are left out.
    matrices
        For each name in `vm`, a matrix of relationships as a labelled DataFrame, which may be singular, or a pedigree
        of three columns.
    error_variance
        The column that holds each row's known error variance. Those are then the whole residual.

    Returns
    -------
    RemlFit
        A search that does not converge is an error, and so are terms that the data can't tell apart.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fit = gx.reml("yield ~ variety + nitrogen", "~ block + block:variety", data=oats)
    >>> fit.variances["estimate"].round().tolist()
    [214.0, 110.0, 163.0]
    """
    notes = Notes()
    model = describe(fixed, random, residual, data, matrices, error_variance)
    if residual is None and error_variance is None and (term := whole_residual(model)):
        notes.add(f"Each cell of {term.whole or term.label} has one row, so that term holds the error too.")
        model = replace(model, terms=tuple(own for own in model.terms if own is not term), residual=(term,))
    guards.of_coded_levels(model, notes)
    if not model.estimable.all():
        left_out = listing(compress(model.full_design.names, ~model.estimable))
        notes.add(f"These fixed effects have no plots, or are combinations of others, and are left out: {left_out}.")
    solution = Solution.of(model, checked=True)
    solution.check_residual()
    parts = {"random": random, "residual": residual, "known error variances": error_variance}
    title = ", ".join([f"REML: {fixed}", *(f"{name} {text}" for name, text in parts.items() if text)])
    made = provenance(backend="pymc", versions=dispatch.native_versions(), priors=None, seed=None, data=model.frame)
    call = {"title": title, "model": to_plain(model), "numbers": solution.numbers}
    fit = RemlFit(solution.log_likelihood, _variances(solution), model.frame, made, tuple(notes), call)
    vars(fit)["_solution"] = solution  # spares solving the equations again
    return fit


def _variances(solution: Solution) -> pd.DataFrame:
    model = solution.model
    rows = []
    for term in (*model.terms, *model.residual):
        if term.prior is None:  # known errors have no parameter
            names = term.variance.parameters(list(column_labels(model, term)))
            names += solution.covariance_of(term).own_parameters()
            numbers = zip(names, solution.parameters(term), solution.standard_errors(term), strict=True)
            rows += [(term.whole or term.label, *own) for own in numbers]
    return pd.DataFrame(rows, columns=["term", "parameter", "estimate", "se"]).astype({"estimate": float, "se": float})
