"""The fits of a run: saved as they come, and listed at the end."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gxebridge.errors import listing
from gxebridge.results.fit import Fit
from gxebridge.scripts.run.output import Output
from gxebridge.support.output import csv_text
from gxebridge.validation.crosscheck import Crosscheck

_COLUMNS = ["fit", "line", "function", "backend", "seconds", "ess", "pymc_seconds", "pymc_ess", "verdict", "note"]


@dataclass(frozen=True)
class TimedFit:
    fit: Fit
    seconds: float

    @cached_property
    def ess(self) -> float:
        """The smallest in the fit's own summary, among the parameters that are not fixed."""
        summary = self.fit.summary()
        sizes = summary["eff.samp" if "eff.samp" in summary else "ess"]
        moving = self.fit.draws[sizes.index].nunique() > 1
        return float(sizes[moving].min())


@dataclass(frozen=True)
class Entry:
    line: int
    function: str
    kept: TimedFit  # the fit that the script got
    twin: TimedFit | None = None  # PyMC's, to compare with it
    check: Crosscheck | None = None
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        return self.check.verdict if self.check else "not compared"


class Record:
    def __init__(self, output: Output | None) -> None:
        self.entries: list[Entry] = []
        self._output = output

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if self._output:
            self._output.save(f"fits/{len(self.entries)}.gxe", entry.kept.fit)
            if entry.twin:
                self._output.save(f"crosschecks/{len(self.entries)}.gxe", entry.twin.fit)

    def close(self, files: list[Path], *, failed: bool) -> None:
        """Print the table, and save it with R's `files`."""
        print(f"\n{self}", flush=True)
        if self._output is None:
            return
        if failed and self._output.holds_earlier_fits:
            print(f"{self._output.path} still holds the results of the earlier run.")
            return
        checks = {number: entry.check for number, entry in enumerate(self.entries, 1) if entry.check}
        tables = {"fits.csv": self.table()} | {f"crosschecks/{n}.csv": check.table for n, check in checks.items()}
        self._output.finish({name: csv_text(table) for name, table in tables.items()}, files)
        print(f"Saved in {self._output.path}")

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([_row(number, entry) for number, entry in enumerate(self.entries, 1)], columns=_COLUMNS)

    def __str__(self) -> str:
        if not self.entries:
            return "The script made no fit with MCMCglmm or rstanarm."
        table = self.table().drop(columns="note").dropna(axis="columns", how="all")
        formats = {name: ("{:,.1f}" if "seconds" in name else "{:,.0f}").format for name in table.select_dtypes(float)}
        lines = [table.to_string(index=False, formatters=formats, na_rep="")]
        numbers_by_note = defaultdict(list)
        for number, entry in enumerate(self.entries, 1):
            for note in entry.notes:
                numbers_by_note[note].append(number)
        for note, numbers in numbers_by_note.items():
            lines.append(f"{'Fits' if len(numbers) > 1 else 'Fit'} {listing(numbers, quote=False)}: {note}")
        return "\n".join(lines)


def _row(number: int, entry: Entry) -> dict[str, object]:
    return {
        "fit": number,
        "line": entry.line,
        "function": entry.function,
        "backend": entry.kept.fit.provenance["backend"],
        "seconds": round(entry.kept.seconds, 2),
        "ess": np.round(entry.kept.ess),
        "pymc_seconds": round(entry.twin.seconds, 2) if entry.twin else np.nan,
        "pymc_ess": np.round(entry.twin.ess) if entry.twin else np.nan,
        "verdict": entry.verdict,
        "note": " ".join(entry.notes),
    }
