"""Balanced designs: the likelihood is a function of a few sums of squares (Nelder 1965)."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from gxebridge.models.mixed.system import System, Values

_MOST_TERMS = 8
_NEGLIGIBLE = 1e-3  # posterior SDs


class Strata:
    """If every term is equally replicated and their averaging operators commute with each other and with the
    projection on X, the data split into orthogonal strata. Stratum s has one variance, λₛ = σ² + Σ rₖσₖ² over the
    terms k that span it, and −2·log p(y | θ) = Σ dfₛ·log λₛ + SSₛ/λₛ under a flat prior on β.
    """

    cost = 0

    def __init__(self, system: System, q: np.ndarray, r: np.ndarray) -> None:
        self._system = system
        designs = [term.design for term in system.random]
        self._estimate = linalg.solve_triangular(r, q.T @ system.y)
        parts: dict[tuple[int, ...], np.ndarray] = {(): np.column_stack([system.y - q @ (q.T @ system.y), q])}
        for z in designs:
            split = {(*key, 1): _average(z, part) for key, part in parts.items()}
            parts = split | {(*key, 0): part - split[*key, 1] for key, part in parts.items()}
        # The trace of a product of commuting averages counts the connected parts of their factors' union.
        sizes = {key: _connected([z for z, used in zip(designs, key, strict=True) if used], len(q)) for key in parts}
        for k in range(len(designs)):
            sizes = {key: n - (0 if key[k] else sizes[*key[:k], 1, *key[k + 1 :]]) for key, n in sizes.items()}
        keys = [key for key in parts if sizes[key]]
        self._loadings = np.array(
            [[*(len(q) / z.shape[1] * used for z, used in zip(designs, key, strict=True)), 1] for key in keys]
        )
        self._squares = np.array([parts[key][:, 0] @ parts[key][:, 0] for key in keys])
        self._roots = []  # of each stratum's part in the covariance of β
        for key in keys:
            shares, directions = linalg.eigh(q.T @ parts[key][:, 1:])
            self._roots.append(linalg.solve_triangular(r, directions[:, shares > 0.5]))
        self._df = np.array([sizes[key] - root.shape[1] for key, root in zip(keys, self._roots, strict=True)])

    @classmethod
    def of(cls, system: System) -> "Strata | None":
        """None unless the design is balanced."""
        n, designs = len(system.y), [term.design for term in system.random]
        if len(system.residuals) > 1 or len(designs) > _MOST_TERMS or system.fixed.design.shape[1] >= n:
            return None
        if any(own.size > 1 or not own.is_plain for own in system.covariances):
            return None
        if system.relative_variances is not None or any(term.kinship for term in system.random):
            return None
        for z in designs:
            if (np.diff(z.indptr) != 1).any() or (z.data != 1).any() or np.ptp(z.sum(axis=0)):
                return None
        q, r = np.linalg.qr(system.fixed.design)
        if (np.abs(r.diagonal()) <= 1e-7 * np.linalg.norm(r, axis=0)).any():
            return None
        probe = np.random.default_rng(0).standard_normal((n, 1))
        gaps = [_average(a, _average(b, probe)) - _average(b, _average(a, probe)) for a, b in combinations(designs, 2)]
        gaps += [_average(z, q @ (q.T @ probe)) - q @ (q.T @ _average(z, probe)) for z in designs]
        return cls(system, q, r) if all(np.abs(gap).max() < 1e-10 for gap in gaps) else None

    def log_likelihood(self, values: Values) -> np.ndarray:
        variances = np.hstack(values) @ self._loadings.T
        return -(np.log(variances) @ self._df + (1 / variances) @ self._squares) / 2

    def fixed_effects(self, values: Values, rng: np.random.Generator) -> np.ndarray:
        sd = np.sqrt(self._loadings @ np.hstack(values).T)
        noise = [
            root @ (s * rng.standard_normal((root.shape[1], len(s)))) for root, s in zip(self._roots, sd, strict=True)
        ]
        return self._estimate[:, None] + sum(noise)

    @cached_property
    def prior_is_flat(self) -> bool:
        """Whether the prior on β, which these formulas leave out, would move its draws by nothing that matters.

        That is judged with every variance as large as the response's own.
        """
        prior = self._system.fixed
        variances = self._loadings @ np.concatenate([covariance.scale for covariance in self._system.covariances])
        covariance = sum(variance * root @ root.T for variance, root in zip(variances, self._roots, strict=True))
        pull = prior.precision @ (self._estimate - prior.mean)
        return bool(max(np.sqrt(pull @ covariance @ pull), (covariance * prior.precision).sum()) < _NEGLIGIBLE)

    def _error_shares(self, values: Values) -> np.ndarray:
        """σ²/λ in each stratum that has data."""
        return (values[-1] / (np.hstack(values) @ self._loadings.T))[:, self._df > 0]

    def deviance(self, values: Values, rng: np.random.Generator) -> np.ndarray:
        """Draws of the deviance given the effects.

        In a stratum, the errors are normal about the share σ²/λ of the data, with variance σ²(1 − σ²/λ).
        """
        error, share = values[-1], self._error_shares(values)
        squares, df = self._squares[self._df > 0], self._df[self._df > 0]
        spread = error * np.maximum(1 - share, 0)
        along = (share * np.sqrt(squares) + np.sqrt(spread) * rng.standard_normal(share.shape)) ** 2
        across = 2 * spread * rng.standard_gamma((df - 1) / 2, share.shape)
        distance = ((along + across) / error).sum(axis=1) + rng.chisquare(len(self._estimate), len(error))
        return distance + len(self._system.y) * np.log(2 * np.pi * error[:, 0])

    def deviance_at_the_means(self, values: Values) -> float:
        error, share = values[-1].mean(), self._error_shares(values).mean(axis=0)
        return share**2 @ self._squares[self._df > 0] / error + len(self._system.y) * np.log(2 * np.pi * error)


def _average(z: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return (z.T @ values)[z.indices] * (z.shape[1] / z.shape[0])


def _connected(designs: list[sparse.csr_array], rows: int) -> int:
    if len(designs) < 2:
        return designs[0].shape[1] if designs else rows
    joined = sparse.hstack(designs, "csr")
    return csgraph.connected_components(joined.T @ joined, directed=False)[0]
