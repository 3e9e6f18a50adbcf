"""From a checked model to its Fit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from gxebridge.mcmcglmm.description import to_plain
from gxebridge.mcmcglmm.fit import MixedFit
from gxebridge.models.mixed.model import MixedModel
from gxebridge.results.draws import draws_table
from gxebridge.results.provenance import provenance
from gxebridge.results.sampled import Sampled

_DEFAULT_PRIOR = {"B": "N(0, 1e10)", "G": "nu = 0", "R": "nu = 0"}


def sample(model: MixedModel, control: Mapping[str, Any], r_only: Mapping[str, Any], backend: str) -> Sampled:
    return import_module(f"gxebridge.backends.{backend}.mcmcglmm").sample(model, control, r_only)


def as_fit(
    model: MixedModel,
    control: Mapping[str, Any],
    r_only: Mapping[str, Any],
    backend: str,
    sampled: Sampled,
    notes: Sequence[str],
) -> MixedFit:
    priors = _DEFAULT_PRIOR | model.prior
    made = provenance(backend=backend, versions=sampled.versions, priors=priors, seed=control["seed"], data=model.frame)
    stored = {"model": to_plain(model), "control": control, "r_only": r_only, "names": sampled.names, **sampled.details}
    draws = draws_table(sampled.values, distinct_names(sampled.names))
    return MixedFit(draws, model.frame, made | {"sampler": sampled.sampler}, tuple(notes), stored)


def distinct_names(names: list[str]) -> list[str]:
    """R can give two parameters one name: a slope and a variance of `year`, say. The later ones get #2, #3, …"""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return found
