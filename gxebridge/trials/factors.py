"""Factors made of other factors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def combined(factors: Sequence[pd.Series]) -> pd.Categorical:
    """A factor of the combinations that occur. They are told apart by code, so labels can never merge."""
    codes = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in factors:
        spread = codes * (len(factor.cat.categories) + 1)
        codes, distinct = pd.factorize(spread + factor.cat.codes.to_numpy() + 1, sort=True)
    example_row = np.empty(len(distinct), dtype=np.int64)
    example_row[codes] = np.arange(len(codes))
    labels = [factor.cat.categories[factor.cat.codes.to_numpy()[example_row]].tolist() for factor in factors]
    combinations = list(zip(*labels, strict=True))
    names = [" / ".join(combination) for combination in combinations]
    if len(set(names)) < len(names):
        names = [" / ".join(map(repr, combination)) for combination in combinations]
    return pd.Categorical.from_codes(codes, names)


def groups(plots: pd.DataFrame, roles: Sequence[str]) -> np.ndarray:
    """For each plot, a number from 0 for its combination of the factors."""
    key = np.zeros(len(plots), dtype=np.int64)
    for role in roles:
        key = pd.factorize(key * len(plots[role].cat.categories) + plots[role].cat.codes.to_numpy())[0]
    return key


def places(plots: pd.DataFrame) -> list[str]:
    """The roles whose combinations a genotype can be tested in."""
    return [role for role in ("environment", "treatment") if role in plots]


def place_of(plots: pd.DataFrame) -> pd.Categorical:
    """Each plot's environment and treatment, as one factor."""
    outer = [plots[role] for role in places(plots)]
    return combined(outer) if outer else pd.Categorical(["the trial"] * len(plots))
