"""What a backend hands back after sampling."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Sampled:
    values: np.ndarray  # parameters × chains × draws
    names: list[str]
    sampler: str
    versions: dict[str, str]
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
