"""R's questions and our answers, as files in a private folder. `r/run/mailbox.R` is the other end."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gxebridge.models.rsyntax import r_string
from gxebridge.validation.rds import RObject, read_rds

Answer = Mapping[str, bool | np.ndarray]


@dataclass(frozen=True)
class Question:
    kind: str
    content: dict[str, Any]
    path: Path

    def answer(self, answer: Answer) -> None:
        """R reads a list. An array goes to a file of its own, column by column, and the list holds its path."""
        entries = []
        for key, value in answer.items():
            if isinstance(value, np.ndarray):
                numbers = self.path.with_name(uuid.uuid4().hex)
                value.astype(float).ravel("F").tofile(numbers)
                entries.append(f"{key} = {r_string(str(numbers))}")
            else:
                entries.append(f"{key} = {'TRUE' if value else 'FALSE'}")
        self.path.write_text(f"list({', '.join(entries)})\n", encoding="ascii")
        self.path.rename(self.path.with_suffix(".answer"))


def waiting_questions(folder: Path) -> Iterator[Question]:
    """In the order in which they were asked."""
    for path in sorted(folder.glob("*.question"), key=lambda path: path.stat().st_mtime_ns):
        message = _plain(read_rds(path))
        yield Question(message["kind"], message["content"], path)


def _plain(value: RObject) -> Any:
    """A data frame, a dict or a list for R's lists; an array for a matrix or several numbers; else one value."""
    if not value:
        return None
    if "data.frame" in value.classes:
        return value.table()
    if value.type == "list":
        items = [_plain(item) for item in value.value]
        return dict(zip(value.attributes["names"].value, items, strict=True)) if "names" in value.attributes else items
    if value.type == "character":
        return value.value[0] if len(value.value) == 1 else list(value.value)
    if value.type not in ("logical", "integer", "numeric"):
        return f"an R {value.type}"
    numbers = value.array()
    if numbers.shape != (1,):
        return numbers
    return bool(numbers[0]) if value.type == "logical" and not np.isnan(numbers[0]) else float(numbers[0])
