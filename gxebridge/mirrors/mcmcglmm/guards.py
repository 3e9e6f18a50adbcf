"""Warnings for what R's MCMCglmm lets pass in silence."""

from itertools import compress

import numpy as np

from gxebridge.errors import listing
from gxebridge.models.frame import is_factor
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.rsyntax import Name
from gxebridge.numerics.mixing import screened
from gxebridge.results.provenance import Notes
from gxebridge.results.sampled import Sampled

LOW_ESS = 200
_HIGH_RHAT = 1.05
_MOST_CODES = 30  # with more distinct whole numbers than this, a column is taken for a measurement


def before(model: MixedModel, notes: Notes) -> None:
    of_coded_levels(model, notes)
    for name in dict.fromkeys(name for term in model.terms for name in term.members if name in model.frame):
        gaps = model.frame[name].isna().to_numpy()
        if gaps.any():
            rows = listing(model.frame.index[gaps], quote=False)
            notes.warn(f"The random factor {name!r} is missing in rows {rows}. As in R, they get none of its effects.")
    if model.is_gaussian and not model.estimable.all():
        dropped = listing(compress(model.full_design.names, ~model.estimable))
        notes.warn(f"These fixed effects are not estimable and were removed: {dropped}.")


def of_coded_levels(model: MixedModel, notes: Notes) -> None:
    formulas = [model.fixed, *(term.formula for term in model.terms if term.formula)]
    for name in {n.text: None for f in formulas for term in f.terms for n in term if isinstance(n, Name)}:
        column = model.frame.get(name)
        if column is not None and not is_factor(column) and column.dtype != "boolean":
            values = np.unique(column)
            if 2 < len(values) <= min(_MOST_CODES, len(column) / 2) and (values == values.round()).all():
                notes.warn(
                    f"{name!r} holds {len(values)} whole numbers and is fitted as a slope. If those are codes for "
                    f"levels, write factor({name}); if a slope is meant, I({name}) says so."
                )


def after(sampled: Sampled, notes: Notes, remedy: str = "Raise nitt.") -> None:
    counts = sampled.details["counts"]
    variances = np.arange(counts["Sol"], counts["Sol"] + counts["VCV"])
    cutpoints = counts["Sol"] + counts["VCV"] + np.arange(counts["CP"])
    watched = np.r_[: counts["fixed"], variances, cutpoints]
    names = np.array(sampled.names)
    sizes, rhats = screened(sampled.values[watched], LOW_ESS)
    several_chains = sampled.values.shape[1] > 1
    apart = rhats > _HIGH_RHAT
    if several_chains and apart.any():
        notes.warn(
            f"The chains disagree about {listing(names[watched[apart]])}: R-hat is up to {rhats[apart].max():.2f}. "
            "They may be too short, or in separate modes of the posterior."
        )
    low = sizes < LOW_ESS
    if low.any():
        notes.warn(
            f"The effective sample size (ESS) is low for {listing(names[watched[low]])}: as little as "
            f"{sizes[low].min():.0f}, where {LOW_ESS} is the least to trust. {remedy}"
        )
