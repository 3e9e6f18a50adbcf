"""Independent draws from a linear regression with normal or flat priors on its coefficients."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from gxebridge.errors import InputError
from gxebridge.numerics.density import TabulatedDensity

SAMPLER = "independent draws: σ from its marginal posterior, then the coefficients given σ"


class CollapsedRegression:
    """y ~ N(Xβ, σ²) with βⱼ ~ N(locationⱼ, scaleⱼ²); an infinite scale is flat. Weights are powers.

    With the flat columns projected out, let X·diag(scale) = U·diag(d)·Vᵀ and c = Uᵀ(y − X·location). Then

        log p(y | σ) = −(Σw − flat)·log σ − RSS/(2σ²) − ½ Σ [log(1 + d²/σ²) + c²/(σ² + d²)],

    and given σ the coordinates Vᵀ(β − location)/scale are independent N(d·c/(d² + σ²), σ²/(d² + σ²)).
    `log_prior` is that of σ − `floor`.
    """

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        location: np.ndarray,
        scale: np.ndarray,
        log_prior: Callable[[np.ndarray], np.ndarray],
        weights: np.ndarray | None = None,
        floor: float = 0.0,
    ) -> None:
        root = np.ones(len(y)) if weights is None else np.sqrt(weights)
        self._location = location
        self._flat = np.isinf(scale)
        self._floor = floor
        self._scale = scale[~self._flat]
        rest = (y - x @ location) * root
        x = x * root[:, None]
        scaled = x[:, ~self._flat] * self._scale
        q, self._r = np.linalg.qr(x[:, self._flat])
        self._flat_y = q.T @ rest
        self._flat_x = q.T @ scaled
        rest = rest - q @ self._flat_y
        scaled = scaled - q @ self._flat_x
        # Rows of zeros keep V square when there are more coefficients than rows.
        padding = max(0, scaled.shape[1] - len(y))
        rest = np.pad(rest, (0, padding))
        u, self._d, self._vt = np.linalg.svd(np.pad(scaled, ((0, padding), (0, 0))), full_matrices=False)
        self._c = u.T @ rest
        rss = ((rest - u @ self._c) ** 2).sum()
        count = (root**2).sum() - self._flat.sum()

        def log_density(log_excess: np.ndarray) -> np.ndarray:
            excess = np.exp(log_excess)
            variance = ((floor + excess) ** 2)[:, None]
            spread = np.log1p(self._d**2 / variance) + self._c**2 / (variance + self._d**2)
            fit = count * np.log(variance[:, 0]) + rss / variance[:, 0] + spread.sum(axis=1)
            return log_prior(excess) + log_excess - fit / 2

        size = np.sqrt((rest**2).mean()) or 1.0
        self._log_excess = TabulatedDensity(log_density, np.log(size) + np.linspace(-50, 50, 401))
        if not self._log_excess.contained:
            raise InputError(
                "The posterior of sigma is improper: the model fits the data exactly, or has too few rows for "
                "flat priors. Use fewer terms, or proper priors."
            )

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """An array with a row per coefficient, and a last row for σ."""
        sigma = self._floor + np.exp(self._log_excess.draw(count, rng))
        d, c = self._d[:, None], self._c[:, None]
        total = np.sqrt(d**2 + sigma**2)
        standard = self._vt.T @ ((d * c / total + sigma * rng.standard_normal((len(d), count))) / total)
        change = np.empty((len(self._flat), count))
        change[~self._flat] = self._scale[:, None] * standard
        if self._flat.any():
            noise = sigma * rng.standard_normal((len(self._r), count))
            target = self._flat_y[:, None] - self._flat_x @ standard + noise
            change[self._flat] = linalg.solve_triangular(self._r, target)
        return np.vstack([self._location[:, None] + change, sigma])
