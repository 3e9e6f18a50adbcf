"""What a backend hands back after sampling."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gxebridge.numerics.mixing import ess


@dataclass(frozen=True, eq=False)
class Sampled:
    values: np.ndarray  # parameters × chains × draws
    names: list[str]
    sampler: str
    versions: dict[str, str]
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    plan: str = ""  # why this sampler ran, where there is a choice

    @property
    def how(self) -> dict[str, str]:
        """For a fit's provenance."""
        return {"sampler": self.sampler} | ({"plan": self.plan} if self.plan else {})


def dic_details(dic: float, deviance: np.ndarray) -> dict[str, Any]:
    """DIC with pD, the deviance's SD, and DIC's Monte Carlo error 2·sd(D)/√ESS(D), from (chains, draws) of D."""
    sd = float(deviance.std())
    size = float(np.nan_to_num(ess(deviance), nan=1))
    summary = {"value": float(dic), "pd": float(dic - deviance.mean()), "sd": sd, "mcse": 2 * sd / size**0.5}
    return summary | {"deviance": deviance.ravel().tolist()}  # an R script that is run gets these as its fit's Deviance
