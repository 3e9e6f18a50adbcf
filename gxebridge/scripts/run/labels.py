"""Match PyMC's parameters to R's. A parameter on one side alone means that the two built different models."""

from collections.abc import Mapping, Sequence

import numpy as np

from gxebridge.errors import UnsupportedError, listing
from gxebridge.mirrors.mcmcglmm.labelled import distinct_names
from gxebridge.results.fit import Fit
from gxebridge.scripts.run.internals import mixed_parts


def in_r_order(fit: Fit, labels: Mapping[str, Sequence[str]]) -> dict[str, np.ndarray]:
    """The draws of Sol, VCV and any CP and Liab, with a column for each of R's labels."""
    ordered = {}
    for part, draws in mixed_parts(fit).items():
        ours, theirs = distinct_names(draws.columns), distinct_names(labels.get(part, ()))
        check_same(ours, theirs)
        position = {label: i for i, label in enumerate(ours)}
        if theirs:
            ordered[part] = draws.to_numpy()[:, [position[label] for label in theirs]]
    return ordered


def check_same(ours: Sequence[str], theirs: Sequence[str]) -> None:
    alone = {"R": sorted(set(theirs) - set(ours)), "PyMC": sorted(set(ours) - set(theirs))}
    differences = [f"only {side} has {listing(labels, 4)}" for side, labels in alone.items() if labels]
    if differences:
        raise UnsupportedError(f"The PyMC backend builds another model from this call: {', and '.join(differences)}.")
