"""A run's folder. Each fit is saved as it comes, and an earlier run's results stay until there is a new fit."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gxebridge.results.fit import Fit
from gxebridge.support.files import PathLike
from gxebridge.support.output import Folder, claim

_FITS = ("fits/[0-9]*.gxe", "crosschecks/[0-9]*.gxe")
_OTHERS = ("fits.csv", "crosschecks/[0-9]*.csv", "output.txt", "plots.pdf", "plots-[0-9]*.pdf")


class Output:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._saved: list[str] = []

    @property
    def path(self) -> Path:
        return self._folder.path

    @property
    def holds_earlier_fits(self) -> bool:
        return not self._saved and bool(self._fit_files())

    def save(self, name: str, fit: Fit) -> None:
        if self._saved:
            fit.save(self.path / name)
        else:
            with self._folder.writing() as stage:
                fit.save(stage(name))
        self._saved.append(name)
        if len(self._saved) == 1:
            # The record must forget the earlier run's fits, or it would take this run's for edits of them.
            self.finish({}, [])

    def finish(self, texts: Mapping[str, str], files: list[Path]) -> None:
        """Write the tables, and copy in R's output and plots. The folder's record then lists all of this run."""
        with self._folder.writing() as stage:
            for name in self._saved:
                shutil.copyfile(self.path / name, stage(name))
            for name, text in texts.items():
                stage(name).write_text(text, encoding="utf-8", newline="")
            for file in files:
                shutil.copyfile(file, stage(file.name))
        self._remove_strays()

    def _fit_files(self) -> list[Path]:
        return [path for pattern in _FITS for path in self.path.glob(pattern) if path.stem.isdigit()]

    def _remove_strays(self) -> None:
        """A run that was killed leaves fits that no record lists. The claim has shown that they are gxebridge's."""
        for path in set(self._fit_files()) - {self.path / name for name in self._saved}:
            path.unlink()


@contextmanager
def claimed(out: PathLike, script: Path) -> Iterator[Output]:
    with claim(out, "a script", names=[*_FITS, *_OTHERS], inputs=[script]) as folder:
        yield Output(folder)
