"""Run a command, and turn errors and warnings into messages and an exit status."""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from gxebridge.cli.parser import build_parser
from gxebridge.errors import BackendError, GxEError, GxEWarning


def say(text: str) -> None:
    """Anything but the command's own result goes to stderr."""
    print(text, file=sys.stderr, flush=True)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a console that lacks σ must not lose the result
    arguments = build_parser().parse_args(argv)
    module, function = arguments.run.split(":")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", GxEWarning)
            warnings.showwarning = _show_warning
            return getattr(import_module(f"gxebridge.cli.{module}"), function)(arguments)
    except GxEError as error:
        say(f"error: {error}")
        return 3 if isinstance(error, BackendError) else 2
    except KeyboardInterrupt:
        say("Stopped.")
        return 130
