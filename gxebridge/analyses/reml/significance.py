"""Wald tests of the fixed terms and of pairs of means, with Satterthwaite's degrees of freedom."""

import numpy as np
import pandas as pd
import scipy  # scipy.stats is slow to import, and loads on first use
from scipy import special

from gxebridge.analyses.reml.means import Means
from gxebridge.backends.dispatch import Combinations, Solution
from gxebridge.errors import InputError, check_choice
from gxebridge.models.mixed.sequential import sequential_contrasts

MOST_MEANS = 2000  # that are compared in pairs
MOST_FOR_TUKEY = 100  # as each of its probabilities is a double integral
_ADJUSTMENTS = ("holm", "bonferroni", "sidak", "fdr_bh", "fdr_by", "tukey", "none")


def two_sided(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    return 2 * special.stdtr(np.minimum(df, 1e10), -np.abs(t))


def _fixed_covariance(solution: Solution) -> np.ndarray:
    return solution.error_covariance(Combinations(np.eye(len(solution.fixed))))


def wald_tests(solution: Solution) -> pd.DataFrame:
    """A term's contrasts are turned to be independent, and their degrees of freedom pooled (Fai & Cornelius 1996)."""
    covariance = _fixed_covariance(solution)
    by_term = sequential_contrasts(solution.model, covariance)
    if not by_term:
        return pd.DataFrame(columns=["term", "df", "denominator_df", "chisq", "f", "p"])
    contrasts = np.vstack(list(by_term.values()))
    squares = (contrasts @ solution.fixed) ** 2
    dfs = solution.degrees_of_freedom(lambda near: ((contrasts @ _fixed_covariance(near)) * contrasts).sum(axis=1))
    ends = np.cumsum([len(own) for own in by_term.values()])[:-1]
    rows = []
    for term, own_squares, own_dfs in zip(by_term, np.split(squares, ends), np.split(dfs, ends), strict=True):
        count, f = len(own_squares), own_squares.mean()
        own_dfs = np.minimum(own_dfs, 1e10)
        denominator = 2 + 1 / np.mean(1 / (own_dfs - 2)) if own_dfs.min() > 2 else own_dfs.min()
        test = {"chisq": count * f, "f": f, "p": special.fdtrc(count, denominator, f)}
        rows.append({"term": term, "df": count, "denominator_df": denominator} | test)
    return pd.DataFrame(rows)


def differences(solution: Solution, means: Means, adjust: str) -> pd.DataFrame:
    check_choice("adjust", adjust, _ADJUSTMENTS)
    count = len(means.levels)
    if count > (most := MOST_FOR_TUKEY if adjust == "tukey" else MOST_MEANS):
        raise InputError(f"There are {count:,} means, and the most that adjust={adjust!r} compares is {most:,}.")
    first, second = np.triu_indices(count, 1)

    def variances(near: Solution) -> np.ndarray:
        covariance = near.error_covariance(means.sums.combinations)
        own = covariance.diagonal() + means.sums.unseen
        return np.maximum(own[first] + own[second] - 2 * covariance[first, second], 0)

    estimates = solution.estimates(means.sums.combinations)
    kind = np.unique(means.beyond, axis=0, return_inverse=True)[1] if means.beyond.size else np.zeros(count)
    difference = np.where(kind[first] == kind[second], estimates[first] - estimates[second], np.nan)
    se = np.where(np.isnan(difference), np.nan, np.sqrt(variances(solution)))
    df = solution.degrees_of_freedom(variances)
    t = difference / np.maximum(se, 1e-300)
    labels = means.levels.agg(":".join, axis=1).to_numpy()
    table = {"level": labels[first], "other": labels[second], "difference": difference, "se": se, "df": df}
    return pd.DataFrame(table | {"p": two_sided(t, df), "p_adjusted": _adjusted(t, df, count, adjust)})


def _adjusted(t: np.ndarray, df: np.ndarray, count: int, adjust: str) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests  # statsmodels is slow to import

    p = two_sided(t, df)
    is_known = ~np.isnan(p)
    if adjust == "tukey":
        p[is_known] = scipy.stats.studentized_range.sf(np.sqrt(2) * np.abs(t[is_known]), count, df[is_known])
    elif adjust != "none" and is_known.any():
        p[is_known] = multipletests(p[is_known], method=adjust)[1]
    return p
