"""The outcome of an analysis."""

import html
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gxebridge.results import storage
from gxebridge.results.fit import Fit
from gxebridge.support.files import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What an analysis found.

    Attributes
    ----------
    analysis
        The name of the function that made it.
    conclusion
        The findings in plain words, a paragraph to a line.
    tables
        DataFrames by name.
    fits
        The fitted models by name.
    notes
        Remarks, and the warnings that the analysis raised.
    provenance
        `backend`, `versions`, `priors`, `seed`, `data_checksum`, and the `traits`, `roles` and `options` used.
        `unconverged` lists the traits whose chains fell far short: their tables are for inspection only.

    Examples
    --------
    >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    >>> result.analysis, result.provenance["traits"]
    ('anova', ['yield'])
    """

    analysis: str
    conclusion: str
    tables: dict[str, pd.DataFrame]
    fits: dict[str, Fit]
    notes: tuple[str, ...]
    provenance: dict[str, Any]
    _script: str

    def r_script(self) -> str:
        """Stand-alone R, data included, that does the same analysis.

        Returns
        -------
        str
            The script's text.

        Examples
        --------
        >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
        >>> "Manchuria" in result.r_script()
        True
        """
        return self._script

    def save(self, path: PathLike) -> None:
        """Write a `.gxe` file, which `gxebridge.load` opens.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
        >>> result.save("barley.gxe")
        >>> gx.load("barley.gxe").conclusion == result.conclusion
        True
        """
        content = {
            "analysis": self.analysis,
            "conclusion": self.conclusion,
            "tables": list(self.tables.items()),
            "fits": [(name, fit._stored()) for name, fit in self.fits.items()],
            "notes": self.notes,
            "provenance": self.provenance,
            "script": self._script,
        }
        storage.write(path, "result", content)

    def _lines(self) -> list[str]:
        tables = ", ".join(f"{name} ({len(table)} rows)" for name, table in self.tables.items())
        heading = f"{self.analysis}, backend {self.provenance['backend']}"
        return [heading, *self.conclusion.split("\n"), *self.notes, f"Tables: {tables}"]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        first = next(iter(self.tables.values())).to_html(float_format="{:.4g}".format, max_rows=20, index=False)
        return "".join(f"<p>{html.escape(line)}</p>" for line in self._lines()) + first


def unconverged(result: Result) -> list[str]:
    """The traits whose chains fell so far short that nothing may be concluded of them."""
    return result.provenance.get("unconverged", [])
