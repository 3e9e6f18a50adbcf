"""Remake the reference posteriors in gxebridge/examples/references from long runs of R.

python benchmarks/references.py [NAME ...]
"""

import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import gxebridge as gx
from gxebridge.examples._references import FOLDER
from gxebridge.results.draws import draws_array, draws_table

KEPT = 1000  # draws in each of four chains
SEED = 1


def oats_regression(backend: str) -> gx.Fit:
    data = gx.examples.oats().data.astype({"nitrogen": float})
    run = {"iter": 11_000, "warmup": 1000, "thin": 10, "seed": SEED, "backend": backend}
    return gx.rstanarm.stan_glm("yield ~ nitrogen + variety", data=data, **run)


def oats_mixed(backend: str) -> gx.Fit:
    data, term = gx.examples.oats().data.astype({"nitrogen": float}), {"V": 100, "nu": 2}
    run = {"nitt": 105_000, "burnin": 5000, "thin": 100, "chains": 4, "seed": SEED, "backend": backend}
    prior = {"R": term, "G": {"G1": term, "G2": term}}
    return gx.MCMCglmm("yield ~ nitrogen", "~block + block:variety", data=data, prior=prior, **run)


def barley_mixed(backend: str) -> gx.Fit:
    term = {"V": 1, "nu": 1, "alpha.mu": 0, "alpha.V": 100}
    run = {"nitt": 105_000, "burnin": 5000, "thin": 100, "chains": 4, "seed": SEED, "backend": backend}
    prior = {"R": {"V": 100, "nu": 0.002}, "G": {"G1": term, "G2": term, "G3": term}}
    data = gx.examples.barley().data
    return gx.MCMCglmm("yield ~ year", "~variety + site + site:year", data=data, prior=prior, **run)


def barley_bisegmented(backend: str) -> gx.Fit:
    result = gx.bisegmented(gx.examples.barley(), "yield", sampling=gx.Sampling(ess=12_000), seed=SEED, backend=backend)
    return result.fits["yield"]


REFERENCES: dict[str, Callable[[str], gx.Fit]] = {
    make.__name__: make for make in (oats_regression, oats_mixed, barley_mixed, barley_bisegmented)
}


def save_small(fit: gx.Fit, path: Path) -> None:
    """Thinned, rounded to 16 bits and compressed, draws take a third of the room."""
    values, names = draws_array(fit)
    fraction, exponent = np.frexp(values[..., np.linspace(0, values.shape[-1] - 1, KEPT).astype(int)])
    draws = draws_table(np.ldexp(np.round(fraction * 2**16) / 2**16, exponent), names)
    replace(fit, draws=draws, notes=(*fit.notes, "These draws are thinned, and rounded to five digits.")).save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def main(names: list[str]) -> None:
    for name in names:
        save_small(REFERENCES[name]("r"), path := FOLDER / f"{name}.gxe")
        table = gx.Fit.summary(gx.load(path))
        quality = f"smallest ESS {table['ess'].min():.0f}, largest R-hat {table['rhat'].max():.3f}"
        print(f"{name}: {len(table)} parameters, {quality}, {path.stat().st_size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(REFERENCES))
