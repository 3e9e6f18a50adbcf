"""Models side by side, by how well they predict."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, warn
from gxebridge.mirrors.arguments import mirror_advising
from gxebridge.mirrors.rstanarm.kfold import Kfold
from gxebridge.mirrors.rstanarm.loo import Loo, loo
from gxebridge.results.fit import Fit

Scored = Loo | Kfold | Fit


@mirror_advising({"criterion": "Give it the results of loo or of kfold, which say what is compared."})
def loo_compare(x: Scored | Sequence[Scored] | Mapping[str, Scored], *others: Scored) -> pd.DataFrame:
    """Rank models of the same rows by their expected log predictive density, as `rstanarm::loo_compare` does.

    Parameters
    ----------
    x, others
        Two or more results of `loo`, or of `kfold`. A fit stands for its `loo`. Or `x` is a list of them, or a dict
        that names them. Otherwise they are `model1`, `model2` and so on.

    Returns
    -------
    pandas.DataFrame
        The best model first. `elpd_diff` is each one's distance behind it, and `se_diff` the standard error of that.
        The models' own estimates follow.

    Examples
    --------
    >>> oats = gx.examples.oats().data
    >>> fits = {x: gx.rstanarm.stan_glm(f"yield ~ {x}", data=oats, seed=1, backend="pymc") for x in ("1", "nitrogen")}
    >>> list(gx.rstanarm.loo_compare(fits).index)
    ['nitrogen', '1']
    """
    models = [*(x.values() if isinstance(x, Mapping) else x if isinstance(x, Sequence) else [x]), *others]
    names = [f"model{number}" for number in range(1, len(models) + 1)]
    if isinstance(x, Mapping):
        names[: len(x)] = x
    scores = [loo(model) if isinstance(model, Fit) else model for model in models]
    _check_comparable(scores, names)
    pointwise = np.array([score.pointwise.iloc[:, 0] for score in scores])
    differences = pointwise - pointwise[pointwise.sum(axis=1).argmax()]
    table = pd.DataFrame({"elpd_diff": differences.sum(axis=1)}, names)
    table["se_diff"] = np.sqrt(differences.shape[1]) * differences.std(axis=1, ddof=1)
    for quantity in scores[0].estimates.index:
        table[[quantity, f"se_{quantity}"]] = np.array([score.estimates.loc[quantity] for score in scores])
    return table.sort_values("elpd_diff", ascending=False, kind="stable")


def _check_comparable(scores: Sequence[Loo | Kfold], names: Sequence[str]) -> None:
    if len(scores) < 2 or {type(score) for score in scores} not in ({Loo}, {Kfold}):
        raise InputError("loo_compare takes two or more results of loo, or two or more of kfold.")
    first = scores[0]
    for name, score in zip(names, scores, strict=True):
        if not np.array_equal(score._response, first._response):
            raise InputError(
                f"{name} and {names[0]} have different responses, so their densities can't be compared. Fit both to "
                "the same rows, on the same scale."
            )
    if len({score.folds.nunique() for score in scores if isinstance(score, Kfold)}) > 1:
        warn("The models have different numbers of folds, which favours those with more. Give all the same folds.")
