"""What a translated script's `load`, `readRDS`, `save` and `saveRDS` become."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import gxebridge
from gxebridge.errors import InputError, listing, warn
from gxebridge.scripts.translate import r_files
from gxebridge.scripts.translate.plain_objects import SavedFit, from_plain, to_plain
from gxebridge.support.files import PathLike
from gxebridge.support.output import claim

_WITHIN = "@"  # in the file name of a fit that is part of a list; `quote` keeps it out of the others


def save_objects(objects: Mapping[str, Any], file: PathLike) -> None:
    """Save objects as R's `save` does, but for Python: in the folder `FILE.python`. R's `FILE` is left alone.

    Fits become `.gxe` files and the rest JSON, so that nothing there holds code.

    Parameters
    ----------
    objects
        By name: fits, DataFrames, Series, arrays, numbers and text, and lists and dicts of those.
    file
        The name that R's file would have.

    Examples
    --------
    >>> gx.save_objects({"shares": [0.25, 0.75]}, "shares.RData")
    >>> gx.load_objects("shares.RData")
    {'shares': [0.25, 0.75]}
    """
    fits: dict[str, SavedFit] = {}
    texts = {}

    def name_of_fit(fit: SavedFit) -> str:
        name = f"{_WITHIN}{len(fits) + 1}.gxe"
        fits[name] = fit
        return name

    for name, value in objects.items():
        stem = quote(name, safe="")
        if isinstance(value, SavedFit):
            fits[f"{stem}.gxe"] = value
            continue
        try:
            texts[f"{stem}.json"] = json.dumps(to_plain(value, name_of_fit))
        except TypeError as error:
            raise InputError(f"{name!r} can't be saved in {file}: {error}.") from None
    with claim(_folder_of(file), "a script's save", [*fits, *texts]) as folder, folder.writing() as stage:
        for name, fit in fits.items():
            fit.save(stage(name))
        for name, text in texts.items():
            stage(name).write_text(text, encoding="utf-8")


def load_objects(file: PathLike) -> dict[str, Any]:
    """The objects in R's rds or RData file, or those that `save_objects` saved in its place if they are newer.

    No code is run, and R is not needed.

    Parameters
    ----------
    file
        R's file.

    Returns
    -------
    dict
        By name; the one object of an rds file is called "object". A data frame or a matrix is a DataFrame, a vector a
        Series or one value, a list a list or a dict, and a fit of MCMCglmm or rstanarm a Fit.

    Examples
    --------
    >>> gx.save_objects({"trial": gx.examples.barley().data}, "barley.RData")
    >>> len(gx.load_objects("barley.RData")["trial"])
    120
    """
    original = Path(file).expanduser()
    folder = _folder_of(file)
    pickles = sorted(path.name for path in folder.glob("*.pickle"))
    if pickles:
        warn(f"{folder} holds {listing(pickles)}. Pickles can run code, and are not read. Delete them.")
    saved = [path for kind in ("gxe", "json") for path in folder.glob(f"*.{kind}")]
    saved = [path for path in saved if not path.name.startswith((_WITHIN, ".gxebridge"))]
    if not saved or (original.exists() and original.stat().st_mtime > saved[0].stat().st_mtime):
        return r_files.read_objects(original)
    return {unquote(path.stem): _opened(path) for path in sorted(saved)}


def _folder_of(file: PathLike) -> Path:
    return Path(f"{file}.python").expanduser()


def _opened(path: Path) -> Any:
    if path.suffix == ".gxe":
        return gxebridge.load(path)
    try:
        return from_plain(json.loads(path.read_bytes()), lambda name: gxebridge.load(path.with_name(name)))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). Run the script that saves it again.") from error
