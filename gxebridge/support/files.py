"""Write files whole or not at all."""

import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gxebridge.errors import InputError

PathLike = str | os.PathLike[str]


class Changes:
    """Files to put in place and files to remove, all at once."""

    def __init__(self) -> None:
        self.staged: dict[Path, Path] = {}  # the temporary name of each file
        self.latest: Path | None = None  # the file being worked on, for a message
        self._unwanted: list[Path] = []

    def stage(self, path: PathLike) -> Path:
        """The temporary name to write a file under."""
        target = Path(path)
        self.latest = target
        target.parent.mkdir(parents=True, exist_ok=True)
        return self.staged.setdefault(target, _beside(target))

    def remove(self, path: Path) -> None:
        self._unwanted.append(path)

    def apply(self) -> None:
        for target, temporary in self.staged.items():
            self.latest = target
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())  # a full disk may show only now, and a power cut must not leave an empty file
        with _uninterrupted(), self._undone_on_failure() as changed:
            for target, temporary in self.staged.items():
                self.latest = target
                temporary.replace(target)
                changed.append(target)
            for target in self._unwanted:
                self.latest = target
                target.unlink(missing_ok=True)
                changed.append(target)

    @contextmanager
    def _undone_on_failure(self) -> Iterator[list[Path]]:
        """Any one rename may fail, as that of a workbook that is open on Windows. The block lists what it changed."""
        targets = [*self.staged, *self._unwanted]
        backups = {target: _beside(target) for target in targets if len(targets) > 1 and target.is_file()}
        changed: list[Path] = []
        try:
            for target, backup in backups.items():
                self.latest = target
                _duplicate(target, backup)
            yield changed
        except OSError:
            for target in reversed(changed):
                if target in backups:
                    backups.pop(target).replace(target)
                else:
                    target.unlink(missing_ok=True)
            raise
        finally:
            for backup in backups.values():
                with suppress(OSError):  # Windows keeps every name of a file that is open
                    backup.unlink()


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")


def _duplicate(source: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(source)
    except OSError:  # memory sticks and some shared drives have no links
        shutil.copy2(source, copy)


@contextmanager
def replacing_all() -> Iterator[Changes]:
    """Apply the changes if the block succeeds, so that a fault in any file leaves every earlier one as it was.

    This does not ask whose file it replaces. Write through `_output`, which does.
    """
    changes = Changes()
    try:
        try:
            yield changes
            changes.apply()
        finally:
            for temporary in changes.staged.values():
                temporary.unlink(missing_ok=True)
    except OSError as error:
        remedy = "close the program that has it open" if isinstance(error, PermissionError) else "make room"
        raise InputError(
            f"Can't write {changes.latest}: {error.strerror or error}. Choose another place, or {remedy}."
        ) from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    wanted = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) is not None]
    handlers = {number: signal.signal(number, lambda number, _: held.append(number)) for number in wanted}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in held:
            signal.raise_signal(received)


def write_text(path: PathLike, text: str) -> None:
    """For the files in gxebridge's own home, where none is a user's."""
    with replacing_all() as changes:
        changes.stage(path).write_bytes(text.encode())
