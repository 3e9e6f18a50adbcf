"""Was each trial sound?"""

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses.common import Tables
from gxebridge.analyses.trial_model.model import TrialModel, only
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.models.mixed.term import Term
from gxebridge.trials.factors import combined
from gxebridge.trials.trial import Trial, book_of

_AS_GOOD_AS_FIXED = 1e4  # times the plots' variance


def validity(trial: Trial, model: TrialModel, classical: Tables) -> pd.DataFrame:
    """Each environment's summary, with its lost plots, the heritability of its genotype means, and their LSD at 5%.

    Those two are of the model's terms in that environment alone. With only blocks, that is the classical analysis.
    """
    plots = model.plots
    table = classical["environments"].set_index("environment")
    tests = classical["anova_by_environment"].query("source == 'genotype'").set_index("environment")["f"]
    table["heritability"] = (1 - 1 / tests).clip(lower=0)
    replicated = bool(plots.duplicated(["environment", "genotype"]).any())
    table["lost"] = (_sown(trial, replicated=replicated) - table["plots"]).reindex(table.index).astype(int)
    replicates = plots.groupby(["environment", "genotype"], observed=True).size().groupby("environment").median()
    sed = np.sqrt(2 * table["residual_ms"] / replicates.rename(str))
    if model.adjusts_within_blocks or not model.is_gaussian:
        on_the_models_scale = plots.assign(y=model.described.response)
        for environment in table.index[table["residual_ms"] > 0]:
            alone = _alone(model, only(on_the_models_scale, plots["environment"] == environment))
            if alone.adjusts_within_blocks or not model.is_gaussian:
                table.loc[environment, "heritability"], sed[environment] = _heritability_and_sed(alone)
    t = special.stdtrit(table["residual_df"].to_numpy(dtype=float), 0.975)
    table["lsd"] = t * sed[table.index] if model.is_gaussian else np.nan
    if "zone" in plots:
        table.insert(0, "zone", plots.groupby("environment", observed=True)["zone"].first().astype(str).to_numpy())
    return table.reset_index()


def _alone(model: TrialModel, plots: pd.DataFrame) -> TrialModel:
    genotypes = plots["genotype"].cat.categories
    return TrialModel(plots, genotypes, adjusted_for=model.adjusted_for, field_trend=model.field_trend)


def _heritability_and_sed(model: TrialModel) -> tuple[float, float]:
    """The heritability of Cullis, Smith & Coombes (2006), and the mean error of a difference of adjusted means."""
    solution, genotype = Solution.of(model.described, rough=True), model.terms["genotype"]
    genetic = solution.parameters(genotype)[0]
    heritability = 1 - _of_a_difference(solution, genotype) / (2 * genetic) if genetic else 0.0
    unshrunk = solution.numbers.copy()
    unshrunk[model.described.terms.index(genotype)] = _AS_GOOD_AS_FIXED * model.plots["y"].var()
    return max(heritability, 0.0), np.sqrt(_of_a_difference(Solution.at(model.described, unshrunk), genotype))


def _of_a_difference(solution: Solution, term: Term) -> float:
    """The error variance of a difference between two of its effects, averaged over all pairs."""
    effects = solution.of_term(term)
    count = len(effects.fixed)
    mean = Combinations(np.empty((1, 0)), {term: np.full((1, count), 1 / count)})
    about_the_mean = solution.error_variances(effects).mean() - solution.error_covariance(mean).item()
    return 2 * about_the_mean * count / (count - 1)


def _sown(trial: Trial, *, replicated: bool) -> pd.Series:
    """A genotype that was sown has at least the usual number of plots, whether or not the lost ones have rows."""
    layout = book_of(trial).layout
    places = [layout[role] for role in ("environment", "treatment") if role in layout]
    place = np.asarray(combined(places)) if places else np.full(len(layout), "all")
    rows = layout.groupby([place, "genotype"], observed=True).size()
    usual = rows.groupby(level=0).transform(lambda own: own.mode().max())
    if not replicated:  # the few repeated rows of a table of means were averaged
        rows = usual
    return np.maximum(rows, usual).groupby(level=0).sum()
