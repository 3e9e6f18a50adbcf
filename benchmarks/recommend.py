"""The release decision: python benchmarks/recommend.py [FOLDER for the large trial's report]"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import DATA, ROLES, command

import gxebridge as gx
from gxebridge.analyses import mixed
from gxebridge.analyses.recommend.model import Effects, Model
from gxebridge.backends.r.client import stop_workers
from gxebridge.models.run import Run
from gxebridge.numerics.mixing import ess_and_rhat
from gxebridge.trials.trial import book_of


def seconds_to_a_thousand(model: Model, backend: str, run: Run) -> float:
    """Wall time for 1,000 effective draws of every variance and value. R's chains use all cores."""
    mixed.sample(model.described, Run(1, 10, 0, 1, 1), backend)
    start = time.perf_counter()
    draws = mixed.sample(model.described, replace(run, keep_effects=True), backend)
    seconds = time.perf_counter() - start
    values = Effects(model, draws, np.random.default_rng(1)).values
    variances = [draws.covariance(term) for term in (*model.described.terms, *model.described.residual)]
    reported = np.vstack([*values.values(), *variances])
    return 1000 * seconds / ess_and_rhat(reported.reshape(-1, run.chains, run.draws))[0].min()


def main(folder: Path) -> None:
    roles = {"genotype": "gen", "environment": "env", "block": "rep", "subblock": "subblock", "zone": "zone"}
    plots = book_of(gx.Trial.read(DATA / "wheat_buntaran2020_zones.csv", **roles)).plots("yield")
    model = Model(plots, plots["genotype"].cat.categories, False, None)
    r = seconds_to_a_thousand(model, "r", Run(4, 1000, 500, 10, 1))
    pymc = seconds_to_a_thousand(model, "pymc", Run(4, 625, 0, 1, 1))
    stop_workers()
    print(f"- `wheat_buntaran2020_zones`, main fit to ESS 1,000: R {r:.1f} s, PyMC {pymc:.1f} s, ratio {r / pymc:.0f}.")
    whole = ["-m", "gxebridge", "recommend", DATA / "maize_barrero2013_large.csv", *ROLES, "--backend=pymc", "--top=10"]
    seconds, peak = command([*whole, "--out", folder], memory=True)
    print(
        f"- `maize_barrero2013_large` on PyMC, the whole command with its 109 refits: {seconds:.0f} s, {peak:.2f} GB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
