"""The genotypes' BLUPs without R."""

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.reml.solution import Combinations, Solution
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.prediction import GeneticModel, Prediction


def predict(genetic: GeneticModel, draws: int, seed: int) -> Prediction:
    model, count = genetic.model, len(genetic.genotypes)
    full = Solution.of(model)
    null = Solution.of(genetic.without(*genetic.main_effects).model)
    variances = _variances(genetic, full)

    averaging = {name: genetic.averaging(name) for name in genetic.averaged if variances[name] > 0}
    values = Combinations(np.empty((count, 0)), {genetic.terms[name]: rows for name, rows in averaging.items()})
    weights = genetic.is_tested / genetic.is_tested.sum()
    mean_rows = {term: sparse.csr_array(weights[None] @ rows) for term, rows in values.random.items()}
    mean_value = Combinations(np.empty((1, 0)), mean_rows)
    # An effect with no plots is not in the equations, and all of it is error.
    unseen = np.zeros(count)
    for name, rows in averaging.items():
        unseen += variances[name] * (1 - rows.sum(axis=1)).round(12) / genetic.averaged[name]

    rng = np.random.default_rng(seed)
    error_draws = np.sqrt(unseen)[:, None] * rng.standard_normal((count, draws))
    if draws:
        error_draws += full.error_draws(values, draws, rng)
    of_the_field = [genetic.terms[name] for name in genetic.of_the_field]
    field = Combinations(model.design.values, {term: model.layouts[term].design for term in of_the_field})
    return Prediction(
        variances=variances,
        log_likelihood=full.log_likelihood,
        null_log_likelihood=null.log_likelihood,
        effects=full.estimates(values),
        error_variances=full.error_variances(values) + unseen,
        error_draws=error_draws,
        error_of_the_mean=full.error_covariance(mean_value).item() + weights**2 @ unseen,
        adjusted=model.response - full.estimates(field),
        residuals=full.residuals,
        versions=versions("numba"),
    )


def _variances(genetic: GeneticModel, solution: Solution) -> dict[str, float]:
    """Where each environment has a residual variance of its own, `residual` is their mean."""
    variances, further = {}, {}
    for name, term in genetic.terms.items():
        variances[name], *correlations = solution.parameters(term).tolist()
        for structure, correlation in zip(term.correlations, correlations, strict=True):
            further[f"{name} correlation[{structure.factor.removesuffix('_step')}]"] = correlation
    errors = solution.parameters(genetic.model.residual[0]).tolist()
    if len(errors) > 1:
        environments = genetic.model.frame["environment"].cat.categories
        further |= {f"residual[{name}]": error for name, error in zip(environments, errors, strict=True)}
    return variances | {"residual": float(np.mean(errors))} | further
