"""The fit that `stan_glm` and `stan_lmer` return."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gxebridge.errors import InputError, listing
from gxebridge.fitting import dispatch, scripts
from gxebridge.models.design import Evaluator, design_matrix, offset
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import as_table, new_rows
from gxebridge.models.mixed import lme4_names
from gxebridge.models.mixed.family import INVERSE_LINKS
from gxebridge.models.mixed.layout import layout_of
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.rstanarm_call import from_plain, function_of, run_of
from gxebridge.numerics.density import normal_log_density
from gxebridge.numerics.estimates import ESTIMATE, batches, estimates
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import MOST_LOG_LIKELIHOODS, inference_data


class GlmFit(Fit):
    _kind = "rstanarm"

    @cached_property
    def _model(self) -> MixedModel:
        return from_plain(self._call, self.data)

    @cached_property
    def pymc_model(self) -> Any:
        return dispatch.pymc_model(self._model)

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
        if model.is_gaussian and len(self.draws) * len(self.data) <= MOST_LOG_LIKELIHOODS:
            means = np.moveaxis(np.concatenate(list(self._expected(None))), 0, 2)
            density = normal_log_density(model.response - means, others["sigma"][..., None] ** 2)
            groups["log_likelihood"] = {"y": density if model.weights is None else density * model.weights}
            groups["observed_data"] = {"y": model.response}
        dims = {"beta": "coefficient", "b": "effect", "Sigma": "group"}
        coords = {dims[part]: names for part, names in vectors.items()}
        return inference_data(groups, coords, {part: [dims[part]] for part in vectors} | {"y": ["row"]})

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        values = np.concatenate([estimates(part) for part in self._expected(newdata)])
        return pd.DataFrame(values, (self.data if newdata is None else as_table(newdata)).index, list(ESTIMATE))

    def _expected(self, newdata: pd.DataFrame | None) -> Iterator[np.ndarray]:
        """Draws (rows, chains, draws) of the expected response, some rows at a time."""
        model = self._model
        evaluator = Evaluator(self.data)
        if newdata is not None:
            predictors = columns_of(model.fixed.right, *(term.tree for term in model.terms))
            evaluator = Evaluator(new_rows(newdata, predictors), self.data)
        design, shift = design_matrix(model.fixed, evaluator), offset(model.fixed, evaluator)
        layouts = [layout_of(term, evaluator, every_column=True) for term in model.terms]
        x = sparse.hstack(
            [sparse.csr_array(design.values[:, model.estimable]), *(one.design for one in layouts)], "csr"
        )
        names = [*model.design.names, *(name for layout in layouts for name in lme4_names.effects(layout))]
        if unseen := [name for name in names if name not in self.draws]:
            raise InputError(f"The model was not fitted to the effects {listing(unseen)}.")
        effects = np.ascontiguousarray(self.draws[names].to_numpy().T)
        for rows in batches(x.shape[0], len(self.draws)):
            linear = x[rows] @ effects + shift[rows, None]
            yield INVERSE_LINKS[model.families[0].link](linear.reshape(-1, *self.draws.index.levshape))

    def r_script(self) -> str:
        return scripts.rstanarm_script(self._model, run_of(self._call["control"]), self._title())

    def _title(self) -> str:
        family = self._call["family"]
        call = f"{function_of(self._model)}: {self._call['formula']}"
        return f"{call}, {family['name']} ({family['link']}), {len(self.data)} rows"
