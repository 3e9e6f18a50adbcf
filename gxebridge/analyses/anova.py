"""Do the genotypes differ, and do their differences change with the environment?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.analyses import common
from gxebridge.analyses.common import Tables
from gxebridge.analyses.sampling import Sampling
from gxebridge.analyses.wording import p_text
from gxebridge.backends import dispatch, scripts
from gxebridge.backends.choice import backend_of_analysis
from gxebridge.backends.r import rcode
from gxebridge.errors import InputError
from gxebridge.numerics.hartley import hartley_p
from gxebridge.results.provenance import Notes
from gxebridge.results.result import Result
from gxebridge.trials.trial import Trial
from gxebridge.validation.exact import verdicts

INTERACTION = "genotype:environment"
_LEVEL_OF_A_WARNING = 0.01  # at 5%, one sound trait in twenty would get one
_TOLERANCE = 1e-8  # between backends, as a share of the total sum of squares


def anova(
    trial: Trial,
    traits: str | Sequence[str],
    *,
    sampling: Sampling | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Result:
    """The analysis of variance in each environment, Hartley's test of their errors, and the joint analysis.

    y = environment + block within environment + genotype + genotype × environment + error, all effects fixed.
    Sums of squares are sequential in that order, which matters only when the data are unbalanced.

    Parameters
    ----------
    trial
        The plots, and the roles of their columns.
    traits
        The column or columns to analyse.
    sampling, seed
        Not used, as nothing is sampled. They are accepted so that all analyses can be called alike.
    backend
        "pymc", "r", or "both" for R's tables and a crosscheck against PyMC. "auto" is PyMC.

    Returns
    -------
    Result
        With the tables `anova`, `anova_by_environment`, `environments` and, given replicates, `hartley`.

    Examples
    --------
    >>> result = gx.anova(gx.examples.barley(), "yield", backend="pymc")
    >>> result.tables["anova"].set_index("source").loc["genotype", "df"].item()
    9
    """
    notes = Notes()
    by_trait = common.plots_by_trait(trial, traits, notes)
    if not {"environment", "treatment"} & set(trial.roles):
        by_trait = {t: p.assign(environment=pd.Categorical(["all"] * len(p))) for t, p in by_trait.items()}
    by_trait, unfit = common.each_trait(by_trait, lambda trait, plots: _prepared(plots, trait, notes), notes)
    backend = backend_of_analysis(backend)
    if sampling is not None or seed is not None:
        notes.add("The analysis of variance is exact, so the sampling settings and the seed play no part.")
    done, failed = common.each_trait(by_trait, lambda trait, plots: analyse(plots, trait, backend, notes), notes)
    trait_tables = {trait: tables for trait, (tables, _) in done.items()}
    _, versions = next(iter(done.values()))
    tables = common.stacked(trait_tables)
    lines = [f"{trait}: {findings(parts)}" for trait, parts in trait_tables.items()]
    sections = [
        rcode.functions("anova.R"),
        "anovas <- list()",
        *(scripts.anova_section(trait, by_trait[trait]) for trait in trait_tables),
    ]
    return Result(
        "anova",
        "\n".join(lines + common.crosscheck_sentence(tables)),
        tables,
        {},
        tuple(notes),
        common.describe(trial, list(trait_tables), backend=backend, versions=versions, failed=unfit | failed),
        "\n\n".join(sections) + "\n",
    )


def _prepared(plots: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    plots = common.across_environments(plots, trait, notes)
    if not plots["genotype"].duplicated().any():
        raise InputError(f"{trait!r} has one plot of each genotype, which leaves no error to test against.")
    return plots


def analyse(plots: pd.DataFrame, trait: str, backend: str, notes: Notes) -> tuple[Tables, dict[str, str]]:
    """One trait's tables, and the versions of what computed them."""
    joint, within, versions = dispatch.sums_of_squares(plots, "pymc" if backend == "pymc" else "r")
    tables = {"anova": _tested(joint)}
    names = plots["environment"].cat.categories
    each = [_tested(table) for table in within]
    tables["anova_by_environment"] = pd.concat(each, keys=names, names=["environment"]).reset_index(0)
    tables["environments"] = _environments(plots, each)
    errors = tables["environments"].dropna(subset="residual_ms")
    if len(errors) > 1 and errors["residual_ms"].max() > 0:
        tables["hartley"] = hartley(errors, trait, notes)
    _remark_on_design(plots, tables["anova"], trait, notes)
    if backend == "both":
        other, _, native_versions = dispatch.sums_of_squares(plots, "pymc")
        tables["crosscheck"] = compare(joint, other)
        versions = versions | native_versions
    return tables, versions


def residual_mean_square(table: pd.DataFrame) -> float:
    """NaN where the trial has no replicates."""
    return table.set_index("source")["ms"].get("residual", np.nan)


def _tested(sums: pd.DataFrame) -> pd.DataFrame:
    """Add F tests against the last source with any degrees of freedom: the residual, if there are replicates."""
    table = sums[sums["df"] > 0].astype({"source": str, "df": int}).reset_index(drop=True)
    # What rounding leaves of an exact zero must not be divided by.
    table["ss"] = table["ss"].where(table["ss"] > 1e-14 * table["ss"].sum(), 0.0)
    table = table.assign(ms=table["ss"] / table["df"], f=np.nan, p=np.nan)
    if len(table) > 1 and table["source"].iloc[-1] in ("residual", INTERACTION):
        error = table.iloc[-1]
        tested = table.index[:-1]
        table.loc[tested, "f"] = table["ms"][tested] / error["ms"]
        table["p"] = special.fdtrc(table["df"], error["df"], table["f"])
    return table


def _environments(plots: pd.DataFrame, within: list[pd.DataFrame]) -> pd.DataFrame:
    table = plots.groupby("environment", observed=True).agg(
        plots=("y", "size"), genotypes=("genotype", "nunique"), mean=("y", "mean")
    )
    table["residual_df"] = [each.set_index("source")["df"].get("residual", 0) for each in within]
    table["residual_ms"] = [residual_mean_square(each) for each in within]
    table["cv"] = 100 * np.sqrt(table["residual_ms"]) / table["mean"].abs()
    return table.reset_index().astype({"environment": str})


def hartley(errors: pd.DataFrame, trait: str, notes: Notes) -> pd.DataFrame:
    variances = errors.set_index("environment")["residual_ms"]
    ratio = variances.max() / variances.min() if variances.min() > 0 else np.inf
    df = len(errors) / (1 / errors["residual_df"]).sum()
    p = hartley_p(ratio, len(errors), df)
    if p < 0.05:
        (notes.warn if p < _LEVEL_OF_A_WARNING else notes.add)(
            f"{trait}: the error variance differs between environments (Hartley's F-max = {ratio:.3g}, "
            f"{p_text(p)}; largest in {variances.idxmax()!r}, smallest in {variances.idxmin()!r}). "
            "Whatever uses the pooled error is approximate."
        )
    row = {"f_max": ratio, "environments": len(errors), "df": df, "p": p}
    return pd.DataFrame([row | {"largest": variances.idxmax(), "smallest": variances.idxmin()}])


def _remark_on_design(plots: pd.DataFrame, joint: pd.DataFrame, trait: str, notes: Notes) -> None:
    if "residual" not in set(joint["source"]):
        notes.add(f"{trait}: with no replicates, the F tests are against the interaction, which has none of its own.")
    elif "block" not in plots:
        notes.add("No block column was named, so the plots in an environment count as completely randomised.")
    crossed = plots[["genotype", "block" if "block" in plots else "environment"]]
    counts = crossed.groupby(list(crossed), observed=True).size()
    if np.ptp(counts.to_numpy()) or len(counts) < crossed.nunique().prod() or "subblock" in plots:
        notes.add(
            f"{trait}: the data are unbalanced, so each sum of squares is adjusted only for those before it in the "
            "table."
        )


def compare(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """A crosscheck table for two exact results. Differences are shares of the total sum of squares."""
    differences = ((a["ss"] - b["ss"]) / a["ss"].sum()).set_axis("ss[" + a["source"].astype(str) + "]")
    table = verdicts(differences.to_dict(), _TOLERANCE, "sum of squares")
    return table.assign(verdict=table["verdict"].where(a["df"].to_numpy() == b["df"].to_numpy(), "disagree"))


def findings(tables: Tables, of_interaction: str | None = None) -> str:
    """`of_interaction` is the verdict of another test, for a design in which the F test can't give one."""
    p = tables["anova"].set_index("source")["p"].dropna()
    sentences = []
    if "genotype" in p:
        what = "Genotypes differ" if p["genotype"] < 0.05 else "No difference between genotypes was detected"
        sentences.append(f"{what} ({p_text(p['genotype'])}).")
    if INTERACTION in p:
        what = "The genotypes' differences change with the environment"
        if p[INTERACTION] >= 0.05:
            what = "No genotype × environment interaction was detected"
        sentences.append(f"{what} ({p_text(p[INTERACTION])}).")
    elif len(tables["environments"]) > 1:
        sentences.append(of_interaction or "The genotype × environment interaction can't be tested in this design.")
    return " ".join(sentences) or "This design leaves no error to test the genotypes against."
