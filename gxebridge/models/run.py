"""How long a sampler runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """Chain lengths. For a sampler whose draws are nearly independent, they fix only the number kept."""

    chains: int
    draws: int  # kept, in each chain
    warmup: int
    thin: int
    seed: int

    @property
    def iterations(self) -> int:
        return self.warmup + self.draws * self.thin
