"""The fit that `stan_glm`, `stan_lmer` and `stan_glmer` return."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch, scripts
from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.backends.dialects.rstanarm_call import control_of, function_of, run_of, stated_priors_of
from gxebridge.errors import InputError, check_choice
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.rstanarm.linear import linear_predictor
from gxebridge.mirrors.rstanarm.rows import RowValues
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import from_plain, to_plain
from gxebridge.models.rsyntax import deparse
from gxebridge.models.run import Run
from gxebridge.numerics.estimates import ESTIMATE, estimates
from gxebridge.results.draws import draws_table
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import MOST_LOG_LIKELIHOODS, inference_data
from gxebridge.results.provenance import Notes, provenance


class GlmFit(Fit):
    _kind = "rstanarm"

    @cached_property
    def _model(self) -> MixedModel:
        return from_plain(self._call["model"], self.data)

    @cached_property
    def pymc_model(self) -> Any:
        return dispatch.mixed_pymc_model(self._model, "rstanarm")

    @cached_property
    def idata(self) -> Any:
        model = self._model
        rest = list(self.draws.columns[len(model.design.names) :])
        vectors = {"beta": model.design.names}
        vectors |= {
            part: [name for name in rest if name.startswith(f"{part}[")] for part in ("b", "Sigma") if model.terms
        }
        others = {name: self._chains([name])[..., 0] for name in rest if not name.startswith(("b[", "Sigma["))}
        groups = {"posterior": {part: self._chains(names) for part, names in vectors.items()} | others}
        if len(self.draws) * len(self.data) <= MOST_LOG_LIKELIHOODS:
            densities = np.concatenate(list(self._log_likelihoods()))
            groups["log_likelihood"] = {"y": densities.T.reshape(*self.draws.index.levshape, -1)}
            groups["observed_data"] = {"y": model.observations.y}
        dims = {"beta": "coefficient", "b": "effect", "Sigma": "group"}
        coords = {dims[part]: names for part, names in vectors.items()}
        return inference_data(groups, coords, {part: [dims[part]] for part in vectors} | {"y": ["row"]})

    @mirror
    def predict(
        self, newdata: pd.DataFrame | None = None, type: str = "response", *, offset: RowValues = None
    ) -> pd.DataFrame:
        """An estimate of the expected response for each row of `newdata`, or of the fitted data.

        Parameters
        ----------
        type
            "response" for the mean, which is a probability in a binomial model, or "link", which is R's default.
        offset
            For the new rows, if the model was fitted with that argument: a column's name, or a number for each row.
        """
        check_choice("type", type, ("response", "link"))
        predictor = linear_predictor(self._model, self.draws, newdata, offset=offset)
        summaries = []
        for _, eta in predictor.parts():
            values = eta if type == "link" else self._model.observations.link.mean(eta)
            summaries.append(estimates(values.reshape(-1, *self.draws.index.levshape)))
        return pd.DataFrame(np.concatenate(summaries), predictor.rows, list(ESTIMATE))

    def _auxiliary(self, draws: pd.DataFrame) -> np.ndarray:
        name = self._model.observations.auxiliary
        return draws[name].to_numpy() if name else np.ones(len(draws))

    def _log_likelihoods(self) -> Iterator[np.ndarray]:
        """Arrays (rows, draws), some rows at a time."""
        family = self._model.observations
        aux = self._auxiliary(self.draws)
        for rows, eta in linear_predictor(self._model, self.draws).parts():
            yield family.weights[rows, None] * family.log_density(eta, aux, rows)

    def r_script(self) -> str:
        return scripts.rstanarm_script(self._model, run_of(self._call["control"]), self._title())

    def _title(self) -> str:
        model = self._model
        (family,) = model.distributions
        call = f"{function_of(model)}: {deparse(whole_formula(model.fixed, model.terms))}"
        rows = "the prior alone" if stated_priors_of(model).get("prior_PD") else f"{len(self.data)} rows"
        return f"{call}, {family.name} ({family.link}), {rows}"


def fitted(model: MixedModel, run: Run, backend: str, notes: Notes) -> GlmFit:
    sampled = dispatch.sample_mixed(model, run, backend, "rstanarm")
    for text in sampled.warnings:
        notes.warn(text)
    made = provenance(
        backend=backend, versions=sampled.versions, priors=sampled.details["priors"], seed=run.seed, data=model.frame
    )
    call = {"model": to_plain(model), "control": control_of(run)}
    return GlmFit(draws_table(sampled.values, sampled.names), model.frame, made | sampled.how, tuple(notes), call)


def stan_fit(given: object, function: str) -> GlmFit:
    if not isinstance(given, GlmFit):
        raise InputError(f"{function} takes a fit from gxebridge.rstanarm.")
    return given
