"""Open saved fits and results."""

from typing import Any

from gxebridge._files import PathLike
from gxebridge.analyses.bisegmented.fit import StabilityFit
from gxebridge.errors import InputError
from gxebridge.mcmcglmm.fit import MixedFit
from gxebridge.results import storage
from gxebridge.results.fit import Fit
from gxebridge.results.result import Result
from gxebridge.rstanarm._fit import GlmFit

_FITS: dict[str, type[Fit]] = {kind._kind: kind for kind in (GlmFit, MixedFit, StabilityFit)}


def load(path: PathLike) -> Any:
    """Open the Fit or Result in a `.gxe` file. No code in the file is run."""
    kind, stored = storage.read(path)
    try:
        if kind == "fit":
            return _fit(stored, path)
        fits = {name: _fit(fit, path) for name, fit in stored["fits"]}
        tables, notes = dict(stored["tables"]), tuple(stored["notes"])
        return Result(
            stored["analysis"],
            stored["conclusion"],
            tables,
            fits,
            notes,
            stored["provenance"],
            stored["script"],
        )
    except (KeyError, TypeError) as error:
        raise storage.damaged(path, error) from error


def _fit(stored: dict[str, Any], path: PathLike) -> Fit:
    if stored["kind"] not in _FITS:
        raise InputError(f"{path} holds a {stored['kind']!r} fit, which this version lacks. Upgrade gxebridge.")
    make = _FITS[stored["kind"]]
    return make(stored["draws"], stored["data"], stored["provenance"], tuple(stored["notes"]), stored["call"])
