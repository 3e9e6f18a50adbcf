"""Choose the model of the interaction by how well it predicts cells that are hidden from it.

A richer model always has the higher likelihood, yet on a sparse series it may predict worse, and AIC does not see that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gxebridge.analyses.trial_model import patterns
from gxebridge.analyses.trial_model.patterns import COVARIATES, FACTORS, SIMPLE, SLOPES, Pattern
from gxebridge.analyses.trial_model.survey import Survey
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.errors import BackendError
from gxebridge.models.design import Evaluator
from gxebridge.models.mixed.layout import layout_of
from gxebridge.support.cores import cores, threads

_FOLDS = 5
_FOR_THREADS = 2000  # cells. With fewer, threads would mostly wait for Python's lock
_FEWEST_HIDDEN = 40  # cells, for a comparison
_FEWEST_GROWN = 5  # genotypes in an environment, some of which are hidden
_CLEAR_GAIN = 0.015  # of the RMSE
_CLEAR_ERRORS = 2  # standard errors of that gain
_WORSE_RANKING = 0.015  # in the correlation within environments
_LEAST_TRUST = 0.5  # in the loadings that REML finds


@dataclass(frozen=True, eq=False)
class Comparison:
    table: pd.DataFrame  # `model, rmse, r, chosen`
    of_environments: bool  # whole ones were hidden

    @property
    def chosen(self) -> str:
        return str(self.table.loc[self.table["chosen"], "model"].item())

    @property
    def gain(self) -> float:
        """Of the chosen model over the simple one, as a share of its RMSE."""
        errors = self.table.set_index("model")["rmse"]
        return float(1 - errors[self.chosen] / errors[SIMPLE])


def _folds_of_cells(cells: pd.DataFrame) -> np.ndarray:
    """A genotype's cells are dealt out in turn, so that it always keeps some. −1 is never hidden."""
    rng = np.random.default_rng(0)  # the choice must not depend on the sampling's seed
    turn = cells.iloc[rng.permutation(len(cells))].groupby("genotype", observed=True).cumcount().sort_index()
    first = rng.integers(_FOLDS, size=len(cells["genotype"].cat.categories))[cells["genotype"].cat.codes]
    folds = pd.Series((turn.to_numpy() + first) % _FOLDS)
    has_others = cells.groupby("genotype", observed=True)["y"].transform("size") > 1
    by_environment = folds.groupby(cells["environment"], observed=True)
    can_spare = (by_environment.transform("size") >= _FEWEST_GROWN) & (by_environment.transform("nunique") > 1)
    return np.where(has_others & can_spare, folds, -1)


def _folds_of_environments(cells: pd.DataFrame) -> np.ndarray:
    """One at a time where they are few, as each then matters."""
    codes = cells["environment"].cat.codes.to_numpy()
    return np.random.default_rng(0).permutation(codes.max() + 1)[codes] % (2 * _FOLDS)


def _pattern(name: str, kept: pd.DataFrame, covariates: pd.DataFrame | None) -> Pattern | None:
    if name == SLOPES:
        return Pattern(name, patterns.index_of(kept, kept["y"].to_numpy()))
    if name == COVARIATES and covariates is not None:
        return Pattern(name, patterns.axes_of(covariates, pd.Index(kept["environment"].unique().astype(str))))
    return Pattern(name) if name == FACTORS else None


def _predicted(survey: Survey, is_hidden: np.ndarray, pattern: Pattern | None) -> np.ndarray:
    """An environment that is hidden whole has no mean, and counts as 0."""
    model = survey.model(survey.cells[~is_hidden], pattern)
    hidden = survey.cells[is_hidden]
    hidden = hidden.assign(**(pattern.columns(hidden["environment"]) if pattern else {}))
    evaluator = Evaluator(hidden.assign(environment=hidden["environment"].cat.remove_unused_categories()), model.frame)
    designs = {
        term: layout_of(term, evaluator, new_groups=True).in_effects_of(fitted, remedy=None)
        for term, fitted in model.layouts.items()
        if term.factors != ("genotype", "environment")
    }
    solution = Solution.of(model, rough=True)
    means = pd.Series(solution.fixed, model.frame["environment"].cat.categories)
    of_environments = means.reindex(hidden["environment"].astype(str), fill_value=0).to_numpy()
    return of_environments + solution.estimates(Combinations(np.empty((len(hidden), 0)), designs))


def compare(survey: Survey, names: Sequence[str], covariates: pd.DataFrame | None) -> Comparison | None:
    """Where some of the `covariates`' environments have no plots, it is whole environments that are hidden.

    None if the trial is too small to tell.
    """
    cells = survey.cells
    grown = cells["environment"].cat.categories
    of_environments = covariates is not None and len(covariates) > len(grown)
    names = [name for name in names if len(grown) > patterns.FEWEST_ENVIRONMENTS[name]]
    names = [name for name in names if name in (SIMPLE, COVARIATES) or not of_environments]
    folds = _folds_of_environments(cells) if of_environments else _folds_of_cells(cells)
    if len(names) < 2 or (folds >= 0).sum() < _FEWEST_HIDDEN:
        return None
    predictions = pd.DataFrame(np.nan, cells.index, names)
    hidden = [folds == fold for fold in np.unique(folds[folds >= 0])]
    for name in names:
        tasks = [partial(_predicted, survey, own, _pattern(name, cells[~own], covariates)) for own in hidden]
        try:
            with threads(cores() if len(cells) > _FOR_THREADS else 1) as run_all:
                for is_hidden, predicted in zip(hidden, run_all(tasks), strict=True):
                    predictions.loc[is_hidden, name] = predicted
        except BackendError:  # a model that does not settle on these data is no choice for them
            del predictions[name]
    if SIMPLE not in predictions:
        return None
    if FACTORS in predictions:
        predictions[FACTORS] = _with_unsure_loadings(cells["y"], predictions)
    return Comparison(_judged(cells[folds >= 0], predictions[folds >= 0], of_environments), of_environments)


def _with_unsure_loadings(y: pd.Series, predictions: pd.DataFrame) -> pd.Series:
    """REML takes its loadings as known, while the sampled model averages over them, and so strays less from `simple`.

    On the Californian series REML's own predictions gain 1 to 2%, these 5%, and the sampled model's more still.
    """
    departures = predictions[FACTORS] - predictions[SIMPLE]
    trust = (departures * (y - predictions[SIMPLE])).sum() / ((departures**2).sum() or 1)
    return predictions[SIMPLE] + np.clip(trust, _LEAST_TRUST, 1) * departures


def _judged(cells: pd.DataFrame, predictions: pd.DataFrame, of_environments: bool) -> pd.DataFrame:
    def centred(values: pd.DataFrame) -> pd.DataFrame:
        return values - values.groupby(cells["environment"], observed=True).transform("mean")

    errors = predictions.sub(cells["y"], axis=0)
    squares = (centred(errors) if of_environments else errors) ** 2
    rmse = np.sqrt(squares.mean())
    seen, foreseen = centred(cells[["y"]])["y"], centred(predictions)
    products, own = (part.groupby(cells["environment"]).sum() for part in (foreseen.mul(seen, axis=0), foreseen**2))
    r = (products / np.sqrt(own.mul((seen**2).groupby(cells["environment"]).sum(), axis=0))).mean()
    gains = squares.rsub(squares[SIMPLE], axis=0)
    is_sure = gains.mean() > _CLEAR_ERRORS * gains.sem()
    is_clear = is_sure & (rmse < (1 - _CLEAR_GAIN) * rmse[SIMPLE]) & ~(r < r[SIMPLE] - _WORSE_RANKING)
    chosen = rmse[is_clear].idxmin() if is_clear.any() else SIMPLE
    return pd.DataFrame({"rmse": rmse, "r": r, "chosen": rmse.index == chosen}).reset_index(names="model")
