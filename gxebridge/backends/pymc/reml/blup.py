"""The genotypes' BLUPs without R."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from gxebridge.backends.pymc.reml.solution import Combinations, Solution
from gxebridge.backends.pymc.versions import versions
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.term import Term
from gxebridge.models.prediction import Prediction


def predict(model: MixedModel) -> Prediction:
    """Fit fixed blocks and random genotypes. Any other term is within the genotypes, or else within the blocks."""
    genotype = next(term for term in model.terms if term.factors == ("genotype",))
    full = Solution.of(model)
    null = Solution.of(replace(model, terms=tuple(term for term in model.terms if term is not genotype)))
    variances = {term.label: float(full.parameters(term)[0]) for term in model.terms}
    of_the_field = [term for term in model.terms if "genotype" not in term.factors and variances[term.label]]
    field = Combinations(model.design.values, {term: model.layouts[term].design for term in of_the_field})
    genotypes = full.of_term(genotype)
    shared = _shared_errors(full, genotypes, of_the_field)
    has_variance = variances["genotype"] > 0
    return Prediction(
        variances=variances | {"residual": float(full.parameters(model.residual[0])[0])},
        log_likelihood=full.log_likelihood,
        null_log_likelihood=null.log_likelihood,
        mean=full.fixed.mean(),
        effects=full.estimates(genotypes) * has_variance,
        own=np.maximum(full.error_variances(genotypes) - (shared**2).sum(axis=1), 0) * has_variance,
        shared=shared * has_variance,
        adjusted=model.response - full.estimates(field),
        residuals=full.residuals,
        versions=versions("numba"),
    )


def _shared_errors(solution: Solution, genotypes: Combinations, of_the_field: list[Term]) -> np.ndarray:
    """Given the effects of the field, the genotypes' errors are independent. This is the part that those explain."""
    model = solution.model
    ends = np.cumsum([len(model.design.names), *(model.layouts[term].count for term in of_the_field)])
    every = sparse.eye_array(ends[-1], format="csr")
    random = {term: every[:, start:end] for term, start, end in zip(of_the_field, ends, ends[1:], strict=False)}
    field = Combinations(every[:, : ends[0]].toarray(), random)
    root = linalg.cholesky(solution.error_covariance(field), lower=True)
    return linalg.solve_triangular(root, solution.error_covariance(genotypes, field).T, lower=True).T
