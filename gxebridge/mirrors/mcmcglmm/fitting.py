"""From a model's draws to its Fit."""

from collections.abc import Sequence

from gxebridge.backends.r.dialects.mcmcglmm_call import control_of, to_plain
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.models.mixed.labelled import distinct_names
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.run import Run
from gxebridge.results.draws import draws_table
from gxebridge.results.provenance import provenance
from gxebridge.results.sampled import Sampled

_DEFAULT_PRIOR = {"B": "N(0, 1e10)", "G": "nu = 0", "R": "nu = 0"}


def as_fit(model: MixedModel, run: Run, backend: str, sampled: Sampled, notes: Sequence[str]) -> MixedFit:
    plain = to_plain(model)
    priors = _DEFAULT_PRIOR | plain["prior"]
    made = provenance(backend=backend, versions=sampled.versions, priors=priors, seed=run.seed, data=model.frame)
    call = {"model": plain, "control": control_of(run), "r_only": dict(run.r_only), "names": sampled.names}
    draws = draws_table(sampled.values, distinct_names(sampled.names))
    return MixedFit(draws, model.frame, made | sampled.how, tuple(notes), call | sampled.details)
