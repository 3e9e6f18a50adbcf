"""Random numbers for chains that advance side by side, each from a stream of its own."""

from collections.abc import Sequence

import numpy as np

_AHEAD = 32  # sweeps


def chain_generators(seed: int, chains: int) -> list[np.random.Generator]:
    """Independent streams, of which the first few are the same however many are asked for."""
    return np.random.default_rng(seed).spawn(chains)


class Streams:
    """Each generator serves `lanes_each` neighbouring lanes. The lane is the first axis of all that is drawn."""

    def __init__(self, generators: Sequence[np.random.Generator], lanes_each: int = 1) -> None:
        self.lanes = len(generators) * lanes_each
        self._lanes_each = lanes_each
        self._chisquares: dict[bytes, list[np.ndarray]] = {}
        self._shares = [
            (generator, slice(chain * lanes_each, (chain + 1) * lanes_each))
            for chain, generator in enumerate(generators)
        ]

    def normal(self, *shape: int) -> np.ndarray:
        values = np.empty((self.lanes, *shape))
        for generator, lanes in self._shares:
            generator.standard_normal(out=values[lanes])
        return values

    def exponential(self, *shape: int) -> np.ndarray:
        values = np.empty((self.lanes, *shape))
        for generator, lanes in self._shares:
            generator.standard_exponential(out=values[lanes])
        return values

    def uniform(self, *shape: int) -> np.ndarray:
        values = np.empty((self.lanes, *shape))
        for generator, lanes in self._shares:
            generator.random(out=values[lanes])
        return values

    def chisquare(self, df: np.ndarray) -> np.ndarray:
        """For each lane, a value for each of the degrees of freedom.

        NumPy is slow to start on such a call, and a sampler makes the same few in every sweep. So they are drawn ahead.
        """
        stock = self._chisquares.setdefault(df.tobytes(), [])
        if not stock:
            shape = (self._lanes_each, _AHEAD, len(df))
            values = np.concatenate([generator.chisquare(df, shape) for generator, _ in self._shares])
            stock.extend(values.swapaxes(0, 1))
        return stock.pop()

    def accepts(self, log_ratio: np.ndarray) -> np.ndarray:
        """Metropolis's verdict on each proposal. One whose ratio is NaN is refused."""
        return log_ratio + self.exponential(*log_ratio.shape[1:]) > 0
