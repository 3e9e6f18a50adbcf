"""REML and BLUP without R."""

import numpy as np

from gxebridge.backends.pymc.versions import versions
from gxebridge.errors import BackendError
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.prediction import Prediction
from gxebridge.numerics.reml import Likelihood


def predict(model: MixedModel) -> Prediction:
    """Fit fixed blocks and random genotypes. Any other term is within the genotypes, or else within the blocks."""
    y = model.response
    block = model.frame["block"].cat.codes.to_numpy(dtype=int)
    levels = {term: model.frame[term.groups[0]].cat.codes.to_numpy(dtype=int) for term in model.terms}
    genotype = next(codes for term, codes in levels.items() if term.factors == ("genotype",))
    within = {term.label: codes for term, codes in levels.items() if {"genotype"} < set(term.factors)}
    crossed = {term.label: codes for term, codes in levels.items() if "genotype" not in term.factors}
    random = within | {"genotype": genotype} | crossed
    full = Likelihood(y, block, [*within.values(), genotype], [*crossed.values()])
    null = Likelihood(y, block, [*within.values()], [*crossed.values()])
    try:
        ratios, null_ratios = full.maximise(), null.maximise()
    except np.linalg.LinAlgError as error:
        raise BackendError(f"REML found no maximum ({error}). Look for a gross outlier, or try R.") from error
    # As in r/reml.R, a negligible share of the variance that is not genetic is zero.
    ratios[ratios < 1e-8 * (1 + np.delete(ratios, len(within)).sum())] = 0
    solution = full.solve(ratios)
    effects = dict(zip(random, solution.effects, strict=True))
    adjusted = y - solution.fixed[block] - sum(effects[term][codes] for term, codes in crossed.items())
    return Prediction(
        variances=dict(zip([*random, "residual"], solution.error_variance * np.r_[ratios, 1], strict=True)),
        log_likelihood=full.log(ratios),
        null_log_likelihood=null.log(null_ratios),
        mean=solution.fixed.mean(),
        effects=effects["genotype"],
        own=solution.own,
        shared=solution.shared,
        adjusted=adjusted,
        residuals=adjusted - sum(effects[term][random[term]] for term in [*within, "genotype"]),
        versions=versions(),
    )
