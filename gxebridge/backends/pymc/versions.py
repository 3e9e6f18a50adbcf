"""The versions of the libraries that a result really used."""

from functools import cache
from importlib import metadata

_version = cache(metadata.version)


def versions(*others: str) -> dict[str, str]:
    return {package: _version(package) for package in (*others, "numpy", "scipy")}
