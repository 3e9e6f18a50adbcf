"""The hidden file that says what gxebridge wrote in a folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Self

RECORD = ".gxebridge.json"
ANALYSIS, BATCH, EVIDENCE = "an analysis", "a batch", "a crosscheck or calibration"


@dataclass(frozen=True)
class Record:
    """Files are named from the folder down, each with its SHA-256.

    Attributes
    ----------
    holds
        What kind of run wrote them, such as "a batch".
    earlier
        The files of the run before. Some of them are still there if the process was killed among the renames.
    """

    holds: str = ""
    files: dict[str, str] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if there is none, or if it is damaged."""
        try:
            record = cls(**json.loads(path.read_bytes()))
            return record if all(map(lies_within, record.files | record.earlier)) else None
        except (OSError, ValueError, TypeError):
            return None

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")


def lies_within(name: str) -> bool:
    """Whether a name that was read from a file stays inside its folder."""
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
