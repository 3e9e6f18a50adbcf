"""The commands that take other programs' scripts and draws."""

from typing import Any


def add(commands: Any) -> None:
    """Add them."""
