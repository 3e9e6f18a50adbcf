"""What every result records about how it was made."""

import platform
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import pandas as pd

from gxebridge.errors import warn
from gxebridge.support.version import __version__

WARNING = "Warning: "


def checksum(table: pd.DataFrame) -> str:
    """SHA-256 of the table as UTF-8 CSV with 17 significant digits."""
    return sha256(table.to_csv(index=False, float_format="%.17g", lineterminator="\n").encode()).hexdigest()


def provenance(
    *, backend: str, versions: Mapping[str, str], priors: object, seed: int | None, data: pd.DataFrame
) -> dict[str, Any]:
    return {
        "backend": backend,
        "versions": {"gxebridge": __version__, "python": platform.python_version(), **versions},
        "priors": priors,
        "seed": seed,
        "data_checksum": checksum(data),
    }


class Notes(list[str]):
    """The remarks that go with a result. Warnings are raised at once, and kept too."""

    def add(self, text: str) -> None:
        if text not in self:
            self.append(text)

    def warn(self, text: str) -> None:
        if WARNING + text not in self:
            self.append(WARNING + text)
            warn(text)


class Unheard(Notes):
    """For a step whose warnings would repeat others, or do not apply."""

    def warn(self, text: str) -> None:
        self.add(text)
