"""R's lm and aov: statsmodels' least squares on R's design matrix."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.mirrors.lme4.description import describe
from gxebridge.mirrors.lme4.prediction import predicted
from gxebridge.mirrors.rstanarm.rows import ByRow, RowValues
from gxebridge.models.formula import parse_formula
from gxebridge.models.frame import as_table
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.rsyntax import deparse
from gxebridge.results.provenance import Notes


class LinearFit:
    """What `lm` returns."""

    REML = False

    def __init__(self, model: MixedModel, notes: Notes) -> None:
        from statsmodels.regression.linear_model import WLS  # statsmodels is slow to import

        self._model = model
        self.notes = tuple(notes)
        x = model.design.values
        self._lengths = np.linalg.norm(x, axis=0)  # so that no column's units cost the others their digits
        weights = 1.0 if model.relative_variances is None else 1 / model.relative_variances
        y = model.response - model.offset
        self._results: Any = WLS(y, x / self._lengths, weights, hasconst=model.fixed.intercept).fit()
        self._fixed = pd.Series(self._results.params / self._lengths, model.design.names)
        self.nobs, self.npar = len(x), x.shape[1] + 1
        self.df_residual = len(x) - x.shape[1]
        self.deviance = float(self._results.ssr) if self.df_residual else 0.0
        self.sigma = float(np.sqrt(self.deviance / self.df_residual)) if self.df_residual else np.nan

    @property
    def _log_likelihood(self) -> float:
        return float(self._results.llf) if self.df_residual else np.inf

    @property
    def AIC(self) -> float:
        return -2 * self._log_likelihood + 2 * self.npar

    @property
    def BIC(self) -> float:
        return float(-2 * self._log_likelihood + np.log(self.nobs) * self.npar)

    @property
    def r_squared(self) -> float:
        return float(self._results.rsquared)

    @property
    def adj_r_squared(self) -> float:
        return float(self._results.rsquared_adj) if self.df_residual else np.nan

    @property
    def coef(self) -> pd.Series:
        """With NaN for an aliased column."""
        return self._fixed.reindex(self._model.full_design.names)

    @cached_property
    def _vcov(self) -> pd.DataFrame:
        unscaled = self._results.normalized_cov_params / np.outer(self._lengths, self._lengths)
        return pd.DataFrame(self.sigma**2 * unscaled, self._fixed.index, self._fixed.index)

    @property
    def vcov(self) -> pd.DataFrame:
        """With NaN for an aliased column."""
        return self._vcov.reindex(index=self.coef.index, columns=self.coef.index)

    @property
    def fitted(self) -> pd.Series:
        return self.predict()

    @property
    def residuals(self) -> pd.Series:
        return self._model.response - self.fitted

    def predict(self, newdata: pd.DataFrame | None = None, *, offset: RowValues = None) -> pd.Series:
        return predicted(self._model, self._fixed, {}, newdata, offset)

    def summary(self) -> pd.DataFrame:
        errors = np.sqrt(np.diag(self._vcov))
        t = self._fixed / errors
        p = 2 * special.stdtr(self.df_residual, -t.abs())
        return pd.DataFrame({"Estimate": self._fixed, "Std. Error": errors, "t value": t, "Pr(>|t|)": p})

    def _sequential_squares(self) -> pd.Series:
        """For each column, by its term: what it takes from the residuals, after the columns before it."""
        basis = np.linalg.qr(self._results.model.wexog)[0]
        terms = np.array(self._model.full_design.terms)[self._model.estimable]
        return pd.Series((basis.T @ self._results.model.wendog) ** 2, terms)

    def __repr__(self) -> str:
        lines = [
            f"Linear model: {deparse(self._model.fixed.tree)}",
            self.summary().to_string(float_format="{:.6g}".format),
            f"Residual standard error: {self.sigma:.6g} on {self.df_residual} degrees of freedom",
            f"Multiple R-squared: {self.r_squared:.4g}, adjusted R-squared: {self.adj_r_squared:.4g}",
        ]
        return "\n".join([*lines, *self.notes])


def lm(formula: str, data: pd.DataFrame, *, weights: RowValues = None, offset: RowValues = None) -> LinearFit:
    """Fit a linear model as R's `lm` and `aov` do, by statsmodels. It needs no R. Translated scripts call it.

    Parameters
    ----------
    formula
        An R formula, such as "yield ~ block + variety". It is parsed, never evaluated.
    data
        A row for each observation. Rows that lack a value of the model are left out, with a warning.
    weights, offset
        As for `lme4.lmer`.

    Returns
    -------
    LinearFit
        It has `summary()`, `predict(newdata)`, `coef`, `vcov`, `sigma`, `fitted`, `residuals`, `deviance`,
        `df_residual`, `r_squared`, `adj_r_squared`, `nobs`, `AIC` and `BIC`. `lme4.anova` and `lme4.logLik` take it.

    Examples
    --------
    >>> fit = gx.lm("yield ~ block + variety", gx.examples.oats().data)
    >>> gx.lme4.anova(fit)["Df"].tolist()
    [5, 2, 64]
    """
    table, notes = as_table(data), Notes()
    fixed = parse_formula(formula, list(table.columns))
    return LinearFit(describe(fixed, (), table, ByRow(weights, offset), notes), notes)
