"""The fit that MCMCglmm returns."""

import contextlib
from dataclasses import replace
from functools import cached_property
from types import EllipsisType
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge.backends import dispatch, scripts
from gxebridge.backends.dialects.mcmcglmm_call import run_of
from gxebridge.errors import UnsupportedError, check_between, check_choice
from gxebridge.mirrors.mcmcglmm import genetics
from gxebridge.mirrors.mcmcglmm.prediction import Posterior, predictions
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import from_plain
from gxebridge.numerics.convergence import effective_size
from gxebridge.numerics.estimates import hpd, kernel_mode
from gxebridge.results.draws import draws_array, estimate_table
from gxebridge.results.fit import Fit
from gxebridge.results.inference_data import MOST_LOG_LIKELIHOODS, inference_data

_PARTS = ("Sol", "VCV", "CP", "Liab")  # of the draws, in order. The last has the columns that are left


class MixedFit(Fit):
    """A fit of `MCMCglmm`: a `Fit` that also has R's `Sol`, `VCV` and `DIC`.

    Attributes
    ----------
    draws, data, provenance, notes
        As in `Fit`.

    Examples
    --------
    >>> fit = gx.examples.reference("oats_mixed")
    >>> list(fit.VCV)
    ['block', 'block:variety', 'units']
    """

    _kind = "MCMCglmm"

    @cached_property
    def _model(self) -> MixedModel:
        return from_plain(self._call["model"], self.data)

    @property
    def _variance_model(self) -> MixedModel:
        """The model as far as it is needed to tell the columns of VCV apart."""
        return self._model

    def _columns(self, part: str) -> slice:
        counts = self._call["counts"]
        start = sum(counts[name] for name in _PARTS[: _PARTS.index(part)]) if part in _PARTS else 0
        return slice(start, start + counts[part] if part in counts else None)

    def _part(self, part: str) -> pd.DataFrame:
        names = self._call["names"][self._columns(part)]
        table = self.draws.iloc[:, self._columns(part)]
        return table.set_axis(names, axis=1) if len(set(names)) == len(names) else table

    @property
    def Sol(self) -> pd.DataFrame:
        """Draws of the fixed effects and, with `pr=True`, of the random effects."""
        return self._part("Sol")

    @property
    def VCV(self) -> pd.DataFrame:
        """Draws of the variances and covariances."""
        return self._part("VCV")

    @property
    def CP(self) -> pd.DataFrame:
        """Draws of the cutpoints of ordered scores, but for the first, which is 0."""
        return self._part("CP")

    @property
    def Liab(self) -> pd.DataFrame:
        """With `pl=True`, draws of each row's latent value, trait after trait."""
        return self._part("Liab")

    @property
    def DIC(self) -> float:
        """MCMCglmm's DIC, which is conditional on the random effects. NaN where R gives none."""
        return self._call["dic"]["value"] if self._call["dic"] else np.nan

    @property
    def _statistics(self) -> dict[str, dict[str, float]]:
        dic = self._call["dic"]
        return {"DIC": dic} if dic and dic.get("comparable", True) else {}

    def summary(self, random: bool = False) -> pd.DataFrame:
        """R's table: `post.mean`, the 95% HPD limits, coda's `eff.samp` and, for effects, `pMCMC`.

        Parameters
        ----------
        random
            Include the random effects that `pr=True` kept.

        Returns
        -------
        DataFrame
            A row for each effect and variance.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_mixed")
        >>> fit.summary().loc["nitrogen", "post.mean"].round().item()
        74.0
        """
        parts = [self._columns(part) for part in ("Sol" if random else "fixed", "VCV", "CP")]
        values, names = draws_array(self.draws.iloc[:, np.r_[*parts]])
        flat = values.reshape(len(names), -1)
        above = (flat > 0).mean(axis=1)
        p = 2 * np.maximum(0.5 / flat.shape[1], np.minimum(above, 1 - above))
        p[parts[0].stop :] = np.nan
        table = np.column_stack([flat.mean(axis=1), hpd(flat), effective_size(values).sum(axis=1), p])
        return pd.DataFrame(
            table, pd.Index(names, name="parameter"), ["post.mean", "l-95% CI", "u-95% CI", "eff.samp", "pMCMC"]
        )

    def posterior_mode(self, adjust: float = 0.1) -> pd.Series:
        """Each parameter's mode, from a kernel density with `adjust` times the usual bandwidth, as R's.

        Parameters
        ----------
        adjust
            A larger one smooths more. The default is R's.

        Returns
        -------
        Series
            By parameter.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_mixed")
        >>> 70 < fit.posterior_mode(adjust=1)["nitrogen"].item() < 78
        True
        """
        check_between("adjust", adjust, 0, np.inf)
        return self.draws.apply(lambda column: kernel_mode(column.to_numpy(), adjust))

    def heritability(self, term: str, *, divisors: dict[str, float] | None = None) -> pd.DataFrame:
        """An estimate of the share of the variance that is due to a random term, such as "genotype" or "animal".

        There is a row for each combination of levels at which the variances differ: each trait, or each site.
        For a family other than the Gaussian, it is on the latent scale: nothing is added for the link.

        Parameters
        ----------
        term
            The random term, as the formula writes it.
        divisors
            For the heritability of a mean, what each other term's variance is divided by: {"genotype:site": 4,
            "units": 12} for 4 sites with 3 plots. `float("inf")` leaves a term out. By default it is that of a plot.

        Returns
        -------
        DataFrame
            With the mean, SD, median, 95% HPD interval, ESS and R-hat.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_mixed")
        >>> fit.heritability("block")["median"].round(1).item()
        0.4
        """
        shares = genetics.heritabilities(self._variance_model, self.VCV.to_numpy(), term, divisors or {})
        return self._estimates(shares)

    def correlations(self, term: str) -> pd.DataFrame:
        """An estimate of each correlation in a `us` term: genetic ones for "animal", residual ones for "units".

        Parameters
        ----------
        term
            The term's factor, without its `us(…):`.

        Returns
        -------
        DataFrame
            A row for each pair, with the mean, SD, median, 95% HPD interval, ESS and R-hat.

        Examples
        --------
        >>> plots = gx.examples.simulate_coffee().trial.data
        >>> fit = gx.MCMCglmm(
        ...     "cbind(productivity, vigour) ~ trait - 1",
        ...     rcov="~us(trait):units",
        ...     data=plots,
        ...     prior={"R": {"V": np.eye(2), "nu": 2}},
        ...     seed=1,
        ...     backend="pymc",
        ... )
        >>> fit.correlations("units")["lower"].item() > 0
        True
        """
        return self._estimates(genetics.correlations(self._variance_model, self.VCV.to_numpy(), term))

    def _estimates(self, draws: dict[str, np.ndarray]) -> pd.DataFrame:
        return estimate_table(np.reshape(list(draws.values()), (len(draws), *self.draws.index.levshape)), list(draws))

    def predict(
        self, newdata: pd.DataFrame | None = None, *, marginal: str | EllipsisType | None = ..., type: str = "response"
    ) -> pd.DataFrame:
        """An estimate of the expected response for each row and, with several, each trait.

        Parameters
        ----------
        newdata
            The rows to predict. By default, those that were fitted.
        marginal
            The random terms to average out, as in R: all by default, none if None, or those in a formula such as
            "~ block". Keeping a term needs `pr=True`.
        type
            "response" for the scale of the data, where ordered scores count from 0, or "terms" for the latent scale.

        Returns
        -------
        DataFrame
            With the mean, SD, median, 95% HPD interval, ESS and R-hat.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_mixed")
        >>> fit.predict(fit.data.head(2)).shape
        (2, 7)
        """
        check_choice("type", type, ("response", "terms"))
        parts = (self._part(part).to_numpy().T for part in ("Sol", "VCV", "CP"))
        effects, variances, cutpoints = parts
        posterior = Posterior(effects, variances, cutpoints, chains=self.draws.index.levshape[0])
        return predictions(self._model, posterior, newdata, marginal, on_latent_scale=type == "terms")

    @cached_property
    def pymc_model(self) -> Any:
        return dispatch.mixed_pymc_model(self._model, "mcmcglmm")

    @cached_property
    def idata(self) -> Any:
        dims = {part: [dim] for part, dim in (("Sol", "effect"), ("VCV", "component"), ("CP", "cutpoint"))}
        parts = {part: self._part(part) for part in dims if self._call["counts"][part]}
        shape = (*self.draws.index.levshape, -1)
        groups = {"posterior": {part: table.to_numpy().reshape(shape) for part, table in parts.items()}}
        if len(self.draws) * len(self.data) <= MOST_LOG_LIKELIHOODS:
            with contextlib.suppress(UnsupportedError):  # such a model has draws, but no pointwise likelihood
                effects = self.Sol.to_numpy().T
                variances = self.VCV.to_numpy().T
                density = dispatch.log_likelihoods(self._model, effects, variances, self.provenance["seed"])
                groups["log_likelihood"] = {"y": density.reshape(shape)}
        coords = {dims[part][0]: list(table.columns) for part, table in parts.items()}
        return inference_data(groups, coords, dims | {"y": ["unit"]})

    def _saving_effects(self, count: int) -> Self:
        """The same fit, which saves only its first random effects."""
        return replace(self, _call=self._call | {"saved_effects": count})

    def _stored(self) -> dict[str, Any]:
        call = dict(self._call)
        saved = call.pop("saved_effects", None)
        if saved is None:
            return super()._stored()
        counts = call["counts"]
        kept = np.r_[: counts["fixed"] + saved, counts["Sol"] : len(call["names"])]
        call["counts"] = counts | {"Sol": counts["fixed"] + saved}
        call["names"] = [call["names"][place] for place in kept]
        return replace(self, draws=self.draws.iloc[:, kept], _call=call)._stored()

    def r_script(self) -> str:
        model = self._model
        return scripts.mcmcglmm_script(
            model, replace(run_of(self._call["control"]), r_only=self._call["r_only"]), self._title()
        )

    def _title(self) -> str:
        dic = self._call["dic"] and f"; DIC {self.DIC:.1f} ± {self._call['dic']['mcse']:.1f}"
        return f"{self._call['title']}{dic or ''}"


def title_of(fixed: str | None, random: str | None, rcov: str | None) -> str:
    return f"MCMCglmm: {fixed}{f', random {random}' if random else ''}, rcov {rcov}"
