"""What all the commands use."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any


def say(text: str) -> None:
    """Anything but the command's own result goes to stderr."""
    print(text, file=sys.stderr, flush=True)


def flags_given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the flags that the user gave. The others are left to the function's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
