"""The fit that `stan_glm` returns."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.backends.pymc import glm as pymc_glm
from gxebridge.backends.r import rstanarm as r_rstanarm
from gxebridge.errors import InputError, listing
from gxebridge.models.design import Evaluator, design_matrix, offset
from gxebridge.models.formula import columns_of, parse_formula
from gxebridge.models.frame import as_table, new_rows
from gxebridge.models.glm import INVERSE_LINKS, Glm
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import MOST_LOG_LIKELIHOODS, inference_data, normal_log_density


class GlmFit(Fit):
    _kind = "stan_glm"

    @cached_property
    def _model(self) -> Glm:
        call = self._call
        weights = None if call["weights"] is None else np.array(call["weights"])
        formula = parse_formula(call["formula"], list(self.data.columns))
        return Glm(formula, self.data, call["family"], weights, call["priors"])

    @cached_property
    def pymc_model(self) -> Any:
        return pymc_glm.build(self._model)

    @cached_property
    def idata(self) -> Any:
        model = self._model
        names = model.design.names
        others = {name: self._chains([name])[..., 0] for name in self.draws.columns[len(names) :]}
        groups = {"posterior": {"beta": self._chains(names), **others}}
        if model.is_linear and len(self.draws) * len(self.data) <= MOST_LOG_LIKELIHOODS:
            means = np.moveaxis(np.concatenate(list(self._expected(None))), 0, 2)
            density = normal_log_density(model.response - means, others["sigma"][..., None] ** 2)
            groups["log_likelihood"] = {"y": density if model.weights is None else density * model.weights}
            groups["observed_data"] = {"y": model.response}
        return inference_data(groups, {"coefficient": names}, {"beta": ["coefficient"], "y": ["row"]})

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        values = np.concatenate([estimates(part) for part in self._expected(newdata)])
        return pd.DataFrame(values, (self.data if newdata is None else as_table(newdata)).index, list(ESTIMATE))

    def _expected(self, newdata: pd.DataFrame | None) -> Iterator[np.ndarray]:
        """Draws (rows, chains, draws) of the expected response, some rows at a time."""
        model = self._model
        evaluator = Evaluator(self.data)
        if newdata is not None:
            evaluator = Evaluator(new_rows(newdata, columns_of(model.formula.right)), self.data)
        design, shift = design_matrix(model.formula, evaluator), offset(model.formula, evaluator)
        x = design.values[:, pd.Index(design.names).get_indexer(model.design.names)]
        beta = self._chains(model.design.names)
        for rows in batches(len(x), len(self.draws)):
            yield INVERSE_LINKS[model.family["link"]](np.moveaxis(beta @ x[rows].T + shift[rows], 2, 0))

    def r_script(self) -> str:
        return r_rstanarm.stand_alone(self._model, self._call["control"], self._title())

    def _title(self) -> str:
        family = self._call["family"]
        return f"stan_glm: {self._call['formula']}, {family['name']} ({family['link']}), {len(self.data)} rows"
