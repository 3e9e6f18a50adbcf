"""A model that falls into independent parts, as when each population or sex has covariances of its own.

No term reaches the rows of two parts. The fixed effects β may, as a common intercept does, so long as each part can be
given coefficients of its own: γ = Tβ, with T square. Each part is then a smaller model, which a faster sampler takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from gxebridge.backends.pymc.mixed.problem import Draws, Problem
from gxebridge.models.mixed.system import ABSENT, System

_NEGLIGIBLE = 1e-3  # posterior SDs
_ALIASED = 1e-9  # of a column's length


@dataclass(frozen=True, eq=False)
class _Part:
    rows: np.ndarray  # which of the whole model's it has
    terms: np.ndarray  # its places among the whole model's covariances
    columns: np.ndarray  # of X, which span all of X in its rows
    coordinates: np.ndarray  # its rows of T


class Parts:
    """`problems` has one for each part."""

    def __init__(self, whole: Problem, parts: Sequence[_Part]) -> None:
        self._whole = whole
        self._parts = parts
        coordinates = np.vstack([part.coordinates for part in parts])
        self._to_whole = np.linalg.inv(coordinates)
        fixed = whole.system.fixed
        self._mean = coordinates @ fixed.mean
        self._precision = self._to_whole.T @ fixed.precision @ self._to_whole
        self._departures = coordinates @ whole.system.least_squares - self._mean
        self._owner = np.repeat(np.arange(len(parts)), [len(part.columns) for part in parts])
        seeds = np.random.SeedSequence(whole.run.seed).generate_state(len(parts)).tolist()
        self.problems = [
            Problem(self._system(number), replace(whole.run, seed=seed), whole.wants_dic)
            for number, seed in enumerate(seeds)
        ]

    @classmethod
    def of(cls, problem: Problem) -> "Parts | None":
        """None unless the model is Gaussian and has several."""
        system = problem.system
        if len(system.residuals) < 2 or system.outcomes or system.weights is not None or system.stand_ins is not None:
            return None
        parts = _parts(system)
        if len(parts) < 2 or not all(len(part.columns) for part in parts):
            return None
        coordinates = np.vstack([part.coordinates for part in parts])
        if not len(coordinates) == system.fixed.count == np.linalg.matrix_rank(coordinates):
            return None
        split = cls(problem, parts)
        return split if split._priors_are_independent() else None

    def _system(self, number: int) -> System:
        part, is_mine = self._parts[number], self._owner == number
        system = self._whole.system
        count = len(system.random)
        fixed = replace(
            system.fixed,
            design=system.fixed.design[:, part.columns],
            centres=system.fixed.centres[part.columns],
            mean=self._mean[is_mine],
            precision=self._precision[np.ix_(is_mine, is_mine)],
        )
        random = tuple(system.random[term] for term in part.terms if term < count)
        residuals = tuple(system.residuals[term - count] for term in part.terms if term >= count)
        return replace(system, fixed=fixed, random=random, residuals=residuals).among(part.rows)

    def _priors_are_independent(self) -> bool:
        """Whether what the prior says of one part's γ given another's would move the posterior by next to nothing."""
        system = self._whole.system
        designs = [own.system.fixed.design[~own.system.hidden] for own in self.problems]
        widest = 100 * len(system.y) * np.nanvar(system.y)  # the variance along an orthonormal column
        root = np.sqrt(widest) * linalg.block_diag(*(np.linalg.inv(np.linalg.qr(x, mode="r")) for x in designs))
        across = self._precision * (self._owner[:, None] != self._owner)
        narrowing, shift = root.T @ across @ root, root.T @ across @ self._departures
        return bool(max(np.linalg.norm(narrowing), np.linalg.norm(shift)) < _NEGLIGIBLE)

    def joined(self, draws: Sequence[Draws]) -> Draws:
        """The whole model's draws, from each part's."""
        run = self._whole.run
        values: dict[int, np.ndarray] = {}
        effects: dict[int, np.ndarray] = {}
        fixed = []
        for part, problem, made in zip(self._parts, self.problems, draws, strict=True):
            fixed.append(made.effects[: len(part.columns)])
            values |= dict(zip(part.terms, made.values, strict=True))
            effects |= {term: made.effects[at] for term, at in zip(part.terms, problem.system.places, strict=False)}
        random = [effects[term] for term in sorted(effects)] if run.keep_effects else []
        whole = Draws(np.vstack([self._to_whole @ np.vstack(fixed), *random]), [values[k] for k in sorted(values)])
        whole.warnings = [warning for made in draws for warning in made.warnings]
        whole.libraries = ("numba",)
        deviances = [made.deviance for made in draws if made.deviance is not None]
        if len(deviances) == len(draws):
            length = min(deviance.shape[1] for deviance in deviances)  # a cheap part makes more draws than are kept
            whole.deviance = np.sum([deviance[:, :: deviance.shape[1] // length] for deviance in deviances], axis=0)
            whole.deviance_at_means = sum(made.deviance_at_means for made in draws)
        return whole


def _parts(system: System) -> list[_Part]:
    """None at all if some term reaches no row that was seen."""
    rows_of_terms = [np.unique(term.design.nonzero()[0]) for term in system.random]
    rows_of_terms += [term.rows[term.rows != ABSENT] for term in system.residuals]
    if any(system.hidden[rows].all() for rows in rows_of_terms):
        return []
    terms = np.repeat(np.arange(len(rows_of_terms)), [len(rows) for rows in rows_of_terms])
    reach = sparse.csr_array((np.ones(len(terms)), (terms, np.concatenate(rows_of_terms))))
    count, part_of_term = csgraph.connected_components(reach @ reach.T, directed=False)
    if count == 1:
        return []
    parts = []
    for number in range(count):
        own_terms = np.flatnonzero(part_of_term == number)
        rows = reach[own_terms].sum(axis=0) > 0
        parts.append(_Part(rows, own_terms, *_spanning(system.fixed.design[rows], ~system.hidden[rows])))
    return parts


def _spanning(design: np.ndarray, is_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some columns that the seen rows tell apart, and all columns in terms of those. None if these don't span all."""
    lengths = np.linalg.norm(design, axis=0) + 1e-300
    scaled = design / lengths
    triangle, order = linalg.qr(scaled[is_seen], mode="r", pivoting=True)
    columns = np.sort(order[: (np.abs(triangle.diagonal()) > _ALIASED).sum()])
    slopes = np.linalg.lstsq(scaled[:, columns], scaled)[0]
    slopes[np.abs(slopes) < 1e-13] = 0
    if np.abs(scaled[:, columns] @ slopes - scaled).max(initial=0) > _ALIASED:
        return columns[:0], slopes[:0]
    return columns, slopes * lengths / lengths[columns, None]
