"""The fit that `lmer` returns."""

import html
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge.backends import scripts
from gxebridge.backends.dialects import lme4_names
from gxebridge.backends.dialects.lme4_syntax import whole_formula
from gxebridge.mirrors.arguments import mirror
from gxebridge.mirrors.lme4.covariances import Components, factor_name, term_names
from gxebridge.mirrors.lme4.prediction import chosen_terms, predicted
from gxebridge.mirrors.rstanarm.rows import RowValues
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import from_plain, to_plain
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import deparse
from gxebridge.results import storage
from gxebridge.results.peak import Peak
from gxebridge.results.provenance import Notes, provenance
from gxebridge.support.files import PathLike

_SINGULAR = 1e-4  # lme4's limit, on an SD given the term's earlier columns, in units of σ


@dataclass(frozen=True, eq=False, repr=False)
class LmerFit:
    """A linear mixed model as `lmer` fitted it. What R reaches by a function of the fit alone is an attribute.

    Attributes
    ----------
    REML
        False if the plain likelihood was maximised.
    data
        The rows and columns that were fitted.
    provenance, notes
        As in `Fit`.

    Examples
    --------
    >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
    >>> fit.nobs, fit.npar, fit.isSingular
    (72, 5, False)
    """

    REML: bool
    data: pd.DataFrame
    provenance: dict[str, Any]
    notes: tuple[str, ...]
    _plain_model: dict[str, Any]
    _peak: Peak

    @classmethod
    def _of(cls, model: MixedModel, peak: Peak, *, restricted: bool, backend: str, notes: Notes) -> Self:
        for text in peak.warnings:
            notes.warn(text)
        if _is_singular(peak):
            notes.add("The fit is singular: a variance is 0, or a term's columns are perfectly correlated.")
        made = provenance(backend=backend, versions=peak.versions, priors=None, seed=None, data=model.frame)
        fit = cls(restricted, model.frame, made, tuple(notes), to_plain(model), peak)
        vars(fit)["_model"] = model  # spares building its matrices again
        return fit

    @cached_property
    def _model(self) -> MixedModel:
        return from_plain(self._plain_model, self.data)

    @cached_property
    def _effects(self) -> dict[Term, pd.DataFrame]:
        return dict(zip(lme4_names.in_order(self._model), self._peak.effects, strict=True))

    @property
    def _log_likelihood(self) -> float:
        return self._peak.log_likelihood

    def _by_factor(self) -> dict[str, pd.DataFrame]:
        tables: dict[str, list[pd.DataFrame]] = {}
        for term, table in self._effects.items():
            tables.setdefault(factor_name(term), []).append(table)
        return {factor: pd.concat(parts, axis=1) for factor, parts in tables.items()}

    @property
    def varcor(self) -> Components:
        """What `VarCorr` gives."""
        matrices = (matrix.copy() for matrix in self._peak.covariances)
        components = Components(zip(term_names(list(self._effects)), matrices, strict=True))
        components.sc = self.sigma
        return components

    @property
    def sigma(self) -> float:
        """The residual SD of a row whose weight is 1."""
        return self._peak.sigma

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the fixed effects' estimates."""
        return self._peak.vcov.copy()

    @property
    def coef(self) -> dict[str, pd.DataFrame]:
        """For each grouping factor, each level's own coefficients: the fixed effects plus the level's effects."""
        effects, fixed = self._by_factor(), self._peak.fixed
        only_random = dict.fromkeys(name for table in effects.values() for name in table if name not in fixed)
        fixed = fixed.reindex([*only_random, *fixed.index], fill_value=0)
        summed = {factor: table.T.groupby(level=0).sum().T for factor, table in effects.items()}
        return {factor: table.reindex(columns=fixed.index, fill_value=0) + fixed for factor, table in summed.items()}

    @property
    def fitted(self) -> pd.Series:
        """The expected response of each fitted row, with all its random effects."""
        return self.predict()

    @property
    def residuals(self) -> pd.Series:
        """Each response less its `fitted` value. They are not weighted."""
        return self._model.response - self.fitted

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted."""
        return len(self.data)

    @property
    def npar(self) -> int:
        """The number of fixed effects, variances and covariances: the `df` of R's `logLik`."""
        sizes = [len(matrix) for matrix in self._peak.covariances]
        return len(self._peak.fixed) + sum(size * (size + 1) // 2 for size in sizes) + 1

    @property
    def AIC(self) -> float:
        """−2 × `logLik` + 2 × `npar`. Under REML it compares only models with the same fixed effects."""
        return -2 * self._log_likelihood + 2 * self.npar

    @property
    def BIC(self) -> float:
        """−2 × `logLik` + log(`nobs`) × `npar`."""
        return float(-2 * self._log_likelihood + np.log(self.nobs) * self.npar)

    @property
    def isSingular(self) -> bool:
        """Whether a variance is 0 or a term's columns are perfectly correlated, to lme4's tolerance."""
        return _is_singular(self._peak)

    def summary(self) -> pd.DataFrame:
        """The fixed effects, as in R's `coef(summary(fit))`.

        Returns
        -------
        DataFrame
            `Estimate`, `Std. Error` and `t value`. Like lme4, it has no p-values.

        Examples
        --------
        >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
        >>> fit.summary()["Estimate"].round(1).tolist()
        [104.5, 5.3, -6.9]
        """
        estimates, errors = self._peak.fixed, np.sqrt(np.diag(self._peak.vcov))
        return pd.DataFrame({"Estimate": estimates, "Std. Error": errors, "t value": estimates / errors})

    @mirror
    def predict(
        self,
        newdata: pd.DataFrame | None = None,
        *,
        re_form: str | None = None,
        allow_new_levels: bool = False,
        offset: RowValues = None,
    ) -> pd.Series:
        """The expected response of each row.

        Parameters
        ----------
        newdata
            By default, the rows that were fitted.
        re_form
            The group terms that count: None for all, "NA" or "~0" for none, or some, as in "~(1 | genotype)".
        allow_new_levels
            A group that the fit has not seen has the effect 0, and is no error.
        offset
            For the new rows, if the model was fitted with that argument: a column's name, or a number for each row.

        Returns
        -------
        Series
            With the rows' own index.

        Examples
        --------
        >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
        >>> fit.predict(pd.DataFrame({"variety": ["Victory"]}), re_form="NA").round(1).tolist()
        [97.6]
        """
        effects = {term: self._effects[term] for term in chosen_terms(list(self._effects), re_form)}
        return predicted(self._model, self._peak.fixed, effects, newdata, offset, allow_new_levels=allow_new_levels)

    def r_script(self) -> str:
        """The same call for plain R, data included, whichever backend made the fit.

        Returns
        -------
        str
            A script that leaves `fit`.

        Examples
        --------
        >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
        >>> "library(lme4)" in fit.r_script()
        True
        """
        return scripts.lme4_script(self._model, self._heading()[0], restricted=self.REML)

    def save(self, path: PathLike) -> None:
        """Write a `.gxe` file, which `gxebridge.load` opens.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> fit = gx.lme4.lmer("yield ~ variety + (1 | block)", gx.examples.oats().data, backend="pymc")
        >>> fit.save("oats.gxe")
        >>> gx.load("oats.gxe").AIC == fit.AIC
        True
        """
        about = {"REML": self.REML, "data": self.data, "provenance": self.provenance, "notes": self.notes}
        peak = vars(self._peak) | {"fixed": self._peak.fixed.to_frame("estimate")}
        storage.write(path, "lmer", about | {"model": self._plain_model} | peak)

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Self:
        peak = Peak(**{field.name: stored[field.name] for field in fields(Peak)})
        peak = replace(peak, fixed=stored["fixed"]["estimate"].rename(None))
        return cls(stored["REML"], stored["data"], stored["provenance"], tuple(stored["notes"]), stored["model"], peak)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the model's matrices

    def _heading(self) -> list[str]:
        formula = deparse(whole_formula(self._model.fixed, self._model.terms))
        groups = "; ".join(f"{factor}, {len(table)}" for factor, table in self._by_factor().items())
        return [
            f"Linear mixed model fit by {'REML' if self.REML else 'maximum likelihood'}: {formula}",
            f"Number of obs: {self.nobs}, groups: {groups}",
            f"logLik {self._log_likelihood:.4f}, AIC {self.AIC:.4f}, BIC {self.BIC:.4f}",
        ]

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"Random effects": self.varcor.to_frame(), "Fixed effects": self.summary()}

    def __repr__(self) -> str:
        tables = [
            f"\n{title}:\n{table.to_string(float_format='{:.6g}'.format, na_rep='')}"
            for title, table in self._tables().items()
        ]
        return "\n".join([*self._heading(), *tables, *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (*self._heading(), *self.notes))
        tables = self._tables().values()
        return lines + "".join(table.to_html(float_format="{:.6g}".format, na_rep="", max_rows=40) for table in tables)


def _is_singular(peak: Peak) -> bool:
    try:
        roots = [np.linalg.cholesky(matrix.to_numpy()) for matrix in peak.covariances]
    except np.linalg.LinAlgError:
        return True
    return any(root.diagonal().min() < _SINGULAR * peak.sigma for root in roots)
