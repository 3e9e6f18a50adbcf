"""Write files whole or not at all."""

import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gxebridge.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing_all() -> Iterator[Callable[[PathLike], Path]]:
    """Yield a function that gives a path a temporary name. If the block succeeds, all are renamed into place.

    So a fault while writing any of them leaves every earlier file as it was.
    """
    staged: dict[Path, Path] = {}
    target = None

    def stage(path: PathLike) -> Path:
        nonlocal target
        target = Path(path)
        if target.is_dir():
            raise InputError(f"Can't write {target}: a folder has that name. Choose another place.")
        target.parent.mkdir(parents=True, exist_ok=True)
        return staged.setdefault(target, target.with_name(f".{target.name[:200]}.{secrets.token_hex(4)}.part"))

    try:
        try:
            yield stage
            for target in staged:  # a full disk may show only now, and a power cut must not leave an empty file
                with staged[target].open("r+b") as file:
                    os.fsync(file.fileno())
            with _uninterrupted():
                for target in staged:
                    staged[target].replace(target)
        finally:
            for temporary in staged.values():
                temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't write {target}: {error.strerror or error}. Choose another place, or make room."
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


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name beside `path`, and rename it into place if the block succeeds."""
    with replacing_all() as stage:
        yield stage(path)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
