"""An AMMI model, as a Fit."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.analyses.ammi.design import model_of
from gxebridge.analyses.own_fit import OwnFit
from gxebridge.backends import dispatch
from gxebridge.errors import InputError, listing
from gxebridge.models.ammi import AmmiModel
from gxebridge.models.frame import as_table
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates
from gxebridge.trials.values import labels

KINDS = ("genotype", "environment")


class AmmiFit(OwnFit):
    _kind = "ammi"
    _source = "ammi.R"

    @cached_property
    def _model(self) -> AmmiModel:
        return model_of(self.data, self._call["axes"], self._call["error_variance"])

    @cached_property
    def pymc_model(self) -> Any:
        return dispatch.pymc_model(self._model, *[levels_of(self, kind) for kind in KINDS])

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """The expected value in every cell, empty ones too, or at the `genotype` and `environment` of each row."""
        if newdata is None:
            rows = pd.MultiIndex.from_product([levels_of(self, kind) for kind in KINDS], names=KINDS).to_frame()
        else:
            rows = as_table(newdata)
        if rows.empty or not set(KINDS) <= set(rows.columns):
            raise InputError("newdata needs rows with the columns 'genotype' and 'environment'.")
        i, j = (self._codes(kind, rows[kind]) for kind in KINDS)
        mean, tau, delta = (draws_of(self, name) for name in ("mean", *KINDS))
        values = [estimates(mean + tau[i[part]] + delta[j[part]] + own) for part, own in interaction_draws(self, i, j)]
        return pd.DataFrame(np.concatenate(values), rows.index, list(ESTIMATE))

    def _codes(self, kind: str, column: pd.Series) -> np.ndarray:
        names = labels(column).astype(object).to_numpy()
        codes = pd.Index(levels_of(self, kind)).get_indexer(names)
        if (codes < 0).any():
            unseen = dict.fromkeys(names[codes < 0])
            raise InputError(f"The fit has no {kind} {listing(unseen)}. It has {listing(levels_of(self, kind))}.")
        return codes


def model_behind(fit: AmmiFit) -> AmmiModel:
    return fit._model


def levels_of(fit: AmmiFit, kind: str) -> list[str]:
    return list(fit.data[kind].cat.categories)


def draws_of(fit: AmmiFit, name: str) -> np.ndarray:
    """(parameters, chains, draws); for scores, (axes, levels, chains, draws)."""
    values = fit.draws.iloc[:, fit._model.parts[name]].to_numpy().T
    return values.reshape(*([fit._model.axes] if name.endswith("score") else []), -1, *fit.draws.index.levshape)


def interaction_draws(
    fit: AmmiFit, genotypes: np.ndarray, environments: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Draws of Σ λ·α·γ in the given cells, some at a time."""
    left = draws_of(fit, "genotype_score")
    right = draws_of(fit, "environment_score")
    for part in batches(len(genotypes), len(fit.draws)):
        yield part, np.einsum("kncd,kncd->ncd", left[:, genotypes[part]], right[:, environments[part]])
