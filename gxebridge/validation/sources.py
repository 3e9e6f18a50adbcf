"""Anyone's draws, in memory or in files, as one array."""

import glob
import itertools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, listing
from gxebridge.results import storage
from gxebridge.results.draws import draws_array, draws_table
from gxebridge.results.fit import Fit
from gxebridge.results.result import Result
from gxebridge.validation import rds, text_files

_CHAIN = ("chain", ".chain", "chain__")
_COUNTERS = ("draw", ".draw", "iter", "iteration", ".iteration", "unnamed: 0")
# The vectors of our own `idata`, whose labels are the parameters' whole names.
_OWN = {("Sol", "effect"), ("VCV", "component"), ("CP", "cutpoint")}
_OWN |= {("beta", "coefficient"), ("b", "effect"), ("Sigma", "group")}
_MOST_CHAINS = 64  # where a table of draws × elements could pass for chains × draws


@dataclass(frozen=True, eq=False)
class Sample:
    values: np.ndarray  # parameters × chains × draws
    names: list[str]
    statistics: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # as Fit._statistics
    bookkeeping: tuple[str, ...] = ()  # columns that are no parameters


def read_sample(source: Any) -> Sample:
    if isinstance(source, str | os.PathLike):
        return _from_files(_files(source))
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | os.PathLike) for item in source):
        return _from_files([path for item in source for path in _files(item)])
    if isinstance(source, Result):
        source = only_fit(source.fits, "The result")
    if isinstance(source, Fit):
        return Sample(*draws_array(source), source._statistics)
    if isinstance(source, pd.DataFrame):
        return _from_table(source)
    if type(source).__module__.partition(".")[0] in ("arviz", "xarray") and not hasattr(source, "dtype"):
        source = _from_xarray(getattr(source, "posterior", source))
    elif isinstance(source, Mapping):
        source = dict(element for name, value in source.items() for element in _elements(name, value))
    return Sample(*draws_array(source))


def only_fit(fits: Mapping[str, Any], owner: str) -> Any:
    """With both backends, a result's tables are R's, and so is the fit that stands for it."""
    names = [name for name in fits if not (name.endswith(" (pymc)") and name.removesuffix(" (pymc)") in fits)]
    if len(names) != 1:
        remedy = f"several fits: {listing(fits)}. Choose with .fits[NAME], or --fit NAME" if names else "no draws"
        raise InputError(f"{owner} has {remedy}.")
    return fits[names[0]]


def _from_table(table: pd.DataFrame) -> Sample:
    named = {name: str(name).lower() for name in table.columns}
    counters = [
        n
        for n, column in table.items()
        if named[n] in _COUNTERS and column.dtype.kind in "iuf" and not (column % 1).any()
    ]
    others = [name for name in named if name in counters or (named[name].endswith("__") and named[name] not in _CHAIN)]
    table = table.drop(columns=others).rename(columns={name: "chain" for name in named if named[name] in _CHAIN})
    return Sample(*draws_array(table), bookkeeping=tuple(str(name) for name in others if name != "draw"))


def _elements(name: Any, value: Any) -> list[tuple[Any, Any]]:
    """An entry of chains × draws × more gives name[0], name[1], …"""
    shape: tuple[int, ...] = getattr(value, "shape", ())
    if len(shape) == 2 and shape[0] > max(shape[1], _MOST_CHAINS):
        raise InputError(
            f"{name!r} would be {shape[0]} chains of {shape[1]} draws. For draws × elements, add an axis for the "
            "chain with array[None]; for draws × chains, transpose."
        )
    if len(shape) <= 2:
        return [(name, value)]
    return [(f"{name}[{','.join(map(str, at))}]", np.asarray(value)[:, :, *at]) for at in np.ndindex(shape[2:])]


def _from_xarray(posterior: Any) -> dict[str, np.ndarray]:
    draws = {}
    variables = getattr(posterior, "data_vars", None)
    if not variables:
        raise InputError("There is no group 'posterior' with draws in it.")
    for name, variable in variables.items():
        if not {"chain", "draw"} <= set(variable.dims):
            raise InputError(f"{name!r} has the dimensions {listing(variable.dims)}, and needs 'chain' and 'draw'.")
        variable = variable.transpose(..., "chain", "draw")
        dimensions = variable.dims[:-2]
        labels = itertools.product(*(map(str, variable[dimension].to_numpy()) for dimension in dimensions))
        for label, values in zip(labels, variable.to_numpy().reshape(-1, *variable.shape[-2:]), strict=True):
            indexed = f"{name}[{','.join(label)}]" if label else str(name)
            whole = label[0] if (name, *dimensions) in _OWN else indexed
            if whole in draws:
                raise InputError(f"Parameters share a name: {whole!r}.")
            draws[whole] = values
    return draws


def _files(source: str | os.PathLike[str]) -> list[Path]:
    """A file, the text files of a folder, or those that match a pattern such as out_*.csv."""
    path = Path(source)
    if path.is_dir():
        paths = sorted(item for item in path.iterdir() if item.suffix.lower() in (".csv", ".txt", ".ind", ".out"))
    else:
        paths = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
    if not paths:
        raise InputError(f"There is no file of draws at {path}.")
    return paths


def _from_files(paths: list[Path]) -> Sample:
    """Several files are several chains."""
    readers = {".gxe": _from_gxe, ".nc": _from_netcdf, ".nc4": _from_netcdf, ".netcdf": _from_netcdf}
    chains = {}
    indexes = []
    coda = []
    for path in paths:
        reader = _from_rds if rds.is_rds(path) else readers.get(path.suffix.lower())
        if reader:
            chains[path] = reader(path)
            continue
        lines = text_files.read_lines(path)
        if text_files.is_coda_index(lines):
            indexes.append(path)
        elif path.suffix.lower() != ".csv" and text_files.is_coda_chain(lines):
            coda.append(path)
        else:
            chains[path] = _named(path, text_files.read_csv(path, lines))
    if len(indexes) > 1:
        raise InputError(f"{listing(indexes)} are CODA indexes of different runs. Give one.")
    for path in coda or [path for index in indexes for path in text_files.coda_chains_of(index)]:
        index = indexes[0] if indexes else text_files.coda_index_of(path)
        chains[path] = _named(path, text_files.read_coda(index, path))
    (first, sample), *others = chains.items()
    for path, other in others:
        if other.names != sample.names or other.values.shape[-1] != sample.values.shape[-1]:
            raise InputError(f"As chains of one run, {first} and {path} need the same parameters and number of draws.")
    if not others:
        return sample
    values = np.concatenate([chain.values for chain in chains.values()], axis=1)
    return Sample(values, sample.names, bookkeeping=sample.bookkeeping)


def _named(path: Path, source: Any) -> Sample:
    try:
        return read_sample(source)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error


def _from_gxe(path: Path) -> Sample:
    from gxebridge.mirrors.mcmcglmm.fit import MixedFit

    _, kind, stored = storage.read(path)
    try:
        fit = stored if kind == "fit" else only_fit(dict(stored["fits"]), str(path))
        mixed = fit["kind"].startswith(MixedFit._kind)  # the only fits with a statistic, DIC
        return _named(path, MixedFit._restored(fit) if mixed else fit["draws"])
    except (KeyError, TypeError) as error:
        raise storage.damaged(path, error) from error


def _from_netcdf(path: Path) -> Sample:
    import xarray

    try:
        with xarray.open_datatree(path, engine="h5netcdf") as tree:
            posterior = tree.children.get("posterior", tree).to_dataset().load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not ArviZ's netCDF ({error}).") from error
    return _named(path, posterior)


def _from_rds(path: Path) -> Sample:
    from gxebridge.validation import r_fits

    saved = rds.read_rds(path)
    if "stanfit" in saved.classes:
        return _named(path, r_fits.stan_draws(saved))
    if "data.frame" in saved.classes:
        table = saved.table()
        if len(table.columns) < len(saved.value):
            raise InputError(
                f"The data frame in {path} has lists or matrices for columns. Give a column per parameter."
            )
        return _named(path, table)
    fit = r_fits.as_fit(saved, path)
    if fit is not None:
        return _named(path, fit)
    chains = saved.value if "mcmc.list" in saved.classes else [saved]
    if not chains or any(chain.type not in ("numeric", "integer") or "factor" in chain.classes for chain in chains):
        raise InputError(
            f"{path} holds an R object of class {listing(saved.classes)}, not draws. Save a fit of MCMCglmm, rstanarm "
            "or rstan, or an mcmc, mcmc.list, matrix or data frame with a column per parameter."
        )
    arrays = [chain.array() for chain in chains]
    # Stan's arrays are draws × chains × parameters.
    sample = _named(path, arrays[0].swapaxes(0, 1) if arrays[0].ndim == 3 else arrays)
    names = chains[0].labels(arrays[0].ndim - 1) if arrays[0].ndim > 1 else []
    return _named(path, draws_table(sample.values, names or sample.names))
