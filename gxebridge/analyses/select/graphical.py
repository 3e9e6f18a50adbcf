"""The graphical analysis of individual heritabilities (Piza et al. 2023, Agronomy 13:2033)."""

import numpy as np
import pandas as pd

from gxebridge import psych
from gxebridge.analyses.common import Tables
from gxebridge.analyses.select.pool import NotApplicable, Pool
from gxebridge.analyses.wording import p_text
from gxebridge.errors import InputError, listing
from gxebridge.numerics import factors
from gxebridge.numerics.indices import ranks
from gxebridge.results.provenance import Notes

COMMUNALITY = 0.64  # the paper's limit for a trait that the factors explain


def individual_heritability(pool: Pool, trait: str) -> pd.Series:
    """h²ᵢ = σ²g/(σ²g + σ²eᵢ/bᵢ), for the genotypes with bᵢ ≥ 2 plots.

    σ²eᵢ is the genotype's own share of the residual mean square: g·Σⱼe²ᵢⱼ/((g − 1)(b − 1)) if no plot is lost.
    """
    residuals, df = pool.plot_residuals(trait)
    own = (residuals**2).groupby("genotype").agg(["sum", "size"])
    own = own[(own["size"] > 1) & (df > 0)]
    error = own["sum"] / (own["size"] - 1) * (own["size"] - 1).sum() / df
    genetic = pool.traits[trait].parameters["var_genotype"]
    return (genetic / (genetic + error / own["size"])).reindex(pool.values.index)


def graphical(pool: Pool, backend: str, notes: Notes) -> tuple[pd.DataFrame, Tables]:
    """The ranking, and the tables of the factor analysis."""
    h2 = _heritabilities(pool, notes)
    kmo = psych.KMO(h2, backend=backend).MSA
    bartlett = psych.cortest_bartlett(h2, backend=backend)
    count = int((factors.eigenvalues(h2.corr().to_numpy()) > 1 + 1e-12).sum())
    if not count:
        raise InputError("The individual heritabilities are uncorrelated, so no factor has an eigenvalue over 1.")
    components = psych.principal(h2, count, backend=backend)
    numbers = pd.RangeIndex(1, count + 1, name="factor")
    loadings = components.loadings.set_axis(numbers, axis=1).rename_axis("trait")
    scores = pd.DataFrame(components.scores).set_axis(numbers, axis=1)
    if round(kmo, 9) < 0.5 or bartlett.p_value >= 0.05:
        notes.add(
            f"The individual heritabilities are poorly suited to a factor analysis (KMO = {kmo:.2f}; Bartlett's "
            f"{p_text(bartlett.p_value)}), so the graphical analysis may be following noise."
        )
    if (loadings.sum().abs() < 1e-8).any():
        notes.add("A factor's loadings sum to zero, so its upper side is taken to be that of its first trait.")
    shares = components.values / len(components.values)
    tables = {
        "heritabilities": h2.rename_axis(columns="trait").unstack().reset_index(name="h2"),
        "adequacy": pd.DataFrame(
            [{"kmo": kmo, "chisq": bartlett.chisq, "df": bartlett.df, "p": bartlett.p_value, "factors": count}]
        ),
        "eigenvalues": pd.DataFrame(
            {"component": np.arange(len(shares)) + 1, "eigenvalue": components.values, "share": shares}
        ),
        "loadings": loadings.melt(value_name="loading", ignore_index=False)
        .assign(communality=components.communality, explained=components.communality >= COMMUNALITY)
        .reset_index(),
        "scores": scores.melt(value_name="score", ignore_index=False).reset_index(),
    }
    for name in ("loadings", "scores"):
        tables[name] = tables[name].astype({"factor": int})
    return from_scores(pool, scores, notes), tables


def _heritabilities(pool: Pool, notes: Notes) -> pd.DataFrame:
    h2 = pd.DataFrame({trait: individual_heritability(pool, trait) for trait in pool.values}, pool.values.index)
    unreplicated = h2.isna().all()
    if unreplicated.any():
        notes.warn(f"With one replicate only, {listing(h2.columns[unreplicated])} can't enter the graphical analysis.")
    h2 = h2.loc[:, ~unreplicated]
    if h2.shape[1] < 2:
        raise NotApplicable("A factor analysis needs two or more replicated traits with genetic variance.")
    single = h2.isna().any(axis=1)
    if single.any():
        notes.warn(
            f"The graphical analysis leaves out {listing(h2.index[single])}: a genotype with one plot of some trait "
            "has no error variance of its own."
        )
    h2 = h2[~single]
    if len(h2) <= h2.shape[1]:
        raise InputError(
            f"With {len(h2)} genotypes for {h2.shape[1]} traits, the correlation matrix is singular: its tests need "
            "more genotypes than traits. Use fewer traits."
        )
    return h2


def from_scores(pool: Pool, scores: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Rank by how many pairs of factors put a genotype in quadrant I, then by its sum of scores.

    With one factor, quadrant I is its upper half. A genotype that is never there is never selected.
    """
    above = (scores > scores.mean()).sum(axis=1)
    quadrants = above if scores.shape[1] == 1 else above * (above - 1) // 2
    total = scores.sum(axis=1)
    ranking = pool.ranking(total, quadrants - ranks(total.to_numpy()) / (len(total) + 1), quadrants > 0)
    kept = ranking["selected"].sum()
    if not kept:
        checks = ", apart from checks" if quadrants.any() else ""
        notes.warn(
            f"Quadrant I is empty{checks}: no genotype is above average on {min(scores.shape[1], 2)} of the factors, "
            "so the graphical analysis selects none."
        )
    elif kept < pool.count:
        notes.add(
            f"Quadrant I holds only {kept} candidates, so the graphical analysis selects {kept}, not {pool.count}."
        )
    return ranking.assign(quadrant_one=quadrants)
