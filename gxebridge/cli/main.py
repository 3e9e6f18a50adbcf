"""Run a command, and turn errors and warnings into messages and an exit status."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from gxebridge.cli.common import say
from gxebridge.cli.parser import build_parser
from gxebridge.errors import BackendError, GxEError, GxEWarning


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"warning: {message}")


@contextmanager
def _kill_as_ctrl_c() -> Iterator[None]:
    """So that a polite kill clears up temporary files too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console that lacks σ must not lose the result
    arguments = build_parser().parse_args(argv)
    module, function = arguments.run.split(":")
    try:
        with warnings.catch_warnings(), _kill_as_ctrl_c():
            warnings.simplefilter("always", GxEWarning)
            warnings.showwarning = _show_warning
            return getattr(import_module(f"gxebridge.cli.{module}"), function)(arguments)
    except GxEError as error:
        say(f"error: {error}")
        return 3 if isinstance(error, BackendError) else 2
    except MemoryError:
        say("error: This machine ran out of memory. Analyse fewer traits at a time, or lower --ess.")
        return 3
    except BrokenPipeError:  # as in `gxebridge read FILE --csv | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        say("Stopped.")
        return 130
