"""Open saved fits and results."""

from typing import Any

from gxebridge.analyses.ammi.fit import AmmiFit
from gxebridge.analyses.bisegmented.fit import StabilityFit
from gxebridge.analyses.correlations.fit import CorrelationFit
from gxebridge.analyses.pca.fit import CovarianceFit
from gxebridge.analyses.reml.fit import RemlFit
from gxebridge.analyses.upgrades import upgraded
from gxebridge.errors import InputError
from gxebridge.mirrors.lme4.fit import LmerFit
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.rstanarm.fit import GlmFit
from gxebridge.results import storage
from gxebridge.results.fit import Fit
from gxebridge.results.result import Result
from gxebridge.support.files import PathLike
from gxebridge.validation.r_fits import SavedMixedFit, SavedStanFit, load_fit
from gxebridge.validation.rds import is_rds

_KINDS = (AmmiFit, CorrelationFit, CovarianceFit, GlmFit, MixedFit, SavedMixedFit, SavedStanFit, StabilityFit)
_FITS: dict[str, type[Fit]] = {kind._kind: kind for kind in _KINDS}


def load(path: PathLike) -> Any:
    """Open the Fit or Result in a `.gxe` file, or the MCMCglmm or rstanarm fit in an `.rds` file.

    No code in the file is run, and R is not needed. Still, open an rds file only if you trust its source.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Fit, RemlFit, LmerFit or Result
        Whichever was saved.

    Examples
    --------
    >>> gx.examples.reference("oats_mixed").save("oats.gxe")
    >>> len(gx.load("oats.gxe").draws)
    4000
    """
    if is_rds(path):
        return load_fit(path)
    version, kind, stored = storage.read(path)
    try:
        stored = upgraded(version, kind, stored)
        if kind == "reml":
            return RemlFit._restored(stored)
        if kind == "lmer":
            return LmerFit._restored(stored)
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
    return _FITS[stored["kind"]]._restored(stored)
