"""R's data sets."""

import pandas as pd

from gxebridge.backends.r.client import call
from gxebridge.errors import InputError, suggestion


def r_data(name: str, package: str = "datasets") -> pd.DataFrame:
    """Load a data set of an installed R package, as R's `data()` does.

    Factors become Categoricals in R's level order, and row names become the index. coda's `mcmc.list`
    gets the index (chain, draw), which `gxebridge.coda` understands. ape's `phylo` gets a row for each
    branch, which `inverseA` and `rbv` understand.

    Parameters
    ----------
    name
        The data set's name in R.
    package
        The R package that holds it.

    Returns
    -------
    DataFrame
        The data set. This function needs R.

    Examples
    --------
    >>> gx.r_data("PlodiaPO", "MCMCglmm").shape
    (511, 3)
    """
    if not isinstance(name, str) or not isinstance(package, str):
        raise InputError("Give the data set and its package by name, as in r_data('Oats', package='nlme').")
    found = call("gx_data", {"name": name, "package": package}).value
    if not found["installed"][0]:
        raise InputError(f"The R package {package!r} is not installed. Check its spelling and case.")
    if "known" in found:
        raise InputError(f"The R package {package!r} has no data set {name!r}.{suggestion(name, found['known'])}")
    if "table" not in found:
        raise InputError(f"{name!r} is an R {found['class'][0]}, which does not fit in one table.")
    table = found["table"]
    if found["chains"] is not None:
        chains = int(found["chains"][0])
        table.index = pd.MultiIndex.from_product([range(chains), range(len(table) // chains)], names=["chain", "draw"])
    elif found["rows"] is not None:
        table.index = pd.Index(list(found["rows"]))
    return table
