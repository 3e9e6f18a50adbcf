"""The scale on which a trait is modelled, and the way back to its own. There is a class for each `family`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special

from gxebridge.errors import InputError, listing
from gxebridge.models.mixed.families.base import Normal
from gxebridge.models.mixed.families.binomial import Binomial
from gxebridge.models.mixed.families.counts import Poisson

_UNNOTICED = 0.005  # a share too small to see, which keeps the logit of 0 and 1 finite


@dataclass(frozen=True)
class Scale:
    """A Gaussian trait, which is modelled as it is."""

    name: ClassVar[str] = "gaussian"
    in_mcmcglmm: ClassVar[str] = "gaussian"
    words: ClassVar[str] = "its own scale"

    @classmethod
    def of(cls, plots: pd.DataFrame, trait: str) -> "Scale":
        """Refuses values that the family can't have."""
        return cls()

    def own_values(self, plots: pd.DataFrame) -> pd.Series:
        """What the tables report."""
        return plots["y"]

    def ends(self, values: pd.Series) -> list[float]:
        """Those own values that put no bound on a latent one. If they fill an environment, it says nothing."""
        return []

    def responses(self, plots: pd.DataFrame) -> dict[str, pd.Series]:
        """The model's columns, from plots with their own values."""
        return {"y": plots["y"]}

    def expected(self, latent: Normal, cutpoints: np.ndarray, plots: pd.DataFrame) -> np.ndarray:
        """The mean on the trait's own scale."""
        return latent.mean


@dataclass(frozen=True)
class Proportions(Scale):
    """A share that was not counted, such as of leaf area. Its logit is Gaussian."""

    whole: float  # 1, or 100 for percentages

    name = "proportion"
    words = "the logit scale"

    @classmethod
    def of(cls, plots: pd.DataFrame, trait: str) -> Scale:
        _refuse(plots, ~plots["y"].between(0, 100), f"{trait!r} is no proportion or percentage")
        return cls(whole=1 if plots["y"].max() <= 1 else 100)

    def responses(self, plots: pd.DataFrame) -> dict[str, pd.Series]:
        return {"logit": special.logit((plots["y"] / self.whole + _UNNOTICED) / (1 + 2 * _UNNOTICED))}

    def expected(self, latent: Normal, cutpoints: np.ndarray, plots: pd.DataFrame) -> np.ndarray:
        share = Binomial.expected(latent, cutpoints) * (1 + 2 * _UNNOTICED) - _UNNOTICED
        return self.whole * np.clip(share, 0, 1)


class Successes(Scale):
    """So many out of the column `total`. They are reported as shares."""

    name = "binomial"
    in_mcmcglmm = "multinomial2"
    words = "the logit scale"

    @classmethod
    def of(cls, plots: pd.DataFrame, trait: str) -> Scale:
        _refuse(plots, _is_no_count(plots["y"]), f"{trait!r} is no count")
        wrong = _is_no_count(plots["total"]) | (plots["total"] < plots["y"].clip(lower=1))
        _refuse(plots, wrong, f"The total is missing, no positive count, or less than {trait!r}")
        return cls()

    def own_values(self, plots: pd.DataFrame) -> pd.Series:
        return plots["y"] / plots["total"]

    def ends(self, values: pd.Series) -> list[float]:
        return [0, 1]

    def responses(self, plots: pd.DataFrame) -> dict[str, pd.Series]:
        successes = (plots["y"] * plots["total"]).round()
        return {"successes": successes, "failures": plots["total"] - successes}

    def expected(self, latent: Normal, cutpoints: np.ndarray, plots: pd.DataFrame) -> np.ndarray:
        return Binomial.expected(latent, cutpoints)


class Counts(Scale):
    name = "poisson"
    in_mcmcglmm = "poisson"
    words = "the log scale"

    @classmethod
    def of(cls, plots: pd.DataFrame, trait: str) -> Scale:
        _refuse(plots, _is_no_count(plots["y"]), f"{trait!r} is no count")
        return cls()

    def ends(self, values: pd.Series) -> list[float]:
        return [0]

    def expected(self, latent: Normal, cutpoints: np.ndarray, plots: pd.DataFrame) -> np.ndarray:
        return Poisson.expected(latent, cutpoints)


class Scores(Scale):
    """Only their order matters to the model. The mean score is reported."""

    name = "ordinal"
    in_mcmcglmm = "threshold"
    words = "a latent normal scale"
    most: ClassVar[int] = 25

    @classmethod
    def of(cls, plots: pd.DataFrame, trait: str) -> Scale:
        if plots["y"].nunique() > cls.most:
            raise InputError(
                f"{trait!r} has {plots['y'].nunique()} distinct values, and ordinal scores can have {cls.most}. Choose "
                "another family."
            )
        return cls()

    def ends(self, values: pd.Series) -> list[float]:
        return [values.min(), values.max()]

    def expected(self, latent: Normal, cutpoints: np.ndarray, plots: pd.DataFrame) -> np.ndarray:
        scores, sd = np.unique(plots["y"]), np.sqrt(latent.variance)
        steps = zip(np.diff(scores), [0, *cutpoints], strict=True)
        return scores[0] + sum(step * special.ndtr((latent.mean - cutpoint) / sd) for step, cutpoint in steps)


GAUSSIAN = Scale()
SCALES = {kind.name: kind for kind in (Scale, Successes, Counts, Scores, Proportions)}


def _is_no_count(values: pd.Series) -> pd.Series:
    return ~(values >= 0) | (values % 1 > 0)


def _refuse(plots: pd.DataFrame, wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        places = (f"{plot.genotype} in {plot.environment} ({plot.y:g})" for plot in plots[wrong].itertuples())
        raise InputError(f"{fault} for {listing(places, 4, quote=False)}. Correct those, or choose another family.")
