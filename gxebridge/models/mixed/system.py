"""A mixed model as numbers: y = Xβ + Σ Z·u + e."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from gxebridge.models.mixed.covariances.base import Covariance
from gxebridge.models.mixed.families.base import Family
from gxebridge.models.mixed.families.smooth import SmoothFamily
from gxebridge.models.mixed.kinship import Kinship
from gxebridge.models.mixed.priors import AuxiliaryPrior, FixedPrior
from gxebridge.numerics.linear_design import LinearDesign

Values = Sequence[np.ndarray]  # of each covariance, over draws: the random terms', and then the residuals'
ABSENT = -1  # in place of a row


@dataclass(frozen=True, eq=False)
class Units:
    """A term's values in sets, (sets, width), within which the columns covary. Only their groups relate the sets."""

    places: np.ndarray
    variance: np.ndarray  # which of the covariance's each has


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The effects come column by column, and within a column the levels of any kinship change fastest.

    Attributes
    ----------
    design, variance
        Those of the term's layout: rows × its effects, and which of the covariance's variances each has.
    """

    covariance: Covariance
    design: sparse.csr_array
    variance: np.ndarray
    kinship: Kinship | None = None

    @cached_property
    def loaded(self) -> LinearDesign:
        """The design of the effects that are fitted."""
        return self.covariance.loaded(self.design, self.variance)

    @property
    def count(self) -> int:
        return self.loaded.shape[1]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of effects that have each variance."""
        return np.bincount(self.variance[: self.count], minlength=self.covariance.size)

    @property
    def units(self) -> Units:
        places = np.arange(self.count).reshape(self.covariance.width, -1).T
        return Units(places, self.variance[places])


@dataclass(frozen=True, eq=False)
class Residuals:
    covariance: Covariance
    rows: np.ndarray  # groups × columns: the row of y at each place, or ABSENT
    variance: np.ndarray  # which of the covariance's each column has

    @property
    def links_rows(self) -> bool:
        """Whether some rows' residuals covary."""
        return self.covariance.width * self.covariance.span > 1

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that have each variance."""
        return np.bincount(self.variance, (self.rows != ABSENT).sum(axis=0), self.covariance.size)

    @cached_property
    def units(self) -> Units:
        if self.covariance.width > 1:
            return Units(self.rows, np.broadcast_to(self.variance, self.rows.shape))
        columns, groups = np.nonzero(self.rows.T != ABSENT)
        return Units(self.rows[groups, columns, None], self.variance[columns, None])

    @cached_property
    def patterns(self) -> list[Units]:
        """The units, by which of their places are there."""
        units = self.units
        present = units.places != ABSENT
        if present.all():
            return [units]
        sets = [(columns, (present == columns).all(axis=1)) for columns in np.unique(present, axis=0) if columns.any()]
        return [Units(units.places[own][:, columns], units.variance[own][:, columns]) for columns, own in sets]

    def among(self, kept: np.ndarray) -> "Residuals":
        """For the rows that are `kept`, which are counted anew."""
        position = np.append(np.where(kept, np.cumsum(kept) - 1, ABSENT), ABSENT)
        rows = position[self.rows]
        return replace(self, rows=rows[(rows != ABSENT).any(axis=1)])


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

    family: Family
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Glm:
    """A response that has no residual: its linear predictor is Xβ + Σ Z·u + offset."""

    observations: SmoothFamily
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
    relative_variances: np.ndarray | None = None  # known factors on the rows' residual variances
    stand_ins: np.ndarray | None = None  # which rows are no data, but stand for a random effect. See `joining.py`

    @property
    def covariances(self) -> list[Covariance]:
        return [term.covariance for term in self.random] + [term.covariance for term in self.residuals]

    @property
    def dimension(self) -> int:
        """The number of free variances and covariances."""
        return sum(covariance.dimension for covariance in self.covariances)

    @cached_property
    def design(self) -> LinearDesign:
        """W = [X Z]."""
        return LinearDesign.joined([LinearDesign.constant(self.fixed.design), *(term.loaded for term in self.random)])

    def loadings(self, values: Values) -> np.ndarray:
        """Those of W, (loadings, draws)."""
        parts = [term.covariance.loadings(value) for term, value in zip(self.random, values, strict=False)]
        return np.vstack([np.empty((0, len(values[0]))), *parts])

    def errors(self, values: Values, effects: np.ndarray) -> np.ndarray:
        """(rows, draws)."""
        return self.y[:, None] - self.design.times(self.loadings(values), effects)

    @property
    def has_linked_groups(self) -> bool:
        """Whether residuals are correlated between groups, as in a field."""
        return any(term.covariance.span > 1 for term in self.residuals)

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
            relative_variances=None if self.relative_variances is None else self.relative_variances[kept],
            stand_ins=None if self.stand_ins is None else self.stand_ins[kept],
        )

    def with_missing_rows(self, count: int) -> "System":
        """With so many more at the end, which have no response, no effects and as yet no residual."""
        if not count:
            return self
        designs = [sparse.vstack([own.design, sparse.csr_array((count, len(own.variance)))]) for own in self.random]
        relative = self.relative_variances
        return replace(
            self,
            y=np.pad(self.y, (0, count), constant_values=np.nan),
            fixed=replace(self.fixed, design=np.pad(self.fixed.design, ((0, count), (0, 0)))),
            random=tuple(replace(own, design=design.tocsr()) for own, design in zip(self.random, designs, strict=True)),
            relative_variances=None if relative is None else np.pad(relative, (0, count), constant_values=1),
            stand_ins=None if self.stand_ins is None else np.pad(self.stand_ins, (0, count)),
        )
