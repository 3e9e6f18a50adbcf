"""MCMCglmm's deviance, which is conditional on the random effects and on any imputed responses."""

from collections.abc import Sequence

import numpy as np

from gxebridge.models.mixed.system import System


def _normal_deviance(residuals: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(draws, groups), from residuals (draws, groups, places)."""
    quadratic = ((residuals @ np.linalg.inv(covariance)) * residuals).sum(axis=2)
    return quadratic + np.linalg.slogdet(2 * np.pi * covariance)[1][:, None]


def _part(covariance: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return covariance[:, rows][:, :, columns]


def pointwise(system: System, residuals: np.ndarray, values: Sequence[np.ndarray]) -> np.ndarray:
    """The log-likelihood (draws, units) of each observation, or of each group that shares a residual covariance."""
    found, first_rows = [], []
    for term, value in zip(system.residuals, values[len(system.random) :], strict=True):
        if term.structure.full:
            for seen, rows in term.patterns:
                found.append(_normal_deviance(np.moveaxis(residuals[rows], 2, 0), _part(value, seen, seen)))
                first_rows.append(rows[:, 0])
        else:
            rows, variance = term.rows[term.rows >= 0], value[:, np.nonzero(term.rows >= 0)[1]]
            found.append(residuals[rows].T ** 2 / variance + np.log(2 * np.pi * variance))
            first_rows.append(rows)
    return -np.hstack(found)[:, np.argsort(np.concatenate(first_rows))] / 2


class Deviance:
    """Collects the deviance of each draw, and the means at which DIC's other half is evaluated."""

    def __init__(self, system: System, values: Sequence[np.ndarray]) -> None:
        self._terms = list(zip(system.residuals, values[len(system.random) :], strict=True))
        self.draws = np.empty(len(values[0]))
        self._mean = np.zeros((len(system.y), 1))
        self._imputed: dict[tuple[int, int], np.ndarray] = {}

    def add(self, part: slice, residuals: np.ndarray, rng: np.random.Generator) -> None:
        self._mean += residuals.sum(axis=1, keepdims=True) / len(self.draws)
        self.draws[part] = self._at(residuals, [value[part] for _, value in self._terms], rng)

    def at_the_means(self) -> float:
        return self._at(self._mean, [value.mean(axis=0, keepdims=True) for _, value in self._terms], None).item()

    def _at(self, residuals: np.ndarray, values: list[np.ndarray], rng: np.random.Generator | None) -> np.ndarray:
        """With `rng`, missing responses are drawn; without, they are at the mean of those draws."""
        total = np.zeros(residuals.shape[1])
        for index, ((term, _), value) in enumerate(zip(self._terms, values, strict=True)):
            if not term.structure.full:
                for rows, variance in zip(term.places, value.T, strict=True):
                    own = residuals if len(rows) == len(residuals) else residuals[rows]
                    total += np.einsum("ij,ij->j", own, own) / variance + len(own) * np.log(2 * np.pi * variance)
                continue
            for number, (seen, rows) in enumerate(term.patterns):
                own, covariance = np.moveaxis(residuals[rows], 2, 0), _part(value, seen, seen)
                if not seen.all():
                    across, lost = _part(value, seen, ~seen), _part(value, ~seen, ~seen)
                    imputed = self._imputed.setdefault((index, number), np.zeros((1, len(rows), len(lost[0]))))
                    if rng is not None:
                        slopes = np.linalg.solve(covariance, across)
                        root = np.linalg.cholesky(lost - across.swapaxes(1, 2) @ slopes).swapaxes(1, 2)
                        imputed = own @ slopes + rng.standard_normal((len(own), *imputed.shape[1:])) @ root
                        self._imputed[index, number] += imputed.sum(axis=0) / len(self.draws)
                    slopes = np.linalg.solve(lost, across.swapaxes(1, 2))
                    own, covariance = own - imputed @ slopes, covariance - across @ slopes
                total += _normal_deviance(own, covariance).sum(axis=1)
        return total
