"""lmer's answer from our own REML or ML."""

import numpy as np
import pandas as pd

from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.pymc.reml.solution import Combinations, Solution
from gxebridge.backends.pymc.versions import versions
from gxebridge.errors import InputError
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.results.peak import Peak


def fit(model: MixedModel, *, restricted: bool) -> Peak:
    warnings = []
    try:
        solution = Solution.of(model, restricted=restricted, checked=True)
    except InputError as confounding:  # lme4 fits such a model, and its other estimates hold
        solution = Solution.of(model, restricted=restricted)
        warnings.append(f"{str(confounding).partition('. ')[0]}. So other variances may fit just as well.")
    solution.check_residual()
    names = model.design.names
    terms = lme4_names.in_order(model)
    columns = {term: model.columns(term).names for term in terms}
    return Peak(
        log_likelihood=solution.log_likelihood,
        sigma=float(np.sqrt(solution.matrix(model.residual[0]).item())),
        fixed=pd.Series(solution.fixed, names),
        vcov=pd.DataFrame(solution.error_covariance(Combinations(np.eye(len(names)))), names, names),
        covariances=[pd.DataFrame(solution.matrix(term), columns[term], columns[term]) for term in terms],
        effects=[_effects(solution, term) for term in terms],
        versions=versions("numba"),
        warnings=warnings,
    )


def refit_by_ml(model: MixedModel) -> Peak:
    return fit(model, restricted=False)


def _effects(solution: Solution, term: Term) -> pd.DataFrame:
    layout = solution.model.layouts[term]
    order = lme4_names.effect_order(layout)
    columns = layout.columns.names
    levels = [":".join(layout.groups.levels[group]) for group in layout.group[order][:: len(columns)]]
    effects = solution.estimates(solution.of_term(term))[order].reshape(-1, len(columns))
    has_variance = solution.matrix(term).diagonal() > 0
    return pd.DataFrame(np.where(has_variance, effects, 0.0), levels, columns)
