"""One trait's REML fit, and the genetic parameters that follow from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from scipy import special

from gxebridge.analyses import anova, common
from gxebridge.analyses.blup.layout import Layout, random_terms
from gxebridge.analyses.blup.model import reml_model
from gxebridge.analyses.common import Failures, Tables
from gxebridge.analyses.wording import p_text
from gxebridge.backends import dispatch
from gxebridge.models.prediction import Prediction
from gxebridge.numerics.linear import two_way
from gxebridge.results.provenance import Notes

_SHAPIRO_MOST = 5000  # values, the test's limit


@dataclass(frozen=True, eq=False)
class Genetics:
    """`plots` also has the columns `adjusted` and `residual`. `tables` are parameters, blups and assumptions."""

    plots: pd.DataFrame
    terms: list[str]
    prediction: Prediction
    tables: Tables

    @property
    def parameters(self) -> pd.Series:
        return self.tables["parameters"].iloc[0]

    @property
    def blups(self) -> pd.DataFrame:
        return self.tables["blups"].set_index("genotype")


def estimate_all(layout: Layout, backend: str, notes: Notes) -> tuple[dict[str, Genetics], Failures]:
    def estimate(trait: str, plots: pd.DataFrame) -> Genetics:
        terms = random_terms(plots, trait, layout.model, notes)
        return _estimate(plots, terms, layout, backend, trait, notes)

    return common.each_trait({trait: layout.plots(trait) for trait in layout.values}, estimate, notes)


def _estimate(
    plots: pd.DataFrame, terms: list[str], layout: Layout, backend: str, trait: str, notes: Notes
) -> Genetics:
    prediction = dispatch.reml(reml_model(plots, terms), "r" if backend == "both" else backend)
    plots = plots.assign(adjusted=prediction.adjusted, residual=prediction.residuals)
    if layout.model == "repeatability" and "plot" not in terms and layout.design["environment"].nunique() > 1:
        notes.add(f"{trait}: no plot was measured twice, so it has the one-harvest model, with no plot variance.")
    blups = _blups(plots, prediction)
    tables = {
        "parameters": _parameters(plots, prediction, blups, _replication(plots, layout, trait, notes)),
        "blups": blups,
        "assumptions": _assumptions(plots, trait, notes),
    }
    if prediction.variances["genotype"] == 0:
        notes.warn(f"{trait} has no genetic variance (REML puts it at zero), so all its BLUPs are equal.")
    if plots["y"].min() < 0 < plots["y"].max():
        notes.warn(f"{trait} has values of both signs, so percentages of its mean, such as CVg, say little.")
    return Genetics(plots, terms, prediction, tables)


def _blups(plots: pd.DataFrame, prediction: Prediction) -> pd.DataFrame:
    genetic = prediction.variances["genotype"]
    error = prediction.error_variances
    adjusted = plots.groupby("genotype", observed=True)["adjusted"]
    return pd.DataFrame(
        {
            "genotype": plots["genotype"].cat.categories,
            "blup": prediction.effects + 0.0,  # never −0
            "se": np.sqrt(error),
            "value": prediction.mean + prediction.effects,
            "accuracy": np.sqrt((1 - error / genetic).clip(0)) if genetic else 0.0,
            "mean": prediction.mean + adjusted.mean().to_numpy(),
            "observations": adjusted.size().to_numpy(),
        }
    )


def _replication(plots: pd.DataFrame, layout: Layout, trait: str, notes: Notes) -> tuple[float, float]:
    """The replicates and observations behind a genotype's mean: the design's, unless most genotypes are far short."""
    usual = plots.groupby("genotype", observed=True)["replicate"].agg(["nunique", "size"]).median()
    planned = plots["block"].nunique()
    if planned > plots["environment"].nunique():
        if usual["size"] > planned / 2:
            return plots["replicate"].nunique(), planned
        notes.add(f"{trait}: the median genotype is in only {usual['size']:g} of {planned} blocks, and h² is for it.")
    return usual["nunique"], usual["size"]


def _parameters(
    plots: pd.DataFrame, prediction: Prediction, blups: pd.DataFrame, replication: tuple[float, float]
) -> pd.DataFrame:
    variances = prediction.variances
    replicates, observations = replication
    genetic = variances["genotype"]
    between = variances.get("plot", variances.get("interaction", 0))
    lrt = max(2 * (prediction.log_likelihood - prediction.null_log_likelihood), 0) if genetic else 0.0
    row = {
        "mean": prediction.mean,
        **{f"var_{term}": variances.get(term, np.nan) for term in ("genotype", "plot", "residual")},
        "h2": genetic / (genetic + between / replicates + variances["residual"] / observations),
        "accuracy": np.sqrt((blups["accuracy"] ** 2).mean()),
        "cv_g": percent(np.sqrt(genetic), prediction.mean, plots["y"].std()),
        "lrt": lrt,
        "p": special.chdtrc(1, lrt),
        **{f"var_{term}": variances[term] for term in ("interaction", "subblock") if term in variances},
        "replicates": replicates,
        "observations": observations,
        "log_likelihood": prediction.log_likelihood,
    }
    return pd.DataFrame([row], dtype=float)


def percent(amount: float, base: float, spread: float) -> float:
    """Of the base's size. NaN if the base is zero but for rounding, as that of a centred trait is."""
    return 100 * amount / abs(base) if abs(base) > 1e-6 * spread else np.nan


def _assumptions(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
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
        row["f_max"], row["f_max_p"] = anova.hartley(pd.DataFrame(rows), trait, notes).loc[0, ["f_max", "p"]]
    return pd.DataFrame([row], dtype=float)
