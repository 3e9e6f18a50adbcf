"""The analyses of multi-trait selection."""

from typing import Any


def add(commands: Any) -> None:
    """Add them."""
