"""From a model's draws to its Fit."""

from collections.abc import Sequence
from typing import Any

from gxebridge.backends.dialects.mcmcglmm_call import control_of, prior_list
from gxebridge.backends.dialects.mcmcglmm_names import distinct_names
from gxebridge.backends.dialects.mcmcglmm_syntax import formula_of
from gxebridge.mirrors.mcmcglmm.fit import MixedFit, title_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import to_plain
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run
from gxebridge.results.draws import draws_table
from gxebridge.results.provenance import provenance
from gxebridge.results.sampled import Sampled

_DEFAULT_PRIOR = {"B": "N(0, 1e10)", "G": "nu = 0", "R": "nu = 0"}


def as_fit(model: MixedModel, run: Run, backend: str, sampled: Sampled, notes: Sequence[str]) -> MixedFit:
    random = deparse(formula_of(model.terms)) if model.terms else None
    title = title_of(deparse(model.fixed.tree), random, deparse(formula_of(model.residual)))
    priors = _DEFAULT_PRIOR | prior_list(model)
    made = provenance(backend=backend, versions=sampled.versions, priors=priors, seed=run.seed, data=model.frame)
    call: dict[str, Any] = {
        "model": to_plain(model),
        "title": title,
        "control": control_of(run),
        "r_only": dict(run.r_only),
    }
    call["names"] = sampled.names
    draws = draws_table(sampled.values, distinct_names(sampled.names))
    return MixedFit(draws, model.frame, made | sampled.how, tuple(notes), call | sampled.details)
