"""The release decision: python benchmarks/recommend.py [main_fits] [commands] [wide_series] [saved_size]"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, command

import gxebridge as gx
from gxebridge.analyses import mixed
from gxebridge.analyses.recommend.effects import Effects
from gxebridge.analyses.trial_model.model import TrialModel
from gxebridge.analyses.trial_model.options import Options
from gxebridge.analyses.trial_model.preparation import trial_models
from gxebridge.backends.r.client import stop_workers
from gxebridge.models.run import Run
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.results.provenance import Notes

R_SWEEPS = {  # in each of two chains
    "wheat_buntaran2020_zones": 10_000,
    "wheat_george2019_years": 1500,
    "wheat_stroup1994_field": 10_000,
}
COMMANDS = {
    "wheat_george2019_years": ["--check=1340"],
    "wheat_stroup1994_field": [],
    "burgueno2000_unreplicated": ["--check=G000"],
    "wheat_belamkar2018_augmented": ["--check=Camelot", "--check=Freeman", "--check=GOODSTREAK", "--keep=27"],
}


def timed(model: TrialModel, backend: str, run: Run) -> tuple[float, float]:
    """Wall seconds, and the least ESS of any variance or value."""
    start = time.perf_counter()
    draws = mixed.sample(model.described, replace(run, keep_effects=True), backend)
    seconds = time.perf_counter() - start
    effects = Effects(model, draws, np.random.default_rng(1))
    reported = np.vstack([*effects.values.values(), *effects.variances.values()])
    return seconds, ess_and_rhat(reported.reshape(-1, run.chains, run.draws))[0].min()


def main_fits(folder: Path) -> Iterator[str]:
    for backend in ("r", "pymc"):  # starts R, and loads the compiled code
        gx.MCMCglmm("yield ~ year", "~site", data=gx.examples.barley().data[1:], backend=backend)
    yield "| Main fit | R, s | R, ESS | PyMC, s | PyMC, ESS | Ratio |\n|---|---|---|---|---|---|"
    for name, sweeps in R_SWEEPS.items():
        trial = gx.Trial.read(DATA / f"{name}.csv")
        model = trial_models(trial, "yield", Options(residual="environment"), Notes()).by_trait["yield"]
        r_seconds, r_ess = timed(model, "r", Run(2, 500, sweeps // 10, sweeps // 500, seed=1))
        seconds, ess = timed(model, "pymc", Run(4, 625, 0, 1, seed=1, effective_share=0.64))
        ratio = ess / seconds / (r_ess / r_seconds)
        yield f"| `{name}` | {r_seconds:.1f} | {r_ess:,.0f} | {seconds:.1f} | {ess:,.0f} | {ratio:.0f} |"
    stop_workers()


def commands(folder: Path) -> Iterator[str]:
    yield "| The whole command on PyMC, with its refits | Seconds | Peak GB |\n|---|---|---|"
    for name, flags in COMMANDS.items():
        common = ["--trait=yield", "--backend=pymc", "--seed=1", "--out", folder / name]
        seconds, peak = command(["-m", "gxebridge", "recommend", DATA / f"{name}.csv", *flags, *common], memory=True)
        yield f"| `{name}` | {seconds:.1f} | {peak:.2f} |"


def wide_series(folder: Path) -> Iterator[str]:
    """Its interaction has two factors, so the dearest model is chosen."""
    rng = np.random.default_rng(0)
    loadings = np.array([1 + 0.3 * rng.normal(size=40), *(0.7 * rng.normal(size=(2, 40)))])
    cells = 50 + rng.normal(0, 3, 40) + rng.normal(size=(2000, 3)) @ loadings + rng.normal(size=(2000, 40))
    genotype, environment = np.nonzero(rng.random(cells.shape) < 0.2)
    table = pd.DataFrame({"gen": genotype, "env": environment, "yield": cells[genotype, environment]})
    table.to_csv(folder / "wide.csv", index=False)
    flags = ["--genotype=gen", "--environment=env", "--trait=yield", "--no-sensitivity", "--seed=1"]
    whole = ["-m", "gxebridge", "recommend", folder / "wide.csv", *flags, "--out", folder / "wide"]
    seconds, peak = command(whole, memory=True)
    yield (
        "2,000 simulated genotypes × 40 environments, with a fifth of the cells filled and two factors of interaction, "
        f"take {seconds:.0f} s and {peak:.1f} GB without refits."
    )


def saved_size(folder: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    genotype, environment, block = np.indices((2000, 10, 2)).reshape(3, -1)
    y = 50 + rng.normal(size=2000)[genotype] + rng.normal(size=(2000, 10))[genotype, environment]
    plots = pd.DataFrame({"gen": genotype, "env": environment, "rep": block, "y": y + rng.normal(size=len(y))})
    trial = gx.Trial(plots, genotype="gen", environment="env", block="rep")
    gx.recommend(trial, "y", sensitivity=False, seed=1, backend="pymc").save(folder / "large.gxe")
    size = (folder / "large.gxe").stat().st_size / 1e6
    yield f"The result for 2,000 simulated genotypes × 10 environments is saved in {size:.0f} MB."


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (main_fits, commands, wide_series, saved_size):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                for line in part(Path(scratch)):
                    print(line, flush=True)
                print()
