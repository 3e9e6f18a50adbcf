"""A mixed model as numbers: y = Xβ + Σ Z·u + e."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.families.base import LatentResponse
from gxebridge.models.mixed.glm.base import Observations
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.priors import AuxiliaryPrior, FixedPrior

Values = Sequence[np.ndarray]  # of each covariance, over draws: the random terms', and then the residuals'


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The effects come column by column. A correlated or related term has every group in each column."""

    covariance: Covariance
    design: sparse.csr_array  # rows × effects
    variance: np.ndarray  # which of the covariance's each effect has
    kinship: Kinship | None = None

    @property
    def count(self) -> int:
        return len(self.variance)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of effects that have each variance."""
        return np.bincount(self.variance, minlength=self.covariance.size)


@dataclass(frozen=True, eq=False)
class Residuals:
    covariance: Covariance
    rows: np.ndarray  # groups × columns: the row of y at each place, or −1
    variance: np.ndarray  # which of the covariance's each column has

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that have each variance."""
        return np.bincount(self.variance, (self.rows >= 0).sum(axis=0), self.covariance.size)

    @cached_property
    def patterns(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each set of columns that some groups have, with those groups' rows."""
        present = self.rows >= 0
        sets = [columns for columns in np.unique(present, axis=0) if columns.any()]
        return [(np.flatnonzero(columns), self.rows[(present == columns).all(axis=1)][:, columns]) for columns in sets]

    def among(self, kept: np.ndarray) -> "Residuals":
        """For the rows that are `kept`, which are counted anew."""
        position = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        rows = position[self.rows]
        return replace(self, rows=rows[(rows >= 0).any(axis=1)])


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """β ~ N(mean, precision⁻¹), if the prior is normal. The design has its `centres` taken out."""

    design: np.ndarray
    centres: np.ndarray
    prior: FixedPrior
    mean: np.ndarray
    precision: np.ndarray

    @property
    def count(self) -> int:
        return self.design.shape[1]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A trait that is not Gaussian. The `rows` hold its latent values, one for each of its observations."""

    family: LatentResponse
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Glm:
    """A response that has no residual: its linear predictor is Xβ + Σ Z·u + offset."""

    observations: Observations
    offset: np.ndarray
    auxiliary_prior: AuxiliaryPrior | None


@dataclass(frozen=True, eq=False)
class System:
    """A missing response has no row, unless its residual is correlated with an observed one's. Then y is NaN.

    In the rows of an outcome, y is a rough guess at the latent values. In a `glm`, it is one at Xβ + Σ Z·u.
    """

    y: np.ndarray
    fixed: FixedEffects
    random: tuple[RandomEffects, ...]
    residuals: tuple[Residuals, ...]
    weights: np.ndarray | None = None
    outcomes: tuple[Outcome, ...] = ()
    glm: Glm | None = None

    @property
    def covariances(self) -> list[Covariance]:
        return [term.covariance for term in self.random] + [term.covariance for term in self.residuals]

    @property
    def dimension(self) -> int:
        """The number of free variances and covariances."""
        return sum(covariance.dimension for covariance in self.covariances)

    @cached_property
    def design(self) -> sparse.csr_array:
        """W = [X Z]."""
        return sparse.hstack([sparse.csr_array(self.fixed.design), *(term.design for term in self.random)], "csr")

    @cached_property
    def places(self) -> list[slice]:
        """Where each random term's effects lie among the columns of W."""
        ends = np.cumsum([self.fixed.count, *(term.count for term in self.random)]).tolist()
        return [slice(start, end) for start, end in pairwise(ends)]

    @cached_property
    def hidden(self) -> np.ndarray:
        """The rows whose response is missing."""
        return np.isnan(self.y)

    @cached_property
    def unseen(self) -> np.ndarray:
        """The rows whose value a sampler must fill in: the missing and the latent."""
        unseen = self.hidden.copy()
        for outcome in self.outcomes:
            unseen[outcome.rows] = True
        return unseen

    @cached_property
    def least_squares(self) -> np.ndarray:
        """The fixed effects alone, under their prior.

        Samplers work with departures from these. One from a value that a tight prior rules out would have a vast
        square, in whose rounding the likelihood would be lost.
        """
        fixed = self.fixed
        x, y = fixed.design[~self.hidden], self.y[~self.hidden]
        information = x.T @ x + (y.var() or 1.0) * fixed.precision
        lengths = np.sqrt(information.diagonal()) + 1e-300
        pull = x.T @ (y - x @ fixed.mean)
        return fixed.mean + np.linalg.lstsq(information / np.outer(lengths, lengths), pull / lengths)[0] / lengths

    def among(self, kept: np.ndarray) -> "System":
        """The same effects, with only the rows that are `kept`. Those of the outcomes must all be."""
        if kept.all():
            return self
        position = np.cumsum(kept) - 1
        return replace(
            self,
            y=self.y[kept],
            fixed=replace(self.fixed, design=self.fixed.design[kept]),
            random=tuple(replace(term, design=term.design[kept]) for term in self.random),
            residuals=tuple(term.among(kept) for term in self.residuals),
            outcomes=tuple(replace(outcome, rows=position[outcome.rows]) for outcome in self.outcomes),
        )
