"""The fit that `reml` returns."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from gxebridge.analyses import mixed
from gxebridge.analyses.reml import significance, terms, variogram
from gxebridge.analyses.reml.means import Means, beyond_the_design, means_of
from gxebridge.backends import dispatch
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.errors import InputError, check_choice, check_count, listing, warn
from gxebridge.mirrors.mcmcglmm import guards
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.mcmcglmm.fitting import as_fit
from gxebridge.models.design import Evaluator, design_matrix
from gxebridge.models.formula import columns_of
from gxebridge.models.frame import new_rows
from gxebridge.models.mixed.model import MixedModel
from gxebridge.models.mixed.saving import from_plain
from gxebridge.models.mixed.term import Term, find_parts
from gxebridge.models.run import Run
from gxebridge.results import storage
from gxebridge.results.provenance import Notes
from gxebridge.support.files import PathLike
from gxebridge.support.memory import check_draws
from gxebridge.support.seeds import choose_seed

_R_WARMUP, _R_THIN = 3000, 10  # MCMCglmm's own


@dataclass(frozen=True, eq=False, repr=False)
class RemlFit:
    """A mixed model at the maximum of its restricted likelihood.

    Attributes
    ----------
    log_likelihood
        On lme4's scale. ASReml's is greater by (n − rank X)/2 × log 2π.
    variances
        `term, parameter, estimate, se`. A parameter that is at its limit, such as a variance of 0, has no `se`.
    data
        The rows and columns that were fitted.
    provenance, notes
        As in `Fit`.

    Examples
    --------
    >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
    >>> fit.variances["term"].tolist()
    ['block', 'units']
    """

    log_likelihood: float
    variances: pd.DataFrame
    data: pd.DataFrame
    provenance: dict[str, Any]
    notes: tuple[str, ...]
    _call: dict[str, Any]  # the model and its numbers at the maximum, as plain values

    @cached_property
    def _solution(self) -> Solution:
        return Solution.at(from_plain(self._call["model"], self.data), np.array(self._call["numbers"], dtype=float))

    @property
    def _model(self) -> MixedModel:
        return self._solution.model

    @property
    def aic(self) -> float:
        """−2 × `log_likelihood` + 2 × the variance parameters. It compares only models with the same fixed effects."""
        return -2 * self.log_likelihood + 2 * self._solution.free_parameters

    @cached_property
    def fixed(self) -> pd.DataFrame:
        """The `estimate` and `se` of each fixed effect, under R's name for it."""
        names = pd.Index(self._model.design.names, name="effect")
        return terms.Sums(Combinations(np.eye(len(names))), np.zeros(len(names))).table(self._solution, names)

    @property
    def residuals(self) -> pd.Series:
        """Each response less the fixed effects and all random ones. A nugget is a random one."""
        return pd.Series(self._solution.residuals, self._rows(self.data), name="residual")

    def _rows(self, frame: pd.DataFrame) -> pd.Index:
        if len(self._model.traits) == 1:
            return frame.index
        levels = [self._model.traits, frame.index.to_flat_index()]
        return pd.MultiIndex.from_product(levels, names=["trait", frame.index.name])

    def _parts(self, term: str) -> list[Term]:
        return find_parts(term, [*self._model.terms, *self._model.residual])

    def effects(self, term: str) -> pd.DataFrame:
        """A random term's BLUPs, with their prediction errors.

        Parameters
        ----------
        term
            As the formula writes it, or its grouping factors if no other term has those.

        Returns
        -------
        DataFrame
            The levels of the term's factors, `estimate` and `se`. Under `us`, `fa` and `rr`, each group has every
            column. Under `vm`, every level of the matrix is there, with plots or without.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> list(fit.effects("block"))
        ['block', 'estimate', 'se']
        """
        levels, sums = terms.own_effects(self._solution, find_parts(term, self._model.terms))
        return pd.concat([levels, sums.table(self._solution)], axis=1)

    def covariance(self, term: str) -> pd.DataFrame:
        """The covariance matrix between a term's columns, such as the genetic one between environments.

        Parameters
        ----------
        term
            A random or residual term, as for `effects`.

        Returns
        -------
        DataFrame
            Under `fa` it is ΛΛᵀ + diag(ψ). A term with no columns has one cell.

        Examples
        --------
        >>> fit = gx.reml("yield ~ site", "~us(factor(year)):variety", data=gx.examples.barley().data)
        >>> list(fit.covariance("variety"))
        ['1931', '1932']
        """
        parts = self._parts(term)
        labels = terms.column_labels(self._model, parts[0]) if parts[0].columns else pd.Index([parts[0].label])
        return pd.DataFrame(np.sum([self._solution.matrix(part) for part in parts], axis=0), labels, labels)

    def heritability(self, term: str) -> float | pd.Series:
        """The generalised heritability of Cullis, Smith & Coombes (2006), among the levels that have plots.

        It is 1 − the mean prediction error variance of a difference, over the mean variance of a difference.

        Parameters
        ----------
        term
            A random term with one grouping factor, as for `effects`.

        Returns
        -------
        float or Series
            A Series, by column, if the term has several.

        Examples
        --------
        >>> fit = gx.reml("yield ~ site", "~variety", data=gx.examples.barley().data)
        >>> 0 < fit.heritability("variety") < 1
        True
        """
        parts = find_parts(term, self._model.terms)
        if len(parts[0].factors) != 1 or parts[0].correlations:
            raise InputError(f"A heritability is that of one factor's levels, which {parts[0].label} does not have.")
        shares = terms.heritabilities(self._solution, parts)
        return shares if len(shares) > 1 else float(shares.iloc[0])

    def wald(self) -> pd.DataFrame:
        """Tests of the fixed terms, each given those before it in the formula.

        Returns
        -------
        DataFrame
            `term, df, denominator_df, chisq, f, p`. The denominator's are Satterthwaite's, and `p` is from F.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block + block:variety", data=gx.examples.oats().data)
        >>> fit.wald()["denominator_df"].round().item()
        10.0
        """
        return significance.wald_tests(self._solution)

    def _means(self, factor: str | Sequence[str]) -> Means:
        names = [factor] if isinstance(factor, str) else list(factor)
        if len(names) == 1 and names[0] not in self.data:
            names = [name.strip() for name in names[0].split(":")]
        if len(self._model.traits) > 1 and "trait" not in names:
            names.insert(0, "trait")
        return means_of(self._solution, names)

    def means(self, factor: str | Sequence[str]) -> pd.DataFrame:
        """Adjusted means: over all levels of the other fixed factors alike, with covariates at their means.

        A random factor's means are shrunk. Its interactions count as 0, except that `us`, `fa` and `rr` are averaged
        over their columns, as they hold the main effect.

        Parameters
        ----------
        factor
            A fixed or random factor, or several, as in "genotype:site".

        Returns
        -------
        DataFrame
            The levels, `estimate` and `se`. A mean that the design can't estimate is NaN, with a warning.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> fit.means("variety")["estimate"].round(1).tolist()
        [104.5, 109.8, 97.6]
        """
        means = self._means(factor)
        table = _where_estimable(means.table(self._solution), means.beyond, means.levels.agg(":".join, axis=1))
        return pd.concat([means.levels, table], axis=1)

    def pairs(self, factor: str | Sequence[str], adjust: str = "holm") -> pd.DataFrame:
        """The difference between every two adjusted means.

        Parameters
        ----------
        factor
            As for `means`.
        adjust
            For the number of comparisons: "holm", "bonferroni", "sidak", "fdr_bh", "fdr_by", "tukey" or "none".

        Returns
        -------
        DataFrame
            `level, other, difference, se, df, p, p_adjusted`, with Satterthwaite's degrees of freedom.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> len(fit.pairs("variety"))
        3
        """
        return significance.differences(self._solution, self._means(factor), adjust)

    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """The expected response, from the fixed effects and every random term but a nugget.

        Parameters
        ----------
        newdata
            The rows to predict. By default, those that were fitted. An effect that no plot informs is 0, and its
            variance counts in `se`.

        Returns
        -------
        DataFrame
            `estimate` and `se` for each row and, with several, each trait.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> fit.predict(fit.data.head(2)).shape
        (2, 2)
        """
        model = self._model
        kept = [term for term in model.terms if "units" not in term.groups]
        needed = dict.fromkeys([*columns_of(model.fixed.right), *(name for term in kept for name in term.variables)])
        frame = self.data if newdata is None else new_rows(newdata, [name for name in needed if name in self.data])
        evaluator = Evaluator(model.stacked(frame), model.evaluator.frame)
        fixed = design_matrix(model.fixed, evaluator).values
        parts = {term: terms.at_rows(self._solution, term, evaluator) for term in kept}
        combinations = Combinations(fixed[:, model.estimable], {term: design for term, (design, _) in parts.items()})
        unseen = sum((variance for _, variance in parts.values()), np.zeros(len(fixed)))
        table = terms.Sums(combinations, unseen).table(self._solution, self._rows(frame))
        table["estimate"] += model.offset_in(evaluator)
        return _where_estimable(table, beyond_the_design(model, fixed), table.index.to_series().map("row {}".format))

    def variogram(self, within: str | None = None) -> pd.DataFrame:
        """The sample variogram of the residuals in each field. `gx.plot(fit, "variogram")` draws it.

        Parameters
        ----------
        within
            The factor that tells the fields apart. By default, that of the model's `dsum` or `at`.

        Returns
        -------
        DataFrame
            `field, rows_apart, columns_apart, pairs, semivariance`.

        Examples
        --------
        >>> plots = gx.examples.oats().data.assign(row=np.arange(72) // 6, column=np.arange(72) % 6)
        >>> gx.reml("yield ~ variety", data=plots).variogram()["pairs"].iloc[0].item()
        60
        """
        grids = variogram.fields(self._model, self._solution.residuals, within)
        tables = {label: variogram.variogram(grid) for label, grid in grids.items()}
        return pd.concat(tables, names=["field"]).reset_index(0).reset_index(drop=True)

    def sample(
        self,
        *,
        draws: int = 1000,
        chains: int = 4,
        seed: int | None = None,
        backend: str = "auto",
        sampler: str = "auto",
    ) -> MixedFit:
        """The Bayesian fit of the same model, under the analyses' default priors, with its random effects.

        Parameters
        ----------
        draws, chains
            The draws that each chain keeps, and how many chains there are.
        seed
            By default a new one, which the fit records.
        backend
            "pymc", which is the default, or "r" for a model that MCMCglmm can fit.
        sampler
            "auto", or "nuts" for PyMC's own.

        Returns
        -------
        MixedFit
            As `MCMCglmm` gives it.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> list(fit.sample(seed=1).VCV)
        ['block', 'units']
        """
        check_choice("backend", backend, ("auto", "r", "pymc"))
        backend = backend_of_analysis(backend, sampler=sampler)
        model = mixed.with_default_priors(self._model)
        lengths = check_count("chains", chains), check_count("draws", draws, least=2), _R_WARMUP, _R_THIN
        run = Run(*lengths, choose_seed(seed), sampler, keep_effects=True)
        effects = len(model.design.names) + sum(layout.count for layout in model.layouts.values())
        check_draws(chains * draws, effects, "Lower draws or chains.")
        sampled, notes = dispatch.sample_mixed(model, run, backend), Notes()
        for text in sampled.warnings:
            notes.warn(text)
        guards.after(sampled, notes, remedy="Raise draws.")
        return as_fit(model, run, backend, sampled, notes)

    def save(self, path: PathLike) -> None:
        """Write a `.gxe` file, which `gxebridge.load` opens.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> fit = gx.reml("yield ~ variety", "~block", data=gx.examples.oats().data)
        >>> fit.save("oats.gxe")
        >>> gx.load("oats.gxe").fixed.equals(fit.fixed)
        True
        """
        storage.write(path, "reml", {name.lstrip("_"): value for name, value in self.__getstate__().items()})

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Self:
        stored = stored | {"notes": tuple(stored["notes"])}
        return cls(*(stored[field.name.lstrip("_")] for field in fields(cls)))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without the solved equations

    def _heading(self) -> list[str]:
        return [self._call["title"], f"{len(self.data):,} rows, log-likelihood {self.log_likelihood:.4f}"]

    def __repr__(self) -> str:
        table = self.variances.to_string(float_format="{:.5g}".format, max_rows=40, index=False)
        return "\n".join([*self._heading(), table, *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (*self._heading(), *self.notes))
        return lines + self.variances.to_html(float_format="{:.5g}".format, max_rows=40, index=False)


def _where_estimable(table: pd.DataFrame, beyond: np.ndarray, labels: pd.Series) -> pd.DataFrame:
    if (is_lost := beyond.any(axis=1)).any():
        warn(f"The design can't estimate {listing(labels[is_lost])}, as a combination of fixed levels has no plots.")
        table.loc[is_lost] = np.nan
    return table
