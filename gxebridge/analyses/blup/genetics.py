"""One trait's REML fit, and the genetic parameters that follow from it."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from scipy import special

from gxebridge.analyses import anova, common
from gxebridge.analyses.blup.layout import Layout
from gxebridge.analyses.blup.reliability import Spread, spread_of
from gxebridge.analyses.common import Failures, Tables
from gxebridge.analyses.wording import p_text
from gxebridge.backends import dispatch
from gxebridge.models.prediction import GeneticModel, Prediction
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes, Unheard
from gxebridge.support.seeds import derived_seed

_SHAPIRO_MOST = 5000  # values, the test's limit
_IN_THE_PARAMETERS = {"var_interaction": "genotype:environment", "var_subblock": "subblock"}


@dataclass(frozen=True, eq=False)
class Genetics:
    """`plots` also has `adjusted` and `residual`. `tables` are parameters, variances, blups and assumptions."""

    plots: pd.DataFrame
    model: GeneticModel
    prediction: Prediction
    tables: Tables

    @property
    def parameters(self) -> pd.Series:
        return self.tables["parameters"].iloc[0]

    @property
    def blups(self) -> pd.DataFrame:
        """Of the genotypes that have plots."""
        return self.tables["blups"].query("observations > 0").set_index("genotype")


def estimate_all(
    layout: Layout, backend: str, notes: Notes, draws: int = 0, seed: int = 0
) -> tuple[dict[str, Genetics], Failures]:
    """With so many `draws` of each trait's prediction errors."""

    def estimate(trait: str, plots: pd.DataFrame) -> Genetics:
        genetic = layout.genetic_model(trait, notes)
        seed_of_trait = derived_seed(seed, zlib.crc32(trait.encode()))
        prediction = dispatch.reml(genetic, "r" if backend == "both" else backend, draws, seed_of_trait)
        plots = plots.assign(adjusted=prediction.adjusted, residual=prediction.residuals)
        return Genetics(plots, genetic, prediction, _tables(plots, genetic, prediction, layout, trait, notes))

    return common.each_trait({trait: layout.plots(trait) for trait in layout.values}, estimate, notes)


def _tables(
    plots: pd.DataFrame, genetic: GeneticModel, prediction: Prediction, layout: Layout, trait: str, notes: Notes
) -> Tables:
    if layout.is_the_papers and "plot" not in genetic.terms and layout.design["environment"].nunique() > 1:
        notes.add(f"{trait}: no plot was measured twice, so it has the one-harvest model, with no plot variance.")
    spread = spread_of(genetic, prediction)
    of_the_field = plots["y"] - plots["adjusted"]
    mean = of_the_field.groupby(plots["block" if layout.is_the_papers else "environment"], observed=True).mean().mean()
    blups = _blups(plots, genetic, prediction, spread, mean)
    replicates, observations = _replication(plots, trait, notes if layout.is_the_papers else Notes())
    variances = prediction.variances
    if layout.is_the_papers:
        error = variances.get("plot", 0) / replicates + variances["residual"] / observations
        h2 = spread.variance / (spread.variance + error)
    else:
        h2 = spread.heritability(prediction)
    has_main_effects = any(variances[name] for name in genetic.main_effects)
    lrt = max(2 * (prediction.log_likelihood - prediction.null_log_likelihood), 0) if has_main_effects else 0.0
    parameters = {
        "mean": mean,
        "var_genotype": spread.variance,
        "var_plot": variances.get("plot", np.nan),
        "var_residual": variances["residual"],
        "h2": h2,
        "accuracy": np.sqrt((blups["accuracy"][genetic.is_tested] ** 2).mean()),
        "cv_g": percent(np.sqrt(spread.variance), mean, plots["y"].std()),
        "lrt": lrt,
        "p": special.chdtrc(len(genetic.main_effects), lrt),
        **{column: variances[term] for column, term in _IN_THE_PARAMETERS.items() if term in variances},
        "replicates": replicates,
        "observations": observations,
        "log_likelihood": prediction.log_likelihood,
    }
    assumptions = _assumptions(plots, trait, notes, pooled=genetic.model.residual[0].columns is None)
    if spread.variance == 0:
        notes.warn(f"{trait} has no genetic variance (REML puts it at zero), so all its BLUPs are equal.")
    if plots["y"].min() < 0 < plots["y"].max():
        notes.warn(f"{trait} has values of both signs, so percentages of its mean, such as CVg, say little.")
    return {
        "parameters": pd.DataFrame([parameters], dtype=float),
        "blups": blups,
        "assumptions": assumptions,
        "variances": pd.DataFrame(variances.items(), columns=["component", "estimate"]),
    }


def _blups(
    plots: pd.DataFrame, genetic: GeneticModel, prediction: Prediction, spread: Spread, mean: float
) -> pd.DataFrame:
    error = prediction.error_variances
    adjusted = plots["adjusted"].groupby(plots["genotype"].astype(str))
    return pd.DataFrame(
        {
            "genotype": genetic.genotypes,
            "blup": prediction.effects + 0.0,  # never −0
            "se": np.sqrt(error),
            "value": mean + prediction.effects,
            "accuracy": np.sqrt((1 - error / spread.of_each).clip(0)) if spread.variance else 0.0,
            "mean": mean + adjusted.mean().reindex(genetic.genotypes).to_numpy(),
            "observations": adjusted.size().reindex(genetic.genotypes, fill_value=0).to_numpy(),
        }
    )


def _replication(plots: pd.DataFrame, trait: str, notes: Notes) -> tuple[float, float]:
    """The replicates and observations behind a genotype's mean: the design's, unless most genotypes are far short."""
    usual = plots.groupby("genotype", observed=True)["replicate"].agg(["nunique", "size"]).median()
    planned = plots["block"].nunique()
    if planned > plots["environment"].nunique():
        if usual["size"] > planned / 2:
            return plots["replicate"].nunique(), planned
        notes.add(f"{trait}: the median genotype is in only {usual['size']:g} of {planned} blocks, and h² is for it.")
    return usual["nunique"], usual["size"]


def percent(amount: float, base: float, spread: float) -> float:
    """Of the base's size. NaN if the base is zero but for rounding, as that of a centred trait is."""
    return 100 * amount / abs(base) if abs(base) > 1e-6 * spread else np.nan


def _assumptions(plots: pd.DataFrame, trait: str, notes: Notes, *, pooled: bool) -> pd.DataFrame:
    count = min(len(plots), _SHAPIRO_MOST)
    chosen = np.arange(count) * len(plots) // count
    w, p = scipy.stats.shapiro(plots["residual"].to_numpy()[chosen] / plots["residual"].std())
    if p < 0.05:
        notes.add(f"{trait}: the residuals are not normal (Shapiro-Wilk, {p_text(p)}). Look for outliers.")
    rows = []
    for environment, part in plots.groupby("environment", observed=True):
        fit = two_way(part["y"].to_numpy(), *(part[name].cat.codes.to_numpy() for name in ("genotype", "block")))
        df = len(part) - fit.rank
        if df:
            rows.append({"environment": environment, "residual_df": df, "residual_ms": fit.rss / df})
    row = {"shapiro_w": w, "shapiro_p": p, "f_max": np.nan, "f_max_p": np.nan}
    if len(rows) > 1 and any(each["residual_ms"] for each in rows):
        test = anova.hartley(pd.DataFrame(rows), trait, notes if pooled else Unheard())
        row["f_max"], row["f_max_p"] = test.loc[0, ["f_max", "p"]]
    return pd.DataFrame([row], dtype=float)
