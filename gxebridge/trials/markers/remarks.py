"""What a reader has to tell beside its result."""

from dataclasses import dataclass, field


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)  # on what had one sensible reading
    warnings: list[str] = field(default_factory=list)  # on what limits the answer

    def include(self, other: "Remarks") -> None:
        self.notes += other.notes
        self.warnings += other.warnings
