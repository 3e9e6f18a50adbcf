"""A fitted model."""

import html
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from gxebridge.results import storage
from gxebridge.results.draws import draws_array, estimate_table
from gxebridge.support.files import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Fit(ABC):
    """Posterior draws of one model, with all that is needed to predict from it or to fit it again.

    Attributes
    ----------
    draws
        A column per parameter under R's name for it, indexed by chain and draw.
    data
        The rows and columns that were fitted.
    provenance
        `backend`, `versions`, `priors`, `seed`, `data_checksum` and `sampler`.
    notes
        Remarks, and the warnings that the fit raised.

    Examples
    --------
    >>> fit = gx.examples.reference("oats_mixed")
    >>> list(fit.draws)
    ['(Intercept)', 'nitrogen', 'block', 'block:variety', 'units']
    """

    draws: pd.DataFrame
    data: pd.DataFrame
    provenance: dict[str, Any]
    notes: tuple[str, ...]
    _call: dict[str, Any]  # the model, as plain values that can be saved

    _kind: ClassVar[str]

    def summary(self) -> pd.DataFrame:
        """Mean, SD, median, 95% HPD interval, bulk ESS and R-hat of each parameter.

        Returns
        -------
        DataFrame
            A row for each parameter.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_regression")
        >>> list(fit.summary())
        ['mean', 'sd', 'median', 'lower', 'upper', 'ess', 'rhat']
        """
        return estimate_table(*draws_array(self.draws))

    @property
    @abstractmethod
    def idata(self) -> Any:
        """The draws in the form that the installed ArviZ takes."""

    @property
    @abstractmethod
    def pymc_model(self) -> Any:
        """A `pm.Model` of the same posterior, whichever backend made the draws."""

    @abstractmethod
    def predict(self, newdata: pd.DataFrame | None = None) -> pd.DataFrame:
        """An estimate of the expected response for each row of `newdata`, or of the fitted data.

        Parameters
        ----------
        newdata
            Rows with the model's predictors. By default, those that were fitted.

        Returns
        -------
        DataFrame
            The columns of `summary`, with a row for each row predicted.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_regression")
        >>> fit.predict(fit.data.head(2)).shape
        (2, 7)
        """

    @abstractmethod
    def r_script(self) -> str:
        """Stand-alone R, data included, that fits the same model.

        Returns
        -------
        str
            The script's text.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_regression")
        >>> "stan_glm" in fit.r_script()
        True
        """

    @abstractmethod
    def _title(self) -> str: ...

    @property
    def _statistics(self) -> dict[str, dict[str, float]]:
        """Summaries that `crosscheck` compares too, each with its `value`, `mcse` and a posterior `sd` for scale."""
        return {}

    def save(self, path: PathLike) -> None:
        """Write a `.gxe` file, which `gxebridge.load` opens.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> fit = gx.examples.reference("oats_regression")
        >>> fit.save("oats.gxe")
        >>> gx.load("oats.gxe").draws.equals(fit.draws)
        True
        """
        storage.write(path, "fit", self._stored())

    def _stored(self) -> dict[str, Any]:
        return {
            "kind": self._kind,
            "draws": storage.Draws(self.draws),
            "data": self.data,
            "provenance": self.provenance,
            "notes": self.notes,
            "call": self._call,
        }

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["draws"], stored["data"], stored["provenance"], tuple(stored["notes"]), stored["call"])

    def _chains(self, names: list[str]) -> np.ndarray:
        """The named columns as (chains, draws, parameters)."""
        return self.draws[names].to_numpy().reshape(*self.draws.index.levshape, len(names))

    def _heading(self) -> str:
        chains, draws = self.draws.index.levshape
        made = self.provenance
        return f"{self._title()}\n{chains} × {draws:,} draws, backend {made['backend']}, seed {made['seed']}"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # without cached models

    def __repr__(self) -> str:
        table = self.summary().to_string(float_format="{:.4g}".format, max_rows=40, index_names=False)
        return "\n".join([self._heading(), table, *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (*self._heading().split("\n"), *self.notes))
        return lines + self.summary().to_html(float_format="{:.4g}".format, max_rows=40)
