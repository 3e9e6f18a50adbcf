"""The speed of bisegmented regression on maize_dasilva2015: python benchmarks/bisegmented.py"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, ROLES, command, cpu_seconds

import gxebridge as gx
from gxebridge.analyses.bisegmented import priors
from gxebridge.analyses.bisegmented.means import means_of
from gxebridge.backends import dispatch
from gxebridge.backends.r.client import stop_workers
from gxebridge.models.run import Run
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.trials.trial import book_of

TRIAL = DATA / "maize_dasilva2015.csv"


def effective_draws_per_cpu_second(backend: str) -> float:
    """Each genotype's smallest bulk ESS, summed, from 4 unthinned chains of 3,000 draws."""
    plots = book_of(gx.Trial.read(TRIAL, genotype="gen", environment="env", block="rep")).plots("yield")
    models = list(priors.models(means_of(plots, 2, "yield"), "scaled", None).values())
    runs = [Run(4, 3000, 1000, 1, seed) for seed in range(len(models))]
    dispatch.sample_stability(models[:1], runs[:1], backend, "loading")
    sampled, seconds = cpu_seconds(partial(dispatch.sample_stability, models, runs, backend, backend))
    return sum(ess_and_rhat(each.values)[0].min() for each in sampled) / seconds


def main(folder: Path) -> None:
    print("| Measure | R | PyMC | Ratio |\n|---|---|---|---|")
    rate = {backend: effective_draws_per_cpu_second(backend) for backend in ("pymc", "r")}
    stop_workers()
    ratio = rate["pymc"] / rate["r"]
    print(f"| Effective draws per CPU second, loading apart | {rate['r']:,.0f} | {rate['pymc']:,.0f} | {ratio:,.0f} |")

    whole = ["-m", "gxebridge", "bisegmented", TRIAL, *ROLES, "--ess", 4000, "--out", folder, "--backend"]
    native = np.median([command([*whole, "pymc"])[0] for _ in range(4)][1:])
    in_r = command([*whole, "r"])[0]
    print(f"| The whole command at `--ess 4000` | {in_r:.0f} s | {native:.1f} s | {in_r / native:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
