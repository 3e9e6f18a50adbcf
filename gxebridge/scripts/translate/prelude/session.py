"""Errors that the script outlives, plots, and the files of save() and load()."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import gxebridge as gx

R_PLOTS: list[str] = []


@contextmanager
def r_aside(line: int, *made: str) -> Iterator[None]:
    """For statements that no fit needs. After an error, what they make is unset, so that no stale value is used."""
    try:
        yield
    except Exception as error:
        for name in made:
            globals().pop(name, None)
        print(f"The part from line {line} of the R script failed, but no fit needs it: {error!r}", file=sys.stderr)


def r_go_on(error: BaseException) -> None:
    """As R's try() does."""
    print(f"Error: {error}", file=sys.stderr)


def r_plot(draws: Any) -> None:
    """Traces and densities go into numbered files."""
    R_PLOTS.append(f"Pyplot{len(R_PLOTS) + 1:03}.png")
    gx.plot(draws).savefig(R_PLOTS[-1])


def r_here(*parts: str) -> str:
    """A path from the root of the project."""
    marks = (".here", "*.Rproj", "DESCRIPTION", ".git")
    folders = [Path.cwd(), *Path.cwd().parents]
    root = next((folder for folder in folders if any(any(folder.glob(mark)) for mark in marks)), Path.cwd())
    return str(root.joinpath(*parts))


def r_load(file: str, unexpected: Any = ()) -> dict[str, Any]:
    """The objects in R's file, or those that the script saved in its place if they are newer."""
    objects = gx.load_objects(file)
    replaced = sorted(objects.keys() & set(unexpected))
    if replaced:
        raise ValueError(f"{file} replaces the script's {replaced}. Translate the script again, now that it is there.")
    return objects


def r_table(value: Any, name: str) -> pd.DataFrame:
    """An object from a file that was not there to look at when the script was translated."""
    if not isinstance(value, pd.DataFrame):
        raise TypeError(f"{name} was taken for a data frame. Translate the script again, now that its file is there.")
    return value
