"""The Gibbs steps for a term of low rank.

Given the scores, the loadings are effects like any other. They are drawn together with the fixed effects and with the
terms that lie within single columns, which could stand in for them. Two more steps leave what would hold them fast: one
scales their departures with τ, and one trades the scores against the loadings, which no fitted value notices.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from gxebridge.backends.pymc.mixed.gibbs.blocks import Effects, Given, State, Unknowns
from gxebridge.backends.pymc.mixed.precision import Precision
from gxebridge.models.mixed.covariances.loadings import PooledLoadings
from gxebridge.models.mixed.system import RandomEffects, System
from gxebridge.numerics.linear_design import LinearDesign
from gxebridge.numerics.linear_matrix import LinearMatrix
from gxebridge.numerics.streams import Streams

_TRADES = 2  # in a sweep


def _lies_within_columns(other: RandomEffects, term: RandomEffects) -> bool:
    if other.loaded.loadings or (other.kinship is not None and other.kinship.is_dense):
        return False
    entries = term.design.tocoo()
    column_of_row = sparse.csr_array((np.ones(entries.nnz), (entries.row, term.variance[entries.col])))
    column_of_row.resize(term.design.shape[0], term.covariance.size)
    return bool(np.diff(sparse.csr_array(abs(other.design).T @ column_of_row).indptr).max() <= 1)


class LoadingSteps:
    def __init__(self, system: System, index: int, covariance: PooledLoadings, of_residuals: Precision) -> None:
        term = system.random[index]
        self._index = index
        self._covariance = covariance
        self._scores = system.places[index]
        self._of_scores = Precision.of_effects([term]).matrix
        self._of_residuals = of_residuals.matrix
        within = [place for place, other in enumerate(system.random) if _lies_within_columns(other, term)]
        self._others = Effects(system, within)

        by_scores = term.loaded.exchanged()
        units = np.sqrt(covariance.scale)[by_scores.columns % covariance.size]
        self._of_loadings = replace(by_scores, weights=by_scores.weights * units)
        of_means = LinearDesign.constant(sparse.csr_array((by_scores.shape[0], covariance.rank)))
        means_by_loading = sparse.kron(sparse.eye_array(covariance.rank), np.ones((covariance.size, 1)))
        departures = sparse.hstack([sparse.eye_array(covariance.count), -means_by_loading])
        first = self._others.design.shape[1]
        priors = [
            self._others.prior,
            LinearMatrix.constant(departures.T @ departures).shifted(first),
            LinearMatrix.constant(sparse.eye_array(covariance.rank)).shifted(first + covariance.count),
        ]
        design = LinearDesign.joined([self._others.design, self._of_loadings, of_means])
        self._unknowns = Unknowns(design, LinearMatrix.total(priors), of_residuals)
        self.cost = self._unknowns.cost

    @classmethod
    def of(cls, system: System, of_residuals: Precision) -> list["LoadingSteps"]:
        covariances = enumerate(term.covariance for term in system.random)
        return [cls(system, index, own, of_residuals) for index, own in covariances if isinstance(own, PooledLoadings)]

    def apply(self, state: State, streams: Streams) -> None:
        covariance = self._covariance
        table, means, spread = covariance.parts(state.values[self._index])
        departures, means = self._redrawn(state, table.reshape(len(table), -1).T, means.T, spread, streams)
        spread = _spread_given(departures, spread, streams)
        factor = self._factor_on(state, departures, spread, streams)
        table = (factor * departures).T.reshape(table.shape)
        state.values[self._index] = covariance.of_parts(table, means.T, np.abs(factor) * spread)
        self._trade(state, streams)

    def _redrawn(
        self, state: State, departures: np.ndarray, means: np.ndarray, spread: np.ndarray, streams: Streams
    ) -> tuple[np.ndarray, np.ndarray]:
        of_others = self._others.given(state)
        size = self._covariance.size
        given = Given(
            loadings=state.effects[self._scores],
            prior_coefficients=np.vstack([of_others.prior_coefficients, spread**-2.0, np.ones(len(spread))]),
            departures=np.vstack([of_others.departures, departures + np.repeat(means, size, axis=0), means]),
        )
        change = self._unknowns.change(state, given, streams)
        in_others, in_loadings, in_means = np.split(change, [len(of_others.departures), -len(means)])
        state.effects[self._others.places] += in_others
        return departures + in_loadings - np.repeat(in_means, size, axis=0), means + in_means

    def _factor_on(self, state: State, departures: np.ndarray, spread: np.ndarray, streams: Streams) -> np.ndarray:
        """τ with a sign is standard normal, and the fitted values are linear in it."""
        fitted = self._of_loadings.times(state.effects[self._scores], departures)
        weighted = self._of_residuals.times(state.residual_coefficients, fitted)
        precision = (weighted * fitted).sum(axis=0) + spread**2
        factor = (weighted * (state.errors + fitted)).sum(axis=0) / precision + streams.normal() / np.sqrt(precision)
        state.errors -= (factor - 1) * fitted
        return factor

    def _trade(self, state: State, streams: Streams) -> None:
        """A random walk: the scores go to A·f, and the loadings to A⁻¹·Λ, with τ following their size."""
        covariance, rank, lanes = self._covariance, self._covariance.rank, streams.lanes
        flat = state.effects[self._scores]
        scores = np.moveaxis(flat.reshape(rank, -1, lanes), 2, 0)
        weighted = np.moveaxis(self._of_scores.times(np.ones((1, lanes)), flat).reshape(rank, -1, lanes), 2, 0)
        squares, groups = scores @ weighted.swapaxes(1, 2), scores.shape[2]
        value, whole = state.values[self._index], np.tile(np.eye(rank), (lanes, 1, 1))
        for _ in range(_TRADES):
            noise = streams.normal(rank, rank) / (rank * np.sqrt(2 * groups + covariance.size))
            logs, axes = np.linalg.eigh(noise + noise.swapaxes(1, 2))
            forward, backward = ((axes * np.exp(sign * logs)[:, None]) @ axes.swapaxes(1, 2) for sign in (1, -1))
            departures, means, spread = covariance.parts(value)
            moved_means = (backward @ means[:, :, None])[:, :, 0]
            offer = covariance.of_parts(backward @ departures, moved_means, spread * np.exp(-logs.mean(axis=1)))
            offered_squares = forward @ squares @ forward
            gain = covariance.log_prior(offer, spread) - covariance.log_prior(value, spread)
            gain -= np.trace(offered_squares - squares, axis1=1, axis2=2) / 2
            gain += (groups - covariance.size - 1 - 1 / rank) * logs.sum(axis=1)
            taken = streams.accepts(gain)
            value = np.where(taken[:, None], offer, value)
            squares = np.where(taken[:, None, None], offered_squares, squares)
            whole = np.where(taken[:, None, None], forward @ whole, whole)
        state.values[self._index] = value
        state.effects[self._scores] = np.moveaxis(whole @ scores, 0, 2).reshape(flat.shape)


def _spread_given(departures: np.ndarray, spread: np.ndarray, streams: Streams) -> np.ndarray:
    """Proposed under a flat prior, and judged by the half-normal."""
    offer = np.sqrt((departures**2).sum(axis=0) / streams.chisquare(np.array([len(departures) - 1.0]))[:, 0])
    return np.where(streams.accepts((spread**2 - offer**2) / 2), offer, spread)
