"""What a folder's result is about, so that a result about something else never takes its place."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from gxebridge.errors import listing
from gxebridge.results import storage
from gxebridge.support.output import OccupiedError


@dataclass(frozen=True)
class Subject:
    analysis: str
    traits: list[str]


def subject_in(folder: Path) -> Subject | None:
    """None if the folder has no result that opens."""
    content = storage.outline(folder / "result.gxe")
    return Subject(content["analysis"], content["provenance"]["traits"]) if "analysis" in content else None


def check_subject(folder: Path, analysis: str, traits: Collection[str]) -> None:
    """Refuse unless the new result is of the same analysis as the folder's, and has all of its traits."""
    held = subject_in(folder)
    if held is None:
        return
    renewed = {str(trait).casefold() for trait in traits}
    lost = [trait for trait in held.traits if held.analysis != analysis or trait.casefold() not in renewed]
    if lost:
        raise OccupiedError(
            f"{folder} holds the results of {held.analysis} for {listing(lost)}, which would be lost. "
            "Choose another folder, or empty this one."
        )
