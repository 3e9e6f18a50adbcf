"""Posteriors of the example trials from long runs of R, for those who have no R."""

from pathlib import Path

from gxebridge.analyses.bisegmented.fit import StabilityFit
from gxebridge.errors import check_choice
from gxebridge.mirrors.mcmcglmm.fit import MixedFit
from gxebridge.mirrors.rstanarm.fit import GlmFit
from gxebridge.results import storage
from gxebridge.results.fit import Fit

FOLDER = Path(__file__).parent / "references"
_KINDS: dict[str, type[Fit]] = {"oats_regression": GlmFit, "oats_mixed": MixedFit, "barley_mixed": MixedFit}
_KINDS["barley_bisegmented"] = StabilityFit


def reference(name: str) -> Fit:
    """4,000 nearly independent draws from R, as a Fit whose `data`, `provenance` and `r_script()` state the model.

    Parameters
    ----------
    name
        "oats_regression" (stan_glm), "oats_mixed" and "barley_mixed" (MCMCglmm), or "barley_bisegmented".

    Returns
    -------
    Fit
        It is read from a file in the package, so R is not needed.

    Examples
    --------
    >>> gx.examples.reference("barley_mixed").provenance["backend"]
    'r'
    """
    check_choice("name", name, _KINDS)
    return _KINDS[name]._restored(storage.read(FOLDER / f"{name}.gxe")[1])
