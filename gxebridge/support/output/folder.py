"""Refuse to replace a user's file, and replace gxebridge's own whole or not at all."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from gxebridge.errors import InputError, listing, warn
from gxebridge.support.files import PathLike, replacing_all
from gxebridge.support.output.record import RECORD, Record, digest
from gxebridge.support.output.signatures import signed, speaks_for_itself

LOCK = ".gxebridge.lock"


class OccupiedError(InputError):
    """The place for the output holds something that must not be replaced."""


@dataclass(frozen=True)
class Folder:
    """A folder for one run's results. Other files in it are never touched.

    Attributes
    ----------
    holds
        The kind of run, such as "a batch". One kind does not replace the results of another.
    record_name
        For a single file that can't speak for itself, a record of its own.
    """

    path: Path
    holds: str
    record_name: str = RECORD

    def check(self, names: Collection[str], inputs: Collection[PathLike] = ()) -> None:
        """Refuse unless all of the files, given as names or patterns, may be written."""
        record = self._record()
        if record.holds not in ("", self.holds) and any((self.path / name).exists() for name in record.files):
            raise OccupiedError(
                f"{self.path} holds the results of {record.holds}, and a folder holds one run's results. "
                "Choose another folder, or empty this one."
            )
        matches = [path for name in names for path in (self.path.glob(name) if "*" in name else [self.path / name])]
        _refuse_locked(matches)
        at_stake = [*matches, *(self.path / name for name in self._unchanged(record))] if inputs else []
        for source in inputs:
            if Path(source).exists() and any(path.exists() and path.samefile(source) for path in at_stake):
                raise OccupiedError(f"The results would replace their own input, {source}. Choose another --out.")
        _refuse([path for path in matches if not self._may_replace(path, record)])

    @contextmanager
    def writing(self) -> Iterator[Callable[[str], Path]]:
        """Yield a function from a file's name to the temporary path to write it at.

        If the block succeeds, these files take the place of all of the earlier run's. If not, nothing changes.
        """
        staged: dict[str, Path] = {}
        with replacing_all() as files:
            record_path = files.stage(self.path / self.record_name)  # the first to be renamed

            def stage(name: str) -> Path:
                staged[name] = files.stage(self.path / name)
                return staged[name]

            yield stage
            record = self._record()
            _refuse([self.path / name for name in staged if not self._may_replace(self.path / name, record)])
            earlier = self._unchanged(record)
            Record(self.holds, {name: digest(path) for name, path in staged.items()}, earlier).write(record_path)
            for name in earlier.keys() - staged.keys():
                files.remove(self.path / name)
        self._prune(earlier)
        edited = [name for name in record.files if name not in staged and (self.path / name).exists()]
        if edited:
            warn(f"{self.path} also holds {listing(edited)}: changed since an earlier run, and no part of this one.")

    def is_whole(self) -> bool:
        """Whether every file of the last run is there, byte for byte."""
        record = Record.read(self.path / self.record_name)
        return record is not None and all(
            (self.path / name).is_file() and digest(self.path / name) == written
            for name, written in record.files.items()
        )

    def _record(self) -> Record:
        return Record.read(self.path / self.record_name) or Record()

    def _unchanged(self, record: Record) -> dict[str, str]:
        """The recorded files that are still gxebridge's, with their digests."""
        present = [name for name in record.files | record.earlier if (self.path / name).is_file()]
        digests = {name: digest(self.path / name) for name in present}
        return {name: now for name, now in digests.items() if _is_recorded(self.path, name, now, record)}

    def _may_replace(self, path: Path, record: Record) -> bool:
        if not path.is_file():
            return _is_free(path)
        name = path.relative_to(self.path).as_posix()
        if name in record.files | record.earlier:
            return _is_recorded(self.path, name, digest(path), record)
        return speaks_for_itself(path)

    def _prune(self, names: Collection[str]) -> None:
        _remove_if_empty([self.path / parent for name in names for parent in Path(name).parents[:-1]])


def _is_recorded(folder: Path, name: str, now: str, record: Record) -> bool:
    """A recorded file that has changed was edited by its user, unless it is merely damaged. Nobody edits a `.gxe`."""
    if now in (record.files.get(name), record.earlier.get(name)):
        return True
    return name in record.files and (name.endswith(".gxe") or speaks_for_itself(folder / name))


def _is_free(path: Path) -> bool:
    nearest = next(place for place in path.absolute().parents if os.path.lexists(place))
    return not os.path.lexists(path) and nearest.is_dir()


def _refuse(paths: list[Path]) -> None:
    if paths:
        them = "it" if len(paths) == 1 else "them"
        raise OccupiedError(
            f"The results would replace {listing(paths)}, which gxebridge has no record of writing, or which "
            f"changed since. Choose another place, or move {them} away."
        )


def _refuse_locked(paths: list[Path]) -> None:
    """On Windows, a file that a spreadsheet has open can't be replaced."""
    for path in filter(Path.is_file, paths):
        try:
            path.open("r+b").close()
        except PermissionError:
            raise OccupiedError(
                f"{path} is open in another program, or read-only. Close it, or choose another place."
            ) from None


def _remove_if_empty(folders: Collection[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def claim(out: PathLike, holds: str, names: Collection[str], inputs: Collection[PathLike] = ()) -> Iterator[Folder]:
    """Keep a folder for one run, or refuse at once. If nothing gets written, no trace is left.

    Parameters
    ----------
    holds
        The kind of run, for messages: "a script".
    names
        The files that the run may write, as names or patterns such as "fits/*.gxe".
    inputs
        The files that it reads, which must outlive it even if gxebridge wrote them.
    """
    path = Path(out)
    new_folders = [place for place in (path, *path.parents) if not os.path.lexists(place)]
    try:
        with _locked(path):
            folder = Folder(path, holds)
            folder.check(names, inputs)
            yield folder
    finally:
        _remove_if_empty(new_folders)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path / LOCK)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise OccupiedError(f"Another run is writing to {path}. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(
            f"--out must be a folder that can be written to, and {path} is not ({error.strerror})."
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead
            (path / LOCK).unlink()
        lock.release()


def check_replaceable(path: PathLike) -> None:
    """For a single page or `.gxe` file."""
    target = Path(path)
    may_replace = speaks_for_itself(target) if target.is_file() else _is_free(target)
    _refuse([] if may_replace else [target])


@contextmanager
def replacing_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name for a page or `.gxe` file, and rename it into place if the block succeeds."""
    check_replaceable(path)
    with replacing_all() as files:
        yield files.stage(path)


def write_page(path: PathLike, page: str) -> None:
    with replacing_file(path) as temporary:
        temporary.write_bytes(signed(page).encode())
