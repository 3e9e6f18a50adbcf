"""Who is best in each environment: of all the tested genotypes, and of those that grew there."""

import numpy as np
import pandas as pd

from gxebridge.analyses.recommend.effects import Effects
from gxebridge.numerics.estimates import batches


def winners(effects: Effects, tested: np.ndarray, sign: int, rng: np.random.Generator) -> pd.DataFrame:
    model = effects.model
    genotypes, environments = model.genotypes[tested], model.environments
    grown = np.zeros((len(genotypes), len(environments)), dtype=bool)
    grown[genotypes.get_indexer(model.plots["genotype"].astype(str)), model.plots["environment"].cat.codes] = True
    of_all, of_the_grown = np.zeros((2, *grown.shape))
    each = np.arange(len(environments))
    count = effects.environments.shape[1]
    for part in batches(count, grown.size):
        merit = sign * effects.cells(tested, part, rng)
        if (
            model.confounds_interaction and not model.has_known_errors
        ):  # a grown cell looks exact, though all its interaction may be error
            errors = np.sqrt(effects.error_variance[:, part]) * rng.standard_normal(merit.shape)
            merit[grown] += errors[grown]
        np.add.at(of_all, (merit.argmax(axis=0), each[:, None]), 1)
        merit[~grown] = -np.inf
        np.add.at(of_the_grown, (merit.argmax(axis=0), each[:, None]), 1)
    best = of_all.argmax(axis=0)
    columns = {
        "environment": environments,
        "genotype": genotypes[best],
        "p_best": of_all.max(axis=0) / count,
        "predicted": ~grown[best, each],
        "best_grown": genotypes[of_the_grown.argmax(axis=0)],
        "p_best_grown": of_the_grown.max(axis=0) / count,
    }
    return pd.DataFrame(columns)
