"""Posteriors of the example trials from long runs of R, for those who have no R."""

from pathlib import Path

from gxebridge.analyses.saved import load
from gxebridge.errors import check_choice
from gxebridge.results.fit import Fit

FOLDER = Path(__file__).parent / "references"
_NAMES = ("oats_regression", "oats_mixed", "barley_mixed", "barley_bisegmented")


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
    check_choice("name", name, _NAMES)
    return load(FOLDER / f"{name}.gxe")
